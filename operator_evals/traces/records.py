"""Logged requests and exported conversations, each kept as one span."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from operator_evals.domain.comparisons import as_number, as_text
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.json_values import decoded
from operator_evals.domain.spans import Span
from operator_evals.domain.text import fingerprint, letters_and_digits
from operator_evals.domain.transcripts import read_messages, read_tool_calls, role_of, type_of
from operator_evals.traces import mapping
from operator_evals.traces.messages import first, role_named
from operator_evals.traces.times import nanoseconds, time_of_day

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
_NULLS = {"NULL", "null", "\\N", "nan", "NaN", "NaT", "<NA>"}
"""What databases and data frames write in an empty cell. "None" and "N/A" may be replies."""
_NO_ERROR = re.compile(
    r"""[]\[{}"'\s0.,–—-]*"""
    r"|f|false|falso|faux|n|non?|none|null|nil|nan|#?n/?a|undefined|ok|success|no errors?",
    re.IGNORECASE,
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
    is_in_parts: bool = False


def any_spelling(item: Mapping[str, Any]) -> dict[str, Any]:
    """The object with keys that ignore case, spaces and punctuation."""
    return {letters_and_digits(key).lower(): value for key, value in item.items()}


def known_fields(item: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that mean something here, under the keys of `FIELDS`."""
    spelled = any_spelling(item)
    if isinstance(usage := spelled.get("usage"), dict):
        spelled = any_spelling(usage) | spelled
    found = {key: first(spelled, names) for key, names in _SPELLINGS.items()}
    if time_of_day(found["time"]) is not None and spelled.get("date"):
        found["time"] = f"{spelled['date']} {found['time']}"
    return {key: value for key, value in found.items() if value not in (None, "")}


def is_null(value: Any) -> bool:
    return isinstance(value, str) and value in _NULLS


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
        self._told: dict[str, set[tuple[int, str]]] = {}

    def span(self, record: Record, *, day_first: bool = False) -> Span:
        """Raises `UnreadableText` for messages, tool calls or a date that cannot be read.

        Records that have one name get one trace id, and `Repeats` then tells them apart.
        """
        fields = {key: value for key, value in record.fields.items() if not is_null(value)}
        messages, history = _messages(fields)
        if "id" in fields and "conversation" in fields:
            history = max(history, self._told_before(as_text(fields["conversation"]), messages))
        if trace_id := _name(fields):
            span_id = fingerprint(record.identity, as_text(fields.get("time")), length=16)
        else:
            # A record that has an id of its own is the same record wherever it is repeated.
            repeats = 0 if "id" in fields else self._seen[record.identity]
            self._seen[record.identity] += 1
            numbered = fingerprint(record.identity, str(repeats), length=32)
            trace_id = numbered if repeats else record.identity
            span_id = trace_id[:16]
        attributes = {
            mapping.RECORD: record.source,
            mapping.MESSAGES: messages,
            mapping.HISTORY: history or None,
            mapping.IN_PARTS: record.is_in_parts or None,
            mapping.TOOL_CALLS: decoded(fields.get("tool_calls")),
            mapping.CONVERSATION: fields.get("conversation"),
            mapping.INPUT_TOKENS: fields.get("input_tokens"),
            mapping.OUTPUT_TOKENS: fields.get("output_tokens"),
            mapping.COST: fields.get("cost"),
            mapping.TEST: fields.get("test"),
        }
        start, error = nanoseconds(fields.get("time"), day_first=day_first), fields.get("error")
        failed = bool(error) and not _NO_ERROR.fullmatch(as_text(error).strip())
        span = Span(
            trace_id,
            span_id,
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

    def _told_before(self, conversation: str, messages: list[Any]) -> int:
        """How many of the messages were the whole of an earlier record of this conversation."""
        told, digest, history = self._told.setdefault(conversation, set()), "", 0
        for at, message in enumerate(messages):
            if (at, digest) in told:
                history = at
            digest = fingerprint(digest, identity_of(message), length=32)
        told.add((len(messages), digest))
        return history if any(role_of(each) == "assistant" for each in messages[history:]) else 0


def _name(fields: Mapping[str, Any]) -> str:
    """The trace id of a record that may come again with more in it."""
    own_id = as_text(fields.get("id", "")).lower().replace("-", "")
    if _TRACE_ID.fullmatch(own_id):
        return own_id
    names = [as_text(fields[key]) for key in ("id", "conversation") if key in fields]
    return fingerprint(*names, length=32) if names and "messages" in fields else ""


def record_evidence(span: Span) -> tuple[Evidence, tuple[str, ...], int]:
    """What a record's span shows, the gaps in it, and how many of its replies are history."""
    try:
        evidence, earlier = _read(span)
    except UnreadableText:
        evidence, earlier = Evidence(()), 0
    parts = {
        "the customer's words": evidence.requests,
        "the agent's reply": evidence.replies,
        "the tool calls": evidence.tool_calls is not None,
    }
    gaps = [_CUT] if span.dropped else []
    if missing := [name for name, is_there in parts.items() if not is_there]:
        fix = _FIXES.get(as_text(span.attributes[mapping.RECORD]), "")
        gaps.append(f"The record does not hold {' or '.join(missing)}. {fix}".strip())
    return replace(evidence, partial=_CUT if span.dropped else ""), tuple(gaps), earlier


def _read(span: Span) -> tuple[Evidence, int]:
    messages = span.attributes.get(mapping.MESSAGES, [])
    turns, seen = read_messages(messages)
    history = span.attributes.get(mapping.HISTORY)
    past, earlier_calls = read_messages(messages[:history]) if history else ((), ())
    calls = seen[len(earlier_calls) :]
    if not any(turn.role == "assistant" for turn in turns[len(past) :]):
        # An earlier reply must not be graded in place of the one that is missing.
        turns, past = tuple(turn for turn in turns if turn.role == "user"), ()
    earlier = sum(turn.role == "assistant" for turn in past)
    if (listed := span.attributes.get(mapping.TOOL_CALLS)) is not None:
        before_last = max(sum(turn.role == "assistant" for turn in turns) - 1, 0)
        apart = tuple(replace(call, turn=before_last) for call in read_tool_calls(listed))
        return Evidence(turns, max(calls, apart, key=len), earlier_calls=earlier_calls), earlier
    # Many exports leave tools out, so having no calls proves nothing unless they are listed.
    are_listed = any(isinstance(m, dict) and m.get("tool_calls") is not None for m in messages)
    made = calls if seen or are_listed else None
    return Evidence(turns, made, earlier_calls=earlier_calls), earlier


def _messages(fields: Mapping[str, Any]) -> tuple[list[Any], int]:
    """The record's messages, and how many of them are the history of its one request."""
    listed = decoded(fields.get("messages", []))
    if not isinstance(listed, list):
        raise UnreadableText('the messages are not a list such as [{"role": …, "content": …}].')
    messages = [as_message(item) for item in listed]
    is_one_request = repeats_the_opening = False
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
            if key == "input":
                repeats_the_opening = said[:1] == [items[-1].get("content")]
                is_one_request = not listed and _is_request(items[-1])
            else:
                is_one_request = bool(messages) and not _is_reply(messages[-1])
            messages += items
    # Beside a whole conversation, an export may give its first request and its last reply.
    if not is_one_request or repeats_the_opening:
        return messages, 0
    return messages, max((at for at, each in enumerate(messages) if _is_request(each)), default=0)


def _is_request(message: Any) -> bool:
    """Some APIs send a tool's result in the customer's name."""
    if role_of(message) != "user":
        return False
    blocks = content if isinstance(content := message.get("content"), list) else []
    return not any(type_of(block) == "tool_result" for block in blocks)


def _is_reply(message: Any) -> bool:
    return role_of(message) == "assistant" and not message.get("tool_calls")


def _chosen(item: Any) -> Any:
    is_choice = isinstance(item, dict) and isinstance(item.get("message"), dict)
    return item["message"] if is_choice else as_message(item)


def _duration(fields: Mapping[str, Any]) -> int:
    for key, unit in (("seconds", 10**9), ("milliseconds", 10**6)):
        if (number := as_number(fields.get(key))) is not None and 0 < number < 10**9:
            return int(number * unit)
    return 0
