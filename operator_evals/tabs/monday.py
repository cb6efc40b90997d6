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
MOST_ITEMS = 100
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
    "Check, Checks, Monday check, Checklist, Task, Tasks, To do, Item, Criterion, Criteria, "
    "Question, Step, Controllo, Attività, Criterio, Contrôle, Vérification, Tâche, Critère"
)
_LONGEST_ITEM = 1000


def week_of(day: date) -> str:
    return f"{day:%G-W%V}"


def read_list(grid: Grid) -> list[str]:
    """The column under a known header or, with no such header, the one with the most text."""
    # Of a title and the header below it, the header is meant.
    for headers in (_HEADERS.replace("Monday check, ", ""), _HEADERS):
        if table := find_table(grid, {"check": headers.split(", ")}, ["check"]):
            texts = [table.text(row, "check") for row in table.rows]
            break
    else:
        width = max(map(len, grid.rows), default=0)
        rows = range(len(grid.rows))
        columns = ([tidy(grid.text(row, column)) for row in rows] for column in range(width))
        texts = max(columns, key=lambda column: sum(map(len, column)), default=[])
    return [fit(text, _LONGEST_ITEM) for text in dict.fromkeys(texts) if text]


def read_week(table: Table | None, week: str) -> tuple[list[MondayItem], list[Problem]]:
    """The week's rows, and the ticks that could not be understood."""
    items, problems = [], []
    for row in _rows_of(table, week):
        assert table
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
    if _rows_of(table, week):
        return []
    heights = [lines_needed(check, MONDAY.columns["check"].width, 8) for check in checks]
    return MONDAY.edit(table, {}, [{"week": week, "check": check} for check in checks], heights)


def _rows_of(table: Table | None, week: str) -> list[int]:
    return [row for row in table.rows if table.text(row, "week") == week] if table else []
