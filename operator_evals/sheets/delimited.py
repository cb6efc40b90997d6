"""CSV and TSV files. They are never changed: results go to a workbook beside them."""

import csv
import re
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from io import StringIO
from pathlib import Path

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.text import fit
from operator_evals.domain.workbook import (
    COLOURS,
    OURS,
    Column,
    Edit,
    EditTable,
    Grid,
    Look,
    Plan,
    Position,
    ReplaceTab,
    Snapshot,
    Value,
)
from operator_evals.sheets.excel.book import PLACEHOLDER
from operator_evals.sheets.excel.cells import MAX_CELL_UNITS
from operator_evals.sheets.excel.files import MAX_FILE_BYTES, check_replaceable, read_file
from operator_evals.sheets.excel.markup import MAX_COLUMNS, MAX_ROWS
from operator_evals.sheets.excel.new import create
from operator_evals.sheets.excel.reading import ExcelSnapshot
from operator_evals.sheets.excel.workbook import ExcelWorkbook

CASES = "Cases"

_ERRORS = frozenset(
    {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#ERROR!"}
)
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030")
# In a short file these cannot be told from cp1252 for sure, so a file that looks like one of
# them is refused: a wrong guess would silently change what the agent is sent.
_LOOK_ALIKES = {"mac_roman": "MacRoman", "cp1250": "Windows-1250", "cp1254": "Windows-1254"}
_LEAST_CONFIDENCE = 0.008
_SAVE_AS = 'Open it in a spreadsheet, and save it as "CSV UTF-8".'
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^,;\t\n]) ?"(?:[^"]++|"")*+(?:"(?![^,;\t\n])|\Z)')
_SAMPLE_CHARACTERS = 200_000
_HEADER_WITHIN_ROWS = 100
_NARROWEST, _WIDEST = 10, 50
_MAX_LINES = 4

Row = Sequence[str]


def read_delimited(path: Path, encoding: str = "") -> Grid:
    """Rows are numbered as a spreadsheet shows them, and each keeps its own length.

    The `encoding` of a file of our own is known, which saves 0.1 s and 30 MB.
    """
    content = read_file(path)
    return _parse(path, content.decode(encoding) if encoding else _decode(path.name, content))


def _parse(path: Path, text: str) -> Grid:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    declared = _DECLARED_SEPARATOR.match(text)
    text = text[declared.end() :] if declared else text
    bare = _QUOTED.sub(lambda found: found[0].partition('"')[0] + "x", text[:_SAMPLE_CHARACTERS])
    separator = declared[1] if declared else _separator(bare, path.suffix.lower())
    is_spaced = not re.search(re.escape(separator) + r"[^ \n]", bare)

    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(
        StringIO(text), delimiter=separator, skipinitialspace=is_spaced, strict=True
    )
    rows: list[Row] = []
    lines_read = 0
    try:
        for row in reader:
            if len(rows) == MAX_ROWS or len(row) > MAX_COLUMNS:
                raise WorkbookError(
                    f"{path.name}: the file is past the limit of {MAX_ROWS:,} rows or "
                    f"{MAX_COLUMNS:,} columns. Split it into smaller files."
                )
            rows.append(row)
            lines_read = reader.line_num
    except csv.Error:
        raise WorkbookError(
            f'{path.name}, line {lines_read + 1 + bool(declared)}: a cell opens with a quote (") '
            'that is not closed at its end. Close it, and write a quote inside the cell twice ("").'
        ) from None
    return Grid(path.name, "", rows, _saved_errors(rows))


def _saved_errors(rows: Sequence[Row]) -> dict[Position, str]:
    """A spreadsheet saves a formula that failed as the text of its error."""
    return {
        (row, column): f"this cell shows the error {text}. Type a value."
        for row, cells in enumerate(rows)
        if not _ERRORS.isdisjoint(cells)
        for column, text in enumerate(cells)
        if text in _ERRORS
    }


def _decode(name: str, content: bytes) -> str:
    import chardet

    if not content:
        raise WorkbookError(f"{name}: the file is empty. Add a row of headers, and rows below it.")
    offered = (*_ENCODINGS, *_LOOK_ALIKES)
    found = chardet.detect(content, include_encodings=offered, max_bytes=len(content))
    encoding, is_sure = found["encoding"], found["confidence"] >= _LEAST_CONFIDENCE
    if encoding and is_sure and encoding not in _LOOK_ALIKES.values():
        with suppress(UnicodeError):
            return content.decode(encoding)
    raise WorkbookError(f"{name}: its text encoding cannot be told for sure. {_SAVE_AS}")


def _separator(unquoted: str, suffix: str) -> str:
    """The mark that most lines have, above all without the space that follows it in prose."""
    if suffix == ".tsv" and "\t" in unquoted:
        return "\t"
    usual = "\t" if suffix == ".tsv" else ","
    lines = unquoted.split("\n")

    def evidence(mark: str) -> int:
        unspaced = sum(line.count(mark) > line.count(mark + " ") for line in lines)
        if not (unspaced or mark == usual or mark in lines[0]):
            return 0  # One column of prose.
        return sum(mark in line for line in lines) + 2 * unspaced

    return max(usual + ",;\t", key=evidence)


class DelimitedWorkbook:
    def __init__(self, path: Path, backups: Path) -> None:
        self._path = path
        self._results_path = path.with_suffix(".results.xlsx")
        self._results = ExcelWorkbook(self._results_path, backups)

    @property
    def location(self) -> str:
        return self._results.location

    def read(self) -> Snapshot:
        results = self._results.read() if self._results_path.exists() else None
        return _Snapshot(self._path, results)

    def check_writable(self, tab: str) -> None:
        if self._results_path.exists():
            self._results.check_writable(tab or CASES)
        else:
            check_replaceable(self._results_path)

    def update(self, plan: Plan) -> None:
        def planned(results: Snapshot | None) -> list[Edit]:
            snapshot = _Snapshot(self._path, results)
            edits = plan(snapshot)
            for_cases = [edit for edit in edits if _is_cases(edit.tab)]
            others = [edit for edit in edits if not _is_cases(edit.tab)]
            return [*_copy(snapshot.grid(CASES), for_cases), *others] if for_cases else others

        if not self._results_path.exists():
            if not planned(None):
                return
            try:
                create(self._results_path)
            except WorkbookError:
                if not self._results_path.exists():  # Another run may have been quicker.
                    raise
        self._results.update(planned)


class _Snapshot:
    linked_tab = None

    def __init__(self, path: Path, results: Snapshot | None) -> None:
        self._content = read_file(path)
        self._path = path
        self._results = results
        self.book = path.name
        stored = results.tabs if results else ()
        self.tabs = [CASES, *(tab for tab in stored if not _is_cases(tab) and tab != PLACEHOLDER)]

    def prefetch(self, tabs: Mapping[str, int | None]) -> None:
        """Both files are in memory already."""

    def grid(self, tab: str, first_rows: int | None = None) -> Grid:
        if _is_cases(tab):
            return self._cases_with_results
        if self._results is None:
            raise WorkbookError(f'{self.book}: a CSV file has no tabs, so none is named "{tab}".')
        return self._results.grid(tab, first_rows)

    def search(self, tab: str, first_rows: int, words: Collection[str]) -> Grid:
        if isinstance(self._results, ExcelSnapshot) and not _is_cases(tab):
            return self._results.search(tab, first_rows, words)
        return self.grid(tab)

    @cached_property
    def _cases_with_results(self) -> Grid:
        cases = _parse(self._path, _decode(self.book, self._content))
        if self._results is None or not any(map(_is_cases, self._results.tabs)):
            return cases
        return replace(cases, rows=_carry(cases.rows, self._results.grid(CASES).rows))


def _is_cases(tab: str) -> bool:
    return tab.lower() in (CASES.lower(), "")


def _carry(rows: Sequence[Row], earlier: Sequence[Row]) -> Sequence[Row]:
    """The rows, each with the results that the same row had in the earlier copy."""
    if not (rows and earlier):
        return rows
    top = earlier[:_HEADER_WITHIN_ROWS]
    old_header = max(top, key=lambda row: sum(cell.startswith(OURS) for cell in row[1:]))
    names = set(old_header) - {""}
    header = max(rows[:_HEADER_WITHIN_ROWS], key=lambda row: len(names.intersection(row)))
    ours = [x for x, name in enumerate(old_header) if name.startswith(OURS) and name not in header]
    if not ours or names.isdisjoint(header):
        return rows
    below = rows[rows.index(header) + 1 :]
    if any(any(row[len(header) :]) for row in below):
        # A header made longer by our columns would hide that this row has too many cells.
        return rows

    results: defaultdict[Row, deque[Row]] = defaultdict(deque)
    for row in earlier[top.index(old_header) + 1 :]:
        results[_content(row[: ours[0]])].append([row[x] if x < len(row) else "" for x in ours])
    width = max(map(len, rows))

    def beside(row: Row, cells: Row) -> Row:
        return [*row, *[""] * (width - len(row)), *cells] if any(cells) else row

    carried = [*rows[: rows.index(header)], beside(header, [old_header[x] for x in ours])]
    for row in below:
        waiting = results.get(_content(row))
        carried.append(beside(row, waiting.popleft()) if waiting else row)
    return carried


def _content(row: Row) -> Row:
    """What is left of a row once it has been stored in a workbook."""
    cells = [fit(cell, MAX_CELL_UNITS) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def _copy(cases: Grid, edits: Sequence[Edit]) -> list[Edit]:
    """The edits that lay out the cases afresh, with these changes to our columns."""
    tables = [_results_only(cases, edit) for edit in edits]
    header_row = tables[0].header_row
    width = max(map(len, cases.rows), default=0)
    columns = {x: _column(cases, header_row, x) for x in range(width)}
    for table in tables:
        columns |= {
            x: replace(column, header=cases.text(header_row, x) or column.header)
            for x, column in table.columns.items()
        }
    cells: dict[int, dict[int, Value]] = {
        y: {x: _typed(text, columns[x].look) for x, text in enumerate(row) if text}
        for y, row in enumerate(cases.rows)
        if y != header_row
    }
    for table in tables:
        for y, row in table.update.items():
            cells.setdefault(y, {}).update(row)
    heights = {y: _lines(row, columns) for y, row in cells.items()}
    return [ReplaceTab(CASES, (), ()), EditTable(CASES, columns, header_row, cells, (), heights)]


def _results_only(cases: Grid, edit: Edit) -> EditTable:
    if isinstance(edit, EditTable) and not edit.append:
        ours = {x for x, column in edit.columns.items() if column.header.startswith(OURS)}
        if all(row.keys() <= ours for row in edit.update.values()):
            return edit
    raise WorkbookError(
        f"{cases.book}: a CSV file is never changed, so cases cannot be added to it. "
        "Add them yourself, or save the file as an Excel workbook and use that."
    )


def _typed(text: str, look: Look) -> Value:
    """A time that was carried over stays a time, so that its column still sorts."""
    if look is Look.TIME:
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return text


def _column(cases: Grid, header_row: int, column: int) -> Column:
    """As wide as its text needs. Another agent's results keep their colours."""
    header = cases.text(header_row, column)
    texts = {cases.text(row, column) for row in range(header_row + 1, len(cases.rows))} - {""}
    width = min(max(_NARROWEST, *(len(text) + 4 for text in [header, *texts])), _WIDEST)
    is_result = header.startswith(OURS) and texts <= COLOURS.keys()
    return Column(header, width, Look.RESULT if is_result else Look.WRAPPED)


def _lines(row: Mapping[int, Value], columns: Mapping[int, Column]) -> int:
    needed = (
        len(value) // int(columns[x].width) + value.count("\n") + 1
        for x, value in row.items()
        if isinstance(value, str)
    )
    return min(max(needed, default=1), _MAX_LINES)
