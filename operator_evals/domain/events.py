"""The rows of `Eval runs`: the one authority on streaks and pauses."""

import re
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from operator_evals.domain.verdicts import Result

_CLOCK = "%Y%m%d-%H%M%S-%f"
_STAMP = re.compile(r"(\d{8}-\d{6}-\d{6})-[0-9a-f]{4}")


def time_of(stamp: str) -> datetime:
    """Raises `ValueError` for anything but a stamp."""
    if not (found := _STAMP.fullmatch(stamp)):
        raise ValueError(f"not a stamp: {stamp}")
    return datetime.strptime(found[1], _CLOCK).replace(tzinfo=UTC)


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
    """What a run covered. Only `ALL` and `LOG` move the streak."""

    ALL = "all cases"
    SOME = "some cases"
    LOG = "new outputs"
    REGRADE = "regrade"
    GATE = "gate"


@dataclass(frozen=True, slots=True)
class Event:
    """A run, a pause or a resume. `id` is a stamp: of a run, the moment that it began.

    `marks` is what it does to the streak, in order: each F adds one, and a P clears it.
    `revised` is the stamp of its last change, such as late ticks; the later copy wins.
    `sent` and `unsent` name its hooks and alerts.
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

    @property
    def at(self) -> datetime:
        return time_of(self.id)

    def stamped(self) -> "Event":
        """This event as a newer copy than any before it."""
        return replace(self, revised=new_stamp(self.revised or self.id))
