"""Records that share an id: the same one again, a conversation that has grown, or another."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from operator_evals.domain.spans import Span
from operator_evals.domain.text import fingerprint
from operator_evals.domain.transcripts import role_of
from operator_evals.traces import mapping

Held = Callable[[str], Mapping[str, Span | None]]
"""A trace's spans by their ids. One that has expired is None."""


class Repeats:
    """Gives each record its trace, so that no reply is lost and none is counted twice."""

    def __init__(self, held: Held = lambda _: {}) -> None:
        self._held = held
        self._traces: dict[str, dict[str, Span | None]] = {}

    def placed(self, span: Span) -> Span:
        """The span in the first of three traces that is free, or holds its own conversation."""
        name = span.trace_id
        if mapping.RECORD not in span.attributes or name.startswith(span.span_id):
            return span
        opening = fingerprint(name, *_lines(span)[:2], length=32)
        for id in (name, opening, fingerprint(name, span.span_id, length=32)):
            if id not in self._traces:
                self._traces[id] = dict(self._held(id))
            held = self._traces[id]
            kept = [each for each in held.values() if each]
            if not held or span.span_id in held:
                break
            if kept and (joined := _joined(fullest(kept), span)):
                span = joined
                break
        span = replace(span, trace_id=id)
        held.setdefault(span.span_id, span)
        return span


def fullest(versions: Sequence[Span]) -> Span:
    """Of the records of one conversation, the one that holds all that the others do."""
    return max(versions, key=lambda span: (len(_messages(span)), len(_calls(span)), span.span_id))


def _messages(span: Span) -> list[Any]:
    return list(span.attributes.get(mapping.MESSAGES, ()))


def _calls(span: Span) -> str:
    """As text that starts with that of any earlier list of them."""
    calls = span.attributes.get(mapping.TOOL_CALLS)
    return "" if calls is None else json.dumps(calls, sort_keys=True)[:-1]


def _lines(span: Span) -> list[str]:
    """Without what else an export says of a message, which may differ from day to day."""
    said = ("role", "type", "content", "parts", "tool_calls")
    return [
        json.dumps([each.get(key) for key in said] if role_of(each) else each, sort_keys=True)
        for each in _messages(span)
    ]


def _joined(old: Span, new: Span) -> Span | None:
    """What to add to the old record's trace, or None if the new one is about something else."""
    if mapping.RECORD not in old.attributes:
        return new
    if (old.failed, old.attributes.get(mapping.TEST)) != (
        new.failed,
        new.attributes.get(mapping.TEST),
    ):
        return None
    longer = fullest([old, new])
    shorter = old if longer is new else new
    if not _calls(longer).startswith(_calls(shorter)):
        return None
    part, whole = _lines(shorter), _lines(longer)
    if part == whole:
        return None if old.start and new.start and old.start != new.start else new
    # A request is graded without its history, so it cannot stand for an earlier one.
    if not part or any(mapping.HISTORY in span.attributes for span in (old, new)):
        return None
    if "\n".join(part) in "\n".join(whole):
        return new
    if not all(mapping.IN_PARTS in span.attributes for span in (old, new)):
        return None
    ways = (
        (_overlap(_lines(first), _lines(second)), first, second)
        for first, second in ((old, new), (new, old))
        if first.start <= second.start or not second.start
    )
    shared, first, second = max(ways, key=lambda way: way[0])
    if not shared:
        return None
    messages = _messages(first) + _messages(second)[shared:]
    attributes = {**new.attributes, mapping.MESSAGES: messages}
    return replace(new, start=first.start, end=first.end, attributes=attributes)


def _overlap(first: list[str], second: list[str]) -> int:
    """How many messages end the first and also start the second."""
    starts = (at for at, line in enumerate(first) if line == second[0])
    return next((len(first) - at for at in starts if first[at:] == second[: len(first) - at]), 0)
