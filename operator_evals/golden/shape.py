"""Cells that do not fit the table that they are in. None is passed over in silence."""

from operator_evals.domain.errors import Problem
from operator_evals.domain.text import excerpt
from operator_evals.golden.tables import Table, tidy


def overflow(table: Table, row: int) -> list[Problem]:
    """An error if a CSV row is wider than its header, since its values have then slipped."""
    cells, width = table.grid.rows[row], len(table.grid.rows[table.header_row])
    if table.grid.tab or len(cells) <= width:
        return []
    extra = [at for at in range(max(table.headers) + 1, len(cells)) if tidy(cells[at])]
    if not extra:
        return []
    fault = (
        f"row {row + 1} has {len(cells)} values, but the header has {width}. A value probably has "
        f'a comma (or the file\'s other separator) just before "{excerpt(cells[extra[0]], 40)}". '
        "Put that whole value in double quotes."
    )
    return [Problem(table.grid.place(row, extra[0]), fault)]


def headless_columns(table: Table) -> list[Problem]:
    """A warning for each column that has values but no header."""
    rows = table.grid.rows
    width = max(map(len, rows)) if table.grid.tab else len(rows[table.header_row])
    problems = []
    for column in (at for at in range(width) if at not in table.headers):
        row = next((row for row in table.rows if tidy(table.grid.text(row, column))), None)
        if row is not None:
            fault = "this column has no header, so it is not read. Give it one if it is needed."
            problems.append(Problem(table.grid.place(row, column), fault, is_error=False))
    return problems
