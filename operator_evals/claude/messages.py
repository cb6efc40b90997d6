"""The bodies of Messages requests and replies. Nothing here sends anything."""

import json
import re
from collections.abc import Set
from enum import Enum
from typing import Annotated, Any

import msgspec

from operator_evals.claude import prices
from operator_evals.domain.errors import ModelError
from operator_evals.domain.evidence import Usage
from operator_evals.domain.model import Json, Prompt

TOO_LONG = (
    "The text is too long for the model to read, and is never cut to fit. "
    "Have the agent write less, or choose a model with a larger context."
)
_LARGEST_REQUEST = 32_000_000
_FEWEST_CACHED_TOKENS = {"haiku-4-": 4096, "sonnet-4-": 1024, "opus-4-": 1024}
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_Count = Annotated[int, msgspec.Meta(ge=0)] | None


class Feature(Enum):
    """A part of a request that some models reject, and that we can do without."""

    EFFORT = "effort"
    FORMAT = "format"


class Tokens(msgspec.Struct, frozen=True):
    input_tokens: _Count = None
    output_tokens: _Count = None
    cache_read_input_tokens: _Count = None
    cache_creation_input_tokens: _Count = None

    def priced(self, model: str) -> Usage:
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        # The API leaves cached tokens out of `input_tokens`.
        taken, given = (self.input_tokens or 0) + read + written, self.output_tokens or 0
        return Usage(taken, given, prices.cost(model, taken, given, read, written))


class Message(msgspec.Struct, frozen=True):
    """The fields of a reply that we read."""

    content: list[dict[str, Any]]
    stop_reason: str
    usage: Tokens = Tokens()


def features_of(model: str) -> set[Feature]:
    """What to try first. A model that we do not know is assumed to take everything."""
    return {Feature.FORMAT} if "haiku-4-5" in model else set(Feature)


def is_cacheable(model: str, prompt: Prompt) -> bool:
    """Whether the system prompt is likely to reach the fewest tokens that the model caches."""
    fewest = next((n for name, n in _FEWEST_CACHED_TOKENS.items() if name in model), 512)
    return len(prompt.system) >= fewest * 4


def request_body(model: str, prompt: Prompt, schema: Json | None, features: Set[Feature]) -> Json:
    """With a schema, the request is for a filled-in form, at low effort.

    A free-form reply keeps the model's own effort, since it may be the very agent under test.
    """
    body: dict[str, Any] = {
        "model": model,
        "max_tokens": prompt.max_tokens,
        "messages": list(prompt.messages),
    }
    system, config = prompt.system, dict[str, Any]()
    if schema is not None:
        if Feature.EFFORT in features:
            config["effort"] = "low"
        if Feature.FORMAT in features:
            config["format"] = {"type": "json_schema", "schema": schema}
        else:
            system += f"\n\nReply with only JSON that fits this schema: {json.dumps(schema)}"
    if config:
        body["output_config"] = config
    if system.strip():
        mark = {"cache_control": {"type": "ephemeral"}} if is_cacheable(model, prompt) else {}
        body["system"] = [{"type": "text", "text": system, **mark}]
    if prompt.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in prompt.tools
        ]
    return body


def encode(body: Json) -> bytes:
    """Half of a surrogate pair, which no UTF-8 can carry, becomes a question mark."""
    encoded = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")
    if len(encoded) > _LARGEST_REQUEST:
        raise ModelError(TOO_LONG)
    return encoded


def reusable_blocks(message: Message) -> list[Json]:
    """The API may answer with a blank text block, but rejects one that is sent back."""
    return [b for b in message.content if b.get("type") != "text" or _text(b)]


def filled_in(message: Message) -> Any:
    """The JSON of a finished reply.

    Raises `ValueError` where asking again may help, and `ModelError` where it cannot.
    """
    match message.stop_reason:
        case "end_turn":
            pass
        case "refusal":
            raise ModelError("Claude declined to answer about this text. Check it yourself.")
        case "model_context_window_exceeded":
            raise ModelError(TOO_LONG)
        case "max_tokens":
            raise ValueError("it was cut off")
        case other:
            raise ValueError(f"it ended with {other}")
    texts = [_text(block) for block in reusable_blocks(message) if block.get("type") == "text"]
    if not texts:
        raise ValueError("it was empty")
    # JSON is never picked out of prose, where it may be a quotation from the agent's output.
    fenced = _FENCED.fullmatch(texts[-1])
    try:
        return msgspec.json.decode(fenced[1] if fenced else texts[-1])
    except msgspec.DecodeError, RecursionError:
        raise ValueError("it was not JSON") from None


def _text(block: Json) -> str:
    text = block.get("text")
    return text.strip() if isinstance(text, str) else ""
