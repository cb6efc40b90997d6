"""The Monday check. `report` asks for a week's rows, and the next write that succeeds adds them."""

from datetime import datetime

from operator_evals.domain.errors import Problem, WorkbookError
from operator_evals.domain.overview import MondayCheck, MondayItem
from operator_evals.domain.workbook import Edit, Grid, Snapshot
from operator_evals.golden.tables import find_tab
from operator_evals.shipped import shipped
from operator_evals.tabs import monday
from operator_evals.workflows.project import Target

_OWED = "monday week owed"


def wanted(snapshot: Snapshot) -> dict[str, int | None]:
    tabs = (find_tab(snapshot.tabs, name) for name in (monday.LIST_TAB, monday.MONDAY.name))
    return dict.fromkeys(filter(None, tabs))


def edits(target: Target, snapshot: Snapshot) -> list[Edit]:
    if not (week := target.journal.record(_OWED, str)):
        return []
    try:
        table = monday.MONDAY.read(snapshot)
    except WorkbookError:
        return []  # `report` tells of it. A damaged checklist must not hold up results.
    checks, _ = monday.read_list(_list(snapshot))
    found = monday.edits(table, week, checks)
    if not found:
        target.journal.save_record(_OWED, "")
    return [*found]


def open_week(
    target: Target, snapshot: Snapshot, now: datetime
) -> tuple[MondayCheck, list[Problem]]:
    """This week's list with its ticks. If the sheet has no rows for it yet, they are now owed."""
    week = monday.week_of(now.astimezone(target.book.zone(target.name)))
    items, problems = monday.read_week(monday.MONDAY.read(snapshot), week)
    if not items:
        checks, problems = monday.read_list(_list(snapshot))
        items = [MondayItem(check) for check in checks]
        target.journal.save_record(_OWED, week)
    return MondayCheck(snapshot.book, week, items), problems


def _list(snapshot: Snapshot) -> Grid:
    if tab := find_tab(snapshot.tabs, monday.LIST_TAB):
        return snapshot.grid(tab)
    from operator_evals.sheets.delimited import read_delimited

    return read_delimited(shipped("checklists/monday.csv"), "utf-8-sig")
