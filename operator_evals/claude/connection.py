"""One attempt at one request, through the SDK. Importing this module takes over a second."""

from collections.abc import Set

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
        host = self._sdk.base_url.host
        seconds = _READ_SECONDS + max_tokens / _SLOWEST_TOKENS_A_SECOND
        try:
            # `post` spares the walk of every request, and the models built for every reply.
            response = await self._sdk.post(
                "/v1/messages",
                cast_to=httpx2.Response,
                content=body,
                options={"timeout": httpx2.Timeout(seconds, connect=_CONNECT_SECONDS)},
            )
            return msgspec.json.decode(response.content, type=Message)
        except anthropic.APIStatusError as error:
            raise self._rejection(error).meaning(model, features) from None
        except anthropic.APITimeoutError:
            raise PassingFault(f"{host} did not answer in time", timed_out=True) from None
        except anthropic.APIConnectionError:
            raise PassingFault(f"the connection to {host} failed") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise PassingFault(f"{host} sent something that is not a Messages reply") from None

    async def close(self) -> None:
        await self._sdk.close()

    def _rejection(self, error: anthropic.APIStatusError) -> Rejection:
        message = str(error.api_message or "")
        # Proxies quote the key that they refuse. A local server's may be a mere "x".
        if len(self._key) >= _SHORTEST_SECRET:
            message = message.replace(self._key, "[key]")
        code = error.error_code or ""
        return Rejection(error.status_code, code, excerpt(message, 300), error.response.headers)
