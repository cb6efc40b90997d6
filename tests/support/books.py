"""One test-side interface over an Excel file and a Google Sheet.

`from support.books import book` runs a test on each; `excel_book` and `google_book` on one.
Rows and columns count from 0. In what a person types, text that starts with `=` is a formula.
"""

import json
from contextlib import contextmanager
from datetime import datetime

import openpyxl
import pytest

from operator_evals.domain.settings import GoogleSettings
from support.sheets_server.server import URL, SheetsServer


class ExcelBook:
    settings = ""

    def __init__(self, folder):
        self.path = folder / "cases.xlsx"
        self.sheet = self.path.as_posix()

    def open(self):
        from operator_evals.sheets.excel.workbook import ExcelWorkbook

        return ExcelWorkbook(self.path, self.path.parent / ".operator-evals" / "backups")

    def fill(self, tabs):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for title, rows in tabs.items():
            tab = workbook.create_sheet(title)
            for row in rows:
                tab.append([None if value == "" else value for value in row])
        workbook.save(self.path)

    @property
    def tabs(self):
        return openpyxl.load_workbook(self.path).sheetnames

    def rows(self, tab):
        """What a person sees, less the empty cells and rows at the ends."""
        cells = openpyxl.load_workbook(self.path, data_only=True)[tab].iter_rows()
        return _trimmed([_trimmed([_shown(cell) for cell in row]) for row in cells])

    def type(self, tab, row, column, text):
        with self._editing(tab) as sheet:
            sheet.cell(row + 1, column + 1).value = None if text == "" else text

    def sort(self, tab, column=0, reverse=False, first_row=1):
        end = len(self.rows(tab))
        with self._editing(tab) as sheet:
            rows = list(sheet.iter_rows(min_row=first_row + 1, max_row=end))
            ordered = sorted(rows, key=lambda row: _shown(row[column]), reverse=reverse)
            moved = [[(c.value, c.data_type, c.number_format) for c in row] for row in ordered]
            for row, contents in zip(rows, moved, strict=True):
                for cell, content in zip(row, contents, strict=True):
                    cell.value, cell.data_type, cell.number_format = content

    def insert(self, tab, row, values):
        with self._editing(tab) as sheet:
            sheet.insert_rows(row + 1)
            for column, value in enumerate(values):
                sheet.cell(row + 1, column + 1, None if value == "" else value)

    def delete(self, tab, row):
        with self._editing(tab) as sheet:
            sheet.delete_rows(row + 1)

    @contextmanager
    def _editing(self, tab):
        workbook = openpyxl.load_workbook(self.path)
        yield workbook[tab]
        workbook.save(self.path)


def _shown(cell):
    if isinstance(cell.value, datetime):
        return f"{cell.value:%Y-%m-%d %H:%M}"
    if isinstance(cell.value, int | float) and "0.00" in cell.number_format:
        money = "$" in cell.number_format
        return f"${cell.value:.4f}" if money else f"{cell.value:.2f}"
    return "" if cell.value is None else str(cell.value)


def _trimmed(items):
    while items and not items[-1]:
        items.pop()
    return items


class GoogleBook:
    """`server` counts calls, injects faults and lets a person act just before a write."""

    sheet = URL

    def __init__(self, folder, server):
        self.server = server
        self.state = folder / ".operator-evals"
        self.key_file = server.key_file(folder)
        self.settings = (
            f"[google]\ncredentials = {json.dumps(str(self.key_file))}\n"
            f'endpoint = "{server.endpoint}"\n'
        )

    def open(self, **options):
        from operator_evals.sheets.google.workbook import GoogleWorkbook

        settings = GoogleSettings(str(self.key_file), self.server.endpoint)
        return GoogleWorkbook(self.sheet, settings, self.state, sleep=self.server.sleep, **options)

    def __getitem__(self, tab):
        return self.server.spreadsheet[tab]

    def fill(self, tabs):
        self.server.spreadsheet.fill(tabs)

    @property
    def tabs(self):
        return [tab.title for tab in self.server.spreadsheet.tabs]

    def rows(self, tab):
        return self[tab].text()

    def type(self, tab, row, column, text):
        with self.server.lock:
            self[tab].type(row, column, text)

    def sort(self, tab, column=0, reverse=False, first_row=1):
        with self.server.lock:
            self[tab].sort(column, reverse, first_row)

    def insert(self, tab, row, values):
        with self.server.lock:
            self[tab].insert(row, values)

    def delete(self, tab, row):
        with self.server.lock:
            self[tab].delete(row)


@pytest.fixture
def excel_book(tmp_path):
    return ExcelBook(tmp_path)


@pytest.fixture
def google_book(tmp_path):
    with SheetsServer() as server:
        yield GoogleBook(tmp_path, server)


@pytest.fixture(params=["excel", "google"])
def book(request, tmp_path):
    if request.param == "excel":
        yield ExcelBook(tmp_path)
    else:
        with SheetsServer() as server:
            yield GoogleBook(tmp_path, server)
