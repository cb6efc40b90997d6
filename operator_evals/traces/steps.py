"""A span read through the mapping table: what kind of step it is, and what it holds."""

import ast
import re
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

from operator_evals.domain.comparisons import as_amount, as_text
from operator_evals.domain.evidence import Usage
from operator_evals.domain.json_values import decoded, plain
from operator_evals.domain.spans import Span
from operator_evals.traces.mapping import (
    CONVENTIONS,
    MESSAGE_EVENTS,
    RECORD,
    REPLY_EVENT,
    Convention,
    Keys,
    Kind,
)
from operator_evals.traces.messages import (
    Message,
    Outcome,
    Request,
    blocks_in,
    first,
    message_of,
    messages_in,
    request_of,
    tied,
    unflattened,
)

QUESTION_FIELDS = (
    *("input", "question", "query", "user_input", "user_message", "user_msg", "prompt"),
    *("message", "new_message", "task", "text"),
)
REPLY_FIELDS = (
    *("output", "answer", "response", "reply", "final_output", "completion"),
    *("raw", "result", "text"),
)
_OPENS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_TOOL_SPAN_NAME = re.compile(r"^(execute_tool|running tool:) |\.(tool|_use)$")
_PRINTED_OBJECT = re.compile(r"[A-Z]\w*\(\w+=|<[\w.]+ object at 0x")
_TRACEBACK = "Traceback (most recent call last)"
_LONGEST_LITERAL = 20_000


@cache
def _keys(column: str) -> Keys:
    return tuple(key for row in CONVENTIONS.values() for key in getattr(row, column))


class Step:
    """`parent` and `inner` are set by whoever has the whole trace.

    An inner step is part of a tool's work, such as a sub-agent's talk with its own model.
    """

    def __init__(self, span: Span) -> None:
        self.span = span
        self.parent: Step | None = None
        self.inner = False
        # The same attributes may be sent on an event, to keep them apart from the span's own.
        self._fields: dict[str, Any] = {}
        for event in span.events:
            self._fields.update(event.attributes if event.name.startswith("gen_ai.") else {})
        self._fields.update(span.attributes)
        self.kind, self.convention = _classified(self._fields)

    def _value(self, column: str) -> Any:
        for key in _keys(column):
            if key.endswith("."):
                value = unflattened(self._fields, key)
            else:
                value = first(self._fields, (key,))
            if value not in (None, ""):
                return value
        return None

    @cached_property
    def asked(self) -> list[Message]:
        """The messages that the step was sent."""
        asked = _spoken(self._value("asked"), "user", QUESTION_FIELDS)
        asked = asked or self._events(MESSAGE_EVENTS, "content")
        if not asked or self.kind is Kind.AGENT:
            # OpenInference lists only the first of the messages that a graph was given.
            given = _spoken(_called_with(self._value("given")), "user", QUESTION_FIELDS)
            asked = max(asked, given, key=len)
        return tied(asked or _asked_in_result(self._value("returned")))

    @cached_property
    def said(self) -> list[Message]:
        """The messages that the step wrote."""
        value = self._value("said")
        said = _spoken(value, "assistant", ()) or self._events(
            {REPLY_EVENT: "assistant"}, "message"
        )
        if not said and _is_structured_reply(value):
            said = [message_of("assistant", as_text(value))]
        if isinstance(calls := decoded(self._value("requested")), list):
            requests = [request_of(call) for call in calls if isinstance(call, dict)]
            text = [passage for message in said for passage in message.passages]
            return [Message("assistant", text, requests)]
        if said and self.kind is Kind.MODEL:
            return said
        if _PRINTED_OBJECT.match(self.returned):
            return said
        returned = _spoken(self._value("returned"), "assistant", REPLY_FIELDS)
        return said if said and not said[-1].requests else said + returned

    @property
    def returned(self) -> str:
        """Whatever the step gave back, in a shape that `said` does not know."""
        value = self._value("returned")
        return "" if value is None or _is_cut(value) else as_text(value)

    def _events(self, roles: Mapping[str, str], key: str) -> list[Message]:
        found = []
        for event in self.span.events:
            if role := roles.get(event.name):
                fields = event.attributes
                body = decoded(first(fields, ("gen_ai.event.content", "body")))
                if not isinstance(body, dict):
                    body = {**fields, "content": first(fields, (key, "content"))}
                    inner = decoded(body["content"])
                    body = inner if isinstance(inner, dict) and "role" in inner else body
                found += messages_in({"role": role, **body})
        return found

    @cached_property
    def request(self) -> Request:
        """The call that a tool's step carried out."""
        name = self._value("tool") or _TOOL_SPAN_NAME.sub("", self.span.name)
        arguments, given = self._value("arguments"), self._value("given")
        if arguments in (None, given):
            arguments = _called_with(given)
        if arguments is None:
            arguments = self._tool_event("gen_ai.tool.message", "content")
        if arguments is None:
            sent = (request for message in self.asked for request in message.requests)
            arguments = next((request.arguments for request in sent), None)
        call_id = as_text(self._value("call_id") or "")
        return Request(call_id, as_text(name), None if _is_cut(arguments) else arguments)

    @cached_property
    def outcome(self) -> Outcome:
        result = self._value("result")
        if result is None:
            result = self._value("returned")
        if result is None:
            result = self._tool_event(REPLY_EVENT, "message")
        if (blocks := blocks_in(result)) is not result:
            result = message_of("tool", blocks).text or result
        failed = self.failed or self._fields.get("gen_ai.tool.status") == "error"
        reports = self.said if result is None else _reports(result)
        if wrapped := [outcome for message in reports for outcome in message.outcomes]:
            return Outcome(wrapped[0].id, wrapped[0].result, failed or wrapped[0].failed)
        error = self.span.message.partition(_TRACEBACK)[0].strip() or self.span.message
        return Outcome("", (error or None) if result is None else result, failed)

    def _tool_event(self, name: str, key: str) -> Any:
        found = (first(e.attributes, (key,)) for e in self.span.events if e.name == name)
        return next(found, None)

    @property
    def failed(self) -> bool:
        return self.span.failed or bool(self._fields.get("error.type"))

    @property
    def usage(self) -> Usage | None:
        columns = ("input_tokens", "output_tokens", "cost")
        read, written, cost = (as_amount(self._value(column)) for column in columns)
        if read is None and written is None:
            return None
        return Usage(int(read or 0), int(written or 0), cost)

    @property
    def stopped_for_tools(self) -> bool:
        return "tool" in as_text(self._value("finish") or "").lower()

    @property
    def conversation_id(self) -> str:
        return as_text(self._value("conversation") or "")

    @property
    def is_test(self) -> bool:
        return as_text(self._value("test") or "").strip('[]"').lower() in ("true", "1", "yes")

    @property
    def says_it_was_cut(self) -> bool:
        return bool(self._value("cut"))

    @property
    def is_cut(self) -> bool:
        """Whether content was shortened, by the sender's own word or as broken JSON shows."""
        columns = ("asked", "said", "requested", "arguments", "given")
        return self.says_it_was_cut or any(_is_cut(self._value(column)) for column in columns)


