import re
from datetime import datetime

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font, PatternFill
from openpyxl.workbook.protection import WorkbookProtection
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table
from python_calamine import load_workbook

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.text import CUT_MARK
from operator_evals.domain.workbook import COLOURS, Cell, Column, EditTable, Look, ReplaceTab
from operator_evals.sheets.excel import package
from operator_evals.sheets.excel.new import create

TWO = {0: Column("ID"), 1: Column("Input")}
TABLE = "xl/tables/table1.xml"
PIECES = [
    "=1+1",
    "+39 02 555",
    "_x0041_",
    "_x005F_",
    "_x000D",
    "\r\n",
    " ",
    "]]>",
    "</row>",
    "&amp;",
]


def append(*values):
    return EditTable("Cases", TWO, append=[{0: value} for value in values])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(min_size=1), min_size=1).map("".join)))
@example([*PIECES, "\x1b[31m\x00\uffff", "_x0041\x01", "😀"])
def test_any_text_comes_back_as_the_same_text(file, texts):
    file.make().edit(EditTable("Cases", TWO, update={1: dict(enumerate(texts, 2))}))
    grid = file.grid()
    assert (list(grid.rows[1][2:]), grid.formulas) == (texts, set())


def test_another_reader_sees_the_same_text(file):
    texts = [*PIECES, "\x1b[31m red "]
    file.make().edit(append(*texts))
    tab = load_workbook(file.path).get_sheet_by_name("Cases", load_merged_cells=False)
    assert [row[0] for row in tab.to_python()[3:]] == texts


def test_what_excel_cannot_hold_is_stored_visibly(file):
    file.make().edit(append("😀" * 20_000, "a\ud800", float("nan"), float("inf"), 10**20))
    long, *others = (row[0] for row in file.rows()[3:])
    assert long.endswith(CUT_MARK)
    assert len(long.encode("utf-16-le")) <= 2 * 32_767
    assert others == ["a\ufffd", "nan", "inf", str(10**20)]


def test_numbers_and_times_keep_their_type_and_take_their_look(file):
    moment = datetime.fromisoformat("2027-02-10 18:30")
    looks = [Look.TIME, Look.COUNT, Look.SECONDS, Look.MONEY]
    columns = {x: Column(look.name, look=look) for x, look in enumerate(looks)}
    row = dict(enumerate([moment, 3, 1.5, 0.01]))
    file.make().edit(EditTable("Eval runs", columns, append=[row]))
    assert [cell.value for cell in file.tab("Eval runs")[2]] == list(row.values())
    assert file.rows("Eval runs")[1] == ["2027-02-10 18:30", "3", "1.50", "$0.0100"]


def test_a_chart_a_dropdown_and_a_formula_survive(file):
    def dress(tab):
        tab.parent.create_sheet("Lists").append(["yes", "no"])
        tab.add_data_validation(DataValidation("list", "Lists!A1:B1", sqref="A2:A3"))
        chart = BarChart()
        chart.add_data(Reference(tab, 1, 1, 1, 3))
        tab.add_chart(chart)
        tab["B2"] = "=20+22"

    before = file.make(dress=dress).swap("</f><v></v>", "</f><v>42</v>").parts()
    file.mark()
    changed = {name for name, content in file.parts().items() if content != before[name]}
    assert changed == {"xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/workbook.xml"}
    assert file.rows()[1] == ["a", "42", "PASS"]
    assert [rule.formula1 for rule in file.tab().data_validations.dataValidation] == ["Lists!A1:B1"]
    assert len(file.find("drawing")) == 1


def test_results_change_colour_without_styles_piling_up(file):
    file.make()
    sizes = []
    for result in ["PASS", "FAIL", "waiting", None] * 3:
        file.mark(result)
        fill = file.tab()["C2"].fill
        assert (fill.fill_type and fill.fgColor.rgb[2:]) == COLOURS.get(result, [None])[0]
        sizes.append(len(file.parts()["xl/styles.xml"]))
    assert len(set(sizes[3:])) == 1


def test_a_new_cell_takes_after_its_row(file):
    def dress(tab):
        tab.row_dimensions[2].font = Font(name="Georgia", size=14)
        tab.row_dimensions[2].fill = PatternFill("solid", "FFFFFF00")
        tab.row_dimensions[2].hidden = True

    file.make(dress=dress).edit(EditTable("Cases", {2: Column("Eval why")}, update={1: {2: "x"}}))
    tab = file.tab()
    assert (tab["C2"].font.name, tab["C2"].fill.fgColor.rgb) == ("Georgia", "FFFFFF00")
    assert tab.row_dimensions[2].hidden


def test_only_text_that_would_spill_is_clipped(file):
    long = "x" * 40
    rows = [{0: long}, {0: long, 1: "neighbour"}, {0: "short"}]
    file.make().edit(EditTable("New", TWO, append=rows))
    assert [c.alignment.horizontal for c in file.tab("New")["A"][1:]] == ["fill", "left", "left"]


