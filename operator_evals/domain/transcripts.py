"""Replies, messages and tool calls in the shapes that agents and their vendors write them."""

import json
import math
import re
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from itertools import groupby
from typing import Any

from operator_evals.domain.agent import Reply
from operator_evals.domain.comparisons import as_number, as_text
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, UnreadableText
from operator_evals.domain.evidence import ToolCall, Turn, Usage
from operator_evals.domain.text import excerpt

MAX_REPLY_BYTES = 10_000_000
TOO_LONG = f"The agent's reply is over the limit of {MAX_REPLY_BYTES // 10**6} MB. Shorten it."

_MAX_DEPTH = 60
_SURROGATE = re.compile("[\ud800-\udfff]")
_CUSTOMER = ("user", "human", "customer")
_AGENT = ("assistant", "ai", "model", "agent")
_TOOL = ("tool", "function")
_ROLES = (*_CUSTOMER, *_AGENT, *_TOOL, "system", "developer")
_CALL = re.compile(r"tool_use$|[_-]call$")
_RESULT = re.compile(r"tool[_-]result$|_call_(output|response)$")
_ANY_TOOL = re.compile(r"^(tool|function)", re.IGNORECASE)
_NAMES = ("name", "tool", "tool_name", "toolName", "function")
_ARGUMENTS = ("arguments", "input", "args", "inputParameters", "input_parameters", "parameters")
_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "id")
_RESULTS = ("result", "output", "response", "observation", "content")
_ASIDES = ("reasoning", "thinking", "redacted_thinking", "mcp_list_tools")
_CALL_LISTS = ("tool_calls", "toolCalls", "tools_called", "toolsCalled", "intermediateSteps")
_NO_CALL = 'is not a tool call. Write [{"name": "lookup_order", "arguments": {"id": "O-42"}}].'
_NO_MESSAGE = 'is not a message. Write [{"role": "assistant", "content": "Hello"}].'


def read_reply(payload: Any, seconds: float) -> Reply:
    """Read text or decoded JSON. JSON of no known shape is the agent's text, as it was sent.

    Raises `AgentFailed` for an empty or oversized reply, and `AgentUnreachable` for tool calls
    that cannot be read. What is returned can be encoded as JSON and as UTF-8.
    """
    payload = plain(payload)
    text = "" if payload is None else as_text(payload)
    if len(text) > MAX_REPLY_BYTES:
        raise AgentFailed(TOO_LONG)
    value = _only_item(decoded(payload))
    return _said(_report(value, seconds) if _is_report(value) else Reply(text, seconds))


def read_reply_at(whole: Any, part: Any, seconds: float) -> Reply:
    """The reply in one part of a decoded answer, with the calls, state and usage around it."""
    whole, part = _only_item(plain(whole)), plain(part)
    around = _report(whole, seconds) if isinstance(whole, dict) or _is_report(whole) else None
    if _is_report(_only_item(part)):
        reply = _report(_only_item(part), seconds)
    else:
        reply = Reply("" if part is None else as_text(part), seconds)
    if around:
        calls = around.tool_calls if reply.tool_calls is None else reply.tool_calls
        state = around.state if reply.state is None else reply.state
        reply = Reply(reply.output, seconds, calls, state, reply.usage or around.usage)
    return _said(reply)


def is_no_answer(value: Any) -> bool:
    """What a workflow hands back, as data, when a step came to nothing or failed."""
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else {}
    return isinstance(value, dict) and value.keys() <= {"error"}


def read_tool_calls(value: Any) -> tuple[ToolCall, ...]:
    """Read one call or a list of calls, results and messages, decoded or as JSON text."""
    return tuple(_Transcript(decoded(plain(value)), of_calls=True).calls)


def read_messages(messages: Any) -> tuple[tuple[Turn, ...], tuple[ToolCall, ...]]:
    """What customer and agent said, and every call with its result. Raises `UnreadableText`."""
    transcript = _Transcript(decoded(plain(messages)))
    return tuple(transcript.turns), tuple(transcript.calls)


def decoded(value: Any) -> Any:
    """The object or list that a text spells in JSON. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return plain(json.loads(value, strict=False, parse_int=_whole_number))
        except (ValueError, RecursionError):
            return value
    return value


def plain(value: Any, within: tuple[int, ...] = ()) -> Any:
    """The value in JSON's own types. What JSON or UTF-8 cannot hold becomes text."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", str.__str__(value))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if value.bit_length() < 64 else str(Decimal(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "replace")
    if id(value) in within or len(within) >= _MAX_DEPTH:
        return "[nested too deeply]"
    return _plain_object(value, (*within, id(value)))


def _plain_object(value: Any, within: tuple[int, ...]) -> Any:
    if isinstance(value, Mapping):
        return {as_text(plain(key, within)): plain(item, within) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, within) for item in value]
    if not isinstance(value, type):
        if hasattr(value, "model_dump"):
            return plain(value.model_dump(), within)
        if fields := getattr(value, "__dataclass_fields__", None):
            return {name: plain(getattr(value, name, None), within) for name in fields}
    return plain(str(value))


