import pytest

from operator_evals.golden.reading import read_golden_set
from operator_evals.golden.source import Source

CASES = ("Input|Venue", "a|Hall", "b|Park")


def texts(golden):
    return [criterion.text for criterion in golden.cases[0].criteria]


@pytest.mark.parametrize(
    "checklist",
    [
        ["Criterion", "Is kind", "Is short"],
        ["Is kind", "", "Is short"],
        ["Our checklist", "", "1.|Is kind", "2.|Is short"],
        ["Checklist", "|Critère|Notes", "|Is\nkind|old", "|Is short"],
    ],
)
def test_a_checklist_is_read_with_or_without_a_header(read, checklist):
    golden = read(*CASES, checklist=checklist)
    assert (texts(golden), golden.problems) == (["Is kind", "Is short"], ())


def test_a_checklist_that_cannot_be_understood_is_an_error(read, errors):
    golden = read(*CASES, checklist=["What|Weight", "Is kind|high"])
    assert "none is headed Criterion" in errors(golden)["Checklist!A1"]


def test_a_checklist_that_may_not_do_what_was_meant_is_a_warning(read, warnings):
    narrowed = read(*CASES, checklist=["Criterion|Case", "Is kind|a"])
    assert "every case" in warnings(narrowed)["Checklist!B1"]
    sections = read(*CASES, checklist=["Is kind", "Is short", "Rules", "Is true"])
    assert "above it are not read" in warnings(sections)["Checklist!A3"]


def test_required_takes_any_tick_and_refuses_the_rest(read, errors):
    ticks = ["yes", "TRUE", "✓", "x", "sì", "oui", "no", "", "maybe"]
    lines = [f"Is fine {number}|{tick}" for number, tick in enumerate(ticks)]
    golden = read(*CASES, checklist=["Criterion|Required", *lines])
    assert [each.required for each in golden.cases[0].criteria] == [True] * 6 + [False] * 3
    assert list(errors(golden)) == ["Checklist!B10"]


def test_applies_when_is_a_criterion_of_its_own(read):
    checklist = ["Criterion|Applies when", "Is kind|Asks about {{venue}}", "Is short|always"]
    kind, short = read(*CASES, checklist=checklist).cases[1].criteria
    assert (kind.applies_when.question, short.applies_when) == ("Asks about Park", None)


def test_a_column_mentioned_in_plain_words_gives_each_case_its_own_fact(read):
    golden = read(*CASES, checklist=["Names the venue"])
    assert [case.criteria[0].facts["Venue"] for case in golden.cases] == ["Hall", "Park"]


@pytest.mark.parametrize("line", ["Includes {{venu}}", "Matches /(/", "Under {{venue}} words"])
def test_a_fault_in_the_checklist_is_told_once(read, line):
    golden = read(*CASES, checklist=[line])
    assert [problem.place for problem in golden.problems] == ["book.xlsx, Checklist!A1"]


def test_an_empty_value_is_put_down_to_the_case(read, errors):
    golden = read(*CASES, "c", checklist=["Includes {{venue}}", "Starts with {{venue}}"])
    assert (list(errors(golden)), len(golden.problems)) == (["Cases!B4"], 1)


def test_a_case_adds_its_own_criteria_then_expected_then_allowed_actions(read):
    golden = read(
        "Input|Criteria|Expected|Allowed actions",
        "a|Is kind (required)\n\nUnder 500 words\nIs short|Paris|look",
    )
    assert [(each.text, each.required) for each in golden.cases[0].criteria] == [
        ("Under 500 words", False),
        ("Is kind", True),
        ("Is short", False),
        ("Agrees with the expected answer", True),
        ("Allowed actions: look", True),
    ]
    assert golden.cases[0].criteria[3].facts == {"Expected": "Paris"}


def test_a_heading_among_criteria_is_refused_since_it_may_reverse_them(read, errors):
    assert "heading" in errors(read("Input|Criteria", "a|Must not:\n- mention a price"))["Cases!B2"]


@pytest.mark.parametrize(
    "checklist",
    [
        ["Is kind", "Is short", "Pass mark: 1 of 2"],
        ["Pass mark: 1 of 2", "Criterion", "Is kind", "Is short"],
        ["Soglia: 1 su 2", "Criterio", "Is kind", "Is short"],
        ["Pass mark|1 of 2", "", "Criterion|Required", "Is kind", "Is short"],
        ["Criterion|Required", "Is kind", "Is short", "Pass mark:|1 of 2"],
        ["Criterion|Notes", "Is kind|Pass mark: 1 of 2", "Is short"],
        ["Criterion|Pass mark", "Is kind|1 of 2", "Is short"],
    ],
)
def test_a_pass_mark_is_found_wherever_it_is_typed(read, checklist):
    golden = read(*CASES, checklist=checklist)
    assert (texts(golden), golden.problems) == (["Is kind", "Is short"], ())
    assert golden.cases[0].allowed_misses == 1


