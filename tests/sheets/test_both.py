"""The workbook seam, which must behave alike on Excel and on Google Sheets."""

from datetime import datetime

import pytest

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.text import CUT_MARK
from operator_evals.domain.workbook import Area, Cell, Column, EditTable, Look, ReplaceTab

CASES = [["ID", "Input"], ["a", "first"], ["b", "second"], ["c", "third"]]
RESULT = {2: Column("Eval result", look=Look.RESULT)}
OUTPUT = {2: Column("Eval output", look=Look.WRAPPED)}


def write(book, *edits):
    """Apply edits through a plan that returns none once the workbook has changed."""

    def state(snapshot):
        return {tab: list(map(list, snapshot.grid(tab).rows)) for tab in snapshot.tabs}

    before = state(book.open().read())
    book.open().update(lambda snapshot: edits if state(snapshot) == before else [])


@pytest.fixture
def cases(book):
    book.fill({"Cases": CASES})
    return book


def test_tabs_are_read_in_order_with_their_text(book):
    book.fill({"Notes": [["Title"], [], ["", "é 🙂", 4]], "Q&A's": [["0004"]], "Empty": []})
    snapshot = book.open().read()
    snapshot.prefetch({"Notes": None, "Q&A's": 1})
    notes = snapshot.grid("Notes")
    assert list(snapshot.tabs) == ["Notes", "Q&A's", "Empty"]
    assert [notes.text(2, column) for column in range(4)] == ["", "é 🙂", "4", ""]
    assert notes.place(2, 1) == f"{snapshot.book}, Notes!B3"
    assert snapshot.grid("Q&A's", 1).text(0, 0) == "0004"
    assert not any(map(any, snapshot.grid("Empty").rows))
    assert snapshot.linked_tab is None


def test_the_whole_tab_can_be_read_after_its_first_rows(cases):
    snapshot = cases.open().read()
    assert snapshot.grid("Cases", 1).text(0, 1) == "Input"
    assert snapshot.grid("Cases").text(3, 1) == "third"


def test_results_go_beside_the_cases_and_nothing_else_changes(cases):
    write(cases, EditTable("Cases", RESULT, update={1: {2: "PASS"}, 3: {2: "FAIL"}}))
    assert cases.rows("Cases") == [
        ["ID", "Input", "Eval result"],
        ["a", "first", "PASS"],
        ["b", "second"],
        ["c", "third", "FAIL"],
    ]


def test_a_cell_between_two_of_ours_is_kept_and_none_clears(book):
    book.fill({"Cases": [["Eval result", "Notes", "Eval why"], ["FAIL", "mine", "too long"]]})
    columns = {0: Column("Eval result"), 2: Column("Eval why")}
    write(book, EditTable("Cases", columns, update={1: {0: "PASS", 2: None}}))
    assert book.rows("Cases")[1] == ["PASS", "mine"]


