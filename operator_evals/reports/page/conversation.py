"""A trial's turns and tool calls in order, within a size that a page can hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.evidence import Evidence, ToolCall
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
    found = list(_in_order(evidence))
    if (extra := len(found) - _MOST_STEPS) > 0:
        half = _MOST_STEPS // 2
        found[half:-half] = [Step("…", f"{extra:,} steps are left out.")]
    is_long = sum(len(step.text) + len(step.result) for step in found) > _ROOM
    room = _ROOM // len(found) if is_long else _ROOM
    return [replace(s, text=fit(s.text, room), result=fit(s.result, room)) for s in found]


def _in_order(evidence: Evidence) -> Iterator[Step]:
    calls: dict[int, list[ToolCall]] = {}
    for call in evidence.tool_calls or ():
        calls.setdefault(call.turn, []).append(call)
    replies = 0
    for turn in evidence.turns:
        if turn.role == "user":
            yield Step("Customer" if evidence.ended else "Input", turn.text)
        else:
            yield from map(_call, calls.pop(replies, ()))
            yield Step("Agent", turn.text)
            replies += 1
    yield from (_call(call) for unanswered in calls.values() for call in unanswered)


def _call(call: ToolCall) -> Step:
    arguments = ", ".join(f"{name} = {as_text(value)}" for name, value in call.arguments.items())
    result = ("failed: " * call.failed) + ("" if call.result is None else as_text(call.result))
    texts = (fit(text, _ROOM_FOR_A_CALL) for text in (f"{call.name}({arguments})", result))
    return Step("Tool", *texts)
