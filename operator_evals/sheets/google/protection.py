"""Whether a tab's protected ranges leave room for results."""

from collections.abc import Sequence

from operator_evals.domain.workbook import OURS, Grid
from operator_evals.sheets.google.replies import Protection, Range, Sheet


def is_locked(sheet: Sheet, grid: Grid | None) -> bool:
    """True if we may not write beside the tab's cases or, with no grid, anywhere in it."""
    binding = [
        protection
        for protection in sheet.protected_ranges
        if not (protection.warning_only or protection.requesting_user_can_edit)
    ]
    if not binding:
        return False
    if grid is None:
        return any(lock.range == Range() and not lock.unprotected_ranges for lock in binding)
    top, columns = where_results_go(grid)
    rows = range(top, max(len(grid.rows), top + 1))
    return any(_blocks(lock, rows, column) for lock in binding for column in columns)


def where_results_go(grid: Grid) -> tuple[int, Sequence[int]]:
    """The first row to be written, and the columns."""
    for row, texts in enumerate(grid.rows):
        if ours := [column for column, text in enumerate(texts) if text.startswith(OURS)]:
            return row + 1, ours
    # The header is yet to be written, and it is not in a title row of one cell.
    header = next((row for row, texts in enumerate(grid.rows) if len(texts) > 1), 0)
    return header, [max(map(len, grid.rows), default=0)]


def _blocks(lock: Protection, rows: range, column: int) -> bool:
    def touches(area: Range) -> bool:
        in_rows = area.start_row_index < rows.stop and rows.start < area.end_row_index
        return in_rows and area.has_column(column)

    return touches(lock.range) and not any(map(touches, lock.unprotected_ranges))
