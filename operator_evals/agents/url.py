"""An agent behind a web address."""

import asyncio
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import aiohttp
from yarl import URL

from operator_evals.agents.body import Body, OutputPath
from operator_evals.agents.endpoint import Endpoint, shown
from operator_evals.agents.requests import as_json, fields_of, out_of_time
from operator_evals.domain.agent import Reply, Request
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, OperatorError
from operator_evals.domain.settings import AgentSettings
from operator_evals.domain.transcripts import (
    MAX_REPLY_BYTES,
    TOO_LONG,
    decoded,
    read_reply,
    read_reply_at,
)

_CONNECT_SECONDS = 30
_MAX_REDIRECTS = 3
# Shorter than any common server keeps an idle connection (gunicorn: 2 s), so we close first.
_IDLE_SECONDS = 1
# A close that crossed our request on the wire reaches us within a round trip.
_ROUND_TRIP_SECONDS = 0.5
_FIXES = {
    401: "Check the credentials in `headers`.",
    403: "Check the credentials in `headers`, and that this machine is allowed in.",
    404: "Check `url`, and that the agent is published.",
    405: "Check `url`: it must accept POST.",
    407: "Check the credentials in the proxy's address.",
    413: "Shorten the input, or raise the server's limit.",
    429: "Lower `concurrency`, or try later.",
}


@dataclass(slots=True)
class _Attempt:
    """One POST. The agent's clock starts once there is a connection."""

    deadline: asyncio.Timeout
    connected_at: float | None = None
    reused: bool = False
    answering: bool = False

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.connected_at if self.connected_at else 0.0


