"""The requests for a `ReplaceTab`."""

from collections.abc import Iterator
from datetime import datetime

from operator_evals.domain.workbook import Cell, Look, Position, ReplaceTab
from operator_evals.sheets.google.cells import RESULT_FORMATS, Json, colour_rule, runs, stored
from operator_evals.sheets.google.draft import Draft, dress


def replace_tab(page: ReplaceTab, draft: Draft) -> None:
    """The tab is emptied and never deleted, so that links and formulas that point at it hold."""
    cells = dict(_placed(page))
    ends = [left + cell.span for (_, left), cell in cells.items()]
    draft.make_room(
        rows=max(len(page.rows), page.frozen_rows + 1),
        columns=max(1, len(page.widths), *ends),
        frozen_if_new=0,
    )
    rows: list[list[Json]] = [[] for _ in page.rows]
    for (row, _), cell in cells.items():
        rows[row] += [stored(cell.value), *[{}] * (cell.span - 1)]
    heights = {row: lines for row, lines in page.row_height.items() if row < draft.rows}
    draft.writes.last += [
        *_emptied(page, draft),
        *([draft.put(0, 0, rows)] if cells else []),
        *_dressed(cells, draft),
        *(
            {
                "mergeCells": {
                    "range": draft.area(row, row + 1, left, cell.span),
                    "mergeType": "MERGE_ALL",
                }
            }
            for (row, left), cell in cells.items()
            if cell.span > 1
        ),
        *(draft.width(column, width) for column, width in enumerate(page.widths)),
        {"autoResizeDimensions": {"dimensions": {"sheetId": draft.id, "dimension": "ROWS"}}},
        *draft.heights(heights),
    ]


def _placed(page: ReplaceTab) -> Iterator[tuple[Position, Cell]]:
    for row, cells in enumerate(page.rows):
        column = 0
        for cell in cells:
            yield (row, column), cell
            column += cell.span


def _emptied(page: ReplaceTab, draft: Draft) -> Iterator[Json]:
    whole = {"sheetId": draft.id}
    yield {"unmergeCells": {"range": whole}}
    yield {"updateCells": {"range": whole, "fields": "userEnteredValue,userEnteredFormat"}}
    for index in reversed(range(draft.rule_count)):
        yield {"deleteConditionalFormatRule": {**whole, "index": index}}
    draft.rule_count = 0
    # Google will not merge across the edge of frozen columns.
    view = {"frozenRowCount": page.frozen_rows, "frozenColumnCount": 0, "hideGridlines": True}
    yield {
        "updateSheetProperties": {
            "properties": {**whole, "gridProperties": view},
            "fields": ",".join(f"gridProperties.{name}" for name in view),
        }
    }


def _dressed(cells: dict[Position, Cell], draft: Draft) -> Iterator[Json]:
    rows_by_look: dict[tuple[Look, int], list[int]] = {}
    for (row, column), cell in cells.items():
        rows_by_look.setdefault((cell.look, column), []).append(row)
        if isinstance(cell.value, datetime) and cell.look is not Look.TIME:
            rows_by_look.setdefault((Look.TIME, column), []).append(row)
    results = []
    for (look, column), rows in rows_by_look.items():
        for run in runs(rows):
            area = draft.area(run.start, run.stop, column)
            yield dress(area, look)
            if look is Look.RESULT:
                results.append(area)
    if results:
        for word, cell_format in RESULT_FORMATS.items():
            yield draft.add_rule(colour_rule(word, cell_format, results))
