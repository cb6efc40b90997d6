"""One tab as the requests so far will leave it, and the requests that any edit needs."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from operator_evals.domain.workbook import Look
from operator_evals.sheets.google.cells import FORMATS, Json, runs
from operator_evals.sheets.google.replies import Properties, Sheet

USUAL_HEIGHT = 21
_PIXELS_A_LINE = 16
_PIXELS_A_CHARACTER = 7


@dataclass(slots=True)
class Writes:
    """Requests, in the order in which they are sent.

    `guards` open every batch. `first` makes room and writes headers. `values` may be spread over
    batches: changed cells, and long lists of new rows. `last` happens together, and only after all
    those. `finish` may be spread too, since little is lost without it.
    """

    guards: list[Json] = field(default_factory=list)
    first: list[Json] = field(default_factory=list)
    values: list[Json] = field(default_factory=list)
    last: list[Json] = field(default_factory=list)
    finish: list[Json] = field(default_factory=list)


class Draft:
    """`sheet` is the tab as it was read; a tab that we add has no rows or columns there."""

    def __init__(self, tab: str, sheet: Sheet | None, writes: Writes) -> None:
        # The ID is ours to choose, so that one batch can add a tab and fill it.
        self.sheet = sheet or Sheet(Properties(tab, sheet_id=1 + secrets.randbelow(2**31 - 1)))
        self.id = self.sheet.properties.sheet_id
        self.rows = self.sheet.properties.grid_properties.row_count
        self.columns = self.sheet.properties.grid_properties.column_count
        self.rule_count = len(self.sheet.conditional_formats)
        self.coloured: set[int] = set()
        self.headed: set[int] = set()
        self.writes = writes

    def make_room(self, rows: int, columns: int, frozen_if_new: int) -> None:
        """Add the tab at this size, or grow it. Setting a size could cut off a row just added."""
        if not self.rows:
            size = {"rowCount": rows, "columnCount": columns, "frozenRowCount": frozen_if_new}
            tab = {"sheetId": self.id, "title": self.sheet.properties.title, "gridProperties": size}
            self.writes.first.append({"addSheet": {"properties": tab}})
        else:
            self.writes.first += [
                {"appendDimension": {"sheetId": self.id, "dimension": dimension, "length": more}}
                for dimension, more in (
                    ("ROWS", rows - self.rows),
                    ("COLUMNS", columns - self.columns),
                )
                if more > 0
            ]
        self.rows, self.columns = max(rows, self.rows), max(columns, self.columns)

    def area(self, top: int, end: int | None, left: int, width: int = 1) -> Json:
        """From row `top` to just before row `end` or, with None, to the foot of the tab."""
        rows = {"startRowIndex": top} | ({} if end is None else {"endRowIndex": end})
        return {
            "sheetId": self.id,
            **rows,
            "startColumnIndex": left,
            "endColumnIndex": left + width,
        }

    def put(self, top: int, left: int, rows: Sequence[Sequence[Json]]) -> Json:
        return {
            "updateCells": {
                "start": {"sheetId": self.id, "rowIndex": top, "columnIndex": left},
                "rows": [{"values": cells} for cells in rows],
                "fields": "userEnteredValue",
            }
        }

    def add_rule(self, rule: Json) -> Json:
        """Behind the rules that are there, so that a person's own come first."""
        self.rule_count += 1
        return {"addConditionalFormatRule": {"rule": rule, "index": self.rule_count - 1}}

    def width(self, column: int, characters: float) -> Json:
        pixels = round(characters * _PIXELS_A_CHARACTER) + 12
        return self._resize("COLUMNS", range(column, column + 1), pixels)

    def heights(self, lines_by_row: Mapping[int, int]) -> Iterator[Json]:
        rows_by_lines: dict[int, list[int]] = {}
        for row, lines in lines_by_row.items():
            rows_by_lines.setdefault(lines, []).append(row)
        for lines, rows in rows_by_lines.items():
            for run in runs(rows):
                yield self._resize("ROWS", run, USUAL_HEIGHT + (lines - 1) * _PIXELS_A_LINE)

    def _resize(self, dimension: str, span: range, pixels: int) -> Json:
        ends = {"startIndex": span.start, "endIndex": span.stop}
        return {
            "updateDimensionProperties": {
                "range": {"sheetId": self.id, "dimension": dimension, **ends},
                "properties": {"pixelSize": pixels},
                "fields": "pixelSize",
            }
        }


def dress(area: Json, look: Look) -> Json:
    """Set what the look names, and leave the rest of the cells' format alone."""
    cell_format = FORMATS[look]
    names = [name for name in cell_format if name != "textFormat"]
    names += [f"textFormat.{name}" for name in cell_format.get("textFormat", ())]
    return {
        "repeatCell": {
            "range": area,
            "cell": {"userEnteredFormat": cell_format},
            "fields": ",".join(f"userEnteredFormat.{name}" for name in names),
        }
    }
