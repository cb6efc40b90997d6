"""The agent seam."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from operator_evals.domain.evidence import ToolCall, Turn, Usage


@dataclass(frozen=True, slots=True)
class Tool:
    """A sandbox tool as an agent sees it. `schema` is the JSON Schema of its arguments."""

    name: str
    description: str
    schema: Mapping[str, Any]


class Toolbox(Protocol):
    """One trial's pretend tools. It records every call, and a bad one is a failed call."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    def call(self, name: str, arguments: Mapping[str, Any]) -> ToolCall: ...


@dataclass(frozen=True, slots=True)
class Request:
    """One turn for the agent. `messages` ends with the customer's newest words.

    `variables` only fill the operator's own templates; they are not sent as such.
    `traceparent` is the W3C trace context under which an instrumented agent records this turn.
    """

    case_id: str
    trial: int
    messages: tuple[Turn, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    tools_url: str = ""
    toolbox: Toolbox | None = None
    traceparent: str = ""

    @property
    def input(self) -> str:
        return self.messages[-1].text


@dataclass(frozen=True, slots=True)
class Reply:
    """None means that the agent did not say. `tool_calls` are those of this turn alone."""

    output: str
    seconds: float
    tool_calls: tuple[ToolCall, ...] | None = None
    state: Mapping[str, Any] | None = None
    usage: Usage | None = None


class Agent(Protocol):
    async def answer(self, request: Request) -> Reply:
        """Send the request once. Raises `AgentFailed` or `AgentUnreachable`."""

    async def close(self) -> None:
        """Release connections, and stop whatever is still running."""