def _classified(fields: Mapping[str, Any]) -> tuple[Kind, Convention | None]:
    if RECORD in fields:
        return Kind.AGENT, None
    for convention in CONVENTIONS.values():
        for key, kinds in convention.kinds.items():
            if key in fields and (kind := kinds.get(str(fields[key])[:40].lower(), kinds.get("*"))):
                return kind, convention
    return Kind.OTHER, None


def _is_cut(value: Any) -> bool:
    return isinstance(value, str) and bool(_OPENS_JSON.match(value)) and decoded(value) is value


def _is_structured_reply(value: Any) -> bool:
    content = decoded(value)
    if isinstance(content, list):
        return bool(content) and not any(isinstance(x, dict) and "role" in x for x in content)
    return isinstance(content, dict) and bool(content) and "finish_reason" not in content


def _spoken(value: Any, role: str, fields: Keys) -> list[Message]:
    """The messages in a value: plain text, messages, or an object with one of these fields."""
    if value is None or _is_cut(value):
        return []
    content = decoded(value)
    if not isinstance(content, dict | list):
        return [message_of(role, _unquoted(as_text(content)))]
    if messages := messages_in(content, role if isinstance(content, list) else ""):
        return messages
    if isinstance(content, list):
        return _spoken(content[0], role, fields) if len(content) == 1 and fields else []
    inner = first(content, fields)
    if inner is None and fields:
        inner = first(content, ("inputs", "outputs"))
    return _spoken(inner, role, fields)


def _asked_in_result(returned: Any) -> list[Message]:
    """CrewAI's and LlamaIndex's steps may record what was asked only in their results."""
    match decoded(returned):
        case {"raw": _, "description": str(task)} | {
            "tasks_output": [{"description": str(task)}, *_]
        }:
            return [message_of("user", task)]
        case {"input": list(messages), "current_agent_name": _}:
            return messages_in(messages)
    return []


def _unquoted(text: str) -> str:
    """OpenLLMetry writes even plain text as JSON."""
    listed = decoded(f"[{text}]") if text.startswith('"') else None
    return as_text(listed[0]) if isinstance(listed, list) and len(listed) == 1 else text


def _reports(result: Any) -> list[Message]:
    """The messages in which LangChain or LlamaIndex wrapped a tool's result."""
    match decoded(result):
        case {"tool_output": dict(output), "tool_id": call_id}:
            return messages_in({**output, "role": "tool", "id": call_id})
        case {"raw_output": _, "tool_name": _} as output:
            return messages_in({**output, "role": "tool"})
        case dict(content):
            return messages_in(content.get("output", content))
    return []


def _called_with(value: Any) -> Any:
    """A function's arguments, without the wrapping that its tracer put around them."""
    match decoded(value):
        case {"calling": str(calling)} if " arguments=" in calling:
            return python_literal(calling.partition(" arguments=")[2])
        case {"input_str": text, **rest}:
            return rest.get("inputs") or text
        case {"args": [], "kwargs": dict(named)}:
            return named
        case {"kwargs": dict(named), **rest} if not rest:
            return named
        case {"args": [only], "kwargs": dict(named)} if not named:
            return only
        case {"args": list(), "kwargs": dict()}:
            return None
    return value


def python_literal(text: str) -> Any:
    """The object that Python printed as this text, or None. Nothing is run."""
    if len(text) > _LONGEST_LITERAL or not text.startswith("{"):
        return None
    try:
        return plain(ast.literal_eval(text))
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return None