class UrlAgent:
    def __init__(self, settings: AgentSettings) -> None:
        self._endpoint = Endpoint(settings.url, settings.headers)
        self._body = None if settings.body is None else Body(settings.body)
        self._path = OutputPath(settings.output_path) if settings.output_path else None
        self._timeout = settings.timeout
        self._place = shown(self._endpoint.url)
        self._keep_alive = True
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    async def answer(self, request: Request) -> Reply:
        sent = as_json(self._body.filled(request) if self._body else fields_of(request)).encode()
        url = self._endpoint.url
        for _ in range(_MAX_REDIRECTS + 1):
            response, text, seconds = await self._post(url, sent)
            if not 300 <= response.status < 400:
                self._check(response, text)
                return self._read(response, text, seconds)
            url = self._redirected(url, response)
        raise AgentUnreachable(f"{self._place} redirects again and again. Check `url`.")

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _session(self) -> aiohttp.ClientSession:
        if self._keep_alive not in self._sessions:
            trace = aiohttp.TraceConfig()
            trace.on_connection_create_end.append(self._connected)
            trace.on_connection_reuseconn.append(self._connected)
            self._sessions[self._keep_alive] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS)
                if self._keep_alive
                else aiohttp.TCPConnector(limit=0, force_close=True),
                # A cookie would carry one case's session into the next.
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                trace_configs=[trace],
                max_field_size=65536,
            )
        return self._sessions[self._keep_alive]

    async def _connected(self, _: object, context: SimpleNamespace, event: object) -> None:
        attempt: _Attempt = context.trace_request_ctx
        attempt.connected_at = time.perf_counter()
        attempt.reused = isinstance(event, aiohttp.TraceConnectionReuseconnParams)
        if not attempt.deadline.expired():
            attempt.deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)

    async def _post(self, url: URL, sent: bytes) -> tuple[aiohttp.ClientResponse, str, float]:
        """aiohttp repeats only idempotent methods, so this is sent at most once."""
        # The loop takes two turns to notice an idle connection that the server has closed.
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        attempt = _Attempt(asyncio.timeout(min(_CONNECT_SECONDS, max(self._timeout, 1))))
        try:
            async with (
                attempt.deadline,
                self._session().post(
                    url,
                    data=sent,
                    headers=self._endpoint.headers,
                    proxy=self._endpoint.proxy,
                    allow_redirects=False,
                    trace_request_ctx=attempt,
                ) as response,
            ):
                attempt.answering = True
                return response, await _text_of(response), attempt.seconds
        except (aiohttp.ClientError, OSError) as error:
            raise self._explained(error, attempt) from None

    def _explained(self, error: Exception, attempt: _Attempt) -> OperatorError:
        """In our own words, since the library's may hold the whole address."""
        if attempt.connected_at is None:
            through = " through the proxy" if self._endpoint.proxy else ""
            return AgentUnreachable(f"Could not connect to {self._place}{through}: {_why(error)}")
        if isinstance(error, TimeoutError):
            return AgentFailed(out_of_time(self._timeout))
        if isinstance(error, aiohttp.ClientResponseError):
            return AgentUnreachable(f"{self._place} did not answer in HTTP. Check `url`.")
        if attempt.reused and not attempt.answering and attempt.seconds < _ROUND_TRIP_SECONDS:
            # With a new connection for each call, no later drop is in doubt.
            self._keep_alive = False
            return AgentUnreachable(
                f"{self._place} closed a connection just as this call was sent on it. The call "
                "may have arrived, so it was not sent again. Run the case again."
            )
        return AgentFailed("The agent dropped the connection before it had finished answering.")

    def _redirected(self, url: URL, response: aiohttp.ClientResponse) -> URL:
        """Only 307 and 308 ask for the same POST; the others may come after the agent acted."""
        where = "another address"
        with suppress(KeyError, ValueError):
            target = url.join(URL(response.headers["Location"]))
            if response.status in (307, 308) and self._endpoint.may_follow(target):
                return target
            where = self._endpoint.quoted(shown(target))
        raise AgentUnreachable(
            f"{self._place} redirects to {where} (HTTP {response.status}). If the agent is there, "
            "put that in `url`. If it is a sign-in page, add credentials to `headers`."
        )

    def _check(self, response: aiohttp.ClientResponse, text: str) -> None:
        status = response.status
        if status < 300:
            return
        said = f" It said: {self._endpoint.quoted(text)}" if text.strip() else ""
        if self._endpoint.proxy and response.url.scheme == "http" and status in (502, 503, 504):
            raise AgentUnreachable(
                f"The proxy answered HTTP {status} for {self._place}. Check that the agent is "
                f"running, or add its host to NO_PROXY.{said}"
            )
        if status >= 500:
            raise AgentFailed(f"The agent answered HTTP {status}.{said}")
        fix = _FIXES.get(status, "Check that `body` and `headers` are what it expects.")
        raise AgentUnreachable(f"{self._place} refused the call with HTTP {status}. {fix}{said}")

    def _read(self, response: aiohttp.ClientResponse, text: str, seconds: float) -> Reply:
        if response.content_type == "text/event-stream":
            raise AgentUnreachable(
                f"{self._place} answered with a stream of events. Turn its streaming off, "
                "as with stream = false in `body`."
            )
        if len(text) < 50 and decoded(text) == {"message": "Workflow was started"}:
            raise AgentUnreachable(
                f"{self._place} answered before its workflow had run. In n8n's Webhook node, "
                'set Respond to "When Last Node Finishes".'
            )
        if self._path and text.strip():
            whole = decoded(text)
            try:
                part = self._path.find(whole)
            except LookupError:
                raise AgentUnreachable(
                    f"The reply has nothing at {self._path.text}. Check `output_path` against "
                    f"what arrived: {self._endpoint.quoted(text)}"
                ) from None
            return read_reply_at(whole, part, seconds)
        if response.content_type == "application/json" and text.startswith(('"', "null")):
            # Web frameworks encode a returned string, or nothing, as JSON.
            with suppress(ValueError):
                return read_reply(json.loads(text), seconds)
        return read_reply(text, seconds)


async def _text_of(response: aiohttp.ClientResponse) -> str:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise AgentFailed(TOO_LONG)
    try:
        return content.decode(response.charset or "utf-8", "replace").removeprefix("\ufeff")
    except LookupError:
        raise AgentUnreachable(
            "The reply's Content-Type names an unknown charset. Have the agent send utf-8."
        ) from None


def _why(error: Exception) -> str:
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is not trusted. Renew it, or name its issuer in SSL_CERT_FILE."
        case aiohttp.ClientSSLError():
            return "no secure connection could be made. Check whether `url` should start http://."
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {error.status}. Check HTTPS_PROXY and NO_PROXY."
        case aiohttp.ClientConnectorDNSError():
            return "the host's name was not found. Check `url` and the network."
    number = error.errno if isinstance(error, OSError) else None
    reason = os.strerror(number).lower() if number else "there was no answer"
    return f"{reason}. Check `url`, and that the agent is running."
