from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.cases import Severity
from operator_evals.domain.events import Event, Kind, Scope, new_stamp
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.verdicts import Result
from operator_evals.pause import marks_of, standing

RESULTS = {"F": Result.FAIL, "P": Result.PASS, "E": Result.ERROR, "R": Result.REVIEW}


def events(*steps, pause_after=2):
    made, stamp = [], ""
    for step in steps:
        stamp = new_stamp(stamp)
        if step in ("pause", "resume"):
            made.append(Event(stamp, Kind(step), "bot"))
        else:
            made.append(Event(stamp, Kind.RUN, "bot", marks=step, pause_after=pause_after))
    return made


def cases(letters):
    """A small letter is a minor case."""
    return [
        CaseResult(
            str(number),
            severity=Severity.MINOR if letter.islower() else Severity.MAJOR,
            result=RESULTS[letter.upper()],
        )
        for number, letter in enumerate(letters)
    ]


def test_a_second_failure_in_a_row_calls_for_a_pause():
    assert not standing(events("F", "P", "F")).paused
    assert standing(events("F", "", "F")).due == 2


def test_passing_clears_the_streak_but_only_resume_lifts_the_pause():
    now = standing(events("F", "F", "pause", "P"))
    assert (now.paused, now.streak) == (True, 0)
    now = standing(events("F", "F", "pause", "resume", "F"))
    assert (now.paused, now.streak) == (False, 1)


def test_a_streak_that_has_ended_cannot_pause():
    assert not standing(events("F", "F", "P")).paused


def test_pause_after_zero_never_pauses():
    assert not standing(events("F", "F", "F", pause_after=0)).paused


def test_a_run_counts_by_its_cases_above_minor():
    marks = {
        letters: marks_of(Scope.ALL, cases(letters), fresh=True)
        for letters in ("PPf", "PFE", "PE", "PR", "f", "p")
    }
    assert marks == {"PPf": "P", "PFE": "F", "PE": "", "PR": "", "f": "", "p": ""}


def test_filtered_runs_regrades_and_gates_do_not_count():
    for scope in (Scope.SOME, Scope.REGRADE, Scope.GATE):
        assert marks_of(scope, cases("F"), fresh=True) == ""


@given(st.text("FPER", max_size=12), st.integers(0, 2), st.integers(1, 4), st.booleans())
def test_a_log_counts_as_if_each_output_were_a_run(letters, before, pause_after, fresh):
    streak, peak = before, 0
    for letter in letters:
        streak = {"F": streak + 1, "P": 0}.get(letter, streak)
        peak = max(peak, streak if letter == "F" else 0)
    marks = marks_of(Scope.LOG, cases(letters), fresh=fresh)
    earlier = [*events(*"F" * before, pause_after=0)]
    last = Event(
        new_stamp(earlier[-1].id if earlier else ""),
        Kind.RUN,
        "bot",
        marks=marks,
        pause_after=pause_after,
    )
    now = standing([*earlier, last])
    assert now.streak == streak
    assert now.paused == (bool(marks) and (peak if fresh else streak) >= pause_after)


@given(st.lists(st.sampled_from(["F", "P", "", "pause", "resume"]), max_size=10), st.randoms())
def test_the_order_of_rows_does_not_matter(steps, random):
    made = events(*steps)
    assert standing(random.sample(made, len(made))) == standing(made)


def test_a_stamp_sorts_after_one_from_a_fast_clock():
    future = "20990101-000000-000000-ffff"
    assert new_stamp(future) > future
