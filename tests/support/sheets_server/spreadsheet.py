"""A spreadsheet in memory: what the API shows of it, and what a person can do to it."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from support.sheets_server.discovery import Refusal

_ERRORS = {"#REF!": "REF", "#N/A": "N_A", "#DIV/0!": "DIVIDE_BY_ZERO", "Loading...": "LOADING"}
_PATTERNS = {"0": "{:.0f}", "0.00": "{:.2f}", '"$"0.0000': "${:.4f}", "0%": "{:.0%}"}


@dataclass
class Row:
    """`cells` are CellData by column. They are replaced and never changed, so copies share them."""

    cells: dict = field(default_factory=dict)
    height: int = 21
    marks: tuple = ()


def shown(cell):
    entered = cell.get("userEnteredValue", {})
    if not entered and "spilled" in cell:
        return cell["spilled"]
    if "formulaValue" in entered:
        return cell["result"]
    if "numberValue" not in entered:
        return entered.get("stringValue", "")
    number = entered["numberValue"]
    pattern = cell.get("userEnteredFormat", {}).get("numberFormat", {}).get("pattern")
    if pattern == "yyyy-mm-dd hh:mm":
        moment = datetime.fromisoformat("1899-12-30") + timedelta(seconds=round(number * 86400))
        return f"{moment:%Y-%m-%d %H:%M}"
    return _PATTERNS[pattern].format(number) if pattern else f"{number:.15g}"


def _as_read(cell):
    if "userEnteredValue" not in cell:
        return {**cell, "formattedValue": shown(cell)}
    text, effective = shown(cell), cell["userEnteredValue"]
    if "formulaValue" in effective:
        error = _ERRORS.get(text)
        effective = {"errorValue": {"type": error}} if error else {"stringValue": text}
    return {**cell, "formattedValue": text, "effectiveValue": effective}


class Tab:
    """`extras` holds the API's `merges`, `conditionalFormats`, `basicFilter` and the like."""

    def __init__(self, sheet_id, title, rows=1000, columns=26):
        self.id, self.title, self.columns = sheet_id, title, columns
        self.rows = [Row() for _ in range(rows)]
        self.kind = "GRID"
        self.view = {}
        self.widths = {}
        self.column_marks = {}
        self.extras = {"merges": [], "conditionalFormats": [], "protectedRanges": [], "tables": []}

    def cell(self, row, column):
        return self.rows[row].cells.get(column, {})

    def used_rows(self):
        for index in reversed(range(len(self.rows))):
            if any("userEnteredValue" in cell for cell in self.rows[index].cells.values()):
                return index + 1
        return 0

    def text(self):
        """What a person sees, less the empty cells and rows at the ends."""
        rows = []
        for row in self.rows[: self.used_rows()]:
            texts = {column: shown(cell) for column, cell in row.cells.items()}
            width = max((column + 1 for column, text in texts.items() if text), default=0)
            rows.append([texts.get(column, "") for column in range(width)])
        return rows

    def type(self, row, column, value, result=""):
        """Text that starts with `=` is a formula, and `result` is what it shows."""
        self.rows += [Row() for _ in range(row + 1 - len(self.rows))]
        self.columns = max(self.columns, column + 1)
        cell = {**self.cell(row, column), "result": result}
        cell.pop("userEnteredValue", None)
        if isinstance(value, int | float):
            cell["userEnteredValue"] = {"numberValue": value}
        elif value:
            cell["userEnteredValue"] = {"formulaValue" if value[0] == "=" else "stringValue": value}
        self.rows[row].cells[column] = cell

    def insert(self, row, values):
        self.rows.insert(row, Row())
        for column, value in enumerate(values):
            self.type(row, column, value)

    def delete(self, row):
        del self.rows[row]

    def spill(self, row, column, formula, results):
        """An array formula, which shows its first result and fills the cells below."""
        self.type(row, column, formula, results[0])
        for below, text in enumerate(results[1:], row + 1):
            self.rows[below].cells[column] = {"spilled": text}

    def insert_column(self, column, values=()):
        self._rearrange([*range(column), None, *range(column, self.columns)])
        for row, value in enumerate(values):
            self.type(row, column, value)

    def delete_column(self, column):
        self._rearrange([at for at in range(self.columns) if at != column])

    def move_column(self, column, to):
        order = [at for at in range(self.columns) if at != column]
        self._rearrange([*order[:to], column, *order[to:]])

    def _rearrange(self, order):
        def moved(by_column):
            return {new: by_column[old] for new, old in enumerate(order) if old in by_column}

        self.columns = len(order)
        self.widths, self.column_marks = moved(self.widths), moved(self.column_marks)
        for row in self.rows:
            row.cells = moved(row.cells)

    def marks(self):
        """The developer metadata on rows and columns."""
        lines = [*(row.marks for row in self.rows), *self.column_marks.values()]
        return [mark for marks in lines for mark in marks]

    def sort(self, column=0, reverse=False, first_row=1):
        """Hidden metadata stays behind, since nobody promises that it follows a sort."""
        rows = slice(first_row, self.used_rows())
        marks = [row.marks for row in self.rows]
        self.rows[rows] = sorted(
            self.rows[rows], key=lambda row: shown(row.cells.get(column, {})), reverse=reverse
        )
        for row, there in zip(self.rows, marks, strict=True):
            row.marks = there

    def protect(self, unprotected=(), **area):
        self.extras["protectedRanges"].append(
            {"range": {"sheetId": self.id, **area}, "unprotectedRanges": list(unprotected)}
        )

    def resource(self, first_rows=None):
        """The API's Sheet, with the cells of its first rows if any are asked for."""
        properties = {"sheetId": self.id, "title": self.title, "sheetType": self.kind}
        if self.kind == "GRID":
            size = {"rowCount": len(self.rows), "columnCount": self.columns}
            properties["gridProperties"] = size | self.view
        sheet = {"properties": properties, **self.extras}
        if first_rows is not None:
            rows = self.rows[:first_rows]
            data = [
                [_as_read(row.cells.get(at, {})) for at in range(max(row.cells, default=-1) + 1)]
                for row in rows
            ]
            while data and not data[-1]:
                data.pop()
            columns = [self.column_marks.get(at, ()) for at in range(self.columns)]
            sheet["data"] = [
                {
                    "rowData": [{"values": values} for values in data],
                    "rowMetadata": [
                        {"pixelSize": row.height, "developerMetadata": [*row.marks]} for row in rows
                    ],
                    "columnMetadata": [{"developerMetadata": [*marks]} for marks in columns],
                }
            ]
        return sheet


