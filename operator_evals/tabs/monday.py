"""`Monday check`, a person's list, and `Eval Monday`, a copy of it to tick for each week.

Rows are only ever added, so every week's ticks stay on record.
"""

from collections.abc import Sequence
from datetime import date

from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.overview import MondayItem
from operator_evals.domain.text import fit
from operator_evals.domain.workbook import Column, EditTable, Grid, Look
from operator_evals.golden.tables import Table, find_table, tidy
from operator_evals.golden.ticks import read_tick
from operator_evals.tabs.layout import Layout, lines_needed

LIST_TAB = "Monday check"
MONDAY = Layout(
    "Eval Monday",
    {
        "week": Column("Week", 12),
        "check": Column("Check", 70, Look.WRAPPED),
        "done": Column("Done", 10, Look.RESULT, choices=("YES", "NO")),
        "note": Column("Note", 40, Look.WRAPPED),
        "name": Column("Name", 16),
    },
    needs=("week", "check", "done"),
)
_HEADERS = (
    "Check, Checks, Checklist, Task, Tasks, To do, Item, Criterion, Criteria, "
    "Question, Step, Controllo, Attività, Criterio, Contrôle, Vérification, Tâche, Critère"
)
_MOST_ITEMS = 100
_LONGEST_ITEM = 1000


def week_of(day: date) -> str:
    return f"{day:%G-W%V}"


def read_list(grid: Grid) -> tuple[list[str], list[Problem]]:
    """The checks, and what kept any from being used."""
    checks = [fit(text, _LONGEST_ITEM) for text in dict.fromkeys(_column(grid)) if text]
    problems = [Problem(grid.place(*at), fault, False) for at, fault in grid.faults.items()]
    if checks[_MOST_ITEMS:]:
        fault = f"only the first {_MOST_ITEMS} checks are used. Shorten the list."
        problems.append(Problem(f"{grid.book}, {grid.tab}", fault, is_error=False))
    return checks[:_MOST_ITEMS], problems


def _column(grid: Grid) -> list[str]:
    """The column under a known header or, with no such header, the one with the most text."""
    # The tab's name may be a title above the header, or the header itself.
    for headers in (_HEADERS.split(", "), [LIST_TAB]):
        if table := find_table(grid, {"check": headers}, ["check"]):
            return [table.text(row, "check") for row in table.rows]
    rows, width = range(len(grid.rows)), max(map(len, grid.rows), default=0)
    columns = ([tidy(grid.text(row, column)) for row in rows] for column in range(width))
    return max(columns, key=lambda column: sum(map(len, column)), default=[])


def read_week(table: Table | None, week: str) -> tuple[list[MondayItem], list[Problem]]:
    """The week's rows, and the ticks that could not be understood."""
    if table is None:
        return [], []
    items, problems = [], []
    for row in _rows_of(table, week):
        try:
            done = read_tick(table.text(row, "done"))
        except UnreadableText as error:
            done = None
            problems.append(Problem(table.place(row, "done"), str(error), is_error=False))
        check, note, name = (table.text(row, key) for key in ("check", "note", "name"))
        items.append(MondayItem(check, done, note, name))
    return items, problems


def edits(table: Table | None, week: str, checks: Sequence[str]) -> list[EditTable]:
    """Add the week's rows, unless it has any."""
    if table and _rows_of(table, week):
        return []
    heights = [lines_needed(check, MONDAY.columns["check"].width, 8) for check in checks]
    return MONDAY.edit(table, {}, [{"week": week, "check": check} for check in checks], heights)


def _rows_of(table: Table, week: str) -> list[int]:
    return [row for row in table.rows if table.text(row, "week") == week]
