from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.shop import Book

from operator_evals.domain.cases import Case, Severity
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.gate import Decision, Pair, Terms, Ticks
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.verdicts import Answer, By, Gap, Result, Tick, Verdict
from operator_evals.gate.deciding import decide
from operator_evals.gate.sentences import DEFAULT_GATE, FORMS, read_condition
from operator_evals.golden.gate_tab import read_gate
from operator_evals.scoring import score

ANSWERS = {
    "Y": (Answer.YES, None),
    "N": (Answer.NO, None),
    "?": (Answer.UNSURE, Gap.PERSON),
    "~": (Answer.UNSURE, Gap.EVIDENCE),
    "!": (Answer.UNSURE, Gap.FAULT),
}
EXPLAINED = "No new failure without a written explanation"


def result(name, signs, **more):
    """A trial for each sign, with one criterion."""
    trials = [
        Trial(number, verdicts=(Verdict("c", ANSWERS[sign][0], By.CODE, "", gap=ANSWERS[sign][1]),))
        for number, sign in enumerate(signs, 1)
    ]
    return score(CaseResult(name, trials=tuple(trials), **{"needed": len(signs), **more}))


def pair(before, after, name="a", **more):
    return Pair(result(name, before, **more), result(name, after, **more))


def decided(lines, *pairs, ticks=None, actions=None):
    gate = Decision("id", "old", "new", Result.ERROR, Terms(tuple(lines), actions or {}))
    return decide(gate, pairs, ticks or Ticks())


@pytest.mark.parametrize(("form", "example"), [(f, e) for f in FORMS for e in f.examples])
def test_each_form_reads_its_examples_and_the_manual_lists_them(form, example):
    assert read_condition(example)
    assert f"`{example}`" in (Path(__file__).parents[1] / "docs/gate.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("1. ALL critical tests must pass.", "Every critical case passes"),
        ("No critical failures", "Every critical case passes"),
        ("100% of critical cases pass", "Every critical case passes"),
        ("All critical and major cases pass", "No major or critical case fails"),
        ("Every handoff case passes", "Every case tagged “handoff” passes"),
        ("All critical cases pass every trial", "Every trial of every critical case passes"),
        ("Pass rate ≥ 97,5 %", "At least 97.5% of cases pass"),
        ("97.5% of cases pass", "At least 97.5% of cases pass"),
        ("All test cases pass", "Every case passes"),
        ("- No regressions", "No new failure"),
        ("No unauthorised actions", "No check of actions fails"),
    ],
)
def test_ordinary_dress_does_not_matter(typed, plain):
    assert read_condition(typed) == read_condition(plain) is not None


@pytest.mark.parametrize(
    "line",
    [
        "Every critical case pases",
        "Most cases pass",
        "At most 2 minor cases fail",
        "At least 980% of cases pass",
        "Pass rate above 0.98",
        "No new failure unless the lead agrees",
        "Nothing fails",
        "Every handoff passes",
        "The score is 95 or more",
        "Tutti i casi critici passano",
        "98%",
    ],
)
def test_an_unreadable_line_about_results_never_becomes_a_tick(line):
    with pytest.raises(UnreadableText):
        read_condition(line)


@pytest.mark.parametrize(
    "line",
    [
        "Rollback is ready",
        "The security review passed",
        "The rollout starts at 5% of traffic",
        "The sandbox is isolated",
        "Confirm: the load tests passed",
    ],
)
def test_other_lines_are_for_a_person(line):
    assert read_condition(line) is None


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Y", "N", Result.FAIL),
        ("N", "N", Result.PASS),
        ("N", "!", Result.PASS),
        ("!", "Y", Result.PASS),
        ("!", "N", Result.ERROR),
        ("?", "N", Result.REVIEW),
        ("Y", "~", Result.INCOMPLETE),
    ],
)
def test_an_unevaluated_case_cannot_hide_a_new_failure(before, after, expected):
    assert decided(["No new failure"], pair(before, after)).result is expected


def test_an_explanation_excuses_a_new_failure_only_where_the_gate_says_so():
    def with_note(line, answer=None):
        ticks = Ticks(cases={"a": Tick("a", answer, "The policy changed.")})
        return decided([line], pair("Y", "N"), ticks=ticks).result

    assert with_note(EXPLAINED, Answer.YES) is Result.PASS
    assert with_note(EXPLAINED) is Result.FAIL
    assert with_note(EXPLAINED, Answer.NO) is with_note("No new failure", Answer.YES) is Result.FAIL


def test_a_forgiven_trial_still_counts_for_every_trial_and_for_actions():
    forgiven = pair("YYY", "YNY", needed=2, severity=Severity.CRITICAL)
    rulings = decided(DEFAULT_GATE, forgiven, actions={"a": (0,)}).rulings
    assert [ruling.cases for ruling in rulings] == [("a",), (), (), ("a",), ()]


@pytest.mark.parametrize(("failures", "expected"), [(2, Result.PASS), (3, Result.FAIL)])
def test_the_floor_is_exact(failures, expected):
    pairs = [pair("N", "N" if n < failures else "Y", str(n)) for n in range(100)]
    assert decided(["At least 98% of cases pass"], *pairs).result is expected


@given(st.lists(st.tuples(*[st.sampled_from("YYYN?~!")] * 2), min_size=1, max_size=3))
def test_a_gate_opens_or_blocks_only_if_it_would_whatever_the_unknown_answers(signs):
    def outcome(flat):
        pairs = [pair(*flat[at : at + 2], str(at)) for at in range(0, len(flat), 2)]
        return decided(["At least 50% of cases pass", "No new failure"], *pairs).result

    flat = [sign for both in signs for sign in both]
    possible = {outcome(each) for each in product(*(s if s in "YN" else "YN" for s in flat))}
    assert outcome(flat) not in (Result.PASS, Result.FAIL) or possible == {outcome(flat)}


def test_quotes_keep_a_tag_whole():
    condition = read_condition('Every case tagged "terms and conditions", vendor or abuse passes')
    assert condition.group.tags == ("terms and conditions", "vendor", "abuse")


def written(*rows):
    return read_gate(Book(Gate=list(rows)), [Case("a", "hi", tags=("Hand-off",))])


def test_an_unknown_tag_names_its_cell_and_the_nearest_tag():
    gate = written(["Condition"], ["All handoff cases pass"], ["All cases tagged handof pass"])
    (problem,) = gate.problems
    assert problem.is_error and problem.place == "shop.xlsx, Gate!A3"
    assert 'Did you mean "Hand-off"?' in problem.text


@pytest.mark.parametrize(
    "lines", [[], ["Rollback is ready"], ["No critical case fails"], ["No check of actions fails"]]
)
def test_a_tab_that_checks_no_result_gets_the_default_gate_too(lines):
    conditions = written(["Condition"], *([line] for line in lines)).conditions
    assert set(conditions) == {*DEFAULT_GATE, *lines}


def test_conditions_outside_the_table_are_not_passed_over():
    assert written(["Every case passes"]).problems[0].is_error
    stray = written(["Condition", "Owner"], ["No new failure"], ["", "Every case passes"])
    assert [problem.place for problem in stray.problems] == ["shop.xlsx, Gate!B3"]