def test_a_row_height_follows_the_text_until_a_person_sets_it(file):
    file.make().mark(row_height={1: 1})
    file.mark(row_height={1: 4})
    assert file.tab().row_dimensions[2].height == 63.35
    file.swap('ht="63.35"', 'ht="90"').mark(row_height={1: 2})
    assert file.tab().row_dimensions[2].height == 90


def test_a_new_column_is_cut_out_of_a_hidden_run_of_columns(file):
    run = '<cols><col min="2" max="16384" width="30" hidden="1"/></cols><sheetData>'
    file.make().swap("<sheetData>", run).mark()
    runs = [tuple(map(run.get, ("min", "max", "width", "hidden"))) for run in file.find("col")]
    assert runs == [("2", "2", "30", "1"), ("3", "3", "13", None), ("4", "16384", "30", "1")]


def test_a_table_takes_in_new_columns_and_rows(file):
    file.make(dress=lambda tab: tab.add_table(Table(displayName="Golden", ref="A1:B3")))
    for case in "cd":
        file.mark(append=[{0: case}])
    table = file.tab().tables["Golden"]
    assert (table.ref, table.autoFilter.ref) == ("A1:C5", "A1:C5")
    assert table.column_names == ["ID", "Input", "Eval result"]
    assert file.find("tableColumns", TABLE)[0].get("count") == "3"


def test_a_table_keeps_its_totals_row_out_of_its_filter(file):
    file.make(dress=lambda tab: tab.add_table(Table(displayName="Golden", ref="A1:B3")))
    file.swap("<table ", '<table totalsRowCount="1" ', TABLE).mark()
    table = file.tab().tables["Golden"]
    assert (table.ref, table.autoFilter.ref) == ("A1:C3", "A1:C2")


def test_a_filter_and_its_name_take_in_new_columns_and_rows(file):
    def dress(tab):
        tab.auto_filter.ref = "A1:B3"
        tab.auto_filter.add_filter_column(0, ["a"])

    file.make(dress=dress).mark(append=[{0: "c"}])
    assert (file.tab().auto_filter.ref, len(file.find("filterColumn"))) == ("A1:C4", 1)
    names = file.find("definedName", "xl/workbook.xml")
    assert [name.text for name in names] == ["'Cases'!$A$1:$C$4"]


def test_rows_are_appended_after_the_last_value_not_the_last_format(file):
    def dress(tab):
        for row in range(4, 9):
            tab.cell(row, 2).fill = PatternFill("solid", "FFFFFF00")

    file.make(dress=dress).edit(append(*"cdefghi"))
    assert "".join(row[0] for row in file.rows()[1:]) == "abcdefghi"
    assert file.tab()["B4"].fill.fgColor.rgb == "FFFFFF00"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.sets(st.integers(1, 40)), st.sets(st.integers(1, 45)), st.integers(7, 400))
def test_cells_land_in_order_wherever_the_blocks_are_cut(file, monkeypatch, old, new, chunk):
    monkeypatch.setattr(package, "CHUNK_BYTES", chunk)
    file.with_rows(
        "".join(f'<row r="{y + 1}"><c r="B{y + 1}"><v>1</v></c></row>' for y in sorted(old))
    )
    file.edit(EditTable("Cases", {}, update={y: {0: 2, 2: 3} for y in new}, append=[{0: 4}]))
    wanted = {(y, "B") for y in old} | {(y, x) for y in new for x in "AC"}
    wanted.add((max(old | new, default=0) + 1, "A"))
    assert [cell.get("r") for cell in file.find("c")] == [f"{x}{y + 1}" for y, x in sorted(wanted)]


def test_rows_and_cells_that_state_no_position_keep_theirs(file, monkeypatch):
    monkeypatch.setattr(package, "CHUNK_BYTES", 50)
    file.with_rows(
        "".join(f"<row><c><v>{n}</v></c><c/><c/><c><v>9</v></c></row>" for n in range(4))
    )
    file.mark(append=[{0: "x"}])
    assert file.rows()[1:] == [
        ["1", "", "PASS", "9"],
        ["2", "", "", "9"],
        ["3", "", "", "9"],
        ["x"],
    ]


def test_appending_leaves_the_earlier_rows_as_the_bytes_they_were(file):
    rows = "".join(f"<row  r='{n}'><c r='A{n}'><v>{n}</v></c></row>" for n in range(2, 20_000))
    file.with_rows(rows).edit(EditTable("Cases", {}, append=[{0: "new"}]))
    assert rows.encode() in file.parts()["xl/worksheets/sheet1.xml"]
    assert file.rows()[19_999] == ["new"]


