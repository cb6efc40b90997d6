"""The HTTP side of `serve`: OTLP traces in, and each agent's pause out."""

import asyncio
import hmac
import ipaddress
import time
import zlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from operator_evals.domain.errors import OperatorError, UnreadableText
from operator_evals.domain.production import TEST_TRACE
from operator_evals.domain.spans import Span
from operator_evals.domain.text import excerpt
from operator_evals.store.traces import TESTS, TraceStore
from operator_evals.traces import otlp
from operator_evals.workflows.monitoring.status import is_paused
from operator_evals.workflows.production.desk import Desk
from operator_evals.workflows.troubles import TROUBLES, in_words

LARGEST_BODY = 64 * 1024 * 1024
QUIET_SECONDS = 2
"""A trace is graded once it has gained no span for this long."""

_BODIES_AT_ONCE = 4
_SECONDS_TO_SEND = 30
_SECONDS_OF_DOUBT = 5
_GZIP_OR_DEFLATE = zlib.MAX_WBITS | 32
_TOO_LARGE = "The request is over 64 MiB. Lower the sender's OTEL_BSP_MAX_EXPORT_BATCH_SIZE."

Sorted = tuple[otlp.Decoded, Mapping[str, list[Span]]]


class _Refusal(Exception):
    def __init__(self, status: int, message: str, **headers: str) -> None:
        self.status, self.message = status, message
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def desks_by_service(desks: Mapping[str, Desk]) -> dict[str, Desk]:
    """An agent answers to its own name, and to those in its `service`, which come first."""
    named: dict[str, Desk] = {}
    for name, desk in desks.items():
        for service in desk.target.settings.production.services:
            if (other := named.setdefault(service, desk)) is not desk:
                raise OperatorError(
                    f'{other.target.name} and {name} both have the service "{service}". '
                    "Keep it for one of them."
                )
    return {**desks, **named}