def _whole_number(digits: str) -> int | str:
    return int(digits) if len(digits) < 20 else digits


def _first(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _kind(item: Any) -> str:
    return str(item.get("type", "")) if isinstance(item, dict) else ""


def _id(item: Any) -> str:
    return as_text(_first(item, _IDS) or "") if isinstance(item, dict) else ""


def _role(item: Any) -> str:
    """A message's role, or nothing if this is no message."""
    if not isinstance(item, dict):
        return ""
    role = str(item.get("role") or _kind(item)).lower()
    has_body = any(key in item for key in ("content", "parts", "function_call", *_CALL_LISTS))
    return role if has_body and role in _ROLES else ""


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and any(
        _role(item) or _kind(item) in ("function_call", "tool_use") for item in value
    )


def _only_item(value: Any) -> Any:
    """n8n wraps its answer in a list."""
    is_wrapped = isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)
    return value[0] if is_wrapped and not _are_messages(value) else value


def _response_messages(value: Mapping[str, Any]) -> list[Any]:
    """What the model wrote, where this is a vendor's whole response."""
    match value:
        case {"choices": [{"message": dict(message)}, *_]}:
            return [{"role": "assistant", "content": None, **message}]
        case {"output": list(items)} if _are_messages(items) or value.get("object") == "response":
            return items
    return [value] if _role(value) in _AGENT else []


def _is_report(value: Any) -> bool:
    if not isinstance(value, dict):
        return _are_messages(value)
    return (
        "output" in value
        or ("tool_calls" in value and value.keys() <= {"tool_calls", "state", "usage"})
        or _are_messages(value.get("messages"))
        or bool(_response_messages(value))
    )


def _report(value: Any, seconds: float) -> Reply:
    report = value if isinstance(value, dict) else {"messages": value}
    try:
        output, calls = _output_and_calls(report)
    except UnreadableText as problem:
        raise AgentUnreachable(f"In the agent's reply, {problem}") from None
    state = report.get("state")
    state = state if isinstance(state, dict) else None
    return Reply(output, seconds, calls, state, _usage(report.get("usage")))


def _output_and_calls(report: Mapping[str, Any]) -> tuple[str, tuple[ToolCall, ...] | None]:
    response = _response_messages(report)
    history = report["messages"] if _are_messages(report.get("messages")) else []
    transcript = _Transcript(history or response)
    said = transcript.turns[transcript.earlier_turns :]
    output = next((turn.text for turn in reversed(said) if turn.role == "assistant"), "")
    if report.get("output") is not None and report["output"] is not response:
        output = as_text(report["output"])

    calls = transcript.calls[transcript.earlier_calls :]
    # A lone response may be the last of a loop, so its having no calls proves nothing.
    known = bool(calls or transcript.listed_calls or (history and said))
    if (listed := _first(report, _CALL_LISTS)) is not None:
        known, calls = True, max(list(read_tool_calls(listed)), calls, key=len)
    return output, tuple(replace(call, turn=0) for call in calls) if known else None


def _said(reply: Reply) -> Reply:
    if not reply.output.strip() and not reply.tool_calls:
        raise AgentFailed("The agent's reply was empty.")
    return reply


def _usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None

    def amount(*keys: str) -> float | None:
        number = as_number(_first(usage, keys))
        return float(number) if number is not None and 0 <= number < 10**12 else None

    read = amount("input_tokens", "prompt_tokens", "inputTokens", "promptTokens")
    written = amount("output_tokens", "completion_tokens", "outputTokens", "completionTokens")
    cost = amount("cost_usd", "cost")
    if read is None and written is None and cost is None:
        return None
    cached = (amount("cache_read_input_tokens") or 0) + (amount("cache_creation_input_tokens") or 0)
    return Usage(int((read or 0) + cached), int(written or 0), cost)


def _is_text(block: Any) -> bool:
    if not isinstance(block, dict):
        return isinstance(block, str)
    return _kind(block) in ("text", "input_text", "output_text", "refusal") or [*block] == ["text"]


def _joined(blocks: list[Any]) -> str:
    # Citations split a sentence into blocks. Without them, each block is a passage.
    cited = any(isinstance(block, dict) and block.get("citations") for block in blocks)
    keys = ("text", "refusal", "content")
    texts = (block if isinstance(block, str) else _first(block, keys) or "" for block in blocks)
    return ("" if cited else "\n").join(map(as_text, texts))


def _outcome(item: Mapping[str, Any]) -> tuple[Any, bool]:
    """A call's result, and whether it is an error."""
    result = _first(item, (*_RESULTS, "error"))
    if isinstance(result, list) and result and all(_kind(block) == "text" for block in result):
        result = _joined(result)
    value = decoded(result)
    reports = (item, value) if isinstance(value, dict) else (item,)
    return result, (
        any(report.get(flag) for report in reports for flag in ("is_error", "isError", "error"))
        or item.get("failed") is True
        or item.get("status") in ("error", "failed")
        or (isinstance(value, str) and value.lstrip()[:6].lower() == "error:")
    )


