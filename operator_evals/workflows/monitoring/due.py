"""The one rule for what is due, worked out from an agent's settings and events alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from operator_evals.domain.events import Event, Scope, Trigger, time_of
from operator_evals.domain.settings import AgentSettings
from operator_evals.pause import standing
from operator_evals.schedules import read_delay, read_schedule
from operator_evals.settings import zone_of

RETRY_AFTER = timedelta(minutes=15)
# An hourly cron job, and then the run itself, may take this long to fill a slot.
OVERDUE_AFTER = timedelta(hours=2)
_LONG_AGO = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, slots=True)
class Turn:
    """A run that the scheduler owes from the moment `at`."""

    at: datetime
    trigger: Trigger


def last_full_run(events: Sequence[Event]) -> Event | None:
    return max((e for e in events if e.is_full_run), key=lambda run: run.id, default=None)


def slot_after(settings: AgentSettings, moment: datetime) -> datetime:
    zone = zone_of(settings)
    return read_schedule(settings.schedule).after(moment, zone)


def next_run(settings: AgentSettings, events: Sequence[Event]) -> datetime | None:
    """The first slot after the last full run, which may be past. None with no schedule or run."""
    if not settings.schedule or not (last := last_full_run(events)):
        return None
    return slot_after(settings, time_of(max(last.id, last.checked)))


def is_overdue(settings: AgentSettings, events: Sequence[Event], now: datetime) -> bool:
    slot = next_run(settings, events)
    return slot is not None and now > slot + OVERDUE_AFTER


def confirmation_at(settings: AgentSettings, events: Sequence[Event]) -> datetime | None:
    """When the last run, if it was a scheduled failure, is to be confirmed."""
    last, delay = last_full_run(events), read_delay(settings.confirm_after)
    if not settings.schedule or not last or delay is None:
        return None
    if last.trigger not in (Trigger.SCHEDULE, Trigger.RETRY):
        return None
    now = standing(events)
    if last.scope is not Scope.ALL or now.paused or last not in now.failures:
        return None
    return time_of(last.revised or last.id) + delay


def next_turn(settings: AgentSettings, events: Sequence[Event], now: datetime) -> Turn | None:
    """What is owed now or, failing that, next. An agent that has never run is due.

    A slot has at most one further run: to confirm a failure, or because it could not begin.
    """
    if not settings.schedule:
        return None
    last = last_full_run(events)
    turns = [Turn(next_run(settings, events) or _LONG_AGO, Trigger.SCHEDULE)]
    if last and turns[0].at > now:
        if at := confirmation_at(settings, events):
            turns.append(Turn(at, Trigger.CONFIRMATION))
        if last.scope is Scope.NONE and last.trigger is Trigger.SCHEDULE and not last.checked:
            turns.append(Turn(last.at + RETRY_AFTER, Trigger.RETRY))
    return min(turns, key=lambda turn: turn.at)