def test_a_workbook_without_styles_gains_them(file):
    parts = file.make().parts()
    del parts["xl/styles.xml"]
    for name in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
        parts[name] = re.sub(rb"<[^<]*styles[^>]*>", b"", parts[name])
    file.rewrite(parts).mark()
    assert file.find("fgColor", "xl/styles1.xml")[-1].get("rgb") == "FFD5EDDA"
    assert b"/xl/styles1.xml" in file.parts()["[Content_Types].xml"]


def test_one_dropdown_covers_every_row_and_takes_typed_text(file):
    file.make()
    for _ in range(3):
        file.edit(
            EditTable(
                "Eval review", {0: Column("Answer", choices=("YES", "NO"))}, append=[{0: "x"}]
            )
        )
    (rule,) = file.tab("Eval review").data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("A2:A1048576", '"YES,NO"')
    assert not rule.showErrorMessage


def test_a_new_workbook_ends_with_only_the_tabs_that_were_added(file):
    create(file.path)
    file.edit(append("a"), ReplaceTab("Eval summary", [20], [[Cell("Fine")]]))
    file.edit(EditTable("CASES", TWO, append=[{0: "b"}]))
    assert file.workbook.read().tabs == ["Cases", "Eval summary"]
    tab = file.tab()
    assert (tab.freeze_panes, tab.auto_filter.ref) == ("A2", "A1:B3")
    assert (tab.page_setup.orientation, tab.page_setup.fitToHeight) == ("landscape", 0)
    with pytest.raises(WorkbookError, match="exists already"):
        create(file.path)
    assert list(file.path.parent.iterdir()) == [file.path]


def test_a_replaced_tab_keeps_its_place_and_nothing_of_its_old_layout(file):
    first = [[Cell("Old", Look.TITLE, 3)], [Cell("a", span=2), Cell("b")], [Cell("c")]]
    file.make().edit(ReplaceTab("Eval summary", [9, 9, 9], first, 1), EditTable("Last", TWO))
    assert file.rows("Eval summary") == [["Old"], ["a", "", "b"], ["c"]]
    file.edit(ReplaceTab("Eval summary", [30], [[Cell("New")]]))
    tab = file.tab("Eval summary")
    assert tab.parent.sheetnames == ["Cases", "Eval summary", "Last"]
    assert (list(tab.values), tab.merged_cells.ranges, tab.freeze_panes) == (
        [("New",)],
        set(),
        None,
    )
    assert not tab.sheet_view.showGridLines


def spill(tab):
    tab["B2"] = ArrayFormula("B2:C2", "={1,2}")


def lock_structure(tab):
    tab.parent.security = WorkbookProtection(lockStructure=True)


RESULT = EditTable("Cases", {2: Column("Eval result")}, update={1: {2: "PASS"}})


@pytest.mark.parametrize(
    ("dress", "edit", "message"),
    [
        (lambda tab: tab.cell(2, 3, "=1+1"), RESULT, "Cases!C2: this cell holds a formula"),
        (lambda tab: tab.cell(2, 3, "=1+1"), ReplaceTab("Cases", [], []), "C2: .* a formula"),
        (lambda tab: tab.merge_cells("B2:C2"), RESULT, r"Cases!C2: .*merged.*B2:C2"),
        (spill, RESULT, "Cases!C2: a formula fills this cell"),
        (lambda tab: tab.protection.enable(), RESULT, "Unprotect Sheet"),
        (lock_structure, EditTable("Eval runs", TWO), "Protect Workbook"),
        (lambda tab: tab.cell(1_048_576, 1, "z"), append("a"), "Rename the tab, and a new one"),
        (None, EditTable("Cases", {16_384: Column("Eval why")}), "no free column"),
        *[(None, EditTable(name, TWO), "not allow") for name in ("history", "a/b", "'a", "x" * 32)],
    ],
)
def test_an_edit_that_would_do_harm_changes_nothing_at_all(file, dress, edit, message):
    before = file.make(dress=dress).path.read_bytes()
    with pytest.raises(WorkbookError, match=message):
        file.edit(EditTable("Cases", TWO, update={2: {0: "harmless"}}), edit)
    assert file.path.read_bytes() == before
    assert list(file.path.parent.iterdir()) == [file.path]


@pytest.mark.parametrize("dress", [lambda tab: tab.protection.enable(), lock_structure])
def test_protection_is_found_before_anything_is_spent(file, dress):
    with pytest.raises(WorkbookError, match="protected"):
        file.make(dress=dress).workbook.check_writable("Cases")


def test_a_signed_workbook_is_read_but_not_written(file):
    link = '<Relationship Id="s" Type="http://x/digital-signature/origin" Target="origin.sigs"/>'
    file.make().swap("</Relationships>", link + "</Relationships>", "_rels/.rels")
    file.rewrite(file.parts() | {"origin.sigs": b""})
    assert file.rows()[1][0] == "a"
    with pytest.raises(WorkbookError, match="digitally signed"):
        file.mark()
