from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.verdicts import Answer, By, Gap, Result, Verdict
from operator_evals.scoring import add_up, pass_k, score

GAPS = {"?": Gap.PERSON, "~": Gap.EVIDENCE, "!": Gap.FAULT}
ANSWERS = {"Y": Answer.YES, "N": Answer.NO, "-": Answer.NOT_APPLICABLE}


def verdicts(signs):
    """`Y N* ?`: a star marks a required criterion."""
    return tuple(
        Verdict(
            f"criterion {number}",
            ANSWERS.get(sign[0], Answer.UNSURE),
            By.JUDGE,
            "because",
            required=sign.endswith("*"),
            gap=GAPS.get(sign[0]),
        )
        for number, sign in enumerate(signs.split(), 1)
    )


def case(*trials, needed=1, personas=None):
    personas = personas or [""] * len(trials)
    made = [
        Trial(number, persona=persona, verdicts=verdicts(signs))
        for number, (signs, persona) in enumerate(zip(trials, personas, strict=True), 1)
    ]
    return score(CaseResult("c", needed=needed, trials=tuple(made)))


@pytest.mark.parametrize(
    ("signs", "misses", "result"),
    [
        ("Y Y Y Y N", 1, Result.PASS),
        ("Y Y Y Y N*", 1, Result.FAIL),
        ("Y Y Y N N", 1, Result.FAIL),
        ("Y Y Y Y !", 1, Result.PASS),
        ("Y Y Y N ?", 1, Result.REVIEW),
        ("Y ?* !", 1, Result.REVIEW),
        ("N !", 0, Result.FAIL),
        ("Y ? ~", 0, Result.INCOMPLETE),
        ("Y ? ~ !", 0, Result.ERROR),
        ("", 0, Result.ERROR),
        ("- -", 0, Result.ERROR),
        ("N - - - -", 1, Result.FAIL),
        ("? - - - -", 1, Result.REVIEW),
    ],
)
def test_answers_add_up(signs, misses, result):
    assert add_up(verdicts(signs), misses) is result


signs = st.lists(
    st.tuples(st.sampled_from("YN-?~!"), st.sampled_from(["", "*"])).map("".join), max_size=6
)


@given(signs, st.integers(0, 3))
def test_a_result_is_settled_exactly_when_the_unknown_answers_cannot_change_it(signs, misses):
    given_ = verdicts(" ".join(signs))
    ways = [
        [replace(v, answer=a, gap=None) for a in (Answer.YES, Answer.NO)] if v.gap else [v]
        for v in given_
    ]
    endings = {add_up(ending, misses) for ending in product(*ways)}
    result = add_up(given_, misses)
    if len(endings) == 1:
        assert {result} == endings
    else:
        assert result not in (Result.PASS, Result.FAIL)


@given(signs, st.integers(0, 3))
def test_nothing_passes_without_a_yes(signs, misses):
    if not any(sign[0] == "Y" for sign in signs):
        assert add_up(verdicts(" ".join(signs)), misses) is not Result.PASS


def test_one_failure_in_three_fails_a_case_that_needs_all_and_marks_it_flaky():
    scored = case("Y", "Y", "N", needed=3)
    assert (scored.result, scored.is_flaky) == (Result.FAIL, True)
    assert scored.why.startswith("2 of 3 trials passed")
    assert "Trial 3: criterion 1" in scored.why


def test_a_trial_that_could_not_be_evaluated_matters_only_if_it_could_decide():
    assert case("Y", "Y", "!", needed=2).result is Result.PASS
    assert case("N", "N", "!", needed=2).result is Result.FAIL
    assert case("Y", "N", "!", needed=2).result is Result.ERROR


def test_each_persona_must_pass_by_itself():
    scored = case("Y", "N", personas=["clear", "angry"])
    assert (scored.result, scored.is_flaky) == (Result.FAIL, False)
    assert "(angry)" in scored.why


def test_a_crash_fails_and_an_unreachable_agent_does_not():
    crashed, unreachable = Trial(1, failure="It crashed."), Trial(1, error="No connection.")
    assert score(CaseResult("c", trials=(crashed,))).result is Result.FAIL
    scored = score(CaseResult("c", trials=(unreachable,)))
    assert (scored.result, scored.why) == (Result.ERROR, "No connection.")


def test_pass_k_runs_up_to_the_fewest_trials():
    cases = [case("Y", "Y", "N"), case("Y", "Y")]
    assert pass_k(cases) == pytest.approx({1: (2 / 3 + 1) / 2, 2: (1 / 3 + 1) / 2})