class Spreadsheet:
    def __init__(self):
        self.title = "Golden set"
        self.tabs = [Tab(0, "Sheet1")]
        self.metadata = []
        self.cell_limit = 20_000_000

    def __getitem__(self, title):
        return {tab.title: tab for tab in self.tabs}[title]

    def fill(self, tabs):
        """Start again with these tabs, each 1,000 rows by 26 columns as a person's are."""
        self.tabs = [Tab(index * 1111, title) for index, title in enumerate(tabs)]
        for tab, rows in zip(self.tabs, tabs.values(), strict=True):
            for row, values in enumerate(rows):
                for column, value in enumerate(values):
                    tab.type(row, column, value)

    def resource(self, ranges=()):
        wanted = dict(map(self._parse, ranges))
        return {
            "properties": {"title": self.title},
            "developerMetadata": self.metadata,
            "sheets": [
                tab.resource(wanted.get(tab)) for tab in self.tabs if tab in wanted or not wanted
            ],
        }

    def _parse(self, a1):
        found = re.fullmatch(r"'((?:[^']|'')+)'(?:!1:([1-9]\d*))?", a1)
        for tab in self.tabs if found else ():
            if tab.title.lower() == found[1].replace("''", "'").lower() and tab.kind == "GRID":
                return tab, int(found[2] or len(tab.rows))
        raise Refusal(f"Unable to parse range: {a1}")
