"""An agent that is a prompt file, run on Claude with the sandbox's tools."""

from dataclasses import replace
from pathlib import Path

from operator_evals.agents.requests import fill_in, out_of_time
from operator_evals.domain.agent import Reply, Request
from operator_evals.domain.comparisons import as_text
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, ModelError, OperatorError
from operator_evals.domain.evidence import ToolCall, Turn, Usage
from operator_evals.domain.json_values import plain
from operator_evals.domain.model import Completion, Json, Model, Prompt
from operator_evals.domain.placeholders import names_in
from operator_evals.domain.settings import AgentSettings
from operator_evals.domain.transcripts import read_messages
from operator_evals.text_files import read_text

MAX_ROUNDS = 25
_MAX_TOKENS = 16_000


def read_prompt(path: str) -> str:
    text = read_text(Path(path))
    if not text.strip():
        raise OperatorError(f"{path}: the file is empty. Write the agent's instructions in it.")
    return text


class PromptAgent:
    def __init__(self, settings: AgentSettings, model: Model | None) -> None:
        self._template = read_prompt(settings.prompt)
        if model is None:
            raise OperatorError(
                f"{settings.prompt}: a `prompt` agent runs on Claude, and there is no key. "
                "Set ANTHROPIC_API_KEY in the environment or in .env."
            )
        self._model = model
        self._names = names_in(self._template)
        self._timeout = settings.timeout
        # A request holds only what was said, but a real agent remembers what its tools told it.
        self._histories: dict[tuple[str, int, tuple[Turn, ...]], list[Json]] = {}

    async def answer(self, request: Request) -> Reply:
        system, messages = self._opening(request)
        toolbox = request.toolbox
        tools = toolbox.tools if toolbox else ()
        calls: list[ToolCall] = []
        output, seconds, usage = "", 0.0, Usage()
        for _ in range(MAX_ROUNDS):
            completion = await self._complete(Prompt(system, tuple(messages), tools, _MAX_TOKENS))
            seconds, usage = seconds + completion.seconds, usage + completion.usage
            if seconds > self._timeout:
                raise AgentFailed(out_of_time(self._timeout))
            content = plain(completion.content)
            if content:
                messages.append({"role": "assistant", "content": content})
            said, _ = read_messages([{"role": "assistant", "content": content}])
            output = "\n".join(turn.text for turn in said) or output
            uses = [block for block in content if block["type"] == "tool_use"]
            if not uses or toolbox is None:
                break
            made = [toolbox.call(use["name"], use["input"]) for use in uses]
            calls += made
            messages.append(
                {"role": "user", "content": list(map(_result, uses, made, strict=True))}
            )
        else:
            raise AgentFailed(f"The agent was still calling tools after {MAX_ROUNDS} rounds.")
        if not output and not calls:
            raise AgentFailed(f"The agent's reply was empty ({completion.stop_reason}).")
        if tools:
            turns = (*request.messages, Turn("assistant", output))
            self._histories[request.case_id, request.trial, turns] = messages
        return Reply(output, seconds, tuple(calls), usage=usage)

    async def close(self) -> None:
        """The model belongs to the caller."""
        self._histories.clear()

    def _opening(self, request: Request) -> tuple[str, list[Json]]:
        """The system prompt and the messages. A file that holds the input is the first message."""
        if "messages" in self._names:
            return "", [{"role": "user", "content": fill_in(self._template, request)}]
        first, *later = request.messages
        system = fill_in(self._template, replace(request, messages=(first,)))
        if "input" in self._names or not first.text.strip():
            system, first = "", Turn("user", system)
        history = self._histories.pop((request.case_id, request.trial, request.messages[:-1]), [])
        turns = later[-1:] if history else [first, *later]
        said = [turn.message for turn in turns if turn.text.strip()]
        return system, [*history, *said]

    async def _complete(self, prompt: Prompt) -> Completion:
        try:
            completion = await self._model.complete(prompt)
        except ModelError as error:
            raise AgentUnreachable(f"The prompt could not be run. {error}") from None
        if completion.stop_reason in ("max_tokens", "model_context_window_exceeded"):
            raise AgentUnreachable(
                f"The reply was cut off: a `prompt` agent has room for {_MAX_TOKENS:,} tokens. "
                "Have the prompt ask for less."
            )
        return completion


def _result(use: Json, call: ToolCall) -> Json:
    return {
        "type": "tool_result",
        "tool_use_id": use["id"],
        "content": as_text(plain(call.result)) or "(nothing)",
        "is_error": call.failed,
    }
