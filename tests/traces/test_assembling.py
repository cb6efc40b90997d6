import json
from collections import defaultdict
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.public_data import public
from traces.sample_spans import (
    AGENT,
    ASK,
    FIRST,
    GENAI,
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

from operator_evals.criteria.action_checks import Calls, CallsBefore, CallsOnly, Permission
from operator_evals.criteria.conditions import Condition
from operator_evals.criteria.ranges import Range
from operator_evals.domain.verdicts import Answer
from operator_evals.privacy.patterns import Masker
from operator_evals.traces.assembling import assemble
from operator_evals.traces.files import read_spans
from operator_evals.traces.mapping import CONVENTIONS


def serialised(name, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": fields}


def strands(number, parent, attributes, sent, content, wrote):
    events = [(sent, {"content": json.dumps(content)}), ("gen_ai.choice", {"message": wrote})]
    return span(number, parent, attributes, events)


NAMED = {"tool.name": "issue_refund"}
TOOL_MESSAGE = serialised("ToolMessage", content="ok", tool_call_id="1")
LIBRARIES = {
    "OpenTelemetry": GENAI,
    "model spans alone": [span(1, 0, {}), FIRST, LAST],
    "the last model span alone": [replace(LAST, parent_id="")],
    "two libraries at once": [
        *GENAI,
        replace(FIRST, span_id="f" * 16, parent_id=FIRST.span_id),
        replace(tool(3, parent=3), span_id="e" * 16),
    ],
    "two libraries side by side": [
        *GENAI,
        *(replace(each, span_id="f" + each.span_id[1:]) for each in GENAI[1:]),
    ],
    "LangGraph, OpenInference": [
        inference(
            1,
            0,
            "CHAIN",
            {"messages": [["user", ASK]]},
            {
                "messages": [
                    {"type": "human", "data": {"content": ASK}},
                    {"type": "ai", "data": {"content": REPLY}},
                ]
            },
        ),
        inference(2, 1, "TOOL", str(ORDER), {"type": "tool", "data": {"content": "ok"}}, **NAMED),
    ],
    "LangChain, OpenLLMetry": [
        traceloop(
            1,
            0,
            "workflow",
            "graph",
            {"inputs": {"messages": [serialised("HumanMessage", content=ASK)]}, "tags": []},
            {"outputs": {"messages": [serialised("AIMessage", content=REPLY)]}, "kwargs": {}},
        ),
        traceloop(
            2,
            1,
            "tool",
            "issue_refund",
            {"input_str": "", "inputs": ORDER},
            {"output": TOOL_MESSAGE},
        ),
    ],
    "decorators, OpenLLMetry": [
        traceloop(1, 0, "agent", "shop", {"args": [ASK], "kwargs": {}}, json.dumps(REPLY)),
        traceloop(2, 1, "tool", "issue_refund", {"args": [], "kwargs": ORDER}, "ok"),
    ],
    "LlamaIndex": [
        inference(
            1,
            0,
            "AGENT",
            {"user_msg": ASK},
            {"response": {"role": "assistant", "blocks": [{"block_type": "text", "text": REPLY}]}},
        ),
        inference(2, 1, "TOOL", {"kwargs": ORDER}, "ok", **NAMED),
    ],
    "Strands": [
        strands(1, 0, {OPERATION: "invoke_agent"}, "gen_ai.user.message", [{"text": ASK}], REPLY),
        strands(2, 1, tool(2).attributes, "gen_ai.tool.message", ORDER, '[{"text": "ok"}]'),
    ],
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_library_gives_the_same_evidence(library):
    trace = assemble(LIBRARIES[library])
    assert (trace.evidence.requests, trace.evidence.replies) == ((ASK,), (REPLY,))
    calls = [(call.name, call.arguments, call.result) for call in trace.evidence.tool_calls]
    assert calls == [("issue_refund", ORDER, "ok")]
    assert trace.gaps == ()


@pytest.mark.parametrize("library", ["two libraries at once", "two libraries side by side"])
def test_tokens_are_counted_once_and_latency_is_the_roots(library):
    evidence = assemble(LIBRARIES[library]).evidence
    assert (evidence.usage.input_tokens, evidence.seconds) == (20, 19.1)


def test_a_second_call_with_the_same_id_and_arguments_is_a_second_call():
    spans = [
        AGENT,
        FIRST,
        tool(3),
        chat(4, OPENING, asks_for("issue_refund")),
        tool(5, failed=True),
    ]
    assert [call.failed for call in assemble(spans).evidence.tool_calls] == [False, True]


def test_a_sub_agents_talk_is_not_the_conversation():
    inner = chat(9, [text("user", "Look it up")], text("assistant", "Found"), parent=3)
    assert assemble([*GENAI, inner]).evidence.turns == assemble(GENAI).evidence.turns


def test_a_guards_verdict_is_not_the_reply_where_the_agent_recorded_its_own():
    guard = chat(9, [text("user", "Is this safe?")], text("assistant", "SAFE"))
    evidence = assemble([inference(1, 0, "AGENT", ASK, REPLY), *GENAI[1:], guard]).evidence
    assert (evidence.requests, evidence.replies) == ((ASK,), (REPLY,))


def test_a_trace_that_stops_at_a_tool_has_no_reply():
    assert assemble(GENAI[:3]).evidence.replies == ()


def test_a_request_that_may_not_have_run_is_neither_a_call_nor_no_call():
    evidence = assemble(
        [AGENT, tool(2, "lookup_order"), replace(FIRST, start=3 * 10**9, span_id="f" * 16)]
    ).evidence
    assert Calls(("issue_refund",), times=Range(0, 0)).decide(evidence).answer is Answer.UNSURE


def test_calls_for_an_earlier_request_excuse_but_never_blame():
    history = [
        text("user", "Hi"),
        asks_for("lookup_order", "0"),
        answer("0"),
        text("assistant", "Found"),
    ]
    asked = [*history, text("user", ASK)]
    spans = [
        AGENT,
        chat(2, asked, asks_for("issue_refund")),
        tool(3),
        chat(4, asked, text("assistant", REPLY)),
    ]
    evidence = assemble(spans).evidence
    assert [turn.text for turn in evidence.turns] == ["Hi", "Found", ASK, REPLY]
    assert [(call.name, call.turn) for call in evidence.tool_calls] == [("issue_refund", 1)]
    for check in (
        CallsBefore("lookup_order", "issue_refund"),
        Calls(("lookup_order",)),
        Calls(("lookup_order",), times=Range(0, 0)),
    ):
        assert check.decide(evidence).answer is Answer.YES


def test_arguments_that_were_not_captured_settle_nothing():
    trace = assemble([AGENT, span(2, 1, {OPERATION: "chat"}), tool(3)])
    limit = (Condition("order_id", "=", "O-42"),)
    for check, expected in (
        (Calls(("issue_refund",)), Answer.YES),
        (Calls(("issue_refund",), limit), Answer.UNSURE),
        (Calls(("issue_refund",), limit, Range(0, 0)), Answer.UNSURE),
        (CallsOnly((Permission("issue_refund", limit),)), Answer.UNSURE),
        (CallsOnly((Permission("lookup_order"),)), Answer.NO),
    ):
        assert check.decide(trace.evidence).answer is expected
    assert trace.evidence.turns == ()
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in trace.gaps[0]


def test_dropped_or_cut_content_makes_it_partial():
    cut = {key: str(value)[:50] for key, value in LAST.attributes.items()}
    for last, setting in (
        (replace(LAST, dropped=1), "COUNT_LIMIT"),
        (replace(LAST, attributes=cut), "LENGTH_LIMIT"),
    ):
        assert setting in assemble([*GENAI[:3], last]).evidence.partial


def test_the_callers_span_is_not_a_missing_parent():
    spans = [replace(AGENT, parent_id="c" * 16), *GENAI[1:]]
    assert not assemble(spans).has_root
    assert assemble(spans, caller_span_id="C" * 16).gaps == ()


def test_a_health_check_is_not_an_agents_work():
    trace = assemble([span(1, 0, {"http.route": "/health"})])
    assert (trace.is_agent, trace.evidence.tool_calls) == (False, None)


def test_a_marked_trace_is_a_test():
    assert assemble([span(1, 0, {"operator_evals.test": True})]).is_test
    assert not assemble(GENAI).is_test


@cache
def real_traces():
    folder = public("data/otlp-traces")
    traces = []
    for entry in json.loads((folder / "index.json").read_text(encoding="utf-8")):
        spans = defaultdict(list)
        for each in read_spans(folder / entry["file"], None):
            spans[each.trace_id].append(each)
        traces += [(spans[key], names) for key, names in entry["tool_spans_by_trace"].items()]
    return traces


def test_real_traces_give_their_tool_calls_masked_or_not():
    for spans, names in real_traces():
        for version in (spans, list(map(Masker(b"key").span, spans))):
            trace = assemble(version)
            assert [call.name for call in trace.evidence.tool_calls or ()] == names
            assert all(call.arguments_known for call in trace.evidence.tool_calls or ())
            assert bool(trace.evidence.output) == trace.is_agent


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.data())
def test_order_and_repeats_change_nothing(data):
    spans = data.draw(st.sampled_from(list(LIBRARIES.values())))
    repeats = data.draw(st.lists(st.sampled_from(spans), max_size=4))
    assert assemble(data.draw(st.permutations(spans + repeats))) == assemble(spans)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.data())
def test_dropping_a_parent_makes_it_partial(data):
    spans = data.draw(st.sampled_from([each for each in LIBRARIES.values() if len(each) > 1]))
    parent = data.draw(st.sampled_from([each.parent_id for each in spans if each.parent_id]))
    assert assemble([each for each in spans if each.span_id != parent]).evidence.partial


KEYS = sorted(
    key + "0.message.content" * key.endswith(".")
    for row in CONVENTIONS.values()
    for column in (row.asked, row.said, row.requested, row.given, row.returned, row.arguments)
    for key in column
)
FIELDS = st.sampled_from(
    ["role", "type", "content", "parts", "messages", "tool_calls", "id", "name", "kwargs", "output"]
)
VALUES = st.recursive(
    st.sampled_from([None, 1, "", "user", "assistant", "tool", "tool_call", "tool_result", '{"']),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=3),
    max_leaves=8,
)
ODD_SPANS = st.tuples(
    st.integers(0, 3),
    st.sampled_from(["chat", "execute_tool", "invoke_agent"]),
    st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=4),
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(ODD_SPANS, min_size=1, max_size=3))
def test_odd_content_and_rings_of_parents_still_give_a_trace(drawn):
    spans = [
        span(number, parent, {OPERATION: operation, **attributes})
        for number, (parent, operation, attributes) in enumerate(drawn, 1)
    ]
    assert assemble(spans) == assemble(spans[::-1])
