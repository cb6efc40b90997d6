"""An agent behind a web address."""

import json
import os
import re
from contextlib import suppress

import aiohttp
from yarl import URL

from operator_evals.agents.body import Body, OutputPath
from operator_evals.agents.connections import Attempt, Connector
from operator_evals.agents.endpoint import Endpoint, shown
from operator_evals.agents.requests import answered_only, as_json, fields_of, out_of_time
from operator_evals.domain.agent import Reply, Request
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, OperatorError
from operator_evals.domain.json_values import decoded
from operator_evals.domain.replies import (
    MAX_REPLY_BYTES,
    TOO_LONG,
    is_no_answer,
    read_data,
    read_reply,
    read_reply_at,
)
from operator_evals.domain.settings import AgentSettings

_MAX_REDIRECTS = 3
_FIXES = {
    401: "Check the credentials in `headers`.",
    403: "Check the credentials in `headers`, and that this machine is allowed in.",
    404: "Check `url`, and that the agent is published.",
    405: "Check `url`: it must accept POST.",
    407: "Check the credentials in the proxy's address.",
    413: "Shorten the input, or raise the server's limit.",
    429: "Lower `concurrency`, or try later.",
}
_WEB_PAGE = re.compile(r"\s*<(?:!doctype )?html", re.IGNORECASE)


class UrlAgent:
    def __init__(self, settings: AgentSettings) -> None:
        self._endpoint = Endpoint(settings.url, settings.headers)
        self._body = None if settings.body is None else Body(settings.body)
        self._path = OutputPath(settings.output_path) if settings.output_path else None
        self._timeout = settings.timeout
        self._place = shown(self._endpoint.url)
        self._session: aiohttp.ClientSession | None = None

    async def answer(self, request: Request) -> Reply:
        sent = as_json(self._body.filled(request) if self._body else fields_of(request)).encode()
        url = self._endpoint.url
        traced = {"traceparent": request.traceparent} if request.traceparent else {}
        for _ in range(_MAX_REDIRECTS + 1):
            response, text, seconds = await self._post(url, sent, traced | self._endpoint.headers)
            if not 300 <= response.status < 400:
                self._check(response, text)
                return self._read(response, text, seconds)
            url = self._redirected(url, response)
        raise AgentUnreachable(f"{self._place} redirects again and again. Check `url`.")

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    async def _post(
        self, url: URL, sent: bytes, headers: dict[str, str]
    ) -> tuple[aiohttp.ClientResponse, str, float]:
        """aiohttp repeats only idempotent methods, so this is sent at most once."""
        if self._session is None:
            self._connector = Connector()
            self._session = aiohttp.ClientSession(
                connector=self._connector,
                # A cookie would carry one case's session into the next.
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                max_field_size=65536,
            )
        with Attempt(self._timeout) as attempt:
            try:
                async with (
                    attempt.deadline,
                    self._session.post(
                        url,
                        data=sent,
                        headers=headers,
                        proxy=self._endpoint.proxy,
                        allow_redirects=False,
                    ) as response,
                ):
                    return response, await _text_of(response), attempt.seconds
            except (aiohttp.ClientError, OSError) as error:
                raise await self._explained(error, attempt) from None

    async def _explained(self, error: Exception, attempt: Attempt) -> OperatorError:
        """In our own words, since the library's may hold the whole address."""
        if not attempt.connected:
            through = " through the proxy" if self._endpoint.proxy else ""
            return AgentUnreachable(f"Could not connect to {self._place}{through}: {_why(error)}")
        if isinstance(error, TimeoutError):
            return AgentFailed(out_of_time(self._timeout))
        if isinstance(error, aiohttp.ClientResponseError):
            return AgentUnreachable(f"{self._place} did not answer in HTTP. Check `url`.")
        if not isinstance(error, aiohttp.ClientPayloadError) and await attempt.may_be_stale(error):
            # With a new connection for each call, no later drop is in doubt.
            self._connector.reuse = False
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
        if response.content_type == "text/html" and _WEB_PAGE.match(text):
            raise AgentUnreachable(
                f"{self._place} answered with a web page, perhaps one that asks to sign in. Check "
                '`url` and `headers`. If the page is the reply, send it as {"output": "…"}.'
            )
        if self._path and not self._path.text:
            return read_reply({"output": text}, seconds)
        is_json = response.content_type == "application/json"
        if is_json and len(text) < 5000 and is_no_answer(decoded(text), has_path=bool(self._path)):
            quoted = self._endpoint.quoted(text)
            raise AgentFailed(answered_only(quoted, 'set output_path = "$"'))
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
        if is_json and text.startswith(('"', "null")):
            # Web frameworks encode a returned string, or nothing, as JSON.
            with suppress(ValueError):
                return read_reply(json.loads(text), seconds)
        return (read_data if is_json else read_reply)(text, seconds)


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
