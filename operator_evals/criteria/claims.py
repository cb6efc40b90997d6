"""Calls that an agent reported, and that the sandbox which owns their tools never saw.

The reason for which a record is partial names those tools, for people and for checks alike.
"""

from collections.abc import Iterable

from operator_evals.domain.evidence import Evidence

_OPENING = "The agent reported a call that never reached the sandbox: "


def only_claimed(tools: Iterable[str]) -> str:
    return f"{_OPENING}{', '.join(dict.fromkeys(tools))}."


def claimed_tools(evidence: Evidence) -> list[str]:
    if not evidence.partial.startswith(_OPENING):
        return []
    return evidence.partial.removeprefix(_OPENING).removesuffix(".").split(", ")
