"""What a command has to report, and the exit code that follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol

from operator_evals.domain.events import Event
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.verdicts import Result


class Exit(IntEnum):
    """In order of precedence."""

    PAUSED = 3
    FAILED = 1
    NOT_EVALUATED = 2
    WAITING = 4
    PASSED = 0

    @classmethod
    def first(cls, codes: Iterable[Exit]) -> Exit:
        return min(codes, key=list(cls).index, default=cls.PASSED)

    @classmethod
    def of(cls, result: Result) -> Exit:
        settled = {
            Result.PASS: cls.PASSED,
            Result.FAIL: cls.FAILED,
            Result.ERROR: cls.NOT_EVALUATED,
        }
        return settled.get(result, cls.WAITING)


@dataclass(frozen=True, slots=True)
class Run:
    event: Event
    cases: Sequence[CaseResult]


@dataclass(slots=True)
class Outcome:
    """One agent's part in a command, filled in as the work goes on.

    `errors` stopped the work or part of it. `waiting` is why the sheet has yet to be written.
    `gate` is the decision of a gate that is the agent's newest run; it alone then says how things
    went, since a gate ignores the pause so that a fix can ship.
    `changed` are the results that still stand beside their cases, of any runs that were revised.
    """

    agent: str
    location: str = ""
    runs: list[Run] = field(default_factory=list)
    streak: int = 0
    paused: bool = False
    state: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    waiting: str = ""
    gate: Exit | None = None
    changed: set[Result] = field(default_factory=set)

    @property
    def exit(self) -> Exit:
        flags = {
            Exit.PAUSED: self.paused and self.gate is None,
            Exit.NOT_EVALUATED: self.errors,
            Exit.WAITING: self.waiting,
        }
        results = [Exit.of(run.event.result) for run in self.runs[-1:] if run.event.result]
        results += map(Exit.of, self.changed)
        if self.gate is not None:
            results = [self.gate]
        return Exit.first([*results, *(code for code, applies in flags.items() if applies)])


class Progress(Protocol):
    def start(self, agent: str, cases: int) -> None: ...

    def advance(self, case: CaseResult) -> None: ...

    def stop(self) -> None: ...
