"""Workbooks saved by Excel, Google Sheets, Numbers and others, through five weekly runs."""

import runpy
import shutil
from datetime import datetime
from zipfile import ZipFile

import pytest
from lxml import etree
from support.libreoffice import convert
from support.public_data import public

from operator_evals.domain.workbook import Cell, Column, EditTable, Look, ReplaceTab
from operator_evals.sheets.excel.workbook import ExcelWorkbook

WHEN = datetime.fromisoformat("2027-01-04 09:00")
RESULT = Column("Eval result", 13, Look.RESULT, choices=("PASS", "FAIL"))
HISTORY = {0: Column("When", 17, Look.TIME), 1: RESULT, 2: Column("Cost", look=Look.MONEY)}
WEEKS = ["PASS", "FAIL", "PASS", "FAIL", "PASS"]
HISTORY_ROWS = [["When", "Eval result", "Cost"]] + [
    ["2027-01-04 09:00", r, "$0.2500"] for r in WEEKS
]
FREE_COLUMN = 60
# LibreOffice 7.4 crashes on this one as it comes.
UNOPENABLE = "closedxml-SampleSparklines"
# The elements that we add or add to, among their usual neighbours, in the order of ECMA-376.
ORDER = {
    "worksheet": "sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetProtection "
    "autoFilter mergeCells conditionalFormatting dataValidations hyperlinks pageMargins pageSetup "
    "drawing legacyDrawing tableParts extLst",
    "workbook": "fileVersion workbookPr bookViews sheets externalReferences definedNames calcPr "
    "pivotCaches extLst",
    "styleSheet": "numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs extLst",
}


def weekly_edits(result, tabs):
    return [
        *(EditTable(tab, {FREE_COLUMN: RESULT}, update={1: {FREE_COLUMN: result}}) for tab in tabs),
        EditTable("Eval history", HISTORY, append=[{0: WHEN, 1: result, 2: 0.25}]),
        ReplaceTab("Eval summary", [20, 20], [[Cell(result, Look.TITLE, 2)]]),
    ]


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Each original, and its copy after five runs that write in every unprotected tab."""
    folder = tmp_path_factory.mktemp("edited")
    copies = {}
    for original in sorted(public("data/workbooks").glob("*.xls?")):
        copies[original] = shutil.copyfile(original, folder / original.name)
        workbook = ExcelWorkbook(copies[original], folder / "backups")
        workbook.update(lambda _: [EditTable("Cases", {0: Column("Input")}, append=[{0: "Hi"}])])
        tabs = workbook.read().tabs
        for result in WEEKS:
            workbook.update(lambda _, edits=weekly_edits(result, tabs): edits)  # noqa: B008
    assert len(copies) == 28
    return copies


def test_nothing_of_the_owners_is_lost(edited):
    facts = runpy.run_path(str(public("tools/workbook_diff.py")))["facts"]
    lost = {original.name: facts(original) - facts(copy) for original, copy in edited.items()}
    assert {name: loss for name, loss in lost.items() if loss} == {}


def test_every_edit_arrived(edited, tmp_path):
    for copy in edited.values():
        snapshot = ExcelWorkbook(copy, tmp_path).read()
        assert snapshot.grid("Eval history").rows == HISTORY_ROWS
        assert {snapshot.grid(tab).text(1, FREE_COLUMN) for tab in snapshot.tabs[:-2]} == {"PASS"}


def test_elements_stay_in_the_order_that_excel_demands(edited):
    for copy in edited.values():
        with ZipFile(copy) as archive:
            parts = [name for name in archive.namelist() if name.endswith(".xml")]
            roots = [etree.fromstring(archive.read(name)) for name in parts]
        for root in roots:
            order = ORDER.get(etree.QName(root).localname, "").split()
            names = [etree.QName(child).localname for child in root.findall("*")]
            known = [name for name in names if name in order]
            assert known == sorted(known, key=order.index), copy.name


def test_libreoffice_opens_them_and_we_carry_on_after_its_save(edited, tmp_path):
    copies = [copy for copy in edited.values() if copy.stem != UNOPENABLE]
    saved = convert(copies, tmp_path)
    assert [path.stem for path in saved] == [path.stem for path in copies]
    for path in saved:
        workbook = ExcelWorkbook(path, tmp_path / "backups")
        workbook.update(lambda _: weekly_edits("PASS", ["Cases"]))
        assert workbook.read().grid("Eval history").rows == [*HISTORY_ROWS, HISTORY_ROWS[1]], path
