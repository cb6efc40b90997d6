"""`Eval production`: each agent's totals, and a row for each recent failure.

We never write in `Promote`, and never give a ticked row to another trace. To stay small, the tab
reuses rows in two steps: a failure that is no longer recent is first marked as old, and only a
later write takes its row, if it is still unticked then.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, tzinfo

from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.production import Graded, Shown
from operator_evals.domain.text import fit, letters_and_digits
from operator_evals.domain.workbook import Column, EditTable, Look
from operator_evals.golden.tables import Table
from operator_evals.golden.ticks import read_tick
from operator_evals.tabs.layout import LONGEST_CELL, Layout, Row, lines_needed

PRODUCTION = Layout(
    "Eval production",
    {
        "agent": Column("Agent", 16, Look.WRAPPED),
        "trace": Column("Trace", 19, Look.WRAPPED),
        "result": Column("Result", 10, Look.RESULT),
        "promote": Column("Promote", 11, Look.RESULT, choices=("YES", "NO")),
        "why": Column("Findings", 56, Look.WRAPPED),
        "request": Column("Request", 40, Look.WRAPPED),
        "reply": Column("Reply", 40, Look.WRAPPED),
        "when": Column("When", 17, Look.TIME),
        "status": Column("Status", 30, Look.WRAPPED),
    },
    needs=("trace", "promote"),
)
RECENT_FAILURES = 25
_OLD = "Old. This row will be reused."
_MARKED_OLD: Row = {"result": None, "why": None, "request": None, "reply": None, "status": _OLD}
_HIDDEN = "(Not shown, as it may hold names.)"
_TRACE_ID = re.compile(r"[0-9a-f]{32}")
_TALLEST_ROW = 10


def failure_row(graded: Graded, shown: Shown | None, promoted: str, zone: tzinfo | None) -> Row:
    """Without `shown`, it has only what cannot hold a customer's words."""
    began = datetime.fromtimestamp(graded.started, UTC).astimezone(zone)
    unexplained = graded.failure or "\n".join(graded.missed)
    return {
        "trace": graded.id,
        "result": str(graded.result),
        "why": fit(shown.why if shown else unexplained, LONGEST_CELL) or None,
        "request": (shown.request if shown else _HIDDEN) or None,
        "reply": (shown and shown.reply) or None,
        "when": began.replace(tzinfo=None, second=0, microsecond=0),
        "status": promoted or None,
    }


def read_ticks(table: Table | None, agent: str) -> tuple[list[str], list[Problem]]:
    """The traces whose `Promote` says yes, and the ticks that cannot be understood."""
    if table is None:
        return [], []
    ticked, problems = [], []
    for row, trace in _rows_of(table, agent):
        try:
            if _TRACE_ID.fullmatch(trace) and read_tick(table.text(row, "promote")):
                ticked.append(trace)
        except UnreadableText as error:
            problems.append(Problem(table.place(row, "promote"), str(error), is_error=False))
    return list(dict.fromkeys(ticked)), problems


def answered(table: Table | None, agent: str) -> list[str]:
    """The traces with anything at all in `Promote`."""
    if table is None:
        return []
    return [trace for row, trace in _rows_of(table, agent) if _is_ticked(table, row)]


def _rows_of(table: Table, agent: str) -> list[tuple[int, str]]:
    """Each of the agent's rows, with its trace."""
    rows = (row for row in table.rows if table.text(row, "agent") == agent)
    return [(row, table.text(row, "trace")) for row in rows]


def _is_ticked(table: Table, row: int) -> bool:
    return bool(table.text(row, "promote") or table.fault(row, "promote"))


def _has_a_note(table: Table, row: int) -> bool:
    """In a column that a person added. It is about this trace, so the row is not reused."""
    return any(table.text_at(row, column) for column in table.others)


def edits(
    table: Table | None, agent: str, totals: Mapping[str, str], failures: Sequence[Row]
) -> list[EditTable]:
    """`totals` are sentences by label. `failures` are the recent ones and those with a tick."""
    lines: list[Row] = [{"trace": label, "why": text} for label, text in totals.items()]
    wanted = {str(row["trace"]): {**row, "agent": agent} for row in (*lines, *failures)}
    update, free, placed = _revised(table, agent, wanted) if table else ({}, [], set())
    append: list[Row] = []
    for trace, cells in wanted.items():
        if trace not in placed and free and trace not in totals:
            update[free.pop(0)] = cells
        elif trace not in placed:
            append.append(cells)
    return PRODUCTION.edit(table, update, append, [_height(row) for row in append])


def _revised(
    table: Table, agent: str, wanted: Mapping[str, Row]
) -> tuple[dict[int, Row], list[int], set[str]]:
    """The changes to the rows that are there, the rows free for reuse, and the traces shown."""
    update: dict[int, Row] = {}
    free, placed = [], set()
    for row, trace in _rows_of(table, agent):
        if trace in wanted:
            placed.add(trace)
            if _differs(table, row, wanted[trace]):
                update[row] = wanted[trace]
        elif _TRACE_ID.fullmatch(trace) and not (_is_ticked(table, row) or _has_a_note(table, row)):
            if table.text(row, "status") == _OLD:
                free.append(row)
            else:
                update[row] = _MARKED_OLD
    return update, free, placed


def _differs(table: Table, row: int, cells: Row) -> bool:
    """By letters and digits alone, since a sheet shows times and odd characters in its own way."""
    return any(
        letters_and_digits(table.text(row, key)) != letters_and_digits(str(cells[key] or ""))
        for key in cells.keys() - {"when"}
    )


def _height(row: Row) -> int:
    """At least 4 lines, as the row's later texts may be longer than its first."""
    texts = ((str(row.get(key) or ""), key) for key in ("why", "request", "reply"))
    return max(4, *(lines_needed(t, PRODUCTION.columns[k].width, _TALLEST_ROW) for t, k in texts))
