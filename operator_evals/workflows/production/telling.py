"""Tells people how production is going: the alert, the pause and the sheet."""

import time
from collections.abc import Sequence

from operator_evals.domain.outcome import Outcome
from operator_evals.domain.production import Step
from operator_evals.domain.text import count, excerpt
from operator_evals.store.traces import day_of
from operator_evals.tabs.production import RECENT_FAILURES
from operator_evals.workflows.monitoring.alerting import send_alert
from operator_evals.workflows.monitoring.pausing import pause
from operator_evals.workflows.production.cleaning import show
from operator_evals.workflows.production.desk import Desk
from operator_evals.workflows.production.streak import reaching, steps_that_count

MOST_ALERTS_A_DAY = 10
_TRACES_IN_AN_ALERT = 3


def get_the_tab_ready(desk: Desk, outcome: Outcome, *, at_once: bool = False) -> None:
    """All that must be done before `Eval production` is written."""
    desk.expire()
    failures = desk.traces.latest(RECENT_FAILURES, failed=True)
    outcome.warnings += show(desk, failures, at_once=at_once)


def pause_if_asked(desk: Desk, outcome: Outcome) -> None:
    target = desk.target
    if not (after := target.settings.production.pause_after) or target.standing().pause:
        return
    live = [step for step in steps_that_count(target, desk.traces) if step.is_live]
    if found := reaching(live, after):
        reason = f"{_in_a_row(max(found, key=len))}."
        pause(target, outcome, reason)
        outcome.notes.append(f"{target.name} is now paused: {reason}")


def alert_once(desk: Desk, outcome: Outcome) -> bool:
    """One alert for each streak. False if it could not be sent, so that it is tried again."""
    target, traces = desk.target, desk.traces
    with target.project.lock("production alert", target.name):
        steps = steps_that_count(target, traces)
        found = reaching(steps, target.settings.production.alert_after)
        if news := [each for each in found if not any(step.alerted for step in each)]:
            title = f"{target.name}: {_in_a_row(news[-1])}"
            outcome.notes.append(f"{title}.")
            if problem := _send(desk, title, news[-1]):
                outcome.warnings.append(problem)
                return False
        if unmarked := [step.id for each in found for step in each if not step.alerted]:
            traces.mark_alerted(unmarked)
    return True


def _in_a_row(stretch: Sequence[Step]) -> str:
    return f"{count(len(stretch), 'production trace')} failed{' in a row' * (len(stretch) > 1)}"


def _send(desk: Desk, title: str, stretch: Sequence[Step]) -> str:
    target, traces, day = desk.target, desk.traces, day_of(time.time())
    if not target.settings.destinations or not traces.use("alerts", day, 1, MOST_ALERTS_A_DAY):
        return ""
    last = [g for step in stretch[-_TRACES_IN_AN_ALERT:] if (g := traces.graded(step.id))]
    show(desk, last)
    lines = []
    for graded in last:
        shown = traces.shown(graded.id)
        why = shown.why if shown else graded.failure or "; ".join(graded.missed)
        lines.append(f"Trace {graded.id}: {excerpt(why, 300)}")
    lines.append("To make one a test case, set Promote to YES in Eval production.")
    if problem := send_alert(target, title, "\n".join(lines)):
        # With several addresses, trying again would repeat it to those that it did reach.
        if len(target.settings.destinations) > 1:
            traces.mark_alerted([step.id for step in stretch])
        else:
            traces.use("alerts", day, -1)
    return problem