class Receiver:
    """`desks` are by agent. `warn` hears of spans that were turned away."""

    def __init__(
        self,
        store: TraceStore,
        desks: Mapping[str, Desk],
        settings: Path,
        token: str,
        warn: Callable[[str], None],
    ) -> None:
        self._store = store
        self._desks = desks
        self._services = desks_by_service(desks)
        self._settings = settings
        self._token = token
        self._warn = warn
        self._room = asyncio.Semaphore(_BODIES_AT_ONCE)
        self._decoding = asyncio.Lock()
        self._asking: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._doubts: dict[str, tuple[float, str]] = {}

    def runner(self) -> web.AppRunner:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            return await self._answer(request, handler)

        app = web.Application(client_max_size=LARGEST_BODY, middlewares=[guarded])
        app.router.add_post("/v1/traces", self._take_in)
        app.router.add_get("/agents/{name}/status", self._status)
        return web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=5)

    async def _answer(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            self._admit(request)
            return await handler(request)
        except web.HTTPRequestEntityTooLarge:
            refusal = _Refusal(413, _TOO_LARGE)
        except web.HTTPClientError as error:
            served = "This serves only POST /v1/traces and GET /agents/NAME/status."
            refusal = _Refusal(error.status, served)
        except _Refusal as error:
            refusal = error
        kind = otlp.media_type(request.content_type) or otlp.JSON
        body = otlp.encode_status(refusal.message, kind)
        return web.Response(
            status=refusal.status, body=body, content_type=kind, headers=refusal.headers
        )

    def _admit(self, request: web.Request) -> None:
        headers = request.headers
        if "Origin" in headers or headers.get("Sec-Fetch-Site", "none") != "none":
            raise _Refusal(403, "Web pages may not use this server.")
        if self._token:
            scheme, _, sent = headers.get("Authorization", "").partition(" ")
            is_ours = hmac.compare_digest(_bytes(sent.strip()), _bytes(self._token))
            if scheme.lower() != "bearer" or not is_ours:
                fix = "Send the server's token in the header Authorization: Bearer TOKEN."
                raise _Refusal(401, fix, WWW_Authenticate="Bearer")
        elif not _names_this_machine(request):
            # A tunnel, or a web page whose own name has been pointed at this machine.
            raise _Refusal(403, "To be reached by any name but localhost, serve needs a token.")

    async def _take_in(self, request: web.Request) -> web.Response:
        if not (kind := otlp.media_type(request.content_type)):
            raise _Refusal(415, f"Send the Content-Type {otlp.PROTOBUF} or {otlp.JSON}.")
        encoding = request.headers.get("Content-Encoding", "").lower()
        if encoding not in ("", "identity", "gzip", "deflate"):
            raise _Refusal(415, "Compress the request with gzip, or not at all.")
        if (request.content_length or 0) > LARGEST_BODY:
            raise _Refusal(413, _TOO_LARGE)
        async with self._room:
            body = await _body_of(request)
            async with self._decoding:
                is_packed = encoding in ("gzip", "deflate")
                decoded, by_agent = await asyncio.to_thread(self._sort, body, is_packed, kind)
        try:
            with self._store.transaction():
                for agent, spans in by_agent.items():
                    self._store.of(agent).add(spans, live=True, quiet=QUIET_SECONDS)
        except TROUBLES as error:
            self._warn(f"Spans could not be stored. {in_words(error)}")
            raise _Refusal(503, "The spans could not be stored.", Retry_After="2") from None
        if decoded.rejected:
            self._warn(f"Spans were turned away. {decoded.reason}")
        return web.Response(body=otlp.encode_response(decoded, kind), content_type=kind)

    def _sort(self, body: bytes, is_packed: bool, kind: str) -> Sorted:
        """The request's spans, masked, by agent."""
        try:
            decoded = otlp.decode_request(_unpacked(body) if is_packed else body, kind)
        except UnreadableText as error:
            raise _Refusal(400, str(error)) from None
        by_agent: dict[str, list[Span]] = defaultdict(list)
        strangers = []
        for span in decoded.spans:
            if span.trace_id.startswith(TEST_TRACE):
                # These hold a case's words, not a customer's, and its checks need them whole.
                for desk in self._desks.values():
                    span = desk.secrets.mask(span)
                by_agent[TESTS].append(span)
            elif owner := self._services.get(span.service):
                by_agent[owner.target.name] += owner.masked([span])
            else:
                strangers.append(span.service)
        if strangers:
            reason = (
                f'No agent has the service name "{excerpt(strangers[0], 60)}". Set the sender\'s '
                'OTEL_SERVICE_NAME to an agent\'s name, or put service = "…" under '
                f"[agents.NAME.production]. {decoded.reason}"
            )
            rejected = decoded.rejected + len(strangers)
            decoded = replace(decoded, rejected=rejected, reason=reason.strip())
        return replace(decoded, spans=()), by_agent

    async def _status(self, request: web.Request) -> web.Response:
        """Where we cannot tell there is no `paused` at all, so nothing can read it as false."""
        name = request.match_info["name"]
        if name not in self._desks:
            raise _Refusal(404, f'There is no agent called "{excerpt(name, 60)}".')
        async with self._asking[name]:
            # A busy agent must not hammer a sheet that has just failed to answer.
            until, doubt = self._doubts.get(name, (0, ""))
            if time.monotonic() >= until:
                try:
                    paused = await asyncio.to_thread(is_paused, name, self._settings)
                    answer = {"agent": name, "paused": paused}
                    return web.json_response(answer, headers={"Cache-Control": "no-store"})
                except TROUBLES as error:
                    doubt = in_words(error)
                    self._doubts[name] = time.monotonic() + _SECONDS_OF_DOUBT, doubt
        raise _Refusal(503, doubt, Retry_After=str(_SECONDS_OF_DOUBT))


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _names_this_machine(request: web.Request) -> bool:
    try:
        host = request.url.host or ""
    except ValueError:
        return False
    return is_loopback(host) or host == "host.docker.internal"


async def _body_of(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(_SECONDS_TO_SEND):
            return await request.read()
    except OSError, web.RequestPayloadError:
        raise _Refusal(503, "The request did not arrive whole.", Retry_After="1") from None


def _unpacked(body: bytes) -> bytes:
    unpacker = zlib.decompressobj(_GZIP_OR_DEFLATE)
    try:
        whole = unpacker.decompress(body, LARGEST_BODY + 1)
    except zlib.error:
        raise _Refusal(400, "The request is not compressed as its header says.") from None
    if len(whole) > LARGEST_BODY:
        raise _Refusal(413, _TOO_LARGE)
    if body and (not unpacker.eof or unpacker.unused_data):
        raise _Refusal(400, "The request is not one whole compressed stream.")
    return whole
