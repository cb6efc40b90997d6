"""Keeps `Eval production` up to date, and acts on its ticks."""

from operator_evals.domain.errors import OperatorError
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
    if not TraceStore.exists(folder := target.project.store.folder):
        return
    # These load the judge and the agents, which most commands that write a sheet never need.
    from operator_evals.workflows.production.desk import Desk
    from operator_evals.workflows.production.telling import alert_once, get_the_tab_ready
    from operator_evals.workflows.promote import promote_ticked

    with TraceStore(folder) as store:
        desk = Desk(target, store)
        for trace in ticked:
            try:
                promote_ticked(desk, trace, outcome)
            except OperatorError as error:
                outcome.errors.append(f"Trace {trace} was not promoted. {error}")
        get_the_tab_ready(desk, outcome)
        alert_once(desk, outcome)
