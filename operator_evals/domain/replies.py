"""An agent's answer to one request, whether it is text, our own report or a vendor's response."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from operator_evals.domain.agent import Reply
from operator_evals.domain.comparisons import as_amount, as_text
from operator_evals.domain.envelopes import is_only_a_refusal, is_only_an_error, wrapped_reply
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, UnreadableText
from operator_evals.domain.evidence import ToolCall, Usage
from operator_evals.domain.json_values import decoded, plain
from operator_evals.domain.transcripts import (
    AGENT_ROLES,
    CALL_LISTS,
    Transcript,
    first_of,
    read_tool_calls,
    role_of,
    type_of,
)

MAX_REPLY_BYTES = 10_000_000
TOO_LONG = f"The agent's reply is over the limit of {MAX_REPLY_BYTES // 10**6} MB. Shorten it."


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


def read_data(payload: Any, seconds: float) -> Reply:
    """As `read_reply`, for JSON that came as data, and so may be only a wrapper around the text."""
    value = _only_item(decoded(plain(payload)))
    text = wrapped_reply(value) if isinstance(value, dict) and not _is_report(value) else None
    return read_reply(payload if text is None else {**value, "output": text}, seconds)


def is_no_answer(value: Any, *, has_path: bool = False) -> bool:
    """What a workflow hands back, as data, when a step came to nothing or failed.

    If the operator `has_path` to the text, `"success": false` may stand beside a real reply.
    """
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else {}
    if not isinstance(value, dict) or first_of(value, CALL_LISTS):
        return False
    is_refusal = is_only_a_refusal(value) and not has_path
    return value.keys() <= {"error"} or is_only_an_error(value) or is_refusal


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and any(
        role_of(item) or type_of(item) in ("function_call", "tool_use") for item in value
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
    return [value] if role_of(value) in AGENT_ROLES else []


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
    transcript = Transcript(history or response)
    said = transcript.turns[transcript.earlier_turns :]
    output = next((turn.text for turn in reversed(said) if turn.role == "assistant"), "")
    if report.get("output") is not None and report["output"] is not response:
        output = as_text(report["output"])

    calls = transcript.calls[transcript.earlier_calls :]
    # A lone response may be the last of a loop, so its having no calls proves nothing.
    known = bool(calls or transcript.listed_calls or (history and said))
    if (listed := first_of(report, CALL_LISTS)) is not None:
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
        return as_amount(first_of(usage, keys))

    read = amount("input_tokens", "prompt_tokens", "inputTokens", "promptTokens")
    written = amount("output_tokens", "completion_tokens", "outputTokens", "completionTokens")
    cost = amount("cost_usd", "cost")
    if read is None and written is None and cost is None:
        return None
    cached = (amount("cache_read_input_tokens") or 0) + (amount("cache_creation_input_tokens") or 0)
    return Usage(int((read or 0) + cached), int(written or 0), cost)