def _unreadable(item: Any, what: str) -> UnreadableText:
    return UnreadableText(f"{excerpt(as_text(item)) or 'a blank'} {what}")


class _Transcript:
    """Messages, calls and results, read in order.

    `earlier_turns` and `earlier_calls` count what came up to the customer's last message, and
    `_batch` the calls before the agent's last.
    """

    def __init__(self, items: Any, *, of_calls: bool = False) -> None:
        self.turns: list[Turn] = []
        self.calls: list[ToolCall] = []
        self.earlier_turns = self.earlier_calls = self._replies = self._batch = 0
        self.listed_calls = False
        # A queue for each id, since some agents give no ids and some reuse them.
        self._waiting: defaultdict[str, deque[int]] = defaultdict(deque)
        self._answered: set[int] = set()
        if not isinstance(items, list | dict):
            raise _unreadable(items, _NO_CALL if of_calls else _NO_MESSAGE)
        for item in items if isinstance(items, list) else [items]:
            if role := _role(item):
                self._message(item, role)
            elif _kind(item) == "text":
                self._blocks([item], "assistant")
            elif self._action(item) or _kind(item) in _ASIDES:
                continue
            elif of_calls:
                self._call(item)
            else:
                raise _unreadable(item, _NO_MESSAGE)

    def _message(self, message: Mapping[str, Any], role: str) -> None:
        content = _first(message, ("content", "parts", "refusal"))
        blocks = content if isinstance(content, list) else [content]
        if not isinstance(content, list) and not _kind(content):
            blocks = [] if content is None else [as_text(content)]
        has_results = any(_RESULT.search(_kind(block)) for block in blocks)
        if role in _AGENT:
            self._batch = len(self.calls)
        if role in _TOOL and not has_results:
            self._result(message)
        elif role in (*_CUSTOMER, *_AGENT, *_TOOL):
            self._blocks(blocks, role)
        if role in _CUSTOMER and not has_results:
            self.earlier_turns, self.earlier_calls = len(self.turns), len(self.calls)
            self.listed_calls = False
        if (listed := decoded(_first(message, (*_CALL_LISTS, "function_call")))) is not None:
            self.listed_calls = True
            # LangChain lists again the calls that are among the content's blocks.
            seen = [_id(block) for block in blocks if _CALL.search(_kind(block)) and _id(block)]
            for call in listed if isinstance(listed, list) else [listed]:
                if _id(call) not in seen:
                    self._call(call)

    def _blocks(self, blocks: list[Any], role: str) -> None:
        for is_text, run in groupby(blocks, _is_text):
            if not is_text:
                for block in run:
                    self._other_block(block)
            elif (text := _joined(list(run))).strip() and role not in _TOOL:
                self.turns.append(Turn("assistant" if role in _AGENT else "user", text))
                self._replies += role in _AGENT

    def _other_block(self, block: Any) -> None:
        """Pictures and thoughts are passed over, but nothing that may be a call."""
        if self._action(block) or not isinstance(block, dict):
            return
        if any(_ANY_TOOL.match(word) for word in (_kind(block), *block)):
            raise _unreadable(block, _NO_CALL)

    def _action(self, item: Any) -> bool:
        if _CALL.search(_kind(item)):
            self._call({"name": _kind(item).removesuffix("_call"), **item})
        elif _RESULT.search(_kind(item)):
            self._result(item)
        else:
            return False
        return True

    def _call(self, item: Any) -> None:
        fields = item if isinstance(item, dict) else {"name": item}
        for wrapper in ("function", "custom", "action"):
            if isinstance(fields.get(wrapper), dict):
                fields = {**fields, **fields[wrapper]}
        name = fields.get("toolName") or _first(fields, _NAMES)
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w ./:-]*", name):
            raise _unreadable(item, _NO_CALL)
        arguments = decoded(_first(fields, (*_ARGUMENTS, "toolInput", "params")))
        known = arguments is not None
        if not isinstance(arguments, dict):
            arguments = {} if arguments in (None, "", []) else {"input": arguments}
        result, failed = _outcome(fields)
        if result is None:
            for key in {"", _id(fields)}:
                self._waiting[key].append(len(self.calls))
        self.calls.append(ToolCall(name, arguments, result, failed, self._replies, known))

    def _result(self, item: Mapping[str, Any]) -> None:
        waiting = self._waiting[_id(item)]
        # An older call that got no result must not take that of a newer one with the same id.
        has_newer = bool(waiting) and waiting[-1] >= self._batch
        while waiting and (
            waiting[0] in self._answered or (has_newer and waiting[0] < self._batch)
        ):
            waiting.popleft()
        if waiting:
            self._answered.add(index := waiting.popleft())
            result, failed = _outcome(item)
            self.calls[index] = replace(self.calls[index], result=result, failed=failed)
        elif _first(item, _NAMES):
            self._call(item)
        else:
            raise _unreadable(item, "is the result of a call that is missing. Include the call.")
