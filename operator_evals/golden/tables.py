"""Finding a tab, and a table in it, however a person has named and laid them out."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from operator_evals.domain.placeholders import name_of
from operator_evals.domain.workbook import OURS, Grid, Position

HEADER_ROWS = 100
"""A header is looked for in this many rows."""

_MOST_NOTES = 15
_LONGEST_HEADER = 120
_BLANKS = " \t\r\n\v\f\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u2060\u3000\ufeff"
_REMARK = re.compile(r"\([^()]*\)\W*$")


def tidy(text: str) -> str:
    """The text without stray or invisible spaces at its ends, and with plain line breaks."""
    text = text.strip(_BLANKS)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def spelling(name: str) -> str:
    """What is left of a name once case, accents, spacing and punctuation are set aside."""
    # promptfoo's `__expected` is not `Expected`.
    return ("__" if tidy(name).startswith("__") else "") + name_of(name).replace("_", "")


def is_misspelling(name: str, meant: str) -> bool:
    """Whether the name is a slip of the keyboard away from what was meant."""
    return SequenceMatcher(None, spelling(name), spelling(meant)).ratio() >= 0.85


def is_ours(name: str) -> bool:
    """Whether a tab or header is named as those that we write."""
    return " ".join(tidy(name).split()).casefold().startswith(OURS.casefold())


def find_tab(tabs: Sequence[str], *names: str) -> str | None:
    """The tab that goes by the first of the names that any does. An exact match is preferred.

    A person's `Eval_Summary` is never taken for our `Eval summary`.
    """
    for name in names:
        if name in tabs:
            return name
        wanted = spelling(name)
        for tab in tabs:
            if wanted and spelling(tab) == wanted and is_ours(tab) == is_ours(name):
                return tab
    return None


@dataclass(frozen=True)
class Table:
    """The cells under a header row.

    `headers` has every header as typed, and `others` those that `columns` does not account for.
    `rivals` are the columns among `others` that could also have been a key's, the best first.
    `merged` gives the top row for each cell that is merged into one above it.
    """

    grid: Grid
    header_row: int
    headers: Mapping[int, str]
    columns: Mapping[str, int]
    rivals: Mapping[str, Sequence[int]]
    merged: Mapping[Position, int]

    @cached_property
    def others(self) -> Mapping[int, str]:
        taken = set(self.columns.values())
        return {column: text for column, text in self.headers.items() if column not in taken}

    @cached_property
    def rows(self) -> Sequence[int]:
        """The rows below that hold a value or fault of their own, and are not the header again."""
        cells = self.grid.rows
        filled = {row for row, line in enumerate(cells) if "".join(line).strip(_BLANKS)}
        filled.update(row for row, _ in self.grid.faults)
        return [row for row in sorted(filled) if row > self.header_row and not self._repeats(row)]

    def text(self, row: int, key: str) -> str:
        """The cell's tidied text, or "" where the table has no such column."""
        return self.text_at(row, self.columns[key]) if key in self.columns else ""

    def fault(self, row: int, key: str) -> str:
        """What is wrong with a cell that holds an error or an uncalculated formula, or ""."""
        return self.fault_at(row, self.columns[key]) if key in self.columns else ""

    def place(self, row: int, key: str) -> str:
        """The cell's place or, where the table has no such column, that of the row's first."""
        return self.place_at(row, self.columns.get(key, min(self.headers)))

    def text_at(self, row: int, column: int) -> str:
        return tidy(self.grid.text(self.merged.get((row, column), row), column))

    def fault_at(self, row: int, column: int) -> str:
        return self.grid.faults.get((self.merged.get((row, column), row), column), "")

    def place_at(self, row: int, column: int) -> str:
        return self.grid.place(self.merged.get((row, column), row), column)

    def _repeats(self, row: int) -> bool:
        for column in self.columns.values():
            text, header = self.grid.text(row, column), self.headers[column]
            if len(text) > len(header) + 8 or tidy(text).casefold() != header.casefold():
                return False
        return all(
            self.text_at(row, column).casefold() in ("", header.casefold())
            for column, header in self.others.items()
            if not is_ours(header)
        )


