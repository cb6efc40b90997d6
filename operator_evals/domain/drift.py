"""What is measured of an agent, and what is said when that moves."""

from dataclasses import dataclass
from enum import StrEnum

from operator_evals.domain.text import count


class Measure(StrEnum):
    TOKENS = "tokens"
    LATENCY = "latency"
    LENGTH = "length"
    ERRORS = "errors"
    COST = "cost"

    def shown(self, value: float) -> str:
        """A value with its unit. Errors are a share, from 0 to 1."""
        match self:
            case Measure.LATENCY:
                return f"{value:,.{2 if value < 1 else 1}f} s"
            case Measure.ERRORS:
                return f"{value:.0%}"
            case Measure.COST:
                return f"${value:,.{4 if value < 1 else 2}f}"
        return count(round(value), "token" if self is Measure.TOKENS else "word")


@dataclass(frozen=True, slots=True)
class Flag:
    """`usual` and `latest` are averages for one case, in the measure's unit.

    The `sentence` ends with the `cause`: what changed in between, where that has been looked into.
    """

    measure: Measure
    usual: float
    latest: float
    sentence: str
    cause: str = ""


@dataclass(frozen=True, slots=True)
class Drift:
    """With no flag and no `note`, the run was compared and found steady."""

    flags: tuple[Flag, ...] = ()
    note: str = ""
