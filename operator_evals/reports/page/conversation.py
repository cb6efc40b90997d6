"""A trial's turns and tool calls in order, within a size that a page can hold."""

from dataclasses import dataclass, replace

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.evidence import Evidence, ToolCall, Turn
from operator_evals.domain.text import fit

_MOST_STEPS = 80
_ROOM = 24_000
_ROOM_FOR_A_CALL = 2000


@dataclass(frozen=True, slots=True)
class Step:
    who: str
    text: str
    result: str = ""


def steps(evidence: Evidence) -> list[Step]:
    """Of a very long conversation, its start and its end."""
    found = [
        _call(each) if isinstance(each, ToolCall) else _turn(each, evidence)
        for each in evidence.in_order()
    ]
    if (extra := len(found) - _MOST_STEPS) > 0:
        half = _MOST_STEPS // 2
        found[half:-half] = [Step("…", f"{extra:,} steps are left out.")]
    is_long = sum(len(step.text) + len(step.result) for step in found) > _ROOM
    room = _ROOM // len(found) if is_long else _ROOM
    return [replace(s, text=fit(s.text, room), result=fit(s.result, room)) for s in found]


def _turn(turn: Turn, evidence: Evidence) -> Step:
    asker = "Customer" if evidence.ended else "Input"
    return Step(asker if turn.role == "user" else "Agent", turn.text)


def _call(call: ToolCall) -> Step:
    result = ("failed: " * call.failed) + ("" if call.result is None else as_text(call.result))
    return Step("Tool", fit(call.written, _ROOM_FOR_A_CALL), fit(result, _ROOM_FOR_A_CALL))
