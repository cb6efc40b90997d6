"""Answers to criteria."""

from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class Finding:
    """An answer and a short reason for it. `gap` is set exactly when the answer is UNSURE."""

    answer: Answer
    evidence: str
    gap: Gap | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """A criterion, as it was typed, with its finding.

    A criterion that no judge was there to answer is UNSURE, by a person, with `Gap.PERSON`.
    `overruled` keeps the verdict that a person's tick replaced.
    """

    text: str
    answer: Answer
    by: By
    evidence: str
    required: bool = False
    gap: Gap | None = None
    overruled: "Verdict | None" = None


class Result(StrEnum):
    """In order of concern, the worst first."""

    FAIL = "FAIL"
    ERROR = "ERROR"
    INCOMPLETE = "INCOMPLETE"
    REVIEW = "REVIEW"
    PASS = "PASS"
