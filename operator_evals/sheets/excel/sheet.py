"""A tab that is being changed: its frame as a tree, its rows as blocks of bytes."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import Area, Grid
from operator_evals.sheets.excel.book import Book, Tab
from operator_evals.sheets.excel.markup import (
    Element,
    area,
    is_on,
    namespace,
    reference,
    serialise,
)
from operator_evals.sheets.excel.package import SAVE_AS
from operator_evals.sheets.excel.sheet_xml import (
    Blocks,
    SheetXml,
    numbered_cells,
    numbered_rows,
    serialise_rows,
    surroundings,
)
from operator_evals.sheets.excel.strings import text_of

_FIRST_ROW = re.compile(rb"""[^<]*<(?:[\w.-]+:)?row\b[^>]*?\sr=["'](\d+)""")


class Sheet:
    def __init__(self, book: Book, tab: Tab) -> None:
        self.book = book
        self.tab = tab
        self.xml = SheetXml(book.package.chunks(tab.part))
        self.blocks = Blocks()
        self._starts: list[int] = []
        for index, block in enumerate(self.xml.blocks()):
            stated = _FIRST_ROW.match(block)
            self._starts.append(int(stated[1]) - 1 if stated else self._row_after(index - 1))
            self.blocks.append(block)
        self.frame = self.xml.frame()
        self.cell_tag = namespace(self.frame) + "c"

    def refusal(self, row: int, column: int, problem: str) -> WorkbookError:
        place = Grid(self.book.name, self.tab.name, ()).place(row, column)
        return WorkbookError(f"{place}: {problem}")

    def check_can_be_changed(self) -> None:
        if is_on(self.frame.find("{*}sheetProtection"), "sheet"):
            raise WorkbookError(
                f'{self.book.name}: the tab "{self.tab.name}" is protected, so results cannot be '
                "written. In Excel, open the tab and choose Review, Unprotect Sheet."
            )
        if self.frame.getroottree().docinfo.encoding.upper() != "UTF-8":
            raise WorkbookError(f"{self.book.name}: the file has an unusual encoding. {SAVE_AS}")

    def rows(self, index: int) -> tuple[Element, dict[int, Element]]:
        """A block parsed, and its rows by number."""
        parent = self.xml.parse(self.blocks[index])
        return parent, dict(numbered_rows(parent, self._starts[index]))

    def put_rows(self, index: int, parent: Element) -> None:
        self.blocks[index] = serialise_rows(parent)

    def block_of(self, row: int) -> int:
        return max(0, bisect_right(self._starts, row) - 1)

    def first_unstored_row(self) -> int:
        """From here down the file has nothing at all, not even a format."""
        return self._row_after(len(self.blocks) - 1)

    def first_free_row(self) -> int:
        """The row after the last that holds a value or formula."""
        for index in reversed(range(len(self._starts))):
            if re.search(rb"[<:](?:v|f|is)[\s>/]", self.blocks[index]):
                for number, row in reversed(self.rows(index)[1].items()):
                    if any(map(self._holds_something, row)):
                        return number + 1
        return 0

    def formulas(self, marked_by: bytes) -> Iterator[tuple[int, int, Element]]:
        """Row, column and formula, from the blocks alone in which the pattern is found."""
        for index in range(len(self._starts)):
            if re.search(marked_by, self.blocks[index]):
                for number, row in self.rows(index)[1].items():
                    for column, cell in numbered_cells(row, self.cell_tag):
                        if (formula := cell.find("{*}f")) is not None:
                            yield number, column, formula

    def linked(self, kind: str) -> list[tuple[str, Element]]:
        package = self.book.package
        return [(part, package.xml(part)) for part in package.linked(self.tab.part, kind)]

    def clear(self) -> None:
        self.blocks, self._starts = Blocks(), []

    def cover(self, cells: Area) -> None:
        """Widen the stated extent of the tab, past which some programs read nothing."""
        if (dimension := self.frame.find("{*}dimension")) is not None:
            old = area(dimension.get("ref") or "A1")
            top, left = min(old.top, cells.top), min(old.left, cells.left)
            bottom, right = max(old.bottom, cells.bottom), max(old.right, cells.right)
            dimension.set("ref", reference(Area(top, left, bottom, right)))

    def store(self) -> None:
        head, tail = surroundings(serialise(self.frame))
        self.book.package.put(self.tab.part, self.blocks.between(head, tail))

    def _row_after(self, index: int) -> int:
        return max(self.rows(index)[1], default=-1) + 1 if index >= 0 else 0

    def _holds_something(self, cell: Element) -> bool:
        if cell.find("{*}f") is not None:
            return True
        if (inline := cell.find("{*}is")) is not None:
            return bool(text_of(inline))
        stored = cell.findtext("{*}v")
        return bool(stored and (cell.get("t") != "s" or self.book.strings[int(stored)]))
