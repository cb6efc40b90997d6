"""Messages and tool calls in the shapes that agents and their vendors write them."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.evidence import ToolCall, Turn
from operator_evals.domain.json_values import decoded, plain
from operator_evals.domain.text import excerpt

_CUSTOMER_ROLES = ("user", "human", "customer")
AGENT_ROLES = ("assistant", "ai", "model", "agent")
_TOOL_ROLES = ("tool", "function")
_ROLES = (*_CUSTOMER_ROLES, *AGENT_ROLES, *_TOOL_ROLES, "system", "developer")
_CALL = re.compile(r"tool_use$|[_-]call$")
_RESULT = re.compile(r"tool[_-]result$|_call_(output|response)$")
_ANY_TOOL = re.compile(r"^(tool|function)", re.IGNORECASE)
_NAMES = ("name", "tool", "tool_name", "toolName", "function")
_ARGUMENTS = ("arguments", "input", "args", "inputParameters", "input_parameters", "parameters")
_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "id")
_RESULTS = ("result", "output", "response", "observation", "content")
_ASIDES = ("reasoning", "thinking", "redacted_thinking", "mcp_list_tools")
CALL_LISTS = ("tool_calls", "toolCalls", "tools_called", "toolsCalled", "intermediateSteps")
_NO_CALL = 'is not a tool call. Write [{"name": "lookup_order", "arguments": {"id": "O-42"}}].'
_NO_MESSAGE = 'is not a message. Write [{"role": "assistant", "content": "Hello"}].'


def read_tool_calls(value: Any) -> tuple[ToolCall, ...]:
    """Read one call or a list of calls, results and messages, decoded or as JSON text."""
    return tuple(Transcript(decoded(plain(value)), of_calls=True).calls)


def read_messages(messages: Any) -> tuple[tuple[Turn, ...], tuple[ToolCall, ...]]:
    """What customer and agent said, and every call with its result. Raises `UnreadableText`."""
    transcript = Transcript(decoded(plain(messages)))
    return tuple(transcript.turns), tuple(transcript.calls)


def first_of(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def type_of(item: Any) -> str:
    return str(item.get("type", "")) if isinstance(item, dict) else ""


def _id(item: Any) -> str:
    return as_text(first_of(item, _IDS) or "") if isinstance(item, dict) else ""


def role_of(item: Any) -> str:
    """A message's role, or nothing if this is no message."""
    if not isinstance(item, dict):
        return ""
    role = str(item.get("role") or type_of(item)).lower()
    has_body = any(key in item for key in ("content", "parts", "function_call", *CALL_LISTS))
    return role if has_body and role in _ROLES else ""


def _is_text(block: Any) -> bool:
    if not isinstance(block, dict):
        return isinstance(block, str)
    return type_of(block) in ("text", "input_text", "output_text", "refusal") or [*block] == [
        "text"
    ]


def _joined(blocks: list[Any]) -> str:
    # Citations split a sentence into blocks. Without them, each block is a passage.
    cited = any(isinstance(block, dict) and block.get("citations") for block in blocks)
    keys = ("text", "refusal", "content")
    texts = (block if isinstance(block, str) else first_of(block, keys) or "" for block in blocks)
    return ("" if cited else "\n").join(map(as_text, texts))


def _outcome(item: Mapping[str, Any]) -> tuple[Any, bool]:
    """A call's result, and whether it is an error."""
    result = first_of(item, (*_RESULTS, "error"))
    if isinstance(result, list) and result and all(type_of(block) == "text" for block in result):
        result = _joined(result)
    value = decoded(result)
    reports = (item, value) if isinstance(value, dict) else (item,)
    return result, (
        any(report.get(flag) for report in reports for flag in ("is_error", "isError", "error"))
        or item.get("failed") is True
        or item.get("success") is False
        or item.get("status") in ("error", "failed")
        or (isinstance(value, str) and value.lstrip()[:6].lower() == "error:")
    )


def _unreadable(item: Any, what: str) -> UnreadableText:
    return UnreadableText(f"{excerpt(as_text(item)) or 'a blank'} {what}")


class Transcript:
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
            if role := role_of(item):
                self._message(item, role)
            elif type_of(item) == "text":
                self._blocks([item], "assistant")
            elif self._action(item) or type_of(item) in _ASIDES:
                continue
            elif of_calls:
                self._call(item)
            else:
                raise _unreadable(item, _NO_MESSAGE)

    def _message(self, message: Mapping[str, Any], role: str) -> None:
        content = first_of(message, ("content", "parts", "refusal"))
        blocks = content if isinstance(content, list) else [content]
        if not isinstance(content, list) and not type_of(content):
            blocks = [] if content is None else [as_text(content)]
        has_results = any(_RESULT.search(type_of(block)) for block in blocks)
        if role in AGENT_ROLES:
            self._batch = len(self.calls)
        if role in _TOOL_ROLES and not has_results:
            self._result(message)
        elif role in (*_CUSTOMER_ROLES, *AGENT_ROLES, *_TOOL_ROLES):
            self._blocks(blocks, role)
        if role in _CUSTOMER_ROLES and not has_results:
            self.earlier_turns, self.earlier_calls = len(self.turns), len(self.calls)
            self.listed_calls = False
        if (listed := decoded(first_of(message, (*CALL_LISTS, "function_call")))) is not None:
            self.listed_calls = True
            # LangChain lists again the calls that are among the content's blocks.
            seen = [_id(block) for block in blocks if _CALL.search(type_of(block)) and _id(block)]
            for call in listed if isinstance(listed, list) else [listed]:
                if _id(call) not in seen:
                    self._call(call)

    def _blocks(self, blocks: list[Any], role: str) -> None:
        for is_text, run in groupby(blocks, _is_text):
            if not is_text:
                for block in run:
                    self._other_block(block)
            elif (text := _joined(list(run))).strip() and role not in _TOOL_ROLES:
                self.turns.append(Turn("assistant" if role in AGENT_ROLES else "user", text))
                self._replies += role in AGENT_ROLES

    def _other_block(self, block: Any) -> None:
        """Pictures and thoughts are passed over, but nothing that may be a call."""
        if self._action(block) or not isinstance(block, dict):
            return
        if any(_ANY_TOOL.match(word) for word in (type_of(block), *block)):
            raise _unreadable(block, _NO_CALL)

    def _action(self, item: Any) -> bool:
        if _CALL.search(type_of(item)):
            self._call({"name": type_of(item).removesuffix("_call"), **item})
        elif _RESULT.search(type_of(item)):
            self._result(item)
        else:
            return False
        return True

    def _call(self, item: Any) -> None:
        fields = item if isinstance(item, dict) else {"name": item}
        for wrapper in ("function", "custom", "action"):
            if isinstance(fields.get(wrapper), dict):
                fields = {**fields, **fields[wrapper]}
        name = fields.get("toolName") or first_of(fields, _NAMES)
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w ./:-]*", name):
            raise _unreadable(item, _NO_CALL)
        arguments = decoded(first_of(fields, (*_ARGUMENTS, "toolInput", "params")))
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
        elif first_of(item, _NAMES):
            self._call(item)
        else:
            raise _unreadable(item, "is the result of a call that is missing. Include the call.")
