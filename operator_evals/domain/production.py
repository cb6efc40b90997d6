"""Production traffic: its settings and its records."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from operator_evals.domain.drift import Flag
from operator_evals.domain.text import count, percent
from operator_evals.domain.verdicts import Answer, Finding, Result, Verdict

NAME_FINDERS = ("claude", "presidio", "none")
TEST_TRACE = "7e57ca5e"
"""Starts the id of every trace that a run of ours begins."""


@dataclass(frozen=True, slots=True)
class ProductionSettings:
    """The section `[agents.NAME.production]`. A streak of 0 never alerts, or never pauses."""

    service: str | tuple[str, ...] = ""
    sample_rate: float | None = None
    daily_budget_usd: float = 2.0
    alert_after: int = 2
    pause_after: int = 0
    keep_days: int = 30
    names: str = "claude"

    def __post_init__(self) -> None:
        if self.sample_rate is not None and not 0 <= self.sample_rate <= 1:
            raise ValueError("sample_rate must be from 0 to 1. For one trace in ten, write 0.1")
        if not 0 <= self.daily_budget_usd < math.inf:
            raise ValueError("daily_budget_usd must be a number of dollars, 0 or more")
        if self.alert_after < 0:
            raise ValueError("alert_after must be at least 0")
        if not 1 <= self.keep_days <= 3650:
            raise ValueError("keep_days must be from 1 to 3650")
        if self.names not in NAME_FINDERS:
            raise ValueError(f"names must be one of: {', '.join(NAME_FINDERS)}")

    @property
    def services(self) -> tuple[str, ...]:
        named = (self.service,) if isinstance(self.service, str) else self.service
        return tuple(filter(None, named))


class Category(StrEnum):
    """Where a trace is counted. The pass rate is over the first two alone."""

    PASSED = "passed"
    FAILED = "failed"
    FAILED_UNJUDGED = "failed an exact check, not judged"
    UNJUDGED = "not judged"
    UNSURE = "the judge was unsure"
    NO_SCENARIO = "no scenario applied"
    UNCLEAR = "could not tell which applies"
    INCOMPLETE = "evidence was missing"
    ERROR = "could not be graded"


def rates(totals: Mapping[Category, int]) -> tuple[float | None, float]:
    """The pass rate, and its coverage: the share of all traces that it rests on."""
    passed = totals.get(Category.PASSED, 0)
    settled = passed + totals.get(Category.FAILED, 0)
    return (passed / settled, settled / sum(totals.values())) if settled else (None, 0)


def in_totals(totals: Mapping[Category, int]) -> str:
    """Such as `9 traces. Pass rate 75%, coverage 88%. Passed: 6. Failed: 2. Not judged: 1.`"""
    rate, coverage = rates(totals)
    shares = f"Pass rate {'unknown' if rate is None else percent(rate)}"
    parts = [count(sum(totals.values()), "trace"), f"{shares}, coverage {percent(coverage)}"]
    parts += (f"{each.capitalize()}: {totals[each]:,}" for each in Category if totals.get(each))
    return ". ".join(parts) + "."


@dataclass(frozen=True, slots=True)
class Graded:
    """What came of grading a trace, on its first `spans` spans.

    `basis` names the checklist and the judge that it was graded by. `answers` are the judge's,
    kept here so that they are not paid for twice and expire with the trace.
    """

    id: str
    spans: int
    started: float
    category: Category
    result: Result
    why: str
    verdicts: tuple[Verdict, ...] = ()
    failure: str = ""
    gaps: tuple[str, ...] = ()
    basis: str = ""
    answers: Mapping[str, Finding] = field(default_factory=dict)
    seconds: float | None = None
    tokens: int | None = None
    words: int | None = None

    @property
    def missed(self) -> list[str]:
        """The criteria that it failed. Unlike the reasons, they hold no customer's words."""
        misses = (verdict.text for verdict in self.verdicts if verdict.answer is Answer.NO)
        return list(dict.fromkeys(misses)) if self.result is Result.FAIL else []


@dataclass(frozen=True, slots=True)
class Shown:
    """A failure's text with names and addresses masked, which is fit for a sheet or an alert."""

    request: str
    reply: str
    why: str


@dataclass(frozen=True, slots=True)
class Step:
    """A trace's part in the streak. `by_code` says that it failed without the judge's help."""

    id: str
    category: Category
    arrived: float
    by_code: bool
    is_live: bool
    awaits_judge: bool
    alerted: bool


@dataclass(slots=True)
class Imported:
    """What an import has to tell besides its traces' results. `categories` are by trace."""

    categories: dict[str, Category] = field(default_factory=dict)
    gaps: Counter[str] = field(default_factory=Counter)
    drift: list[Flag] = field(default_factory=list)
    streak: int = 0


@dataclass(frozen=True, slots=True)
class Promotion:
    """A trace's case. It `is_active` once the failure has come back in a run of ours."""

    trace: str
    case: str
    is_active: bool
    sentence: str
