from zipfile import ZipFile

import openpyxl
import pytest
from lxml import etree

from operator_evals.domain.workbook import Column, EditTable, Look
from operator_evals.sheets.excel.workbook import ExcelWorkbook

CASES = (("ID", "Input"), ("a", "Where is my parcel?"), ("b", "Refund me"))
SHEET = "xl/worksheets/sheet1.xml"


class File:
    """A workbook on disk, with ways to make it and to look inside it that are not the product's."""

    def __init__(self, path):
        self.path = path
        self.backups = path.parent.with_name("backups")
        self.workbook = ExcelWorkbook(path, self.backups)

    def make(self, rows=CASES, dress=None):
        book = openpyxl.Workbook()
        book.active.title = "Cases"
        for row in rows:
            book.active.append(row)
        if dress:
            dress(book.active)
        book.save(self.path)
        return self

    def parts(self):
        with ZipFile(self.path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def rewrite(self, parts):
        with ZipFile(self.path, "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content)
        return self

    def swap(self, old, new, part=SHEET):
        parts = self.parts()
        assert old.encode() in parts[part]
        return self.rewrite(parts | {part: parts[part].replace(old.encode(), new.encode())})

    def with_rows(self, xml):
        parts = self.make().parts()
        head, _, rest = parts[SHEET].decode().partition("<sheetData>")
        tail = rest.partition("</sheetData>")[2]
        return self.rewrite(parts | {SHEET: f"{head}<sheetData>{xml}</sheetData>{tail}"})

    def find(self, name, part=SHEET):
        return list(etree.fromstring(self.parts()[part]).iter("{*}" + name))

    def tab(self, name="Cases"):
        return openpyxl.load_workbook(self.path)[name]

    def grid(self, tab="Cases", first_rows=None):
        return self.workbook.read().grid(tab, first_rows)

    def rows(self, tab="Cases"):
        return [list(row) for row in self.grid(tab).rows]

    def edit(self, *edits):
        self.workbook.update(lambda _: edits)

    def mark(self, result="PASS", **more):
        """Write a result in C2."""
        columns = {2: Column("Eval result", 13, Look.RESULT)}
        self.edit(EditTable("Cases", columns, update={1: {2: result}}, **more))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "work").mkdir()
    return File(tmp_path / "work" / "cases.xlsx")
