"""How an agent is doing: what the summary tab, the terminal and the page all show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from enum import IntEnum, auto

from operator_evals.domain.drift import Drift, Flag, Measure
from operator_evals.domain.events import Event
from operator_evals.domain.outcome import Exit
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Result

COST_DAYS = 30


class Concern(IntEnum):
    """The worst first."""

    PAUSED = auto()
    FAILING = auto()
    NOT_EVALUATED = auto()
    DRIFTING = auto()
    OVERDUE = auto()
    WAITING = auto()
    UNREVIEWED = auto()


@dataclass(frozen=True, slots=True)
class Line:
    """A finding. One with a `concern` asks for attention."""

    label: str
    text: str
    concern: Concern | None = None


@dataclass(frozen=True, slots=True)
class RunColumn:
    """A run in the grid. Its `name` tells it from another of the same minute."""

    name: str
    when: str
    event: Event
    results: Mapping[str, Result]


@dataclass(frozen=True, slots=True)
class CaseGrid:
    """The cases of most concern by the recent runs, oldest first. `more` were left out."""

    cases: Sequence[str] = ()
    runs: Sequence[RunColumn] = ()
    more: int = 0


@dataclass(frozen=True, slots=True)
class Overview:
    """`result` is that of the cases as they now stand, which a filtered run only partly changes.

    `failing` has the case and run of each FAIL, then of each ERROR. `cost_usd` is what evaluating
    cost in the `COST_DAYS` up to the last run.
    """

    agent: str
    sentence: str = ""
    paused: bool = False
    streak: int = 0
    result: Result | None = None
    last_run: Event | None = None
    next_run: datetime | None = None
    zone: tzinfo | None = None
    drift: Drift = field(default_factory=Drift)
    live_drift: Sequence[Flag] = ()
    to_review: int = 0
    cost_usd: float | None = 0.0
    failing: Sequence[tuple[str, str]] = ()
    lines: Sequence[Line] = ()
    grid: CaseGrid = field(default_factory=CaseGrid)

    @property
    def state(self) -> str:
        return "PAUSED" if self.paused else str(self.result or "Not run")

    @property
    def concerns(self) -> list[Line]:
        return [line for concern in Concern for line in self.lines if line.concern is concern]

    @property
    def urgency(self) -> tuple[object, ...]:
        """A sort key that puts the worst first and, of the untroubled, the dearest."""
        concerns = {line.concern for line in self.lines}
        if self.paused:
            concerns.add(Concern.PAUSED)
        calm = (concern not in concerns for concern in Concern)
        return *calm, not self.last_run, -(self.cost_usd or 0), self.agent


@dataclass(frozen=True, slots=True)
class Point:
    """One run in a trend, with each measure's average."""

    when: str
    run: Event
    measures: Mapping[Measure, float]


@dataclass(frozen=True, slots=True)
class Failure:
    """`passed` is when the same case last passed, and `passing` that trial, if we have it."""

    case: CaseResult
    passed: str = ""
    passing: Trial | None = None


@dataclass(frozen=True, slots=True)
class MondayItem:
    text: str
    done: bool | None = None
    note: str = ""
    name: str = ""


@dataclass(frozen=True, slots=True)
class MondayCheck:
    """One workbook's list for one ISO week, such as `2027-W06`."""

    book: str
    week: str
    items: Sequence[MondayItem]

    @property
    def ticked(self) -> int:
        return sum(item.done is True for item in self.items)


@dataclass(frozen=True, slots=True)
class AgentReport:
    """`book` is the workbook's short name, and `location` its path or link."""

    overview: Overview
    book: str = ""
    location: str = ""
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    overdue: bool = False
    unreviewed: Sequence[str] = ()
    trend: Sequence[Point] = ()
    failures: Sequence[Failure] = ()

    @property
    def state(self) -> str:
        """A pass that we could not confirm is not shown as one."""
        overview = self.overview
        is_bad = overview.paused or overview.result is Result.FAIL
        return str(Result.ERROR) if self.errors and not is_bad else overview.state

    @property
    def exit(self) -> Exit:
        if self.overview.paused:
            return Exit.PAUSED
        if any(line.concern is Concern.FAILING for line in self.overview.lines):
            return Exit.FAILED
        if self.errors:
            return Exit.NOT_EVALUATED
        if result := self.overview.result:
            return Exit.of(result)
        # An agent with findings but no run is watched in production alone.
        return Exit.PASSED if self.overview.lines else Exit.WAITING


@dataclass(frozen=True, slots=True)
class Report:
    """`agents` are the worst first."""

    made: datetime
    agents: Sequence[AgentReport]
    monday: Sequence[MondayCheck]

    @property
    def known(self) -> list[AgentReport]:
        """Those of which there is something to say. A gate's candidate may never be run."""
        return [a for a in self.agents if a.overview.lines or a.overview.paused]

    @property
    def exit(self) -> Exit:
        return Exit.first(agent.exit for agent in self.known or self.agents)

    @property
    def headline(self) -> str:
        if not self.known:
            return "Nothing has been run yet."
        troubled = sum(bool(a.overview.paused or a.overview.concerns) for a in self.agents)
        if troubled:
            return f"{count(troubled, 'agent needs', 'agents need')} attention."
        idle = len(self.agents) - len(self.known)
        but = f" {count(idle, 'agent has', 'agents have')} not been run." if idle else ""
        return f"Nothing needs attention.{but}"

    @property
    def checklist(self) -> list[MondayItem]:
        """Workbooks mostly share one list, so each check comes once: done if it is in them all."""
        copies: dict[str, list[MondayItem]] = {}
        for item in (item for check in self.monday for item in check.items):
            copies.setdefault(item.text, []).append(item)
        return [
            MondayItem(
                text,
                min((item.done for item in items), key=[False, None, True].index),
                "; ".join(dict.fromkeys(item.note for item in items if item.note)),
                ", ".join(dict.fromkeys(item.name for item in items if item.name)),
            )
            for text, items in copies.items()
        ]
