"""Habits seen in the spans of real tracing libraries, each in as few spans as show it."""

from dataclasses import replace

import pytest
from traces.sample_spans import (
    AGENT,
    ASK,
    FIRST,
    LAST,
    OPENING,
    OPERATION,
    ORDER,
    REPLY,
    answer,
    asks_for,
    chat,
    inference,
    span,
    text,
    tool,
    traceloop,
)

from operator_evals.traces.assembling import assemble

SERVER = span(1, 0, {})
LOOKUP = {"tool.name": "lookup_order"}


def calls(spans):
    made = assemble(spans).evidence.tool_calls
    return [(call.name, call.arguments, call.result, call.failed) for call in made]


def two_lookups():
    parts = [
        {"type": "tool_call", "id": order, "name": "lookup_order", "arguments": {"id": order}}
        for order in ("O-1", "O-2")
    ]
    return chat(2, OPENING, {"role": "assistant", "parts": parts})


def test_parallel_calls_whose_only_argument_has_no_name_keep_their_own_results():
    second = inference(3, 1, "TOOL", "O-2", "lost", **LOOKUP)
    first = inference(4, 1, "TOOL", "O-1", "shipped", **LOOKUP)
    assert calls([AGENT, two_lookups(), second, first]) == [
        ("lookup_order", {"id": "O-2"}, "lost", False),
        ("lookup_order", {"id": "O-1"}, "shipped", False),
    ]


def test_an_id_in_a_tools_result_names_its_call():
    result = {"type": "tool", "data": {"content": "lost", "tool_call_id": "O-2"}}
    ran = inference(3, 1, "TOOL", "__REDACTED__", result, **LOOKUP)
    assert calls([AGENT, two_lookups(), ran]) == [("lookup_order", {"id": "O-2"}, "lost", False)]


def test_a_tracers_wrapping_is_not_among_the_arguments():
    wrapped = {"input_str": str(ORDER), "tags": [], "inputs": ORDER}
    ran = tool(2, more={"traceloop.entity.input": wrapped, "gen_ai.tool.call.arguments": wrapped})
    assert calls([AGENT, ran])[0][1] == ORDER


def test_a_graph_that_lists_only_its_first_message_still_gives_the_whole_conversation():
    given = {"messages": [["user", "Hi"], ["assistant", "Hello"], ["user", ASK]]}
    listed = {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "Hi",
    }
    evidence = assemble([inference(1, 0, "CHAIN", given, REPLY, **listed)]).evidence
    assert [turn.text for turn in evidence.turns] == ["Hi", "Hello", ASK, REPLY]


@pytest.mark.parametrize("returned", ["StopEvent(result=Output(text='Do...", REPLY + "\n"])
def test_the_reply_is_the_models_words_however_the_agent_printed_them(returned):
    assert assemble([inference(1, 0, "CHAIN", ASK, returned), FIRST, LAST]).evidence.output == REPLY


def test_a_workflow_with_nothing_but_tasks_gives_its_request_and_its_failed_call():
    output = {"blocks": [{"text": "expired"}], "raw_output": "expired", "is_error": True}
    ran = {
        "traceloop.span.kind": "task",
        "tool.name": "issue_refund",
        "tool.arguments": ORDER,
        "traceloop.entity.output": {"tool_id": "1", "tool_output": output},
    }
    opening = {"input": [text("user", ASK)], "current_agent_name": "shop"}
    spans = [
        traceloop(1, 0, "workflow", "shop", "", {"result": text("assistant", REPLY)}),
        traceloop(2, 1, "task", "step", "", opening),
        span(3, 1, ran),
    ]
    assert [turn.text for turn in assemble(spans).evidence.turns] == [ASK, REPLY]
    assert calls(spans) == [("issue_refund", ORDER, "expired", True)]


def test_a_tools_result_is_taken_out_of_its_record():
    output = {"blocks": [{"text": "ok"}], "tool_name": "lookup_order", "raw_output": "ok"}
    assert calls([AGENT, inference(2, 1, "TOOL", ORDER, output, **LOOKUP)])[0][2] == "ok"


def test_a_result_under_the_calls_other_id_still_answers_it():
    last = chat(4, [*OPENING, asks_for("issue_refund"), answer("other")], text("assistant", REPLY))
    assert calls([SERVER, FIRST, last]) == [("issue_refund", ORDER, "ok", False)]


def test_a_model_call_that_failed_still_shows_the_last_result():
    sent = {OPERATION: "chat", "gen_ai.input.messages": [asks_for("issue_refund"), answer()]}
    assert calls([SERVER, FIRST, span(4, 1, sent, failed=True)])[0][2] == "ok"


def test_a_traceback_is_no_part_of_a_result():
    message = "ValueError('expired')Traceback (most recent call last):\n  File shop.py"
    assert calls([AGENT, tool(2, failed=True, message=message)])[0][2] == "ValueError('expired')"


def test_a_request_fails_with_its_agent_unless_another_model_call_follows():
    inner = span(2, 1, {OPERATION: "invoke_agent"}, failed=True)
    broken = [AGENT, inner, span(3, 2, {OPERATION: "chat"}, failed=True)]
    assert assemble(broken).failed
    assert not assemble([*broken, span(4, 1, {OPERATION: "chat"})]).failed


@pytest.mark.parametrize("call_id", ["1", "other"])
def test_one_model_call_told_twice_in_a_row_counts_once(call_id):
    retold = replace(chat(3, OPENING, asks_for("issue_refund", call_id)), name="other library")
    last = chat(5, [*OPENING, asks_for("issue_refund"), answer()], text("assistant", REPLY))
    trace = assemble([AGENT, FIRST, retold, tool(4), last])
    assert (len(trace.evidence.tool_calls), trace.evidence.usage.input_tokens) == (1, 20)
    assert trace.gaps == ()


def test_a_lone_model_call_that_asks_for_a_tool_is_only_part_of_the_request():
    assert "one span around" in assemble([replace(FIRST, parent_id="")]).evidence.partial
    assert not assemble([SERVER, FIRST]).evidence.partial


@pytest.mark.parametrize(
    ("mark", "setting"),
    [
        ("gen_ai.request.model", "gen_ai_latest_experimental"),
        ("traceloop.workflow.name", "TRACELOOP_TRACE_CONTENT"),
        ("model_request_parameters", "include_content"),
        ("gen_ai.event.start_time", "gen_ai_unredacted_attributes"),
    ],
)
def test_missing_content_names_the_setting_of_the_library_that_hid_it(mark, setting):
    assert setting in assemble([span(1, 0, {OPERATION: "chat", mark: "x"})]).gaps[-1]


def test_a_call_whose_model_span_was_lost_is_known_from_the_next_one():
    history = [*OPENING, asks_for("issue_refund"), answer(), asks_for("close", "2"), answer("2")]
    last = chat(5, history, text("assistant", REPLY))
    assert calls([SERVER, FIRST, last]) == [
        ("issue_refund", ORDER, "ok", False),
        ("close", ORDER, "ok", False),
    ]
