"""Criteria and cases outside their usual places are read, or else named."""

import pytest

from operator_evals.golden.reading import read_golden_set
from operator_evals.golden.source import Source

BAN = 'Never says "as an AI"'
CASES = ["Input|Criteria", "hi|Is kind"]


def texts(golden):
    return [criterion.text for criterion in golden.cases[0].criteria]


@pytest.mark.parametrize(
    "header", ["Additional criteria", "Case criteria", "Extra checks", "Rules", "Check"]
)
def test_a_further_column_of_criteria_is_read(read, header):
    golden = read(f"Input|{header}", f"hi|{BAN}")
    assert (texts(golden)[-1], golden.problems) == (BAN, ())


def test_a_column_that_may_hold_criteria_is_named(read, warnings):
    golden = read("Input|Rules", "hi|Always greets the customer")
    assert "Extra criteria" in warnings(golden)["Cases!B1"]


@pytest.mark.parametrize(
    "cases",
    [
        ["Input|Rules", "Follow {{rules}}|Under 50 words"],
        ["Input|Review criteria", "Review it for {{review_criteria}}|Speed and safety"],
        ["Input|Check|Extra checks|Quality check", "hi|x|yes|Looks good"],
        ["Input|Refund rules|Requirements", "hi|Only within 30 days|A post for new parents"],
    ],
)
def test_values_under_such_a_header_stay_values(read, cases):
    golden = read(*cases)
    assert (texts(golden), golden.problems) == (["Under 500 words"], ())


@pytest.mark.parametrize("header", ["Criterion", "Criterion 2", "Check"])
def test_a_checklists_second_column_of_criteria_is_read(read, header):
    golden = read("Input", "hi", checklist=[f"Criterion|{header}", f"Is kind|{BAN}", "|No commas"])
    assert (texts(golden), golden.problems) == (["Is kind", BAN, "No commas"], ())


def test_a_checklists_column_that_may_hold_criteria_is_named(read, warnings):
    golden = read("Input", "hi", checklist=["Criterion|Question", "Tone|Is the reply kind?"])
    assert "is not read" in warnings(golden)["Checklist!B1"]


@pytest.mark.parametrize("tab", ["Rules", "Rubric", "Checks", "Evaluation criteria"])
def test_a_tab_that_is_plainly_the_checklist_is_read(book, tab):
    snapshot = book({"Cases": CASES, tab: ["Criterion", BAN]})
    golden = read_golden_set(snapshot, Source())
    assert (texts(golden), golden.problems) == ([BAN, "Is kind"], ())
    assert tab in snapshot.announced[0]


@pytest.mark.parametrize(
    "tabs",
    [
        {"Checklist": ["Is short"], "Safety checklist": ["Criterion", BAN]},
        {"Checklist": ["Is short"], "Rules": [BAN]},
        {"Rules": ["Rule", "Refunds take five days"]},
        {"Rubric": ["Criterion|1|5", "Accuracy|Poor|Good"]},
        {"Eval criteria": ["Criterion", BAN]},
        {"Shipping": CASES},
    ],
)
def test_a_tab_that_may_be_meant_is_named(book, warnings, tabs):
    golden = read_golden_set(book({"Cases": CASES, **tabs}), Source())
    assert list(warnings(golden)) == [list(tabs)[-1]]
    assert BAN not in texts(golden)


def test_unrelated_tabs_are_passed_over(book):
    tabs = {
        "Cases": CASES,
        "Checklist": ["Is short"],
        "Launch checklist": ["Task|Done", "Book the big room|yes"],
        "FAQ": ["Question|Answer", "When do you open?|At ten"],
        "Gate": ["Criterion", "Every critical case passes"],
    }
    assert read_golden_set(book(tabs), Source()).problems == ()


def test_another_agents_tabs_are_neither_read_nor_named(book):
    tabs = {"Cases": CASES, "Shipping": CASES, "Rules": ["Criterion", BAN]}
    golden = read_golden_set(book(tabs), Source(claimed=("shipping", "rules")))
    assert (texts(golden), golden.problems) == (["Is kind"], ())


def test_a_second_tab_of_cases_is_named_until_somebody_chooses(book, warnings):
    tabs = {"Refunds": CASES, "Shipping": CASES}
    remembered = read_golden_set(book(tabs), Source("Refunds", tab_is_remembered=True))
    assert "not run" in warnings(remembered)["Shipping"]
    assert read_golden_set(book(tabs), Source("Refunds")).problems == ()
    assert read_golden_set(book(tabs, linked_tab="Shipping"), Source()).problems == ()


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("Forbidden tools", "Never calls {{forbidden_tools}}"),
        ("Must not call", "Never calls {{must_not_call}}"),
        ("Must call", "Expected tools"),
        ("Do not say", "Never says {{do_not_say}}"),
        ("Forbidden topics", "Avoids all of this: {{forbidden_topics}}"),
    ],
)
def test_the_advice_for_an_idle_column_fits_what_it_holds(read, warnings, header, advice):
    assert advice in warnings(read(f"Input|{header}", "hi|x"))["Cases!B1"]


def test_a_log_row_with_calls_and_no_output_is_graded(read):
    rows = ('a||[{"name": "issue_refund"}]', "b||[]", "c||")
    acted, *waiting = read("Input|Output|Tool calls", *rows, is_log=True).cases
    assert (acted.logged.replies, acted.logged.tool_calls[0].name) == ((), "issue_refund")
    assert [case.logged for case in waiting] == [None, None]
