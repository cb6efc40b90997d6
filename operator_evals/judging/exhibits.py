"""What the judge is shown of the evidence."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from operator_evals.domain.evidence import Evidence, ToolCall
from operator_evals.domain.states import ABSENT, differences


@dataclass(frozen=True, slots=True)
class Exhibit:
    """Text that is shown whole and unchanged. `note` is ours, and never holds another's words."""

    tag: str
    text: str
    note: str = ""


def calls_are_missing(evidence: Evidence) -> bool:
    return evidence.tool_calls is None or bool(evidence.partial)


def customer_exhibits(evidence: Evidence) -> list[Exhibit]:
    return [Exhibit("user", text) for text in evidence.requests]


def all_exhibits(evidence: Evidence, example: str) -> list[Exhibit]:
    """The conversation with each tool call in its place, then what is known of its effects."""
    exhibits = [Exhibit("example", example)] if example else []
    exhibits += _conversation(evidence)
    if evidence.ended:
        exhibits.append(Exhibit("ended", evidence.ended))
    if evidence.partial:
        exhibits.append(Exhibit("gaps", evidence.partial))
    if evidence.end_state is not None and evidence.start_state is None:
        exhibits.append(Exhibit("end-state", _json(evidence.end_state)))
    elif evidence.end_state is not None:
        changes = "\n".join(
            f"{path}: {_json(before)} -> {_json(after)}"
            for path, before, after in differences(evidence.start_state, evidence.end_state)
        )
        exhibits.append(Exhibit("state-changes", changes or "none"))
    if evidence.links:
        fetched = "\n".join(f"{link.url}: {link.detail}" for link in evidence.links)
        exhibits.append(Exhibit("links-fetched", fetched))
    return exhibits


def _conversation(evidence: Evidence) -> Iterator[Exhibit]:
    for step in evidence.in_order(with_earlier=True):
        if isinstance(step, ToolCall):
            yield from _call(step)
        elif step.role == "user":
            yield Exhibit("user", step.text)
        else:
            counted = f"words={len(step.text.split())} characters={len(step.text)}"
            yield Exhibit("agent", step.text, counted)


def _call(call: ToolCall) -> Iterator[Exhibit]:
    arguments = _json(call.arguments) if call.arguments_known else "(arguments not recorded)"
    yield Exhibit("tool-call", f"{call.name} {arguments}")
    result = call.result if isinstance(call.result, str) else _json(call.result)
    shown = "(not recorded)" if call.result is None else result
    yield Exhibit("tool-result", shown, "failed" if call.failed else "")


def _json(value: Any) -> str:
    return "(absent)" if value is ABSENT else json.dumps(value, ensure_ascii=False, default=str)
