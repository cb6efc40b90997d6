"""The workbook seam. Excel, CSV and Google Sheets differ only behind it.

Rows and columns count from 0 here. People see them through `Grid.place`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Protocol, runtime_checkable

from operator_evals.domain.verdicts import Result

OURS = "Eval "
"""Starts the name of every column and tab that we write unasked."""

Position = tuple[int, int]
Value = str | int | float | datetime | None
"""Text is always stored as text. None clears a cell. A datetime is a wall-clock time."""


def column_letters(column: int) -> str:
    before, letter = divmod(column, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + letter)


@dataclass(frozen=True, slots=True)
class Area:
    """A block of cells, both ends included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True, slots=True)
class Grid:
    """A tab's text as a person sees it. Rows may be ragged, and hidden ones are included.

    `faults` says what is wrong with each cell that only looks empty or like text: an error
    value, or a formula with no stored result. A merged area's value is in its first cell alone.
    A CSV file is one grid, whose `tab` is empty.
    """

    book: str
    tab: str
    rows: Sequence[Sequence[str]]
    faults: Mapping[Position, str] = field(default_factory=dict)
    merges: Sequence[Area] = ()
    formulas: Set[Position] = frozenset()

    def text(self, row: int, column: int) -> str:
        cells = self.rows[row] if row < len(self.rows) else ()
        return cells[column] if column < len(cells) else ""

    def place(self, row: int, column: int) -> str:
        """Such as `refunds.xlsx, Cases!G7`."""
        tab = f"{self.tab}!" if self.tab else ""
        return f"{self.book}, {tab}{column_letters(column)}{row + 1}"


class Snapshot(Protocol):
    """A workbook at one moment. Tabs are read when first asked for, by their exact names."""

    @property
    def book(self) -> str:
        """The short name that messages use."""

    @property
    def tabs(self) -> Sequence[str]:
        """The tabs that hold cells, in order."""

    @property
    def linked_tab(self) -> str | None:
        """The tab that the address itself points at, as a Google link's `gid` does."""

    def prefetch(self, tabs: Mapping[str, int | None]) -> None:
        """Announce coming calls of `grid`, so that a remote workbook can serve them at once."""

    def grid(self, tab: str, first_rows: int | None = None) -> Grid:
        """The whole tab or, cheaply however long it is, at least its first rows."""


@runtime_checkable
class Searchable(Protocol):
    """A snapshot that can find rows in a long tab without holding them all."""

    def search(self, tab: str, first_rows: int, words: Collection[str]) -> Grid:
        """The first rows, and those with any of the words in a cell. Others may be left blank."""


class Look(Enum):
    """How a cell is dressed."""

    TEXT = auto()  # on one line, never spilling into its neighbour
    WRAPPED = auto()
    RESULT = auto()  # bold, centred, and coloured by `COLOURS` when its text is there
    COUNT = auto()
    SECONDS = auto()  # 0.00
    MONEY = auto()  # $0.0000
    TIME = auto()  # yyyy-mm-dd hh:mm
    HEADER = auto()
    TITLE = auto()
    HEADING = auto()
    NOTE = auto()  # small and grey


COLOURS: Mapping[str, tuple[str, str]] = {
    Result.PASS: ("D5EDDA", "14532D"),
    Result.FAIL: ("F9D6D5", "8B1A16"),
    Result.REVIEW: ("FFF1C2", "6B4E00"),
    Result.INCOMPLETE: ("DCE8F7", "1D4675"),
    Result.ERROR: ("E4E4E7", "3F3F46"),
    "PAUSED": ("B3261E", "FFFFFF"),
    "OPEN": ("FFF1C2", "6B4E00"),
}
"""Background and text, as RGB."""
HEADER_COLOURS = ("1F3A5F", "FFFFFF")


@dataclass(frozen=True, slots=True)
class Column:
    """`width` is in characters. `choices` make a dropdown that also takes typed text."""

    header: str
    width: float = 14
    look: Look = Look.TEXT
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class EditTable:
    """Change and add rows under a header row, leaving every other cell as it is.

    A missing tab is added at the end, with its header frozen. Where a column's header cell is
    empty, the column is new: it gets its header and width, and joins a table or filter that it
    adjoins. `append` goes below the last row that holds a value. Cells are keyed by column.

    `row_height` is in lines of text. It keeps wrapped cells from making a row a screen tall,
    and applies to rows written here whose height nobody has set.
    """

    tab: str
    columns: Mapping[int, Column]
    header_row: int = 0
    update: Mapping[int, Mapping[int, Value]] = field(default_factory=dict)
    append: Sequence[Mapping[int, Value]] = ()
    row_height: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Cell:
    """`span` is the number of columns that it is merged across."""

    value: Value
    look: Look = Look.TEXT
    span: int = 1


@dataclass(frozen=True, slots=True)
class ReplaceTab:
    """Lay out a tab of ours afresh, as a page without gridlines. It keeps its place.

    A row's cells follow each other, each after the span of the one before. `row_height` gives
    lines of text for the rows that need it, since merged cells do not grow by themselves.
    """

    tab: str
    widths: Sequence[float]
    rows: Sequence[Sequence[Cell]]
    frozen_rows: int = 0
    row_height: Mapping[int, int] = field(default_factory=dict)


Edit = EditTable | ReplaceTab
Plan = Callable[[Snapshot], Sequence[Edit]]
"""The edits that a workbook still needs. Given a snapshot that shows them, it returns none."""


class Workbook(Protocol):
    """Every method raises `WorkbookError`, or `WorkbookBusy` where waiting would help."""

    @property
    def location(self) -> str:
        """The path or link at which a person finds the results."""

    def read(self) -> Snapshot: ...

    def check_writable(self, tab: str) -> None:
        """Refuse now, changing nothing, if results could never be written beside this tab's cases.

        A workbook that is merely open in another program passes.
        """

    def update(self, plan: Plan) -> None:
        """Apply the plan to the workbook as it stands now, wholly or not at all.

        The plan is called again on a fresh snapshot whenever the workbook may have changed under
        it. Text too long for a cell is cut, visibly. A formula is never overwritten.
        """
