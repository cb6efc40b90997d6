"""Chat messages as tracing libraries write them, with the ids that tie calls to their results."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.json_values import decoded
from operator_evals.traces.mapping import HIDDEN

_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "bot", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_CLASS_NAME = re.compile(r"message(chunk)?$|^messagerole\.")
_BODIES = ("content", "contents", "parts", "blocks")
_LISTS = ("messages", "contents", "choices", "generations")
_WRAPPERS = ("message", "message_content", "tool_call", "function", "kwargs", "data")
_CALL_KEYS = ("function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_CALL_TYPE = re.compile(r"tool_use$|(tool|function)[_-]call$")
_RESULT_TYPE = re.compile(r"tool[_-]result$|_call_(output|response)$")
_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_TEXT_TYPES = (None, "text", "input_text", "output_text", "refusal")
_MAX_DEPTH = 12


@dataclass(frozen=True, slots=True)
class Request:
    """A model's request for a tool. `arguments` is None where they were not recorded."""

    id: str
    name: str
    arguments: Any


@dataclass(frozen=True, slots=True)
class Outcome:
    id: str
    result: Any
    failed: bool = False


@dataclass(slots=True)
class Message:
    role: str
    passages: list[str] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.passages)


def first(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """The first of these fields that was recorded."""
    for key in keys:
        if (value := item.get(key)) is not None and value not in HIDDEN:
            return value
    return None


def role_named(name: Any) -> str:
    """`user`, `assistant`, `tool` or `system` for any of their usual names, else nothing."""
    return _ROLES.get(_CLASS_NAME.sub("", str(name).strip().lower()), "")


def unflattened(attributes: Mapping[str, Any], prefix: str) -> Any:
    """The list that attributes such as `PREFIX0.message.role` spell, or None."""
    tree: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and key[len(prefix) : len(prefix) + 1].isdecimal():
            *path, last = key[len(prefix) :].split(".", _MAX_DEPTH)
            branch = tree
            for name in path:
                if not isinstance(branch.get(name), dict):
                    branch[name] = {}
                branch = branch[name]
            branch.setdefault(last, value)
    return _listed(tree) if tree else None


def _listed(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isdecimal() for key in tree):
        return [_listed(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {key: _listed(value) for key, value in tree.items()}


def messages_in(value: Any, role: str = "") -> list[Message]:
    """The messages in decoded JSON, if any. `role` is that of a message that names none."""
    if isinstance(value, list):
        match value:
            case [str(name), str(text)] if role_named(name):
                return [message_of(role_named(name), text)]
        return [message for item in value for message in messages_in(item, role)]
    if not isinstance(value, dict):
        return []
    fields = _unwrapped(value)
    if named := _role(fields):
        return [_message(named, fields)]
    if _is_action(fields):
        return [message_of("assistant", [fields])]
    if isinstance(listed := first(fields, _LISTS), list | dict):
        return messages_in(listed, role)
    if found := messages_in(first(fields, ("output", "input", "content", "candidates"))):
        return found
    has_body = any(key in fields for key in (*_BODIES, "tool_calls"))
    return [_message(role, fields)] if role and has_body else []


def message_of(role: str, content: Any) -> Message:
    """A message from its text or its blocks."""
    message = Message(role)
    for block in content if isinstance(content, list) else [content]:
        _add(message, block)
    return message


def tied(messages: list[Message]) -> list[Message]:
    """Results go with requests in order where there is one for each, yet no id is shared.

    OpenAI's Responses API gives a call two ids, and a sender may record a different one for each.
    """
    asked = [request.id for message in messages for request in message.requests]
    answered = [outcome.id for message in messages for outcome in message.outcomes]
    if len(asked) != len(answered) or not all(answered) or not set(asked).isdisjoint(answered):
        return messages
    ids = iter(asked)
    return [
        replace(message, outcomes=[replace(outcome, id=next(ids)) for outcome in message.outcomes])
        for message in messages
    ]


def request_of(item: Mapping[str, Any]) -> Request:
    fields = _unwrapped(item)
    name = as_text(first(fields, ("toolName", "name", "tool_name")) or "")
    arguments = first(fields, ("arguments", "args", "input", "tool_kwargs"))
    return Request(_id(fields), name, arguments)


def blocks_in(content: Any) -> Any:
    """Content with its blocks decoded, where a sender wrote them as JSON inside the text."""
    blocks = decoded(content)
    are_blocks = isinstance(blocks, list) and blocks and all(map(_is_block, blocks))
    return blocks if are_blocks else content


def _is_block(block: Any) -> bool:
    return isinstance(block, dict) and (
        [*block] in (["text"], ["reasoningContent"], ["image"], ["json"])
        or block.get("type") in (*_TEXT_TYPES[1:], "image", "image_url", "thinking")
        or _is_action(block)
        or first(block, (*_CALL_KEYS, *_RESULT_KEYS)) is not None
    )


def _unwrapped(item: Mapping[str, Any]) -> dict[str, Any]:
    fields = dict(item)
    # LangChain gives a message's class as a path under `id`.
    if isinstance(path := fields.get("id"), list) and path:
        fields.setdefault("role", fields.pop("id")[-1])
    for wrapper in _WRAPPERS:
        if isinstance(fields.get(wrapper), dict):
            fields.update(_unwrapped(fields.pop(wrapper)))
    return fields


def _role(fields: Mapping[str, Any]) -> str:
    kind = fields.get("type")
    return role_named(fields.get("role") or (kind if "content" in fields else ""))


def _is_action(fields: Mapping[str, Any]) -> bool:
    kind = str(fields.get("type"))
    return bool(_CALL_TYPE.search(kind) or _RESULT_TYPE.search(kind))


def _id(fields: Mapping[str, Any]) -> str:
    return as_text(first(fields, _IDS) or "")


def _message(role: str, fields: Mapping[str, Any]) -> Message:
    content = blocks_in(first(fields, _BODIES))
    message = message_of(role, content)
    if role == "tool" and not message.outcomes:
        return Message(role, outcomes=[_outcome({**fields, "content": message.text or content})])
    listed = decoded(first(fields, ("tool_calls", "toolCalls", "function_call")))
    known = {request.id for request in message.requests}
    for call in listed if isinstance(listed, list) else [listed]:
        if isinstance(call, dict) and (request := request_of(call)).id not in known:
            message.requests.append(request)
    return message


def _add(message: Message, block: Any) -> None:
    if isinstance(block, str):
        if block.strip() and block not in HIDDEN:
            message.passages.append(block)
        return
    if not isinstance(block, dict):
        return
    fields = _unwrapped(block)
    kind = fields.get("type") or fields.get("block_type")
    if isinstance(call := first(fields, _CALL_KEYS), dict):
        message.requests.append(request_of(call))
    elif isinstance(result := first(fields, _RESULT_KEYS), dict):
        message.outcomes.append(_outcome(result))
    elif _CALL_TYPE.search(str(kind)):
        message.requests.append(request_of(fields))
    elif _RESULT_TYPE.search(str(kind)):
        message.outcomes.append(_outcome(fields))
    elif kind in _TEXT_TYPES and not fields.get("thought"):
        _add(message, as_text(first(fields, ("text", "content", "refusal")) or ""))


def _outcome(fields: Mapping[str, Any]) -> Outcome:
    result = first(fields, ("response", "result", "output", "content"))
    failed = bool(first(fields, ("is_error", "isError"))) or fields.get("status") == "error"
    match result:
        case {"type": "text" | "json" | "error-text" | "error-json" as kind, "value": value}:
            result, failed = value, failed or kind.startswith("error")
        case [{"text": str(text)}]:
            result = text
    return Outcome(_id(fields), result, failed)
