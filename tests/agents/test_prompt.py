import asyncio
from dataclasses import astuple

import pytest
from support.messages_server import tool_use

from operator_evals.agents.connect import templates
from operator_evals.agents.prompt import MAX_ROUNDS
from operator_evals.claude.client import Claude
from operator_evals.domain.agent import Tool
from operator_evals.domain.errors import (
    AgentFailed,
    AgentUnreachable,
    ModelError,
    OperatorError,
    RunStopped,
)
from operator_evals.domain.evidence import ToolCall, Usage
from operator_evals.domain.model import Completion
from operator_evals.domain.settings import AgentSettings, JudgeSettings


def says(text, stop_reason="end_turn", seconds=0.01):
    return Completion([{"type": "text", "text": text}], stop_reason, Usage(10, 2, 0.5), seconds)


def uses(*names, seconds=0.01):
    blocks = [{"type": "tool_use", "id": name, "name": name, "input": {"id": 1}} for name in names]
    return Completion(blocks, "tool_use", Usage(10, 2, 0.5), seconds)


class Scripted:
    def __init__(self, *script, queue_seconds=0):
        self.script, self.prompts, self.queue_seconds = list(script), [], queue_seconds

    async def complete(self, prompt):
        self.prompts.append(prompt)
        await asyncio.sleep(self.queue_seconds)
        if isinstance(step := self.script.pop(0), Exception):
            raise step
        return step


class Shop:
    tools = (Tool("lookup", "Find an order.", {"type": "object", "properties": {}}),)

    def call(self, name, arguments):
        known = name == "lookup"
        return ToolCall(name, arguments, {"total": 30} if known else "error: unknown", not known)


@pytest.fixture
def prompted(reach, tmp_path):
    def write(text, model, **settings):
        (tmp_path / "prompt.md").write_text(text, "utf-8-sig")
        return reach(model, prompt=str(tmp_path / "prompt.md"), **settings)

    return write


def test_the_file_is_the_system_prompt(prompted, tmp_path):
    model = Scripted(says('{"output": "as asked"}'))
    reply = prompted("Promote {{event}}.", model)("a", "b", "c", variables={"event": "Jazz"})
    assert (reply.output, reply.tool_calls) == ('{"output": "as asked"}', ())
    assert model.prompts[0].system == "Promote Jazz."
    assert [message["content"] for message in model.prompts[0].messages] == ["a", "b", "c"]
    settings = AgentSettings("s", prompt=str(tmp_path / "prompt.md"))
    assert templates(settings) == ["Promote {{event}}."]


def test_a_file_that_holds_the_input_is_the_first_message(prompted):
    model = Scripted(says("ok"))
    prompted("Translate: {{input}}", model)("a", "b", "c")
    assert model.prompts[0].system == ""
    assert [each["content"] for each in model.prompts[0].messages] == ["Translate: a", "b", "c"]


def test_tools_are_called_until_there_is_a_reply(prompted):
    model = Scripted(uses("lookup", "refund"), says("It is $30."))
    reply = prompted("Help.", model)(toolbox=Shop())
    assert [call.name for call in reply.tool_calls] == ["lookup", "refund"]
    assert (reply.output, reply.seconds, reply.usage) == ("It is $30.", 0.02, Usage(20, 4, 1.0))
    results = model.prompts[1].messages[-1]["content"]
    assert [(each["tool_use_id"], each["content"], each["is_error"]) for each in results] == [
        ("lookup", '{"total": 30}', False),
        ("refund", "error: unknown", True),
    ]


def test_a_later_turn_remembers_what_the_tools_said(prompted):
    model = Scripted(uses("lookup"), says("Refund it?"), says("Done."))
    ask = prompted("Help.", model)
    ask("hi", toolbox=Shop())
    assert ask("hi", "Refund it?", "yes", toolbox=Shop()).tool_calls == ()
    assert model.prompts[2].messages[:3] == model.prompts[1].messages
    assert model.prompts[2].messages[4:] == ({"role": "user", "content": "yes"},)


def test_queueing_does_not_count_against_the_time_limit(prompted):
    assert prompted("Help.", Scripted(says("ok"), queue_seconds=0.1), timeout=0.02)().output == "ok"


@pytest.mark.parametrize(
    ("script", "error", "words"),
    [
        ([uses("lookup")] * MAX_ROUNDS, AgentFailed, "still calling tools"),
        ([uses("lookup", seconds=70), says("ok", seconds=70)], AgentFailed, "within 120 s"),
        ([says(" ")], AgentFailed, "empty"),
        ([says("Once upon", "max_tokens")], AgentUnreachable, "cut off"),
        ([ModelError("Overloaded.")], AgentUnreachable, "Overloaded"),
        ([RunStopped("Budget.")], RunStopped, "Budget"),
    ],
)
def test_faults_go_to_whoever_caused_them(prompted, script, error, words):
    with pytest.raises(error, match=words):
        prompted("Help.", Scripted(*script))(toolbox=Shop())


def test_a_missing_key_file_or_text_is_refused(prompted, reach, tmp_path):
    with pytest.raises(OperatorError, match="ANTHROPIC_API_KEY"):
        prompted("Help.", None)
    with pytest.raises(OperatorError, match="empty"):
        prompted("\n", Scripted())
    with pytest.raises(OperatorError, match=r"gone\.md"):
        reach(Scripted(), prompt=str(tmp_path / "gone.md"))


def test_a_conversation_with_tools_is_accepted_by_the_messages_api(prompted, claude):
    claude.queue(tool_use("lookup", id="O-42"), "Refund it?", tool_use("refund"), "I could not.")
    client = Claude(JudgeSettings())
    ask = prompted("The customer wrote: {{input}}", client.model())
    try:
        first = ask("hi", toolbox=Shop())
        second = ask("hi", first.output, "yes", toolbox=Shop())
    finally:
        ask.run(client.close())
    assert first.tool_calls == (ToolCall("lookup", {"id": "O-42"}, {"total": 30}),)
    assert (second.output, second.tool_calls[0].failed) == ("I could not.", True)
    assert '{"total": 30}' in claude.requests[-1].text
    assert astuple(first.usage + second.usage) == pytest.approx(astuple(client.spent))
