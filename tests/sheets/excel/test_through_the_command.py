"""Workbooks as people keep them, met by the installed command."""

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table
from support.libreoffice import convert

CASES = [["Input", "Owner"], ["a good", "Ops"], ["b bad", "Sales"], ["c good", "Ops"]]
CHECKLIST = [["Criterion"], ['Includes "good"']]
COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)


@pytest.fixture
def agent(operator, agent_server):
    agent = agent_server()
    operator.workbook(Cases=CASES, Checklist=CHECKLIST)
    operator.settings(url=agent.url, pause_after=9)
    return agent


def saved(operator):
    return openpyxl.load_workbook(operator.folder / "cases.xlsx")["Cases"]


def results(operator):
    return [row["Eval result"] for row in operator.records("Cases")]


@pytest.mark.parametrize("is_table", [True, False])
def test_a_table_or_filter_takes_in_the_results_and_its_hidden_rows_stay_hidden(
    operator, agent, is_table
):
    def dress(book):
        tab = book["Cases"]
        if is_table:
            tab.add_table(Table(displayName="Golden", ref="A1:B4"))
        else:
            tab.auto_filter.ref = "A1:B4"
            tab.auto_filter.add_filter_column(1, ["Ops"])
        tab.row_dimensions[3].hidden = True

    operator.edit(dress)
    operator("run", code=1)
    tab = saved(operator)
    assert results(operator) == ["PASS", "FAIL", "PASS"]
    assert tab.row_dimensions[3].hidden
    assert (tab.tables["Golden"] if is_table else tab.auto_filter).ref == "A1:F4"
    assert is_table or tab.auto_filter.filterColumn[0].filters.filter == ["Ops"]


def test_merged_cells_stay_and_an_input_merged_over_two_rows_is_one_case(operator, agent):
    operator.edit(lambda book: book["Cases"].merge_cells("A2:A3"))
    operator.edit(lambda book: book["Cases"].merge_cells("B2:B3"))
    operator("run", code=0)
    assert results(operator) == ["PASS", "", "PASS"]
    assert set(map(str, saved(operator).merged_cells)) == {"A2:A3", "B2:B3"}


@pytest.mark.parametrize(
    ("kind", "advice"),
    [("protected", "Unprotect"), ("xls", ".xlsx"), ("encrypted", "remove the password")],
)
def test_a_file_that_cannot_take_results_says_why_and_costs_nothing(operator, agent, kind, advice):
    path = operator.folder / ("cases.xls" if kind == "xls" else "cases.xlsx")
    if kind == "protected":
        operator.edit(lambda book: book["Cases"].protection.enable())
    else:
        stream = "Workbook" if kind == "xls" else "EncryptedPackage"
        path.write_bytes(COMPOUND_FILE + stream.encode("utf-16-le"))
    before = path.read_bytes()
    assert advice in operator("run", path.name, "--url", agent.url, code=2).err
    assert (path.read_bytes(), agent.requests) == (before, [])


def test_a_formula_a_chart_and_a_dropdown_survive_two_runs(operator, agent, tmp_path):
    def dress(book):
        tab, lists = book["Cases"], book.create_sheet("Lists")
        for row in (["Ops", 1], ["Sales", 2]):
            lists.append(row)
        tab["A2"] = '="good for "&Lists!A1'
        tab.add_data_validation(DataValidation("list", "Lists!$A$1:$A$2", sqref="B2:B4"))
        chart = BarChart()
        chart.add_data(Reference(lists, 2, 1, 2, 2))
        tab.add_chart(chart, "J2")

    operator.edit(dress)
    path = operator.folder / "cases.xlsx"
    # A spreadsheet program stores each formula's result, which openpyxl does not.
    convert([path], tmp_path / "calculated")[0].replace(path)
    for _ in range(2):
        assert operator("run", "--json", code=1).results["good for Ops"] == "PASS"
    tab = saved(operator)
    assert tab["A2"].value == '="good for "&Lists!A1'
    assert [rule.formula1 for rule in tab.data_validations.dataValidation] == ["Lists!$A$1:$A$2"]
    assert len(tab._charts) == 1
