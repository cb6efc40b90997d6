"""A workbook's tabs as the text that a person sees.

Values come from the same pass as formats and formulas. python-calamine could give them, but only
as a full rectangle: it cannot stop after the first rows, and fails on one far-off stray cell.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import Area, Grid, Position
from operator_evals.sheets.excel.book import Book, Tab
from operator_evals.sheets.excel.dates import iso_to_days
from operator_evals.sheets.excel.formats import dressed_text, number_text
from operator_evals.sheets.excel.markup import MAX_ROWS, Element, area, namespace, unescape
from operator_evals.sheets.excel.package import reporting_damage
from operator_evals.sheets.excel.sheet_xml import SheetXml, numbered_cells, numbered_rows
from operator_evals.sheets.excel.strings import text_of
from operator_evals.sheets.excel.styles import number_formats

MAX_CELLS = 20_000_000

_NOT_CALCULATED = (
    "this formula has no stored result. Open the workbook in Excel, let it calculate, and save it."
)
_PICTURE = "this cell holds a picture or linked data, which cannot be read. Put text in its place."
_NUMBERED_ROW = b'<row r="'
_WHOLE_NUMBER = re.compile(rb">(\d+)<")


class ExcelSnapshot:
    linked_tab = None

    def __init__(self, name: str, content: bytes) -> None:
        with reporting_damage(name):
            self._book = Book(name, content)
        self.book = name
        self.tabs = [tab.name for tab in self._book.tabs if tab.holds_cells]
        self._whole: dict[str, Grid] = {}

    def prefetch(self, tabs: Mapping[str, int | None]) -> None:
        """The whole file is in memory already."""

    def grid(self, tab: str, first_rows: int | None = None) -> Grid:
        if tab in self._whole:
            return self._whole[tab]
        with reporting_damage(self.book):
            grid = TabReader(self._book, self._book.tab(tab), self._formats).read(first_rows)
        if first_rows is None:
            self._whole[tab] = grid
        return grid

    def search(self, tab: str, first_rows: int, words: Collection[str]) -> Grid:
        """The first rows, and those with any of the words in a cell. Others may be left blank."""
        with reporting_damage(self.book):
            reader = TabReader(self._book, self._book.tab(tab), self._formats)
            grid = reader.read(first_rows, _Sieve(self._book, words))
        # A merged cell gives its words to rows that do not hold them.
        return self.grid(tab) if grid.merges else grid

    @cached_property
    def _formats(self) -> Mapping[str, str]:
        return number_formats(self._book)


class _Sieve:
    """Drops, unparsed, the rows that hold none of the words. Those must need no escaping."""

    def __init__(self, book: Book, words: Collection[str]) -> None:
        # Text that is stored in styled pieces may be cut in the middle of a word.
        self._marks = [b"<r>", *(word.encode() for word in words)]
        self._shared = {
            b"%d" % number
            for number, text in enumerate(book.strings)
            if any(word in text for word in words)
        }

    def __call__(self, block: bytes) -> bytes:
        start, *rows = block.split(_NUMBERED_ROW)
        if not rows or len(rows) != block.count(b"<row"):
            return block
        marks = [mark for mark in self._marks if mark in block]
        # The last stays, in case the row after it does not state its number.
        kept = [row for row in rows[:-1] if self._may_match(row, marks)]
        return _NUMBERED_ROW.join([start, *kept, rows[-1]])

    def _may_match(self, row: bytes, marks: Sequence[bytes]) -> bool:
        if any(map(row.__contains__, marks)):
            return True
        return bool(self._shared) and not self._shared.isdisjoint(_WHOLE_NUMBER.findall(row))


class TabReader:
    """Reads one tab, once. `formats` gives the number format of each style that has one."""

    def __init__(self, book: Book, tab: Tab, formats: Mapping[str, str]) -> None:
        self._book = book
        self._tab = tab
        self._formats = formats
        self._xml = SheetXml(book.package.chunks(tab.part))
        main = namespace(self._xml.parse(b""))
        self._cell, self._value, self._inline, self._formula = (
            main + name for name in ("c", "v", "is", "f")
        )
        self._rows: list[Sequence[str]] = []
        self._cells = 0
        self._faults: dict[Position, str] = {}
        self._formulas: set[Position] = set()

    def read(self, first_rows: int | None, sieve: Callable[[bytes], bytes] | None = None) -> Grid:
        """Past the first rows, only what the sieve lets through is read."""
        whole = MAX_ROWS if first_rows is None else first_rows
        wanted = MAX_ROWS if sieve else whole
        following = 0
        # Blocks past the rows wanted are unpacked but not parsed: the merges come after them.
        for block in self._xml.blocks():
            if following >= wanted:
                continue
            rows = self._xml.parse(sieve(block) if sieve and following >= whole else block)
            for number, row in numbered_rows(rows, following):
                following = number + 1
                if number >= wanted:
                    break
                self._read_row(number, row)
        merges = merged_areas(self._xml.frame())
        name = self._tab.name
        return Grid(self._book.name, name, self._rows, self._faults, merges, self._formulas)

    def _read_row(self, number: int, row: Element) -> None:
        texts: list[str] = list(self._rows[number]) if number < len(self._rows) else []
        for column, cell in numbered_cells(row, self._cell):
            text = self._text(cell, (number, column))
            if text and column == len(texts):
                texts.append(text)
            elif text or (number, column) in self._faults:
                texts += [""] * (column + 1 - len(texts))
                texts[column] = text
        if texts:
            self._rows += [()] * (number + 1 - len(self._rows))
            self._rows[number] = texts
            self._cells += len(texts)
        if self._cells > MAX_CELLS:
            raise WorkbookError(
                f'{self._book.name}: the tab "{self._tab.name}" has more than {MAX_CELLS:,} cells. '
                "Delete stray cells far to the right, or move old rows to another file."
            )

    def _text(self, cell: Element, position: Position) -> str:
        kind, stored, has_formula = cell.get("t"), None, False
        for child in cell[:]:  # Much quicker than an iterator, for so few children.
            tag = child.tag
            if tag == self._value:
                stored = child.text or ""
            elif tag == self._inline:
                kind, stored = "inlineStr", text_of(child)
            elif tag == self._formula:
                has_formula = True
        if has_formula:
            self._formulas.add(position)
            if self._is_uncalculated(kind, stored):
                self._faults[position] = _NOT_CALCULATED
                return ""
        if not stored:
            return ""
        if kind == "e":
            error = f"this cell shows the error {stored}. Mend its formula, or type a value."
            self._faults[position] = _PICTURE if cell.get("vm") and stored == "#VALUE!" else error
            return stored
        return self._shown(kind, stored, self._formats.get(cell.get("s", "0"), ""))

    def _is_uncalculated(self, kind: str | None, stored: str | None) -> bool:
        if kind in ("str", "inlineStr"):
            return stored is None
        return not stored or (stored == "0" and kind is None and self._book.has_placeholder_results)

    def _shown(self, kind: str | None, stored: str, code: str) -> str:
        if kind == "s":
            text = self._book.strings[int(stored)]
        elif kind == "inlineStr":
            text = stored
        elif kind == "str":
            text = unescape(stored)
        elif kind == "b":
            return "TRUE" if stored in ("1", "true") else "FALSE"
        else:
            from_1904 = self._book.counts_from_1904
            if kind == "d":
                return number_text(iso_to_days(stored, from_1904), code or "ymd h:s", from_1904)
            return number_text(float(stored), code, from_1904)
        return dressed_text(text, code) if "@" in code and text else text


def merged_areas(frame: Element) -> list[Area]:
    return [area(merge.attrib["ref"]) for merge in frame.iterfind("{*}mergeCells/{*}mergeCell")]
