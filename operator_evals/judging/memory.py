"""The seam through which the judge's answers outlive a run."""

from collections.abc import Mapping
from typing import Protocol

from operator_evals.domain.verdicts import Finding


class Memory(Protocol):
    """A key stands for one judge, one question with its facts, and the evidence shown.

    Only answers that the judge gave are remembered, never a fault.
    """

    def recall(self, key: str) -> Finding | None: ...

    def remember(self, findings: Mapping[str, Finding]) -> None: ...
