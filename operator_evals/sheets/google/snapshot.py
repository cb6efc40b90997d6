"""A Google Sheet as it was read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gspread.utils import absolute_range_name

from operator_evals.domain.errors import WorkbookError, suggestion
from operator_evals.domain.workbook import Area, Grid, Position
from operator_evals.sheets.google.link import COPY_THE_LINK
from operator_evals.sheets.google.pins import Pin, pins_in
from operator_evals.sheets.google.refusals import Rejected
from operator_evals.sheets.google.replies import GridData, Sheet, Spreadsheet
from operator_evals.sheets.google.service import Service

_FILLS_A_COLUMN = re.compile(r"=\s*(?:\{[^;]*;\s*)?(?:ARRAYFORMULA|MAP|BYROW)\(", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Fetched:
    """`first_rows` is None where this is the whole tab. `heights` are in pixels.

    `arrays` are the formulas that fill the cells under them, even those that look empty.
    """

    grid: Grid
    heights: Sequence[int] = ()
    first_rows: int | None = None
    pins: Sequence[Pin] = ()
    arrays: Sequence[Position] = ()

    def covers(self, first_rows: int | None) -> bool:
        return self.first_rows is None or (first_rows is not None and first_rows <= self.first_rows)


class GoogleSnapshot:
    """The layout, and the cells of the tabs that have been asked for so far."""

    def __init__(self, service: Service, layout: Spreadsheet, gid: int | None) -> None:
        self.layout = layout
        self.fetched: dict[str, Fetched] = {}
        self._sheets = layout.grids
        self._service = service
        self._gid = gid

    @property
    def book(self) -> str:
        return self.layout.properties.title

    @property
    def tabs(self) -> Sequence[str]:
        return list(self._sheets)

    @property
    def linked_tab(self) -> str | None:
        if self._gid is None:
            return None
        for tab, sheet in self._sheets.items():
            if sheet.properties.sheet_id == self._gid:
                return tab
        raise WorkbookError(
            f"{self.book}: the link points at a tab that is not there (gid={self._gid}). "
            f"{COPY_THE_LINK}"
        )

    def prefetch(self, tabs: Mapping[str, int | None]) -> None:
        wanted = {
            tab: self._worth_asking(tab, first_rows)
            for tab, first_rows in tabs.items()
            if tab in self._sheets
            and not (tab in self.fetched and self.fetched[tab].covers(first_rows))
        }
        if not wanted:
            return
        reply = self._service.cells(
            [
                absolute_range_name(tab, f"1:{rows}" if rows else None)
                for tab, rows in wanted.items()
            ]
        )
        by_id = {sheet.properties.sheet_id: sheet.data[0] for sheet in reply.sheets}
        for tab, first_rows in wanted.items():
            sheet = self._sheets[tab]
            data = by_id.get(sheet.properties.sheet_id)
            if data is None:
                raise Rejected(f'{self.book}: the tab "{tab}" changed as it was read. Try again.')
            heights = [row.pixel_size for row in data.row_metadata]
            grid = _grid(self.book, sheet, data)
            self.fetched[tab] = Fetched(
                grid, heights, first_rows, pins_in(data), _arrays(grid, data)
            )

    def grid(self, tab: str, first_rows: int | None = None) -> Grid:
        if tab not in self._sheets:
            raise WorkbookError(
                f'{self.book}: there is no tab "{tab}".{suggestion(tab, self.tabs)}'
            )
        self.prefetch({tab: first_rows})
        return self.fetched[tab].grid

    def _worth_asking(self, tab: str, first_rows: int | None) -> int | None:
        length = self._sheets[tab].properties.grid_properties.row_count
        return None if first_rows is None or first_rows >= length else max(first_rows, 1)


def _arrays(grid: Grid, data: GridData) -> list[Position]:
    return [
        (row, column)
        for row, column in sorted(grid.formulas)
        if (entered := data.row_data[row].values[column].user_entered_value)
        and _FILLS_A_COLUMN.match(entered.formula_value)
    ]


def _grid(book: str, sheet: Sheet, data: GridData) -> Grid:
    rows: list[list[str]] = []
    faults: dict[Position, str] = {}
    formulas: set[Position] = set()
    for row, cells in enumerate(data.row_data):
        texts = [cell.formatted_value for cell in cells.values]
        for column, cell in enumerate(cells.values):
            entered = cell.user_entered_value
            if entered.formula_value if entered else cell.formatted_value:
                formulas.add((row, column))
            if error := cell.effective_value.error_value:
                faults[row, column] = (
                    "this formula is still loading. Wait until it shows a value, and try again."
                    if error.type == "LOADING"
                    else f"this cell shows the error {cell.formatted_value}. "
                    "Mend its formula, or type a value."
                )
        while texts and not texts[-1]:
            texts.pop()
        rows.append(texts)
    while rows and not rows[-1]:
        rows.pop()
    size = sheet.properties.grid_properties
    merges = [
        Area(
            merge.start_row_index,
            merge.start_column_index,
            min(merge.end_row_index, size.row_count) - 1,
            min(merge.end_column_index, size.column_count) - 1,
        )
        for merge in sheet.merges
    ]
    return Grid(book, sheet.properties.title, rows, faults, merges, formulas)
