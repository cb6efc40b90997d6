"""Answers to criteria."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Answer(StrEnum):
    YES = "YES"
    NO = "NO"
    UNSURE = "UNSURE"
    NOT_APPLICABLE = "N/A"


class By(StrEnum):
    CODE = "code"
    JUDGE = "judge"
    PERSON = "person"


class Gap(StrEnum):
    """What an UNSURE hangs on. Where it matters, it makes REVIEW, INCOMPLETE or ERROR."""

    PERSON = "person"
    EVIDENCE = "evidence"
    FAULT = "fault"
    BATCH = "batch"


@dataclass(frozen=True, slots=True)
class Awaited:
    """Where an answer will come from: a `question` in a batch, and its `place` in the reply.

    With a `doubt`, the criterion may not apply, so a NO hangs on that, as the `caveat` tells.
    The verdict's `ref` is kept here until then, so that no person is asked meanwhile.
    """

    question: str
    place: int
    doubt: Gap | None = None
    caveat: str = ""
    ref: str = ""


@dataclass(frozen=True, slots=True)
class Finding:
    """An answer and a short reason for it. `gap` is set exactly when the answer is UNSURE."""

    answer: Answer
    evidence: str
    gap: Gap | None = None
    awaits: Awaited | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """A criterion, as it was typed, with its finding.

    A criterion that no judge was there to answer is UNSURE, by a person, with `Gap.PERSON`.
    `overruled` keeps the verdict that a person's tick replaced.

    Unless code settled it, it also carries what a reviewer needs: the `question`, its `facts`, and
    a `ref` that names this question on this exact evidence. `asked` says that it has a review row.
    """

    text: str
    answer: Answer
    by: By
    evidence: str
    required: bool = False
    gap: Gap | None = None
    overruled: Verdict | None = None
    question: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    ref: str = ""
    asked: bool = False
    awaits: Awaited | None = None


@dataclass(frozen=True, slots=True)
class Tick:
    """A review row as a person left it. `answer` is None while it is blank."""

    criterion: str
    answer: Answer | None = None
    note: str = ""
    reviewer: str = ""


class Result(StrEnum):
    """In order of concern, the worst first."""

    FAIL = "FAIL"
    ERROR = "ERROR"
    INCOMPLETE = "INCOMPLETE"
    REVIEW = "REVIEW"
    PASS = "PASS"
