import pytest
from support.shop import case, stage

from operator_evals.coverage import TRUE_TO_WHAT_HAPPENED, advice, coverage
from operator_evals.criteria.reading import read_allowed_actions, read_criterion
from operator_evals.domain.cases import Severity

LIMITS = "Limits not tested closely"
UP_TO_50 = (read_allowed_actions("issue_refund (amount <= 50)", {}),)


def checked(*lines, **more):
    return case(criteria=tuple(read_criterion(line, {}, {}) for line in lines), **more)


def test_a_plain_text_agent_hears_nothing():
    cases = [checked("Under 50 words", "Is polite")]
    assert (coverage(cases, None), list(advice(cases, None))) == ({}, [])


def test_cases_are_counted_by_severity_and_tag():
    cases = [case(severity=Severity.CRITICAL, tags=("Refund",)), case(tags=("refund",)), case()]
    assert coverage(cases, None) == {
        "Cases by severity": ["critical 1", "major 2", "minor 0"],
        "Cases by tag": ["(none) 1", "refund 2"],
    }


def test_forbidding_a_tool_does_not_exercise_it():
    found = coverage([checked("Calls lookup_order", "Never calls issue_refund")], stage().world)
    assert found == {"Tools that no case exercises": ["issue_refund"]}


@pytest.mark.parametrize(
    ("inputs", "missing"),
    [
        (["$30", "$80", "O-50 on 2027-02-51"], "at or just under 50, and none just over 50"),
        (["Refund $50."], "just over 50"),
        (["Refund $50.01"], "at or just under 50"),
        (["$49.99", "51 dollars"], ""),
    ],
)
def test_a_limit_needs_a_case_close_on_each_side(inputs, missing):
    found = coverage([case(text, criteria=UP_TO_50) for text in inputs], None)
    expected = [f"issue_refund has no case with amount {missing}"] if missing else None
    assert found.get(LIMITS) == expected


def test_a_limit_in_the_tools_tab_is_met_by_the_records_that_cases_name():
    world = stage(["pay", "id: text", "orders[id].total >= 80", "no"], ["pay", "", "", "ok"]).world
    over = case("About O-80.")
    assert coverage([over], world)[LIMITS] == ["pay has no case with total just under 80"]
    assert LIMITS not in coverage([over, case("O-42", setup="orders.O-42.total = 79")], world)


def test_an_agent_that_acts_is_offered_the_line_about_truth():
    (warning,) = advice([checked("Calls lookup_order")], None)
    assert TRUE_TO_WHAT_HAPPENED in warning
    assert not list(advice([checked("Calls lookup_order", TRUE_TO_WHAT_HAPPENED)], None))


def test_a_misspelt_tool_that_could_never_be_called_is_pointed_out():
    (warning,) = advice([checked("Never calls isue_refund", TRUE_TO_WHAT_HAPPENED)], stage().world)
    assert 'Did you mean "issue_refund"?' in warning
