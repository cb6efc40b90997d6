"""The streak and the pause, worked out from an agent's events alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

from operator_evals.domain.cases import Severity
from operator_evals.domain.events import Event, Kind, Scope, wall_clock
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Result
from operator_evals.scoring import worst

_MARKS = {Result.FAIL: "F", Result.PASS: "P"}
_THEN_CALLED = ". It was then called {}."
_NARROWER: dict[Scope | None, str] = {
    Scope.SOME: "which took only some cases, ",
    Scope.REGRADE: "a regrade of stored outputs, ",
}


@dataclass(frozen=True, slots=True)
class Standing:
    """Where an agent stands.

    `switch` is its last pause or resume, and `failures` are the runs that make up its streak.
    `due` is the streak that calls for a pause which has yet to be recorded, or 0.
    """

    streak: int = 0
    due: int = 0
    switch: Event | None = None
    failures: tuple[Event, ...] = ()
    last_run: Event | None = None

    @property
    def pause(self) -> Event | None:
        return self.switch if self.switch and self.switch.kind is Kind.PAUSE else None

    @property
    def paused(self) -> bool:
        return bool(self.pause or self.due)


def standing(events: Iterable[Event]) -> Standing:
    """Replays the events in the order of their ids, whatever order they come in."""
    now = Standing()
    for event in sorted(events, key=lambda event: event.id):
        if event.kind is Kind.RESUME:
            now = Standing(switch=event, last_run=now.last_run)
        elif event.kind is Kind.PAUSE:
            now = replace(now, switch=now.pause or event, due=0)
        elif event.scope is not Scope.GATE:
            now = _after_run(now, event)
    return now


def _after_run(before: Standing, run: Event) -> Standing:
    if not run.marks:
        return replace(before, last_run=run)
    stretches = [len(failures) for failures in run.marks.split("P")]
    if stretches[0]:
        stretches[0] += before.streak
    peak, streak = max(stretches), stretches[-1]
    earlier = () if "P" in run.marks else before.failures
    return replace(
        before,
        streak=streak,
        due=peak if 0 < run.pause_after <= peak and not before.pause else 0,
        failures=(*earlier, run) if streak else (),
        last_run=run,
    )


def marks_of(scope: Scope | None, cases: Sequence[CaseResult], *, fresh: bool) -> str:
    """What a finished run does to the streak.

    In a log each output counts. Unless the outputs are `fresh`, they are a backlog or were ticked
    late, and only the failures at the very end can pause.
    """
    results = [case.result for case in cases if case.severity is not Severity.MINOR]
    if scope is Scope.ALL:
        return _MARKS.get(worst(results), "")
    if scope is not Scope.LOG:
        return ""
    stretches = "".join(_MARKS.get(result, "") for result in results).split("P")
    if len(stretches) == 1:
        return stretches[0]
    first, *middle, last = stretches
    # Of the stretches between two passes, only the longest can matter.
    longest = max(middle, default="")
    return f"{first}P{longest + 'P' if longest else ''}{last}" if fresh else f"P{last}"


def reason_to_pause(now: Standing) -> str:
    is_log = now.last_run is not None and now.last_run.scope is Scope.LOG
    failed = count(now.due, "output" if is_log else "run")
    return f"{failed} failed{' in a row' if now.due > 1 else ''}."


def carried_note(pause: Event, former_name: str) -> str:
    return pause.note.rstrip(".") + _THEN_CALLED.format(former_name)


def has_moved(own: Sequence[Event], others: Iterable[Event]) -> bool:
    """Whether the last that happened to an agent is that its pause went on under a new name."""
    ending = _THEN_CALLED.format(own[-1].agent)
    return any(event.note.endswith(ending) and event.id > own[-1].id for event in others)


def in_a_sentence(agent: str, now: Standing, zone: tzinfo | None) -> str:
    """The agent's state, and what comes next."""
    if now.paused:
        since = f" since {wall_clock(now.pause.id, zone):%Y-%m-%d %H:%M}" if now.pause else ""
        why = (now.pause.note or "no reason was given") if now.pause else reason_to_pause(now)
        name = f'"{agent}"' if " " in agent else agent
        return (
            f"{agent} is paused{since}: {why.rstrip('.')}. "
            f"When it is mended, run: operator-evals resume {name}"
        )
    if not (run := now.last_run):
        return f"{agent} is active, and has not been run yet."
    sentence = f"{agent} is active. In its last run, {_NARROWER.get(run.scope, '')}{tally(run)}."
    if now.streak and run.pause_after:
        left = max(1, run.pause_after - now.streak)
        sentence += f" {count(left, 'more failure')} in a row will pause it."
    return sentence


def tally(run: Event) -> str:
    """Such as `4 of 6 cases passed, 1 failed and 1 is not settled`."""
    if run.scope is Scope.NONE:
        return "no case could be run"
    parts = [f"{run.passed:,} of {count(run.cases, 'case')} passed"]
    if run.failed:
        parts.append(f"{run.failed:,} failed")
    if unsettled := run.cases - run.passed - run.failed:
        parts.append(f"{unsettled:,} {'is' if unsettled == 1 else 'are'} not settled")
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
