import json
from contextlib import suppress
from dataclasses import asdict
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.public_data import public

from operator_evals.domain.errors import AgentFailed, AgentUnreachable, UnreadableText
from operator_evals.domain.evidence import ToolCall, Turn, Usage
from operator_evals.domain.replies import read_reply
from operator_evals.domain.transcripts import read_messages, read_tool_calls

ORDER = {"id": "O-42"}
OURS = [{"name": "lookup", "arguments": ORDER, "result": "found"}]
USE = {"type": "tool_use", "id": "a", "name": "lookup", "input": ORDER}
FOUND = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "found"}]}
DONE = {"role": "assistant", "content": "Done."}
ANTHROPIC = [{"role": "assistant", "content": [USE]}, {"role": "user", "content": [FOUND]}, DONE]
RESPONSES = [
    {"type": "reasoning", "summary": []},
    {
        "type": "function_call",
        "id": "fc",
        "call_id": "a",
        "name": "lookup",
        "arguments": '{"id":"O-42"}',
    },
    {"type": "function_call_output", "call_id": "a", "output": "found"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]},
]
RAGAS = [
    {"type": "ai", "content": "", "tool_calls": [{"name": "lookup", "args": ORDER}]},
    {"type": "tool", "content": "found"},
    {"type": "ai", "content": "Done."},
]


