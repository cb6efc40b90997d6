"""Small spans, as tracing libraries write them."""

import json

from operator_evals.domain.spans import Span, SpanEvent

ASK, REPLY, ORDER = "Refund O-42", "Done.", {"order_id": "O-42"}
OPERATION = "gen_ai.operation.name"


def span(number, parent, attributes, events=(), **fields):
    """Spans start in the order of their numbers, and the first outlasts the others."""
    return Span(
        "a" * 32,
        f"{number:016x}",
        f"{parent:016x}" if parent else "",
        start=number * 10**9,
        end=(number if parent else 20) * 10**9 + 10**8,
        attributes={
            key: json.dumps(value) if isinstance(value, dict | list) else value
            for key, value in attributes.items()
        },
        events=tuple(SpanEvent(*event) for event in events),
        **fields,
    )


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


def asks_for(name, call_id="1"):
    part = {"type": "tool_call", "id": call_id, "name": name, "arguments": ORDER}
    return {"role": "assistant", "parts": [part]}


def answer(call_id="1"):
    return {
        "role": "tool",
        "parts": [{"type": "tool_call_response", "id": call_id, "response": "ok"}],
    }


def chat(number, asked, said, parent=1):
    messages = {"gen_ai.input.messages": asked, "gen_ai.output.messages": [said]}
    return span(number, parent, {OPERATION: "chat", "gen_ai.usage.input_tokens": 10, **messages})


def tool(number, name="issue_refund", parent=1, more=None, **fields):
    attributes = {OPERATION: "execute_tool", "gen_ai.tool.name": name, **(more or {})}
    return span(number, parent, attributes, **fields)


AGENT = span(1, 0, {OPERATION: "invoke_agent", "gen_ai.usage.input_tokens": 20})
OPENING = [text("system", "Be kind."), text("user", ASK)]
FIRST = chat(2, OPENING, asks_for("issue_refund"))
LAST = chat(4, [*OPENING, asks_for("issue_refund"), answer()], text("assistant", REPLY))
GENAI = [AGENT, FIRST, tool(3, more={"gen_ai.tool.call.id": "1"}), LAST]


def inference(number, parent, kind, given, returned, **more):
    values = {"input.value": given, "output.value": returned}
    return span(number, parent, {"openinference.span.kind": kind, **values, **more})


def traceloop(number, parent, kind, name, given, returned):
    values = {"traceloop.entity.input": given, "traceloop.entity.output": returned}
    return span(
        number, parent, {"traceloop.span.kind": kind, "traceloop.entity.name": name, **values}
    )
