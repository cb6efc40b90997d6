"""Logged requests and exported conversations, each kept as one span."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from operator_evals.domain.comparisons import as_number, as_text
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.json_values import decoded
from operator_evals.domain.spans import Span
from operator_evals.domain.text import fingerprint, letters_and_digits
from operator_evals.domain.transcripts import read_messages, read_tool_calls
from operator_evals.traces import mapping
from operator_evals.traces.messages import first, role_named

FIELDS = {
    "messages": ("messages", "conversation", "conversations", "transcript", "history", "turns"),
    "input": ("input", "question", "prompt", "query", "user input", "user message", "request"),
    "output": ("output", "answer", "response", "reply", "completion", "actual output"),
    "role": ("role", "speaker", "author", "sender", "from"),
    "text": ("content", "text", "message", "body", "value"),
    "tool_calls": ("tool calls", "tools called"),
    "call_id": ("tool call id",),
    "conversation": ("conversation id", "session id", "thread id", "chat id", "ticket id"),
    "id": ("trace id", "request id", "id"),
    "time": ("timestamp", "time", "created at", "started at", "start time", "date"),
    "seconds": ("seconds", "latency seconds", "duration seconds"),
    "milliseconds": ("latency ms", "duration ms"),
    "input_tokens": ("input tokens", "prompt tokens"),
    "output_tokens": ("output tokens", "completion tokens"),
    "cost": ("cost usd",),
    "error": ("error",),
    "test": ("test",),
}
"""What a record's fields or a table's columns may be called, the best name first."""

_SPELLINGS = {key: tuple(name.replace(" ", "") for name in names) for key, names in FIELDS.items()}
_TRACE_ID = re.compile(r"(?!0+$)[0-9a-f]{32}")
_YEAR_2200 = 7_258_118_400
_NO_ERROR: tuple[object, ...] = (
    None,
    False,
    0,
    "",
    "0",
    "false",
    "FALSE",
    "False",
    "no",
    "null",
    "None",
    {},
    [],
)
_FIXES = {
    "worker": "Have the Worker call console.log({ input, output, tool_calls }).",
    "conversation": 'Export them as "messages", or as "input", "output" and "tool_calls".',
}
_CUT = "Cloudflare cut this request's logs short. Log less in each request, or send traces instead."


@dataclass(frozen=True, slots=True)
class Record:
    """`fields` has the keys of `FIELDS`. Records with the same `identity` have the same content."""

    fields: Mapping[str, Any]
    identity: str
    source: str = "conversation"
    service: str = ""
    is_cut: bool = False


def any_spelling(item: Mapping[str, Any]) -> dict[str, Any]:
    """The object with keys that ignore case, spaces and punctuation."""
    return {letters_and_digits(key).lower(): value for key, value in item.items()}


def known_fields(item: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that mean something here, under the keys of `FIELDS`."""
    spelled = any_spelling(item)
    if isinstance(usage := spelled.get("usage"), dict):
        spelled = any_spelling(usage) | spelled
    found = {key: first(spelled, names) for key, names in _SPELLINGS.items()}
    return {key: value for key, value in found.items() if value not in (None, "")}


def identity_of(content: Any) -> str:
    return fingerprint(json.dumps(content, sort_keys=True), length=32)


def as_message(item: Any) -> Any:
    """A message under the usual names, where an export has `speaker` and `text` or the like."""
    fields = known_fields(item) if isinstance(item, dict) else {}
    name = fields.get("role")
    role = "assistant" if name == "gpt" else role_named(name)
    if not role:
        return item
    names = {"content": "text", "tool_calls": "tool_calls", "tool_call_id": "call_id"}
    usual = {name: fields[key] for name, key in names.items() if key in fields}
    return {"content": None, **item, **usual, "role": role}


