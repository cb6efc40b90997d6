"""What `validate` finds out about one agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from operator_evals.domain.cases import Case


@dataclass(frozen=True, slots=True)
class Validation:
    """`cases` are the active ones. `cost_usd` is the judge's likely cost for one run."""

    agent: str
    place: str
    cases: Sequence[Case]
    inactive: int
    trials: int
    judge_model: str
    cost_usd: float | None
    coverage: Mapping[str, Sequence[str]]
