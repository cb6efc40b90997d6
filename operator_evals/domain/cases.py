"""What an operator writes: cases and their criteria."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from operator_evals.domain.evidence import Evidence
from operator_evals.domain.verdicts import Finding, Result


class Severity(StrEnum):
    CRITICAL = "critical"
    MAJOR = "major"
    MINOR = "minor"


class Status(StrEnum):
    ACTIVE = "active"
    DRAFT = "draft"
    RETIRED = "retired"


class Check(Protocol):
    """A criterion that code decides, from the evidence alone."""

    def decide(self, evidence: Evidence) -> Finding: ...


@dataclass(frozen=True, slots=True)
class Criterion:
    """A sentence to be answered YES or NO: by `check`, or by the judge where there is none.

    `text` is as typed, and `question` has the case's placeholders filled in.
    `facts` are the case's values that the sentence mentions, by header, for judge and reviewer.
    `applies_when` is a condition on the customer's turns; where it is NO, the answer is N/A.
    """

    text: str
    question: str
    check: Check | None = None
    required: bool = False
    facts: Mapping[str, str] = field(default_factory=dict)
    applies_when: Criterion | None = None


@dataclass(frozen=True, slots=True)
class Trials:
    """`2 of 3`: all three run, and two must pass."""

    needed: int = 1
    total: int = 1


@dataclass(frozen=True, slots=True)
class Written:
    """A cell's text that another package interprets, with its place for that package's errors."""

    text: str = ""
    place: str = ""


@dataclass(frozen=True, slots=True)
class Case:
    """One row of the golden set.

    `criteria` is all that it is graded on: the checklist, its own, `Expected`, `Allowed actions`.
    `allowed_misses` is how many NOs the pass mark forgives among those that are not required.
    `variables` are keyed by placeholder name, and never hold the expected answer or criteria.
    `version` changes when what the agent is sent does or, in a log sheet, the output does.
    `logged` is a log sheet's record of what the agent did.
    """

    id: str
    input: str
    place: str = ""
    version: str = ""
    criteria: tuple[Criterion, ...] = ()
    allowed_misses: int = 0
    expected: str = ""
    example: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    severity: Severity = Severity.MAJOR
    status: Status = Status.ACTIVE
    trials: Trials = Trials()
    tags: tuple[str, ...] = ()
    last_reviewed: str = ""
    scenario: Written = Written()
    persona: Written = Written()
    setup: Written = Written()
    logged: Evidence | None = None
    human_result: Result | None = None