class Recorder:
    """Makes the spans of one file. A record's repeats in it are numbered, and so stay apart."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def span(self, record: Record) -> Span:
        """Raises `UnreadableText` for messages or tool calls that cannot be read."""
        fields = record.fields
        own_id = as_text(fields.get("id", "")).lower().replace("-", "")
        name = own_id if _TRACE_ID.fullmatch(own_id) else record.identity
        # A record that has an id of its own is the same record wherever it is repeated.
        repeats = 0 if own_id else self._seen[name]
        self._seen[name] += 1
        trace_id = fingerprint(name, str(repeats), length=32) if repeats else name
        attributes = {
            mapping.RECORD: record.source,
            mapping.MESSAGES: _messages(fields),
            mapping.TOOL_CALLS: decoded(fields.get("tool_calls")),
            mapping.CONVERSATION: fields.get("conversation"),
            mapping.INPUT_TOKENS: fields.get("input_tokens"),
            mapping.OUTPUT_TOKENS: fields.get("output_tokens"),
            mapping.COST: fields.get("cost"),
            mapping.TEST: fields.get("test"),
        }
        start, failed = nanoseconds(fields.get("time")), fields.get("error") not in _NO_ERROR
        span = Span(
            trace_id,
            trace_id[:16],
            service=record.service,
            name=record.source,
            start=start,
            end=start + _duration(fields),
            failed=failed,
            attributes={key: value for key, value in attributes.items() if value is not None},
            dropped=int(record.is_cut),
            message=as_text(fields["error"]) if failed else "",
        )
        _read(span)
        return span


def record_evidence(span: Span) -> tuple[Evidence, tuple[str, ...]]:
    """What a record's span shows, and the gaps in it."""
    try:
        evidence = _read(span)
    except UnreadableText:
        evidence = Evidence(())
    parts = {
        "the customer's words": evidence.requests,
        "the agent's reply": evidence.replies,
        "the tool calls": evidence.tool_calls is not None,
    }
    gaps = [_CUT] if span.dropped else []
    if missing := [name for name, is_there in parts.items() if not is_there]:
        fix = _FIXES.get(as_text(span.attributes[mapping.RECORD]), "")
        gaps.append(f"The record does not hold {' or '.join(missing)}. {fix}".strip())
    return replace(evidence, partial=_CUT if span.dropped else ""), tuple(gaps)


def _read(span: Span) -> Evidence:
    messages = span.attributes.get(mapping.MESSAGES, [])
    turns, calls = read_messages(messages)
    if (listed := span.attributes.get(mapping.TOOL_CALLS)) is not None:
        before_last = max(sum(turn.role == "assistant" for turn in turns) - 1, 0)
        apart = tuple(replace(call, turn=before_last) for call in read_tool_calls(listed))
        return Evidence(turns, max(calls, apart, key=len))
    # Many exports leave tools out, so having no calls proves nothing unless they are listed.
    are_listed = any(isinstance(m, dict) and m.get("tool_calls") is not None for m in messages)
    return Evidence(turns, calls if calls or are_listed else None)


def _messages(fields: Mapping[str, Any]) -> list[Any]:
    listed = decoded(fields.get("messages", []))
    if not isinstance(listed, list):
        raise UnreadableText('the messages are not a list such as [{"role": …, "content": …}].')
    messages = [as_message(item) for item in listed]
    for key, role in (("input", "user"), ("output", "assistant")):
        if key not in fields:
            continue
        value = decoded(fields[key])
        match value:
            case {"messages": list(inner)} | {"choices": list(inner)} | list(inner) if inner:
                items = [_chosen(item) for item in inner]
            case _:
                items = [value]
        if not all(isinstance(item, dict) and role_named(item.get("role")) for item in items):
            items = [{"role": role, "content": as_text(fields[key])}]
        said = [m.get("content") for m in messages if isinstance(m, dict) and m.get("role") == role]
        if said[-1:] != [items[-1].get("content")]:
            messages += items
    return messages


def _chosen(item: Any) -> Any:
    is_choice = isinstance(item, dict) and isinstance(item.get("message"), dict)
    return item["message"] if is_choice else as_message(item)


def nanoseconds(time: Any) -> int:
    """A time since 1970 in any unit, or in ISO 8601 and by default UTC; 0 for anything else."""
    seconds = float(as_number(time) or 0)
    while seconds > _YEAR_2200 and seconds < 1e20:
        seconds /= 1000
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(time))
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return round(seconds * 1e6) * 1000 if 0 < seconds < _YEAR_2200 else 0


def _duration(fields: Mapping[str, Any]) -> int:
    for key, unit in (("seconds", 10**9), ("milliseconds", 10**6)):
        if (number := as_number(fields.get(key))) is not None and 0 < number < 10**9:
            return int(number * unit)
    return 0
