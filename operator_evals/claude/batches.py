"""Anthropic's Message Batches: the same requests as live calls, answered later at half price."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec

from operator_evals.claude import messages, prices
from operator_evals.claude.faults import PassingFault, Rejection, Unsupported
from operator_evals.claude.messages import Feature, Message
from operator_evals.domain.errors import ModelError, RunStopped
from operator_evals.domain.evidence import Usage
from operator_evals.domain.model import Json
from operator_evals.domain.text import excerpt

if TYPE_CHECKING:
    from operator_evals.claude.connection import Connection

MOST_REQUESTS = 100_000
MOST_BYTES = 256_000_000
DAYS_KEPT = 29
_SHARE_OF_PRICE = 0.5
_PATH = "/v1/messages/batches"
_OPENING, _CLOSING = b'{"requests":[', b"]}"
_TRIES = 4
_SECONDS = 60
_SLOWEST_BYTES_A_SECOND = 100_000
_NO_BATCHES = "The judge's server has no Message Batches. Run without --batch, or check base_url."
_STATUS_OF = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
}


class Batch(msgspec.Struct, frozen=True):
    id: str
    created_at: datetime
    processing_status: str
    request_counts: dict[str, int]
    results_url: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.processing_status == "ended"

    @property
    def size(self) -> int:
        return sum(self.request_counts.values())


class _Page(msgspec.Struct):
    data: list[Batch]
    has_more: bool


class _Error(msgspec.Struct):
    type: str = ""
    message: str = ""
    error: _Error | None = None


class _Result(msgspec.Struct):
    type: str
    message: msgspec.Raw = msgspec.Raw()
    error: _Error | None = None


class _Line(msgspec.Struct):
    custom_id: str
    result: _Result


@dataclass(frozen=True, slots=True)
class Reply:
    """What came of one request: a `form`, or else a `problem`.

    Unless it is `final`, asking again may help: with more room if it was `cut_off`, and without
    the features that are `unsupported`.
    """

    usage: Usage = field(default_factory=Usage)
    form: Any = None
    problem: str = ""
    final: bool = False
    cut_off: bool = False
    unsupported: Set[Feature] = frozenset()


class MaybeSent(Exception):
    """The batch may or may not have been made, so it must not simply be sent again."""


def estimate(model: str, characters: int, output_tokens: int) -> float | None:
    live = prices.estimate(model, characters, output_tokens)
    return live and live * _SHARE_OF_PRICE


def seconds_to_send(body: bytes) -> float:
    return _SECONDS + len(body) / _SLOWEST_BYTES_A_SECOND


def request(name: str, body: Json) -> bytes:
    """Raises `ModelError` if it is too long."""
    return messages.encode({"custom_id": name, "params": body})


def packed(requests: Iterable[tuple[str, bytes]]) -> Iterator[tuple[list[str], bytes]]:
    """The names and the body of each batch that it takes to send these requests."""
    part: dict[str, bytes] = {}
    size = empty = len(_OPENING + _CLOSING)
    for name, encoded in requests:
        if part and (len(part) == MOST_REQUESTS or size + len(encoded) > MOST_BYTES):
            yield list(part), _body(part.values())
            part, size = {}, empty
        part[name] = encoded
        size += len(encoded) + 1
    if part:
        yield list(part), _body(part.values())


def _body(requests: Iterable[bytes]) -> bytes:
    return _OPENING + b",".join(requests) + _CLOSING


class Batches:
    """Each call raises `ModelError` or `RunStopped` where it cannot be done for now."""

    def __init__(self, connect: Callable[[], Awaitable[Connection]], model: str) -> None:
        self._connect = connect
        self._model = model

    async def newest(self) -> Batch | None:
        page = await self._get(f"{_PATH}?limit=1", _Page, _NO_BATCHES)
        return page.data[0] if page.data else None

    async def after(self, earlier: Batch | None) -> list[Batch]:
        """The account's batches since that one, which may have been deleted by now."""

        def is_later(batch: Batch) -> bool:
            return not earlier or (
                batch.id != earlier.id and batch.created_at >= earlier.created_at
            )

        found: list[Batch] = []
        while True:
            after = f"&after_id={quote(found[-1].id, safe='')}" if found else ""
            page = await self._get(f"{_PATH}?limit=100{after}", _Page, _NO_BATCHES)
            recent = list(itertools.takewhile(is_later, page.data))
            found += recent
            if not (recent and page.has_more) or len(recent) < len(page.data):
                return found

    async def find(self, batch_id: str) -> Batch:
        return await self._get(f"{_PATH}/{quote(batch_id, safe='')}", Batch, _lost(batch_id))

    async def create(self, body: bytes) -> Batch:
        """It is sent again only after a plain refusal. Also raises `MaybeSent`."""
        connection = await self._connect()

        async def post() -> Batch:
            try:
                seconds = seconds_to_send(body)
                reply = await connection.exchange(_PATH, body, self._model, seconds, _NO_BATCHES)
                return _decoded(reply, Batch)
            except PassingFault as fault:
                if fault.refused:
                    raise
                raise MaybeSent(fault.what) from None

        return await _patiently(post)

    async def replies(self, batch: Batch, names: Set[str]) -> dict[str, Reply]:
        """Those to the requests of these names, from a batch that has ended."""
        connection = await self._connect()
        lost = _lost(batch.id)
        if not (address := batch.results_url):
            raise RunStopped(lost)

        async def read() -> list[_Line]:
            content = await connection.exchange(address, None, self._model, _SECONDS, lost)
            lines = [_decoded(line, _Line) for line in content.splitlines() if line.strip()]
            if len(lines) < batch.size:
                raise PassingFault("the batch's results were cut short")
            return lines

        lines = (line for line in await _patiently(read) if line.custom_id in names)
        return {line.custom_id: _reply(line.result, self._model) for line in lines}

    async def _get[T](self, path: str, shape: type[T], if_absent: str) -> T:
        connection = await self._connect()

        async def get() -> T:
            content = await connection.exchange(path, None, self._model, _SECONDS, if_absent)
            return _decoded(content, shape)

        return await _patiently(get)


