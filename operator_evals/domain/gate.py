"""A release gate: what was asked before the run, what people answered, and what was decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import fingerprint
from operator_evals.domain.verdicts import By, Result, Tick


@dataclass(frozen=True, slots=True)
class Terms:
    """All that is fixed before the first call.

    `actions` gives, for each case that checks actions, the positions of those among its criteria.
    """

    conditions: tuple[str, ...] = ()
    actions: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def seal(self) -> str:
        """Kept in `Eval runs`, so that another machine can tell whether these were edited."""
        return "s" + fingerprint(*self.conditions, *map(repr, sorted(self.actions.items())))


@dataclass(frozen=True, slots=True)
class Ticks:
    """What people wrote for one gate run: by a condition's position, and by a case's ID."""

    conditions: Mapping[int, Tick] = field(default_factory=dict)
    cases: Mapping[str, Tick] = field(default_factory=dict)


class Change(StrEnum):
    """In the order in which they are shown."""

    BROKE = "broke"
    UNKNOWN = "not settled"
    STILL_FAILS = "still fails"
    MENDED = "mended"
    PASSES = "passes"


@dataclass(frozen=True, slots=True)
class Pair:
    """One case, as each agent did it."""

    current: CaseResult
    candidate: CaseResult

    @property
    def id(self) -> str:
        return self.candidate.id

    @property
    def change(self) -> Change:
        before, after = self.current.result, self.candidate.result
        if after is Result.PASS:
            return Change.MENDED if before is Result.FAIL else Change.PASSES
        if after is Result.FAIL and before in (Result.PASS, Result.FAIL):
            return Change.BROKE if before is Result.PASS else Change.STILL_FAILS
        return Change.UNKNOWN


@dataclass(frozen=True, slots=True)
class Ruling:
    """How one condition came out. `cases` are those that block it or hold it back."""

    text: str
    by: By
    result: Result
    why: str
    cases: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Decision:
    """`id` is that of the current agent's run. `trouble` is why nothing could be decided."""

    id: str
    agent: str
    candidate: str
    result: Result
    terms: Terms = Terms()
    rulings: Sequence[Ruling] = ()
    pairs: Sequence[Pair] = ()
    trouble: str = ""