def calling(*ids, name="lookup", arguments='{"id": "O-42"}'):
    function = {"name": name, "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def user(text):
    return {"role": "user", "content": text}


OPENAI = [calling("a"), result("a", "found"), DONE]
N8N_STEP = {"action": {"tool": "lookup", "toolInput": ORDER}, "observation": "found"}


@pytest.mark.parametrize(
    "payload",
    [
        {"output": "Done.", "tool_calls": OURS},
        {"output": "Done.", "tool_calls": json.dumps(OURS)},
        {"output": "Done.", "tool_calls": OURS, "messages": OPENAI},
        {"output": "Done.", "tool_calls": [], "messages": OPENAI},
        {"output": "Done.", "tool_calls": [USE, FOUND]},
        {"output": "Done.", "messages": ANTHROPIC[:2]},
        {"messages": RAGAS},
        {"object": "response", "output": RESPONSES},
        {"type": "message", "role": "assistant", "content": [USE, FOUND, "Done."]},
        [{"output": "Done.", "intermediateSteps": [N8N_STEP]}],
        ANTHROPIC,
        [{**ANTHROPIC[0], "tool_calls": [{"id": "a", "name": "lookup"}]}, *OPENAI[1:]],
        OPENAI,
        [user("Before"), calling("a", name="old"), result("a", "x"), DONE, user("Now"), *OPENAI],
    ],
)
@pytest.mark.parametrize("send", [json.dumps, lambda value: value])
def test_every_shape_gives_the_same_reply(payload, send):
    reply = read_reply(send(payload), 1.5)
    assert (reply.output, reply.seconds) == ("Done.", 1.5)
    assert reply.tool_calls == (ToolCall("lookup", ORDER, "found"),)


@pytest.mark.parametrize(
    ("payload", "calls"),
    [
        ("Done.", None),
        ({"output": "Done."}, None),
        ({"output": "Done.", "tool_calls": None}, None),
        ({"output": "Done.", "messages": []}, None),
        ({"output": "Done.", "messages": [user("Hi")]}, None),
        ({"choices": [{"message": DONE}]}, None),
        ({"output": "Done.", "tool_calls": []}, ()),
        ([user("Hi"), DONE], ()),
    ],
)
def test_no_calls_is_not_the_same_as_not_knowing(payload, calls):
    assert read_reply(payload, 0).tool_calls == calls


@pytest.mark.parametrize(
    "text",
    [
        '{ "price":  5.10 }\n',
        "[1, 2]",
        "[]",
        '"quoted"',
        "null",
        "{broken",
        '{"messages": ["a", "b"]}',
        '{"choices": ["a", "b"]}',
        '[{"role": "user", "name": "Ann"}]',
        '[{"name": "Ann"}]',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_other_json_is_the_text_exactly_as_sent(text):
    reply = read_reply(text, 0)
    assert (reply.output, reply.tool_calls) == (text, None)


@pytest.mark.parametrize(
    "payload",
    [
        None,
        " \n",
        {"output": None},
        {"output": "", "tool_calls": []},
        {"object": "response", "output": []},
        [user("a"), DONE, user("b")],
    ],
)
def test_an_empty_reply_fails(payload):
    with pytest.raises(AgentFailed, match="empty"):
        read_reply(payload, 0)


def test_a_reply_of_calls_alone_is_not_empty():
    reply = read_reply({"choices": [{"message": calling("a")}]}, 0)
    assert (reply.output, reply.tool_calls) == ("", (ToolCall("lookup", ORDER),))


def test_a_reply_past_the_limit_fails():
    with pytest.raises(AgentFailed, match="10 MB"):
        read_reply("x" * 10_000_001, 0)


@pytest.mark.parametrize(
    "calls",
    [
        3,
        "",
        "it looked",
        {},
        [None],
        [{"arguments": {}}],
        [result("lost", "x")],
        [{"role": "assistant", "content": [{"toolUse": {"name": "refund"}}]}],
    ],
)
def test_unreadable_calls_never_pass_for_none(calls):
    with pytest.raises(UnreadableText):
        read_tool_calls(calls)
    with pytest.raises(AgentUnreachable, match="In the agent's reply"):
        read_reply({"output": "Done.", "tool_calls": calls}, 0)


def test_results_are_paired_by_id_even_when_ids_repeat():
    messages = [calling("a", "b", "c"), result("b", "2"), result("a", "1")]
    messages += [calling("a"), result("a", "4")]
    assert [call.result for call in read_tool_calls(messages)] == ["1", "2", None, "4"]


def test_a_reused_id_is_answered_for_its_latest_call():
    messages = [calling("a"), DONE, user("Again"), calling("a"), result("a", "2")]
    assert [call.result for call in read_tool_calls(messages)] == [None, "2"]


def test_a_call_with_broken_arguments_is_kept():
    (call,) = read_tool_calls([calling("a", arguments='{"id": ')])
    assert call == ToolCall("lookup", {"input": '{"id": '})


def test_deepeval_calls_are_read():
    calls = '[{"name": "lookup", "inputParameters": {"id": "O-42"}, "output": "found"}]'
    assert read_tool_calls(calls) == (ToolCall("lookup", ORDER, "found"),)


@pytest.mark.parametrize(
    ("fields", "failed"),
    [
        ({"result": "x", "is_error": True}, True),
        ({"error": "timed out"}, True),
        ({"success": False}, True),
        ({"result": {"error": "gone"}}, True),
        ({"result": '{"error": "gone"}'}, True),
        ({"result": " ERROR: gone"}, True),
        ({"result": {"error": None}}, False),
        ({"result": {"status": "failed"}}, False),
        ({"result": "No error: fine"}, False),
    ],
)
def test_an_error_result_marks_the_call(fields, failed):
    assert read_tool_calls([{"name": "lookup", **fields}])[0].failed is failed


def test_a_conversation_keeps_what_was_said_and_when_each_call_came():
    system = {"role": "system", "content": "Be kind."}
    turns, calls = read_messages([system, user("Hi"), *ANTHROPIC, user("More"), *OPENAI])
    done = Turn("assistant", "Done.")
    assert turns == (Turn("user", "Hi"), done, Turn("user", "More"), done)
    assert [call.turn for call in calls] == [0, 1]


@pytest.mark.parametrize(
    ("usage", "read"),
    [
        ({"prompt_tokens": 5, "completion_tokens": 2}, Usage(5, 2, None)),
        ({"input_tokens": 5, "cache_read_input_tokens": 4, "cost_usd": 0.1}, Usage(9, 0, 0.1)),
        ({"input_tokens": -1, "cost_usd": float("nan")}, None),
    ],
)
def test_usage_is_read_in_either_spelling(usage, read):
    assert read_reply({"output": "ok", "usage": usage}, 0).usage == read


def encodes(reply):
    return json.dumps(asdict(reply), allow_nan=False, ensure_ascii=False).encode("utf-8")


def test_values_that_json_cannot_hold_become_text():
    state = {"n": float("inf"), "big": 10**5000, date(2027, 2, 10): {1}, "text": "\ud83c"}
    state["self"] = state
    reply = read_reply({"output": "ok", "state": state}, 0)
    assert (reply.state["n"], reply.state["2027-02-10"]) == ("inf", [1])
    assert encodes(reply)
    deep = "[" * 500 + "]" * 500
    text = f'{{"output": "\\ud83c", "state": {{"a": NaN, "b": {"9" * 5000}, "c": {deep}}}}}'
    assert read_reply(text, 0).output == "\ufffd"
    assert encodes(read_reply(text, 0))


KEYS = st.sampled_from(
    [
        "output",
        "tool_calls",
        "messages",
        "role",
        "content",
        "type",
        "name",
        "arguments",
        "function",
        "id",
        "usage",
        "state",
        "choices",
        "message",
        "text",
        "result",
        "input_tokens",
    ]
)
WORDS = st.sampled_from(["assistant", "user", "tool", "tool_use", "tool_result", "text", "\ud800"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.sampled_from(ANTHROPIC),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=200)
@given(VALUES)
def test_any_payload_is_read_safely_or_explained(payload):
    with suppress(AgentFailed, AgentUnreachable):
        assert encodes(read_reply(payload, 0))


def test_every_call_in_tau_bench_is_paired_with_its_own_result():
    runs = json.loads(public("data/tau-bench/gpt-4o-airline.json").read_text("utf-8"))
    calls = [call for run in runs for call in read_messages(run["traj"])[1]]
    results = [each for run in runs for each in run["traj"] if each["role"] == "tool"]
    assert len(calls) == 1164
    assert [(call.name, call.result) for call in calls] == [
        (each["name"], each["content"]) for each in results
    ]
