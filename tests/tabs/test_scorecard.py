from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.verdicts import Answer, By, Gap, Result, Tick, Verdict
from operator_evals.review import ask, with_ticks
from operator_evals.scoring import score
from operator_evals.tabs.scorecard import with_scorecard, write_scorecard

FINDINGS = [
    *((answer, by, None) for answer in ("YES", "NO", "N/A") for by in (By.CODE, By.JUDGE)),
    *(("UNSURE", By.JUDGE, gap) for gap in Gap),
    ("UNSURE", By.PERSON, Gap.PERSON),
    ("UNSURE", By.CODE, Gap.EVIDENCE),
]
REFS = st.sampled_from(["r1", "r2", "r3"])
TICKS = st.dictionaries(REFS, st.sampled_from([Tick("", a) for a in (Answer.YES, Answer.NO, None)]))


@st.composite
def verdicts(draw):
    answer, by, gap = draw(st.sampled_from(FINDINGS))
    ref = draw(REFS) if gap or by is not By.CODE else ""
    return Verdict("c", Answer(answer), by, "e", draw(st.booleans()), gap, ref=ref, asked=bool(ref))


@st.composite
def cases(draw):
    each = draw(st.integers(1, 3))
    trials = [
        Trial(
            number,
            persona=persona,
            verdicts=tuple(draw(st.lists(verdicts(), max_size=4))),
            failure=draw(st.sampled_from(["", "", "crashed"])),
            error=draw(st.sampled_from(["", "", "unreachable"])),
            human_result=draw(st.sampled_from([None, None, Result.PASS, Result.FAIL])),
        )
        for persona in draw(st.sampled_from([[""], ["calm", "cross"]]))
        for number in range(each)
    ]
    rules = {"needed": draw(st.integers(1, each)), "allowed_misses": draw(st.integers(0, 2))}
    return score(CaseResult("a", trials=tuple(trials), **rules))


def copied(case):
    return score(with_scorecard(CaseResult("a"), write_scorecard(case)))


def gist(case):
    answers = [(v.answer, v.by, v.gap) for trial in case.trials for v in trial.verdicts]
    return case.result, answers, write_scorecard(case)


@given(cases(), TICKS, TICKS)
def test_late_ticks_settle_a_copy_just_as_they_do_the_original(case, early, late):
    case = with_ticks(case, early)
    assert gist(copied(case)) == gist(case)
    assert gist(ask(with_ticks(copied(case), late))) == gist(ask(with_ticks(case, late)))


def test_a_question_that_was_never_asked_does_not_spoil_the_card():
    case = score(with_scorecard(CaseResult("a"), "need 1, forgive 1: Y Yj#r1 ?j"))
    ticked = ask(with_ticks(case, {"r1": Tick("", Answer.NO)}))
    assert (case.result, copied(ticked).result) == (Result.PASS, Result.REVIEW)


def test_a_blank_row_leaves_a_copys_reason_as_it_was():
    case = score(with_scorecard(CaseResult("a"), "need 1, forgive 0: N Yj#r1"))
    assert with_ticks(replace(case, why="Too long."), {"r1": Tick("Polite")}).why == "Too long."


@pytest.mark.parametrize("text", ["", "PASS", "need 1, forgive 0: Y maybe", "need 1: Y"])
def test_a_card_that_was_typed_over_is_refused(text):
    with pytest.raises(ValueError, match="not a"):
        with_scorecard(CaseResult("a"), text)
