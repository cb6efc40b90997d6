"""What an alert can be about, and how an event's `sent` and `unsent` keep track of it.

A topic stays in `unsent` until every destination has it. `sent` names each that has.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum

from operator_evals.domain.events import Event, Kind, Trigger
from operator_evals.domain.text import fingerprint
from operator_evals.domain.verdicts import Result
from operator_evals.pause import standing


class Topic(StrEnum):
    FAILURE = "failure alert"
    PAUSE = "pause alert"
    RESUME = "resume alert"
    DRIFT = "drift alert"
    UNEVALUATED = "error alert"


def receipt(topic: Topic, destination: str) -> str:
    """The sheet is shared, so it gets too little of a fingerprint to give an address away."""
    return f"{topic} to #{fingerprint(destination, length=5)}"


def was_raised(event: Event, topic: Topic) -> bool:
    return any(name.startswith(topic) for name in (*event.sent, *event.unsent))


def raised(event: Event, topic: Topic) -> Event:
    return replace(event, unsent=(*event.unsent, str(topic))).stamped()


def closed(event: Event, topic: Topic) -> Event:
    return replace(event, unsent=tuple(name for name in event.unsent if name != topic)).stamped()


def trouble_in(run: Event, events: Sequence[Event]) -> Topic | None:
    """The alert that a full run calls for and has yet to raise.

    A paused agent's failures are no news, and a row of errors is told once.
    """
    if _is_unevaluated(run):
        row = []
        for earlier in reversed([e for e in events if e.is_full_run and e.id <= run.id]):
            if not _is_unevaluated(earlier) or earlier.checked:
                break
            row.append(earlier)
        is_told = any(was_raised(each, Topic.UNEVALUATED) for each in row)
        return Topic.UNEVALUATED if len(row) >= 2 and not is_told else None
    switch = standing(events).switch
    is_old = switch is not None and (switch.kind is Kind.PAUSE or switch.id > run.id)
    if run.result is not Result.FAIL or is_old or was_raised(run, Topic.FAILURE):
        return None
    return Topic.FAILURE


def _is_unevaluated(run: Event) -> bool:
    return run.result is Result.ERROR or (run.stopped and run.result is not Result.FAIL)


def sequel(run: Event, events: Sequence[Event]) -> Event | None:
    """The pause that came of this run, or the run that was made to confirm it."""
    later = (e for e in events if e.id > run.id and (e.is_full_run or e.kind is not Kind.RUN))
    following = next(later, None)
    if following and (following.kind is Kind.PAUSE or following.trigger is Trigger.CONFIRMATION):
        return following
    return None


def is_told_later(run: Event, events: Sequence[Event]) -> bool:
    """Whether the alert of its pause, or of its confirmation, stands for this failed run too."""
    later = sequel(run, events)
    return later is not None and any(was_raised(later, t) for t in (Topic.PAUSE, Topic.FAILURE))
