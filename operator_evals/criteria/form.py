"""What a form is: the sentences that it covers, and how one of them becomes a check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from operator_evals.criteria.sentences import Masked
from operator_evals.domain.cases import Check


class Reads(StrEnum):
    """The part of a conversation that decides a form."""

    EVERY_REPLY = "every reply"
    ANY_REPLY = "any reply"
    FIRST_REPLY = "the first reply"
    LAST_REPLY = "the last reply"
    CALLS = "all tool calls"
    STATE = "the state"


@dataclass(frozen=True, slots=True)
class Parts:
    """The named groups of a form's pattern, still masked, with one case's values."""

    groups: Mapping[str, str]
    masked: Masked
    variables: Mapping[str, str]

    def __getitem__(self, group: str) -> str:
        return self.groups.get(group, "")

    def fill(self, part: str) -> str:
        return self.masked.filled(part, self.variables)


@dataclass(frozen=True, slots=True)
class Form:
    """One of `patterns` must match a sentence's whole core. `build` gives None when in doubt.

    `examples` and `meaning` are the form's row in the manual.
    """

    examples: tuple[str, ...]
    meaning: str
    reads: Reads
    patterns: tuple[str, ...]
    build: Callable[[Parts], Check | None]
