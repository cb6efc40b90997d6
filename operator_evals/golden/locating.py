"""Where each case is now. Someone may have sorted, added or deleted rows since the run began."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import Grid
from operator_evals.golden.columns import find_layout, missing_header
from operator_evals.golden.entries import Entry, read_entries
from operator_evals.golden.source import Source
from operator_evals.golden.tables import is_ours


@dataclass(frozen=True, slots=True)
class Located:
    """`rows` and `versions` are by case id, and `ours` has the column of each `Eval ` header.

    `free_column` is the first one right of everything that is in use.
    """

    header_row: int
    rows: Mapping[str, int]
    versions: Mapping[str, str]
    ours: Mapping[str, int]
    free_column: int


def locate(grid: Grid, source: Source, versions: Mapping[str, str] | None = None) -> Located:
    """Raises `WorkbookError` if the header is gone.

    An ID that is now on several rows is left out, unless just one has its version in `versions`.
    """
    layout = find_layout(grid, source)
    if layout is None:
        raise WorkbookError(str(missing_header(grid, source)))
    by_id: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in read_entries(layout).cases:
        by_id[entry.id].append(entry)
    found: dict[str, Entry] = {}
    for case_id, entries in by_id.items():
        wanted = versions.get(case_id) if versions else None
        fits = [entry for entry in entries if len(entries) == 1 or entry.version == wanted]
        if len(fits) == 1:
            found[case_id] = fits[0]
    headers = layout.table.headers
    return Located(
        layout.table.header_row,
        {case_id: entry.row for case_id, entry in found.items()},
        {case_id: entry.version for case_id, entry in found.items()},
        {headers[at]: at for at in sorted(headers, reverse=True) if is_ours(headers[at])},
        _free_column(grid),
    )


def _free_column(grid: Grid) -> int:
    free = max((column + 1 for _, column in (*grid.faults, *grid.formulas)), default=0)
    free = max([free, *(area.right + 1 for area in grid.merges)])
    for cells in grid.rows:
        if any(cells[free:]):
            free = 1 + max(column for column, text in enumerate(cells) if text)
    return free
