"""The Monday report for the terminal, and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from operator_evals.domain.outcome import Outcome
from operator_evals.domain.overview import COST_DAYS, AgentReport, MondayCheck, Report
from operator_evals.domain.text import excerpt
from operator_evals.reports import terminal
from operator_evals.reports.terminal import money, say, table

GLANCE = ("State", "Agent", "Passed", "Last run", "Next run", "Drift", f"Cost, {COST_DAYS} days")
ELSEWHERE = "The outputs and evidence are on the machine that made this run."
_MARKS = {True: "x", False: "NO", None: " "}


def at_a_glance(agent: AgentReport) -> tuple[str, ...]:
    """The agent's row under the headers `GLANCE`."""
    overview = agent.overview
    last, drift = overview.last_run, overview.drift
    moved = ", ".join(dict.fromkeys(flag.measure for flag in (*drift.flags, *overview.live_drift)))
    unmoved = "too little history" if drift.note else "none"
    return (
        agent.state,
        overview.agent,
        f"{last.passed:,} of {last.cases:,}" if last else "-",
        _time(last.at if last else None, overview.zone),
        "overdue" if agent.overdue else _time(overview.next_run, overview.zone),
        moved or (unmoved if last else "-"),
        money(overview.cost_usd) if last else "-",
    )


def _time(moment: datetime | None, zone: tzinfo | None) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}" if moment else "-"


def show(report: Report, page: Path) -> None:
    say(report.headline)
    say()
    table(GLANCE, [at_a_glance(agent) for agent in report.agents])
    for agent in report.agents:
        if lines := list(_attention(agent)):
            say(f"\n{agent.overview.agent}", colour="red" if agent.overview.paused else None)
            for line in lines:
                say(f"  {line}")
    if report.monday:
        say(f"\nMonday check {report.monday[0].week} (tab Eval Monday): {ticked(report.monday)}.")
        for item in report.checklist:
            say(f"  [{_MARKS[item.done]}] {excerpt(item.text, 200)}")
    say(f"\nThe full report: {page}")


def _attention(agent: AgentReport) -> Iterator[str]:
    overview = agent.overview
    if overview.paused or agent.errors:
        yield overview.sentence or "It is paused."
    yield from (f"{line.label}: {line.text}" for line in overview.concerns)
    yield from (f"{x.label}: {x.text}" for x in overview.lines if x.label == "Production")
    if any(not failure.case.telling_trial.evidence.turns for failure in agent.failures):
        yield ELSEWHERE


def ticked(checks: Sequence[MondayCheck]) -> str:
    """Such as `2 of 5 ticked in events.xlsx; 0 of 5 ticked in blog.xlsx`."""
    return "; ".join(f"{c.ticked} of {len(c.items)} ticked in {c.book}" for c in checks)


def show_troubles(report: Report, *, with_errors: bool) -> None:
    for agent in report.agents:
        errors = [*agent.errors] if with_errors else []
        terminal.show_troubles(Outcome("", warnings=[*agent.warnings], errors=errors))


def as_json(report: Report, page: Path) -> dict[str, Any]:
    return {
        "agents": [_agent(agent) for agent in report.agents],
        "monday": [
            {"sheet": check.book, "week": check.week, "ticked": check.ticked, "items": check.items}
            for check in report.monday
        ],
        "errors": [error for agent in report.agents for error in agent.errors],
        "html": str(page),
    }


def _agent(agent: AgentReport) -> dict[str, Any]:
    overview, last = agent.overview, agent.overview.last_run
    return {
        "agent": overview.agent,
        "paused": overview.paused,
        "streak": overview.streak,
        "result": overview.result,
        "state": overview.sentence,
        "sheet": agent.location,
        "last_run": last
        and {"id": last.id, "at": last.at, "cases": last.cases, "passed": last.passed},
        "next_run": overview.next_run,
        "overdue": agent.overdue,
        "failing": [case for case, _ in overview.failing],
        "drift": [
            {"measure": f.measure, "usual": f.usual, "latest": f.latest, "sentence": f.sentence}
            for f in (*overview.drift.flags, *overview.live_drift)
        ],
        "drift_note": overview.drift.note,
        "waiting_for_review": overview.to_review,
        "not_reviewed": agent.unreviewed,
        "cost_usd": overview.cost_usd,
        "findings": [{"label": line.label, "text": line.text} for line in overview.lines],
        "warnings": agent.warnings,
        "errors": agent.errors,
    }
