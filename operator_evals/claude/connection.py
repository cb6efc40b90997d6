"""One attempt at one request, through the SDK. It is slow to import: see `loading`."""

from collections.abc import Set
from functools import partial

import anthropic
import httpx2
import msgspec

from operator_evals.claude.faults import PassingFault, Rejection
from operator_evals.claude.messages import Feature, Message
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.text import excerpt

_CONNECT_SECONDS = 10
_READ_SECONDS = 60
_SLOWEST_TOKENS_A_SECOND = 40
_SHORTEST_SECRET = 8
_BAD_ADDRESS = (
    "The judge's base_url is not a web address. "
    "Write it like http://localhost:8080, in the settings or in ANTHROPIC_BASE_URL."
)


class Connection:
    def __init__(self, key: str, base_url: str) -> None:
        """Raises `RunStopped` if no request could be made with this key and address."""
        if not (key.isascii() and key.isprintable()):
            raise RunStopped("ANTHROPIC_API_KEY holds characters that no key has. Paste it again.")
        self._key = key
        try:
            self._sdk = anthropic.AsyncAnthropic(
                # With no key at all, the SDK would send a local server the user's saved sign-in.
                api_key=key or "none",
                base_url=base_url,
                max_retries=0,
                open_telemetry=False,  # or the judge's calls would land in the agent's own traces
                http_client=anthropic.DefaultAioHttpClient(),
            )
        except httpx2.InvalidURL:
            raise RunStopped(_BAD_ADDRESS) from None
        if self._sdk.base_url.scheme not in ("http", "https") or not self._sdk.base_url.host:
            raise RunStopped(_BAD_ADDRESS)

    async def send(
        self, body: bytes, model: str, features: Set[Feature], max_tokens: int
    ) -> Message:
        """Raises `PassingFault`, `Unsupported`, `ModelError` or `RunStopped`."""
        seconds = _READ_SECONDS + max_tokens / _SLOWEST_TOKENS_A_SECOND
        try:
            content = await self._request("/v1/messages", body, seconds)
            return msgspec.json.decode(content, type=Message)
        except anthropic.APIStatusError as error:
            raise self._rejection(error).meaning(model, features) from None
        except msgspec.DecodeError, UnicodeDecodeError:
            host = self._sdk.base_url.host
            raise PassingFault(f"{host} sent something that is not a Messages reply") from None

    async def exchange(
        self, path: str, body: bytes | None, model: str, seconds: float, if_absent: str
    ) -> bytes:
        """Post the body or, with none, get. `if_absent` is the message where nothing is there.

        Raises `PassingFault`, `ModelError` or `RunStopped`.
        """
        try:
            return await self._request(path, body, seconds)
        except anthropic.APIStatusError as error:
            if error.status_code in (404, 405, 501):
                raise RunStopped(if_absent) from None
            raise self._rejection(error).meaning(model, set()) from None

    async def _request(self, path: str, body: bytes | None, seconds: float) -> bytes:
        host = self._sdk.base_url.host
        timeout = httpx2.Timeout(seconds, connect=_CONNECT_SECONDS)
        # These spare the walk of every request, and the models built for every reply.
        send = self._sdk.get if body is None else partial(self._sdk.post, content=body)
        try:
            response = await send(path, cast_to=httpx2.Response, options={"timeout": timeout})
        except anthropic.APITimeoutError:
            raise PassingFault(f"{host} did not answer in time", timed_out=True) from None
        except anthropic.APIConnectionError:
            raise PassingFault(f"the connection to {host} failed") from None
        return response.content

    async def close(self) -> None:
        await self._sdk.close()

    def _rejection(self, error: anthropic.APIStatusError) -> Rejection:
        message = str(error.api_message or "")
        # Proxies quote the key that they refuse. A local server's may be a mere "x".
        if len(self._key) >= _SHORTEST_SECRET:
            message = message.replace(self._key, "[key]")
        code = error.error_code or ""
        return Rejection(error.status_code, code, excerpt(message, 300), error.response.headers)