def _lost(batch_id: str) -> str:
    return f"The batch {batch_id} was not found. Use a key of the workspace that sent it."


def _decoded[T](content: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=shape)
    except msgspec.DecodeError, UnicodeDecodeError:
        raise PassingFault("the reply was not about Message Batches") from None


async def _patiently[T](call: Callable[[], Awaitable[T]]) -> T:
    """A few tries only, since the next sync tries again."""
    tries = 0
    while True:
        try:
            return await call()
        except PassingFault as fault:
            if (tries := tries + 1) == _TRIES:
                raise RunStopped(f"Claude kept failing ({fault.what}).") from None
            await asyncio.sleep(2.0 ** (tries - 3) if fault.wait is None else fault.wait)


def _reply(result: _Result, model: str) -> Reply:
    match result.type:
        case "succeeded":
            return _read(result.message, model)
        case "canceled":
            # Someone meant it to stop, so sending it again would spend against their will.
            return Reply(problem="The judge's batch was cancelled. Run it again.", final=True)
        case "expired":
            return Reply(problem="its batch expired")
    error = (result.error and result.error.error) or _Error()
    rejection = Rejection(_STATUS_OF.get(error.type, 500), "", excerpt(error.message, 300), {})
    match rejection.meaning(model, set(Feature)):
        case PassingFault(what=what):
            return Reply(problem=what)
        case Unsupported(features=features):
            return Reply(problem=rejection.message, unsupported=features)
        case other:
            return Reply(problem=str(other), final=True)


def _read(raw: msgspec.Raw, model: str) -> Reply:
    try:
        message = msgspec.json.decode(raw, type=Message)
    except msgspec.DecodeError, UnicodeDecodeError:
        return Reply(problem="it was not a Messages reply")
    live = message.usage.priced(model)
    usage = replace(live, cost_usd=live.cost_usd and live.cost_usd * _SHARE_OF_PRICE)
    try:
        return Reply(usage, messages.filled_in(message))
    except ValueError as error:
        return Reply(usage, problem=str(error), cut_off=message.stop_reason == "max_tokens")
    except ModelError as error:
        return Reply(usage, problem=str(error), final=True)