def test_a_cases_pass_mark_overrides_the_checklists(read):
    checklist = ["Is kind", "Is short", "Pass mark: 1 of 2"]
    golden = read("Input|Criteria", "a|Is true\nPass mark: 3 of 3", "b", checklist=checklist)
    assert ([case.allowed_misses for case in golden.cases], golden.problems) == ([0, 1], ())


@pytest.mark.parametrize(
    ("own", "shared", "required"),
    [("1 of 2", "", [True, True, False, False]), ("2 of 2", "1 of 2", [False, False, True, True])],
)
def test_a_pass_mark_that_counts_a_cases_own_lines_covers_only_those(read, own, shared, required):
    checklist = ["Is kind", "Is short", shared and f"Pass mark: {shared}"]
    golden = read("Input|Criteria", f"a|Is true\nIs new\nPass mark: {own}", checklist=checklist)
    (case,) = golden.cases
    assert [each.required for each in case.criteria] == required
    assert (case.allowed_misses, golden.problems) == (1, ())


def test_misses_allowed_apart_in_the_case_and_the_checklist_are_refused(read, errors):
    checklist = ["Is kind", "Is short", "Pass mark: 1 of 2"]
    golden = read("Input|Criteria", "a|Is true\nIs new\nPass mark: 1 of 2", checklist=checklist)
    assert "Pass mark: 3 of 4" in errors(golden)["Cases!B2"]


def test_a_case_may_have_its_pass_mark_in_a_column(read):
    golden = read("Input|Criteria|Pass mark", "a|Is kind|1 of 2")
    assert (golden.cases[0].allowed_misses, golden.problems) == (1, ())


def test_a_pass_mark_that_does_not_match_the_count_is_a_warning(read, warnings):
    golden = read(*CASES, checklist=["Is kind", "Is short", "Pass mark: 4 of 5"])
    assert "2 criteria" in warnings(golden)["Checklist!A3"]


def test_two_different_pass_marks_are_an_error(read, errors):
    golden = read(*CASES, checklist=["Is kind", "Pass mark: 1 of 2", "Pass mark: 2 of 2"])
    assert "Checklist!A2" in errors(golden)["Checklist!A3"]


def test_a_misspelt_checklist_suggests_the_right_one(book):
    tabs = book({"Cases": CASES, "refunds": ["Is kind"]})
    problem = read_golden_set(tabs, Source(checklist="refnds")).problems[0]
    assert problem.is_error
    assert 'Did you mean "refunds"?' in problem.text


def test_the_checklist_in_the_settings_replaces_the_tab(book, grid):
    tabs = book({"Cases": CASES, "Checklist": ["Is short"], "Refunds": ["Is kind"]})
    assert texts(read_golden_set(tabs, Source(checklist="refunds"))) == ["Is kind"]
    file = grid("Criterion", "Is true", tab="")
    assert texts(read_golden_set(tabs, Source(checklist=file))) == ["Is true"]


def test_a_column_that_seems_meant_for_grading_but_is_unused_is_a_warning(read, warnings):
    golden = read(
        "Input|Critera|Expected date|Expected price|Expected (old)",
        "a|b|c|d|e",
        checklist=["Includes {{expected_price}}"],
    )
    assert list(warnings(golden)) == ["Cases!B1", "Cases!C1"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Blocker", ["yes", "no"]),
        ("Blocker", ["Blocker", ""]),
        ("Critical?", ["x", "-"]),
        ("Is required", ["TRUE", "FALSE"]),
        ("Must-have (Y/N)", ["Y", "N"]),
        ("Required|Bloccante", ["|sì", "|"]),
        ("Severity", ["Critical", "minor"]),
        ("Optional", ["no", "yes"]),
    ],
)
def test_required_goes_by_other_names(read, header, cells):
    lines = [f"Is kind|{cells[0]}", f"Is short|{cells[1]}", "Pass mark: 1 of 2"]
    golden = read(*CASES, checklist=[f"Criterion|{header}", *lines])
    assert [each.required for each in golden.cases[0].criteria] == [True, False]
    assert golden.problems == ()


def test_a_blocker_column_is_refused_only_where_it_mixes_ticks_and_notes(read, errors):
    notes = ["Criterion|Blocker", "Is kind|waiting for legal"]
    assert read(*CASES, checklist=notes).problems == ()
    assert list(errors(read(*CASES, checklist=[*notes, "Is short|yes"]))) == ["Checklist!B2"]
