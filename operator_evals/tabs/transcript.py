"""Evidence as text for a cell."""

from collections.abc import Iterator

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.evidence import Evidence, ToolCall
from operator_evals.domain.states import ABSENT, differences
from operator_evals.domain.text import excerpt


def transcript(evidence: Evidence, *, with_state: bool = False) -> str:
    """A lone reply exactly as it came. Anything more is told in order, with who said what."""
    changes = list(_changes(evidence)) if with_state else []
    is_a_conversation = len(evidence.requests) > 1
    if not (is_a_conversation or evidence.tool_calls or changes):
        return "\n\n".join(evidence.replies)
    lines: list[str] = []
    for step in evidence.in_order():
        if isinstance(step, ToolCall):
            lines.append(_call(step))
        elif step.role == "assistant":
            lines.append(f"Agent: {step.text}")
        elif is_a_conversation:
            lines.append(f"Customer: {step.text}")
    lines += changes
    return "\n".join([*lines, f"({evidence.ended})"] if evidence.ended else lines)


def _call(call: ToolCall) -> str:
    result = "" if call.result is None else f" → {excerpt(as_text(call.result), 1000)}"
    return f"Tool: {call.written}{' failed' if call.failed else ''}{result}"


def _changes(evidence: Evidence) -> Iterator[str]:
    if evidence.end_state is None:
        return
    for path, _, after in differences(evidence.start_state, evidence.end_state):
        value = as_text(None if after is ABSENT else after)
        yield f"End state: {path} = {value}" if path else f"End state: {value}"
