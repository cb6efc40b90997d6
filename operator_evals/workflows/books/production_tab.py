"""Keeps `Eval production` up to date, and acts on its ticks."""

from operator_evals.domain.outcome import Outcome
from operator_evals.domain.workbook import Edit, Snapshot
from operator_evals.store.traces import TraceStore
from operator_evals.tabs import production
from operator_evals.tabs.production import PRODUCTION, RECENT_FAILURES
from operator_evals.workflows.production import findings
from operator_evals.workflows.project import Target


def wanted(snapshot: Snapshot) -> dict[str, int | None]:
    return PRODUCTION.wanted(snapshot)


def edits(target: Target, snapshot: Snapshot) -> list[Edit]:
    """A machine that has none of the agent's traces leaves the tab alone."""
    with findings.traces_of(target.book, target.name) as traces:
        if not traces:
            return []
        table, zone = PRODUCTION.read(snapshot), target.book.zone(target.name)
        ticked = filter(None, map(traces.graded, production.answered(table, target.name)))
        rows = [
            production.failure_row(each, traces.shown(each.id), traces.promoted(each.id), zone)
            for each in (*traces.latest(RECENT_FAILURES, failed=True), *ticked)
        ]
        drift = [flag.sentence for flag in findings.drift_in(traces)]
        totals = {
            "Totals, last 7 days": findings.week_of(traces),
            "Totals, last day": findings.day_of_traffic(traces),
            "Drift and gaps": "\n".join([*drift, *findings.gaps_in(traces)]) or "None found.",
        }
    return [*production.edits(table, target.name, totals, rows)]


def on_sync(target: Target, outcome: Outcome) -> None:
    """Promote each newly ticked failure, and get the tab ready for the write that follows."""
    ticked, problems = production.read_ticks(PRODUCTION.read(target.book.snapshot()), target.name)
    outcome.warnings += map(str, problems)
    if ticked:
        # These load the judge and the agents, which most commands that write a sheet never need.
        from operator_evals.workflows.production.drafts import traces_in_sheet

        done = traces_in_sheet(target)
        ticked = [trace for trace in ticked if trace not in done]
    if TraceStore.exists(target.project.store.folder):
        ticked = _act_on(ticked, target, outcome)
    outcome.warnings += (
        f"Trace {trace} is ticked in Eval production, but has expired or is on another machine. "
        "Run sync where it was taken in, or clear the tick."
        for trace in ticked
    )


def _act_on(ticked: list[str], target: Target, outcome: Outcome) -> list[str]:
    """Returns the traces that this machine does not have."""
    from operator_evals.workflows.production.desk import Desk
    from operator_evals.workflows.production.promote import promote_ticked
    from operator_evals.workflows.production.telling import alert_once, get_the_tab_ready

    with TraceStore(target.project.store.folder) as store:
        desk = Desk(target, store)
        unknown = [trace for trace in ticked if not desk.traces.graded(trace)]
        for trace in ticked:
            if trace not in unknown:
                promote_ticked(desk, trace, outcome)
        get_the_tab_ready(desk, outcome, at_once=True)
        alert_once(desk, outcome)
    return unknown
