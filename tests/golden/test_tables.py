import pytest

from operator_evals.domain.workbook import Area
from operator_evals.golden.tables import find_tab, find_table

COLUMNS = {"input": ["Input", "Question", "Questions", "Prompt"], "id": ["ID"], "ok": ["Expected"]}


def inputs(grid):
    table = find_table(grid, COLUMNS, ["input"])
    return [table.text(row, "input") for row in table.rows]


def test_a_tab_is_found_whatever_its_case_spacing_or_accents():
    assert find_tab(["Notes", " check\u00a0LIST "], "Checklist") == " check\u00a0LIST "
    assert find_tab(["Critères"], "Checklist", "criteres") == "Critères"
    assert find_tab(["A-1", "A1"], "A1") == "A1"
    assert find_tab(["🙂"], "🙃") is None


@pytest.mark.parametrize("header", ["Input", "Question|Event", "ID|Input", "Prompt|Expected"])
@pytest.mark.parametrize(
    "above",
    [
        [],
        ["Our golden set", ""],
        ["Questions", ""],
        ["Questions", "Kept by the support team", ""],
        ["Prompt:|v3", "Model:|large", "Owner:|support", "Since:|May", ""],
        ["Column|Meaning", "Input|what is sent", "Expected|the answer", "ID|a name", ""],
    ],
)
def test_titles_and_notes_above_the_header_are_passed_over(grid, header, above):
    rows = ["|".join([text] * len(header.split("|"))) for text in ("first", "second")]
    assert inputs(grid(*above, header, *rows)) == ["first", "second"]


def test_a_title_that_reads_input_is_not_the_header(grid):
    assert inputs(grid("Input", "Event|Question", "gala|first")) == ["first"]
    assert inputs(grid("Input", "", "Question", "first")) == ["first"]
    assert find_table(grid("Questions", "ID|Topic", "1|cats"), COLUMNS, ["input"]) is None


def test_a_case_that_reads_like_a_header_is_still_a_case(grid):
    assert inputs(grid("Input", "question", "hello")) == ["question", "hello"]


def test_blank_columns_stray_spaces_and_short_rows_make_no_difference(grid):
    table = find_table(
        grid("||\u00a0INPUT (typed) |Notes|Expected*", "||\u200b hi\u00a0", " | ", "||a\r\nb|x|y"),
        COLUMNS,
        ["input"],
    )
    assert (table.columns, table.others, table.rows) == (
        {"input": 2, "ok": 4},
        {3: "Notes"},
        [1, 3],
    )
    assert [table.text(row, "input") for row in table.rows] == ["hi", "a\nb"]
    assert table.text(1, "ok") == table.text(1, "id") == ""
    assert table.place(3, "ok") == "book.xlsx, Cases!E4"


def test_a_repeated_header_is_no_row(grid):
    assert inputs(grid("ID|Input|Eval result", "1|a|PASS", "id|Input", "2|b")) == ["a", "b"]


def test_a_value_merged_down_is_in_each_row_and_keeps_its_place(grid):
    cells = grid("Input|Expected", "a|yes", "b|", merges=[Area(1, 1, 10**6, 1)])
    table = find_table(cells, COLUMNS, ["input"])
    assert (table.text(2, "ok"), table.place(2, "ok")) == ("yes", "book.xlsx, Cases!B2")


def test_a_header_two_rows_tall_is_read_from_its_lower_row(grid):
    merges = [Area(0, 0, 1, 0), Area(0, 1, 0, 2)]
    cells = grid("Input|Event|", "|Name|Date", "a|Gala|May", merges=merges)
    table = find_table(cells, COLUMNS, ["input"])
    assert (table.others, table.rows) == ({1: "Name", 2: "Date"}, [2])


def test_a_row_with_only_a_fault_is_not_blank(grid):
    table = find_table(grid("Input", "", faults={(1, 0): "no value"}), COLUMNS, ["input"])
    assert [table.fault(row, "input") for row in table.rows] == ["no value"]
