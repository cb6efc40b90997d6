"""`Eval runs`: a row for each run, pause and resume."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from itertools import groupby

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.events import Event, Kind, Scope, Trigger, time_of, wall_clock
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Result
from operator_evals.domain.workbook import Column, Look
from operator_evals.golden.tables import Table
from operator_evals.tabs.layout import Layout, Row, decimal_number, lines_needed, whole_number

RUNS = Layout(
    "Eval runs",
    {
        "when": Column("When", 17, Look.TIME),
        "agent": Column("Agent", 18),
        "kind": Column("Event", 9),
        "scope": Column("Covers", 12),
        "result": Column("Result", 13, Look.RESULT),
        "cases": Column("Cases", 9, Look.COUNT),
        "passed": Column("Passed", 10, Look.COUNT),
        "failed": Column("Failed", 9, Look.COUNT),
        "marks": Column("Counts as", 13),
        "note": Column("Note", 44, Look.WRAPPED),
        "cost": Column("Cost", 10, Look.MONEY),
        "trigger": Column("Started by", 13),
        "sent": Column("Sent", 30),
        "unsent": Column("Not yet sent", 15),
        "awaited": Column("Waiting for", 30),
        "pause_after": Column("Pauses after", 15, Look.COUNT),
        "tab": Column("Tab", 12),
        "judge_model": Column("Judge model", 18),
        "judge_version": Column("Judge prompt", 16),
        "agent_model": Column("Agent model", 18),
        "agent_version": Column("Agent version", 16),
        "cases_version": Column("Cases version", 16),
        "checked": Column("Nothing new at", 28),
        "id": Column("ID", 28),
        "revised": Column("Revision", 28),
    },
    needs=("id", "agent", "kind", "marks"),
)
_PLAIN = (
    "tab",
    "note",
    "judge_model",
    "judge_version",
    "agent_model",
    "agent_version",
    "cases_version",
)
_STRETCH = re.compile(r"(\d{1,6}) failures?|pass")


@dataclass(frozen=True, slots=True)
class EventRow:
    row: int
    event: Event


def row_of(event: Event, zone: tzinfo | None) -> Row:
    is_run = event.kind is Kind.RUN
    return {
        **{key: getattr(event, key) or None for key in _PLAIN},
        "when": wall_clock(event.id, zone),
        "agent": event.agent,
        "kind": str(event.kind),
        "scope": event.scope and str(event.scope),
        "result": "PAUSED" if event.kind is Kind.PAUSE else event.result and str(event.result),
        "cases": event.cases if is_run else None,
        "passed": event.passed if is_run else None,
        "failed": event.failed if is_run else None,
        "marks": ", ".join(
            "pass" if mark == "P" else count(len(list(stretch)), "failure").replace(",", "")
            for mark, stretch in groupby(event.marks)
        ),
        "cost": "unknown" if is_run and event.cost_usd is None else event.cost_usd,
        "sent": ", ".join(event.sent) or None,
        "unsent": ", ".join(event.unsent) or None,
        "awaited": ", ".join(event.awaited) or None,
        "pause_after": event.pause_after if is_run else None,
        "trigger": event.trigger and str(event.trigger),
        "checked": event.checked or None,
        "id": event.id,
        "revised": event.revised,
    }


def height_of(row: Row) -> int:
    return lines_needed(str(row["note"] or ""), RUNS.columns["note"].width, 6)


def read_events(table: Table | None) -> dict[str, EventRow]:
    """By id. A person's own notes are passed over, but a damaged pause must not be."""
    found: dict[str, EventRow] = {}
    if table is None:
        return found
    for row in table.rows:
        try:
            event = _event(table, row)
        except ValueError:
            if table.text(row, "kind").lower() == Kind.PAUSE:
                raise WorkbookError(
                    f"{table.place(row, 'id')}: this pause cannot be read. Undo the change to its "
                    "row, or delete the row and run: operator-evals pause AGENT"
                ) from None
            continue
        if event.id not in found or event.revised > found[event.id].event.revised:
            found[event.id] = EventRow(row, event)
    return found


def _event(table: Table, row: int) -> Event:
    text = {key: table.text(row, key) for key in RUNS.columns}
    revised = text["revised"] or text["id"]
    for stamp in (text["id"], revised):
        time_of(stamp)
    if not text["agent"]:
        raise ValueError("no agent")
    kind = Kind(text["kind"].lower())
    is_run = kind is Kind.RUN
    return Event(
        id=text["id"],
        kind=kind,
        agent=text["agent"],
        tab=text["tab"],
        scope=Scope(text["scope"] or Scope.ALL) if is_run else None,
        result=Result.__members__.get(text["result"].upper()) if is_run else None,
        cases=whole_number(text["cases"]) or 0,
        passed=whole_number(text["passed"]) or 0,
        failed=whole_number(text["failed"]) or 0,
        marks="".join("F" * int(n) if n else "P" for n in _STRETCH.findall(text["marks"])),
        pause_after=whole_number(text["pause_after"]) or 0,
        note=text["note"],
        cost_usd=decimal_number(text["cost"]),
        judge_model=text["judge_model"],
        judge_version=text["judge_version"],
        agent_model=text["agent_model"],
        agent_version=text["agent_version"],
        cases_version=text["cases_version"],
        sent=tuple(filter(None, text["sent"].split(", "))),
        unsent=tuple(filter(None, text["unsent"].split(", "))),
        awaited=tuple(filter(None, text["awaited"].split(", "))),
        revised=revised,
        trigger=Trigger.__members__.get(text["trigger"].upper()),
        checked=_stamp_or_nothing(text["checked"]),
    )


def _stamp_or_nothing(text: str) -> str:
    try:
        time_of(text)
    except ValueError:
        return ""
    return text
