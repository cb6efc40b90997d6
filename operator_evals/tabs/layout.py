"""A table tab of ours, whose columns a person may have moved, added to or removed."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import Column, EditTable, Searchable, Snapshot, Value
from operator_evals.golden.tables import HEADER_ROWS, Table, find_tab, find_table

Row = Mapping[str, Value]

LONGEST_CELL = 32_000
"""In UTF-16 units: within the limits of Excel and of Google Sheets alike."""
_MOST_DIGITS = 15


@dataclass(frozen=True, slots=True)
class Layout:
    """`columns` are keyed by our own names. The tab cannot be read without those in `needs`."""

    name: str
    columns: Mapping[str, Column]
    needs: Sequence[str]

    def wanted(self, snapshot: Snapshot, *, whole: bool = True) -> dict[str, int | None]:
        """What to prefetch."""
        tab = find_tab(snapshot.tabs, self.name)
        return {tab: None if whole else HEADER_ROWS} if tab else {}

    def read(
        self, snapshot: Snapshot, *, whole: bool = True, words: Collection[str] = ()
    ) -> Table | None:
        """None where the tab is absent or blank. Rows with none of the `words` may be left out."""
        for tab, first_rows in self.wanted(snapshot, whole=whole).items():
            if words and isinstance(snapshot, Searchable):
                grid = snapshot.search(tab, HEADER_ROWS, words)
            else:
                grid = snapshot.grid(tab, first_rows)
            spellings = {key: [column.header] for key, column in self.columns.items()}
            table = find_table(grid, spellings, self.needs)
            lost = [key for key in self.needs if not table or key not in table.columns]
            if lost and any(map(any, grid.rows)):
                raise WorkbookError(
                    f'{grid.book}, {tab}: the header "{self.columns[lost[0]].header}" is missing. '
                    "Put it back. If this tab is your own, rename it: names that start with "
                    '"Eval " are for results.'
                )
            return table
        return None

    def edit(
        self,
        table: Table | None,
        update: Mapping[int, Row],
        append: Sequence[Row],
        heights: Sequence[int] = (),
    ) -> list[EditTable]:
        """The edit, if there is anything to write. `heights` are those of the appended rows."""
        if not update and not append:
            return []
        place = dict(table.columns) if table else {}
        free = max(map(len, table.grid.rows)) if table else 0
        for offset, key in enumerate([key for key in self.columns if key not in place]):
            place[key] = free + offset
        first_new = max([table.header_row, *table.rows]) + 1 if table and heights else 1
        return [
            EditTable(
                tab=table.grid.tab if table else self.name,
                columns={place[key]: column for key, column in self.columns.items()},
                header_row=table.header_row if table else 0,
                update={at: {place[k]: v for k, v in row.items()} for at, row in update.items()},
                append=[{place[key]: value for key, value in row.items()} for row in append],
                row_height=dict(enumerate(heights, first_new)),
            )
        ]


def lines_needed(text: str, width: float, most: int) -> int:
    """Roughly how many lines the text takes when wrapped, up to `most`."""
    lines = text[: int(width * most)].split("\n")
    return min(most, sum(math.ceil(len(line) / (width * 0.97)) or 1 for line in lines))


def whole_number(text: str) -> int | None:
    """A count of ours as it is shown, whichever way the sheet groups its digits."""
    digits = re.sub(r"[^0-9]", "", re.sub(r"[.,]\d{1,2}$", "", text))
    return int(digits) if 0 < len(digits) <= _MOST_DIGITS else None


def decimal_number(text: str) -> float | None:
    """A decimal of ours as it is shown, whichever mark the sheet's language uses."""
    if not (found := re.search(r"^(.*\d)[.,](\d+)\D*$", text)):
        return whole_number(text)
    whole = re.sub("[^0-9]", "", found[1])
    return float(f"{whole}.{found[2]}") if len(whole) <= _MOST_DIGITS else None
