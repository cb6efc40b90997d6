import pytest

from operator_evals.golden.reading import read_golden_set
from operator_evals.golden.source import Source

CASES = ["Input|Expected", "a|b"]


@pytest.mark.parametrize(
    ("linked", "setting", "chosen"),
    [
        (None, "", "cases"),
        ("Other", "", "Other"),
        ("Other", "CASES", "cases"),
        ("Notes", "", "cases"),
        ("Eval review", "", "cases"),
        ("Checklist", "", "cases"),
    ],
)
def test_the_settings_come_first_then_the_link_then_the_name(book, linked, setting, chosen):
    tabs = {"Notes": ["Hello"], "Eval review": CASES, "Other": CASES, "cases": CASES}
    snapshot = book({**tabs, "Checklist": ["Question", "Is it kind?"]}, linked_tab=linked)
    assert read_golden_set(snapshot, Source(tab=setting)).tab == chosen
    (announced,) = snapshot.announced
    assert announced[chosen] is announced["Checklist"] is None
    assert {tab for tab, _ in snapshot.asked} <= announced.keys() - {"Eval review"}


def test_without_a_cases_tab_the_first_with_an_input_column_is_used(book):
    tabs = {"Eval history": CASES, "Records": CASES, "Mail": ["From|Message", "a|b"], "Q1": CASES}
    assert read_golden_set(book(tabs), Source()).tab == "Q1"


def test_the_callers_tabs_join_the_one_request(book):
    snapshot = book({"Cases": CASES, "Eval runs": [], "Eval history": []})
    read_golden_set(snapshot, Source(), {"Eval runs": None, "Eval history": 5})
    assert snapshot.announced == [{"Cases": None, "Eval runs": None, "Eval history": 5}]


@pytest.mark.parametrize(
    ("setting", "said"),
    [("Refnds", 'Did you mean "Refunds"?'), ("Eval review", "holds results"), ("zz", '"Refunds"')],
)
def test_a_wrong_tab_in_the_settings_is_an_error(book, setting, said):
    golden = read_golden_set(book({"Refunds": CASES, "Eval review": CASES}), Source(tab=setting))
    assert not golden.cases
    assert said in golden.problems[0].text


@pytest.mark.parametrize("tab", ["Refund checklist", "Cheklist"])
def test_a_tab_that_may_be_the_checklist_is_pointed_out(book, tab):
    (problem,) = read_golden_set(book({"Cases": CASES, tab: ["Is kind"]}), Source()).problems
    assert f'checklist = "{tab}"' in problem.text