def test_the_header_may_be_under_a_title(book):
    book.fill({"Cases": [["Golden set"], [], *CASES]})
    write(book, EditTable("Cases", RESULT, header_row=2, update={3: {2: "PASS"}}))
    assert book.rows("Cases")[:4] == [
        ["Golden set"],
        [],
        ["ID", "Input", "Eval result"],
        ["a", "first", "PASS"],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+39 02 555", "007", "2/3", "'hi", "#N/A", " a\nb "])
def test_text_stays_text(cases, text):
    write(cases, EditTable("Cases", OUTPUT, update={1: {2: text}}))
    grid = cases.open().read().grid("Cases")
    assert cases.rows("Cases")[1][2] == grid.text(1, 2) == text
    assert not grid.formulas
    assert not grid.faults


def test_text_too_long_for_a_cell_is_cut_visibly(cases):
    write(cases, EditTable("Cases", OUTPUT, update={1: {2: "🙂" * 30_000}}))
    assert cases.rows("Cases")[1][2].endswith("🙂" + CUT_MARK)


def test_half_an_emoji_does_not_stop_the_write(cases):
    write(cases, EditTable("Cases", OUTPUT, update={1: {2: "before \ud83d after"}}))
    text = cases.rows("Cases")[1][2]
    assert text.startswith("before ")
    assert text.endswith(" after")


def test_a_missing_tab_is_added_at_the_end_and_rows_are_appended(cases):
    looks = [Look.TIME, Look.COUNT, Look.SECONDS, Look.MONEY]
    columns = {at: Column(look.name, look=look) for at, look in enumerate(looks)}
    for number in (1, 2, 3):
        moment = datetime.fromisoformat(f"2027-02-0{number} 18:30")
        write(cases, EditTable("Eval runs", columns, append=[{0: moment, 1: number, 2: 1.5, 3: 0}]))
    rows = [[f"2027-02-0{number} 18:30", str(number), "1.50", "$0.0000"] for number in (1, 2, 3)]
    assert cases.tabs == ["Cases", "Eval runs"]
    assert cases.rows("Eval runs")[1:] == rows
    assert list(map(list, cases.open().read().grid("Eval runs").rows[1:])) == rows


def test_rows_are_appended_below_the_last_value_in_any_column(cases):
    cases.type("Cases", 5, 3, "a note")
    write(cases, EditTable("Cases", {0: Column("ID")}, append=[{0: "d"}]))
    assert cases.rows("Cases")[4:] == [[], ["", "", "", "a note"], ["d"]]


def test_a_tab_that_is_not_ours_can_be_added_with_only_its_header(cases):
    write(cases, EditTable("Checklist", {0: Column("Criterion"), 1: Column("Required")}))
    assert cases.rows("Checklist") == [["Criterion", "Required"]]


def test_a_tab_is_matched_in_any_letter_case(cases):
    write(cases, EditTable("CASES", RESULT, update={1: {2: "PASS"}}))
    assert cases.tabs == ["Cases"]
    assert cases.rows("Cases")[1][2] == "PASS"


def test_two_edits_may_share_a_new_tab(cases):
    edits = [EditTable("Eval runs", {0: Column("Agent")}, append=[{0: name}]) for name in "xy"]
    write(cases, *edits)
    assert cases.rows("Eval runs") == [["Agent"], ["x"], ["y"]]


def test_a_formula_is_never_overwritten(book):
    book.fill({"Cases": [["ID", "Input", "Eval result"], ["a", "first", "=A2"], ["b", "second"]]})
    with pytest.raises(WorkbookError, match=r"Cases!C2.*formula"):
        write(book, EditTable("Cases", RESULT, update={1: {2: "PASS"}, 2: {2: "PASS"}}))
    assert set(book.open().read().grid("Cases").formulas) == {(1, 2)}
    assert book.rows("Cases")[2] == ["b", "second"]


def test_a_page_is_replaced_whole_and_keeps_its_place(cases):
    long = [[Cell("Old", Look.TITLE, span=3)], [], [Cell("x"), Cell("PASS", Look.RESULT), Cell(3)]]
    write(cases, ReplaceTab("Eval summary", [20, 10, 10], long, frozen_rows=1))
    write(cases, EditTable("Eval runs", {0: Column("Run")}, append=[{0: "r1"}]))
    write(cases, ReplaceTab("Eval summary", [20], [[Cell("New", span=2), Cell("after")]]))
    assert cases.tabs == ["Cases", "Eval summary", "Eval runs"]
    assert cases.rows("Eval summary") == [["New", "", "after"]]
    assert list(cases.open().read().grid("Eval summary").merges) == [Area(0, 0, 0, 1)]


def test_the_plan_sees_what_a_person_did_after_the_first_read(cases):
    workbook = cases.open()
    workbook.read().grid("Cases")
    cases.sort("Cases", reverse=True)
    cases.insert("Cases", 1, ["new", "fourth"])
    cases.delete("Cases", 3)

    def plan(snapshot):
        grid = snapshot.grid("Cases")
        (row,) = (row for row in range(len(grid.rows)) if grid.text(row, 0) == "a")
        return [] if grid.text(row, 2) else [EditTable("Cases", RESULT, update={row: {2: "PASS"}})]

    workbook.update(plan)
    assert cases.rows("Cases")[1:] == [["new", "fourth"], ["c", "third"], ["a", "first", "PASS"]]


def test_checking_and_an_empty_plan_change_nothing(cases):
    cases.open().check_writable("Cases")
    cases.open().update(lambda snapshot: [])
    assert cases.tabs == ["Cases"]
    assert cases.rows("Cases") == CASES
