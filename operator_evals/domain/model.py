"""The model seam: what the judge, a simulated customer and a `prompt` agent need of Claude."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from operator_evals.domain.agent import Tool
from operator_evals.domain.evidence import Usage

Json = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Prompt:
    """`messages` are in the Messages API's shape. `system` is the part that calls share."""

    system: str
    messages: Sequence[Json]
    tools: Sequence[Tool] = ()
    max_tokens: int = 4096


@dataclass(frozen=True, slots=True)
class Completion:
    """`content` is the reply's blocks in the Messages API's shape, fit to be sent back.

    `seconds` is the answered attempt alone, with no queueing or waiting out of limits.
    """

    content: Sequence[Json]
    stop_reason: str
    usage: Usage
    seconds: float


def object_schema(properties: Json) -> Json:
    """An object with just these properties, as structured output demands."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class Model(Protocol):
    """Both calls wait out passing faults, then raise `ModelError` or `RunStopped`."""

    @property
    def name(self) -> str: ...

    async def complete(self, prompt: Prompt) -> Completion:
        """One free-form reply, whatever its stop reason."""

    async def fill_in[T](self, prompt: Prompt, schema: Json, read: Callable[[Any], T]) -> T:
        """A whole reply in the schema's shape, decoded and passed through `read`.

        A reply that is cut off, or for which `read` raises `ValueError`, is asked for again.
        """
