"""Evidence as text for a cell."""

from collections.abc import Iterator, Mapping
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.evidence import Evidence, ToolCall
from operator_evals.domain.text import excerpt


def transcript(evidence: Evidence, *, with_state: bool = False) -> str:
    """A lone reply exactly as it came. Anything more is told in order, with who said what."""
    changes = list(_changes(evidence.start_state, evidence.end_state)) if with_state else []
    if len(evidence.requests) <= 1 and not evidence.tool_calls and not changes:
        return "\n\n".join(evidence.replies)
    calls: dict[int, list[ToolCall]] = {}
    for call in evidence.tool_calls or ():
        calls.setdefault(call.turn, []).append(call)
    lines: list[str] = []
    replies = 0
    for turn in evidence.turns:
        if turn.role == "assistant":
            lines += map(_call, calls.pop(replies, ()))
            lines.append(f"Agent: {turn.text}")
            replies += 1
        elif len(evidence.requests) > 1:
            lines.append(f"Customer: {turn.text}")
    lines += (_call(call) for unanswered in calls.values() for call in unanswered)
    lines += changes
    return "\n".join([*lines, f"({evidence.ended})"] if evidence.ended else lines)


def _call(call: ToolCall) -> str:
    arguments = ", ".join(f"{name} = {as_text(value)}" for name, value in call.arguments.items())
    result = "" if call.result is None else f" → {excerpt(as_text(call.result), 1000)}"
    return f"Tool: {call.name}({arguments}){' failed' if call.failed else ''}{result}"


def _changes(before: Any, after: Any, path: str = "") -> Iterator[str]:
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            yield from _changes(before.get(key), after.get(key), f"{path}.{key}".lstrip("."))
    elif before != after and (path or after is not None):
        yield f"End state: {path} = {as_text(after)}" if path else f"End state: {as_text(after)}"