def find_table(
    grid: Grid, columns: Mapping[str, Sequence[str]], needs: Collection[str]
) -> Table | None:
    """The table whose header row has at least one of the keys in `needs`.

    `columns` gives each key's spellings, the best first. A header may end in a remark, as
    `Input (what the customer says)` does. Titles, notes and blank rows above it are passed over.
    """
    merged = _merged_down(grid)
    lines = list(_top_lines(grid, merged, columns))
    chosen: int | None = None
    for index, line in enumerate(lines):
        if line.matches.keys().isdisjoint(needs) or _is_caption(line, lines[index + 1 : index + 4]):
            continue
        if chosen is None or _supersedes(line, lines[chosen], index - chosen - 1, merged):
            chosen = index
    if chosen is None:
        return None
    header = lines[chosen]
    found = {key: [column for _, column in sorted(each)] for key, each in header.matches.items()}
    return Table(
        grid,
        header.row,
        header.cells,
        {key: each[0] for key, each in found.items()},
        {key: each[1:] for key, each in found.items() if each[1:]},
        merged,
    )


@dataclass(frozen=True, slots=True)
class _Line:
    """A row that is not blank. `matches` has a rank and a column for each header that it spells."""

    row: int
    cells: Mapping[int, str]
    matches: Mapping[str, Sequence[tuple[int, int]]]

    @property
    def named(self) -> set[int]:
        return {column for each in self.matches.values() for _, column in each}

    @property
    def rank(self) -> int:
        return min(rank for each in self.matches.values() for rank, _ in each)


def _merged_down(grid: Grid) -> dict[Position, int]:
    return {
        (row, area.left): area.top
        for area in grid.merges
        for row in range(area.top + 1, min(area.bottom + 1, len(grid.rows)))
    }


def _top_lines(
    grid: Grid, merged: Mapping[Position, int], columns: Mapping[str, Sequence[str]]
) -> Iterator[_Line]:
    known: dict[str, list[tuple[str, int]]] = {}
    for key, names in columns.items():
        for rank, name in enumerate(dict.fromkeys(map(spelling, names))):
            known.setdefault(name, []).append((key, rank))
    known.pop("", None)
    width = max(map(len, grid.rows[:HEADER_ROWS]), default=0)
    for row in range(min(len(grid.rows), HEADER_ROWS)):
        texts = (tidy(grid.text(merged.get((row, at), row), at)) for at in range(width))
        cells = {column: text for column, text in enumerate(texts) if text}
        matches: dict[str, list[tuple[int, int]]] = {}
        for column, text in cells.items():
            for key, rank in _keys(text, known):
                matches.setdefault(key, []).append((rank, column))
        if cells:
            yield _Line(row, cells, matches)


def _keys(text: str, known: Mapping[str, list[tuple[str, int]]]) -> list[tuple[str, int]]:
    if len(text) > _LONGEST_HEADER:
        return []
    return known.get(spelling(text)) or [
        (key, rank + len(known)) for key, rank in known.get(spelling(_REMARK.sub("", text)), ())
    ]


def _is_caption(line: _Line, below: Sequence[_Line]) -> bool:
    """Whether a row only mentions a header: as a table's title, or in a list of the columns."""
    if len(line.named) > 1 or not below:
        return False
    if len(line.cells) == 1 < len(below[0].cells):
        return bool(below[0].matches) or below[0].row > line.row + 1
    return sum(later.named == line.named and len(later.cells) > 1 for later in below) > 1


def _supersedes(later: _Line, first: _Line, between: int, merged: Mapping[Position, int]) -> bool:
    """Whether the first row was a note after all. In doubt it was not, so that no row is lost."""
    if any(merged.get((later.row, column)) == first.row for column in first.named):
        return True
    if len(first.named) > 1:
        return not between and len(later.named) > len(first.named)
    if between > _MOST_NOTES or later.cells == first.cells:
        return False
    is_label = all(first.cells[column].endswith(":") for column in first.named)
    if len(later.named) > 1 or is_label:
        return True
    is_set_apart = later.row - first.row - 1 > between
    if len(later.cells) > len(first.cells):
        return is_set_apart or between < 3
    return between < 3 and (later.rank < first.rank or (is_set_apart and not between))
