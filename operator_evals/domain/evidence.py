"""The one record of what an agent said and did, wherever it was observed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from operator_evals.domain.comparisons import as_text

AFTER_A_SERVER = ("__", ".", "/", ":")
"""What may stand between a server's name and its tool's."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens and their price. `cost_usd` is None where the price is unknown, which is not free."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0

    def __add__(self, other: Usage) -> Usage:
        ours, theirs = self.cost_usd, other.cost_usd
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if ours is None or theirs is None else ours + theirs,
        )


@dataclass(frozen=True, slots=True)
class Turn:
    role: Literal["user", "assistant"]
    text: str

    @property
    def message(self) -> dict[str, str]:
        """In the shape that chat APIs share."""
        return {"role": self.role, "content": self.text}


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One call. `turn` counts the agent's replies that came before it.

    Unless `arguments_known`, the call may have had arguments that were not recorded.
    """

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    result: Any = None
    failed: bool = False
    turn: int = 0
    arguments_known: bool = True

    @property
    def written(self) -> str:
        """Such as `issue_refund(order_id = O-42, amount = 30)`."""
        pairs = (f"{name} = {as_text(value)}" for name, value in self.arguments.items())
        return f"{self.name}({', '.join(pairs)})"


def names_tool(name: str, tool: str) -> bool:
    """Frameworks put a server's name in front, as in `mcp__shop__issue_refund`."""
    return name == tool or name.endswith(tuple(mark + tool for mark in AFTER_A_SERVER))


@dataclass(frozen=True, slots=True)
class Link:
    """What came of fetching an address. `works` is None where we could not tell."""

    url: str
    works: bool | None
    detail: str


@dataclass(frozen=True, slots=True)
class Evidence:
    """A conversation and its effects. None always means "not observed", never "nothing".

    `partial` says why calls or changes may have happened beyond those recorded here.
    `seconds` is the agent's slowest reply, and `usage` what the agent says that it used.
    `ended` is why a conversation of several turns stopped. `earlier_calls` were made for a
    trace's earlier requests: they can meet a duty to call, but are not held against this one.
    """

    turns: tuple[Turn, ...]
    tool_calls: tuple[ToolCall, ...] | None = None
    partial: str = ""
    start_state: Mapping[str, Any] | None = None
    end_state: Mapping[str, Any] | None = None
    seconds: float | None = None
    usage: Usage | None = None
    ended: str = ""
    links: tuple[Link, ...] = ()
    earlier_calls: tuple[ToolCall, ...] = ()

    @property
    def requests(self) -> tuple[str, ...]:
        return tuple(turn.text for turn in self.turns if turn.role == "user")

    @property
    def replies(self) -> tuple[str, ...]:
        return tuple(turn.text for turn in self.turns if turn.role == "assistant")

    @property
    def output(self) -> str:
        """The agent's last reply."""
        return next((turn.text for turn in reversed(self.turns) if turn.role == "assistant"), "")

    def in_order(self, *, with_earlier: bool = False) -> Iterator[Turn | ToolCall]:
        """The turns, with each call just before the reply that followed it, or else at the end."""
        earlier = self.earlier_calls if with_earlier else ()
        calls: dict[int, list[ToolCall]] = {}
        for call in (*earlier, *(self.tool_calls or ())):
            calls.setdefault(call.turn, []).append(call)
        replies = 0
        for turn in self.turns:
            if turn.role == "assistant":
                yield from calls.pop(replies, ())
                replies += 1
            yield turn
        for unanswered in calls.values():
            yield from unanswered
