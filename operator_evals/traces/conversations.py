"""Conversations that a help desk or a database exported, as JSON objects or as a table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt
from operator_evals.domain.workbook import Grid
from operator_evals.golden.tables import find_table
from operator_evals.traces.messages import role_named
from operator_evals.traces.records import (
    FIELDS,
    Record,
    as_message,
    identity_of,
    is_null,
    known_fields,
)
from operator_evals.traces.times import nanoseconds, time_of_day

_WHOLE = {"messages", "input", "output"}
_MEASURES = {"seconds", "milliseconds", "input_tokens", "output_tokens"}
_HALF_A_DAY = 43_200
_SHAPES = (
    'Give each conversation "messages", or "input" and "output"; or give each message '
    '"conversation id", "role" and "content".'
)


class Conversations:
    """Reads a file's records in turn. Those that are single messages are kept to the end."""

    def __init__(self) -> None:
        self._messages: defaultdict[str, list[Mapping[str, Any]]] = defaultdict(list)
        self.times: list[Any] = []

    def read(self, item: Mapping[str, Any]) -> Record | None:
        """The record, or None for one message of a conversation. Raises `UnreadableText`."""
        fields = known_fields(item)
        if "role" in fields and not fields.keys() & {"input", "output"}:
            conversation = fields.get("conversation") or fields.get("messages")
            if conversation is not None and not isinstance(conversation, list):
                if not role_named(as_message(item).get("role")):
                    raise UnreadableText(
                        f'"{excerpt(as_text(fields["role"]), 30)}" is not a role. '
                        "Use user, assistant, tool or system."
                    )
                nanoseconds(fields.get("time"))  # A bad one is refused while its row is known.
                self._messages[as_text(conversation)].append(item)
                self.times.append(fields.get("time"))
                return None
        if not fields.keys() & (_WHOLE | _MEASURES):
            raise UnreadableText(f"this is not a trace, a log entry or a conversation. {_SHAPES}")
        return Record(fields, identity_of(fields if "id" in fields else item))

    def gathered(self, *, day_first: bool) -> Iterator[Record]:
        """The conversations whose messages came one by one, in order of time if all have one."""
        moments = {name: _moments(items, day_first) for name, items in self._messages.items()}
        trends = {name: _trend(each) for name, each in moments.items()}
        usual = sum(trends.values())
        for name, listed in self._messages.items():
            items = _in_order(listed, moments[name], is_backwards=(trends[name] or usual) < 0)
            messages = [_bare(as_message(item)) for item in items]
            fields = {"conversation": name, "messages": messages}
            time = known_fields(items[0]).get("time")
            yield Record({**fields, "time": time}, identity_of(fields), is_in_parts=True)


def _moments(items: Sequence[Mapping[str, Any]], day_first: bool) -> Sequence[float]:
    """One for each message, or none at all."""
    times = [known_fields(item).get("time") for item in items]
    if all(moments := [nanoseconds(time, day_first=day_first) for time in times]):
        return moments
    clock = [seconds for seconds in map(time_of_day, times) if seconds is not None]
    # Times that are further apart may lie on either side of midnight.
    return clock if len(clock) == len(items) and max(clock) - min(clock) < _HALF_A_DAY else []


def _trend(moments: Sequence[float]) -> int:
    return (moments[-1] > moments[0]) - (moments[-1] < moments[0]) if moments else 0


def _in_order(
    items: Sequence[Mapping[str, Any]], moments: Sequence[float], *, is_backwards: bool
) -> Sequence[Mapping[str, Any]]:
    """Where the newest come first, messages of the same minute may be listed either way."""
    if not moments:
        return items
    places = range(len(items))
    ways = (places[::-1], places) if is_backwards else (places,)
    orders = [[items[at] for at in sorted(way, key=moments.__getitem__)] for way in ways]
    return next((each for each in orders if as_message(each[0])["role"] == "user"), orders[0])


def _bare(message: Mapping[str, Any]) -> dict[str, Any]:
    """Without the export's other columns, which may be personal and are never graded."""
    kept = ("role", "content", "tool_calls", "tool_call_id")
    return {key: None if is_null(message[key]) else message[key] for key in kept if key in message}


def records_in(item: Any) -> list[dict[str, Any]]:
    """A list of messages is one conversation, unless each message names its own."""
    if isinstance(item, dict):
        return [item] if item else []
    are_rows = isinstance(item, list) and all(
        isinstance(row, dict) and "conversation" in known_fields(row) for row in item
    )
    return item if are_rows else [{"messages": item}]


def table_rows(grid: Grid) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and its cells by header. Raises `UnreadableText` if there is no table."""
    table = find_table(grid, FIELDS, (*_WHOLE, "role"))
    if table is None:
        raise UnreadableText(f"{grid.book}: no traces, logs or conversations are here. {_SHAPES}")
    for row in table.rows:
        cells = {header: table.text_at(row, column) for column, header in table.others.items()}
        cells |= {FIELDS[key][0]: table.text(row, key) for key in table.columns}
        yield f"{grid.book}, row {row + 1}", {name: text for name, text in cells.items() if text}
