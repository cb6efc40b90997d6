"""The rows of `Eval runs`: the one authority on streaks and pauses."""

import re
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum

from operator_evals.domain.verdicts import Result

STOPPED = "Stopped early."
UNCONFIRMED = "a batch not known to be sent"

_CLOCK = "%Y%m%d-%H%M%S-%f"
_STAMP = re.compile(r"(\d{8}-\d{6}-\d{6})-[0-9a-f]{4}")


def time_of(stamp: str) -> datetime:
    """Raises `ValueError` for anything but a stamp."""
    if not (found := _STAMP.fullmatch(stamp)):
        raise ValueError(f"not a stamp: {stamp}")
    return datetime.strptime(found[1], _CLOCK).replace(tzinfo=UTC)


def wall_clock(stamp: str, zone: tzinfo | None) -> datetime:
    """The minute that a clock in that zone, or else this machine's, showed at the stamp."""
    return time_of(stamp).astimezone(zone).replace(tzinfo=None, second=0, microsecond=0)


def new_stamp(after: str = "") -> str:
    """A unique name for now that sorts after `after`, even if a fast clock made that one."""
    now = datetime.now(UTC)
    if after:
        now = max(now, time_of(after) + timedelta(microseconds=1))
    return f"{now:{_CLOCK}}-{secrets.token_hex(2)}"


class Kind(StrEnum):
    RUN = "run"
    PAUSE = "pause"
    RESUME = "resume"


class Scope(StrEnum):
    """What a run covered. Only `ALL` and `LOG` move the streak.

    `NONE` is a scheduled run that could not begin. Its note says why.
    """

    ALL = "all cases"
    SOME = "some cases"
    LOG = "new outputs"
    REGRADE = "regrade"
    GATE = "gate"
    NONE = "no cases"


class Trigger(StrEnum):
    """What started a run that no person asked for."""

    SCHEDULE = "schedule"
    CONFIRMATION = "confirmation"
    RETRY = "retry"


@dataclass(frozen=True, slots=True)
class Event:
    """A run, a pause or a resume. `id` is a stamp: of a run, the moment that it began.

    `marks` is what it does to the streak, in order: each F adds one, and a P clears it.
    `revised` is the stamp of its last change, such as late ticks; the later copy wins.
    `sent` and `unsent` name its hooks, alerts and batches.
    `awaited` names the batches whose answers it lacks; until it has them it has no marks.
    `agent_version` ends in a hyphen and a fingerprint of `agent_model`, where that is known.
    `checked` is the stamp of the last slot after this run at which a log had nothing new.
    """

    id: str
    kind: Kind
    agent: str
    tab: str = ""
    scope: Scope | None = None
    result: Result | None = None
    cases: int = 0
    passed: int = 0
    failed: int = 0
    marks: str = ""
    pause_after: int = 0
    note: str = ""
    cost_usd: float | None = None
    judge_model: str = ""
    judge_version: str = ""
    agent_version: str = ""
    cases_version: str = ""
    sent: tuple[str, ...] = ()
    unsent: tuple[str, ...] = ()
    revised: str = ""
    trigger: Trigger | None = None
    checked: str = ""
    agent_model: str = ""
    awaited: tuple[str, ...] = ()

    @property
    def at(self) -> datetime:
        return time_of(self.id)

    @property
    def stopped(self) -> bool:
        """The run ended early, so it does not count until it is continued."""
        return self.kind is Kind.RUN and self.note.startswith(STOPPED)

    @property
    def agent_setup(self) -> str:
        """The agent's version, whatever its model: its prompt, or how it is reached."""
        return self.agent_version.partition("-")[0]

    @property
    def is_full_run(self) -> bool:
        """It set out to cover everything, so it uses up a slot and may raise an alert."""
        return self.kind is Kind.RUN and self.scope in (Scope.ALL, Scope.LOG, Scope.NONE)

    def having_sent(self, name: str) -> Event:
        """A newer copy, in which this hook or alert is no longer owed."""
        unsent = tuple(each for each in self.unsent if each != name)
        return replace(self, sent=(*self.sent, name), unsent=unsent).stamped()

    def merged(self, other: Event) -> Event:
        """The later of two copies. What either has sent stays sent."""
        later, earlier = (other, self) if other.revised > self.revised else (self, other)
        if not (news := [name for name in earlier.sent if name not in later.sent]):
            return later
        unsent = tuple(name for name in later.unsent if name not in news)
        return replace(later, sent=(*later.sent, *news), unsent=unsent).stamped()

    def stamped(self) -> Event:
        """This event as a newer copy than any before it."""
        return replace(self, revised=new_stamp(self.revised or self.id))
