"""What each way for a request to fail means: wait, ask differently, give up, or stop the run."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass

from operator_evals.claude.messages import TOO_LONG, Feature
from operator_evals.domain.errors import ModelError, RunStopped

LONGEST_WAIT = 120
"""Seconds. A server that asks for this long or longer is asking us to come back another time."""

_SPEND_LIMIT = re.compile(r"spend_limit|reached your specified")
_NO_CREDIT = re.compile(r"credit balance is too low|billing")
_ACCOUNT = re.compile(r"organization_|cmek_|inference_geo_required")
_OVERSIZED = re.compile(r"prompt is too long|context (?:size|window|length|limit)")
_FEATURE_NAMED = {
    Feature.EFFORT: re.compile(r"effort"),
    Feature.FORMAT: re.compile(r"output.(?:config.)?format|structured.output|json_schema|grammar"),
}


@dataclass(eq=False)
class PassingFault(Exception):
    """The same request may work later. `wait` is the seconds that the server asked for.

    Only where it was `refused` is the server known not to have acted on it.
    """

    what: str
    wait: float | None = None
    rate_limited: bool = False
    timed_out: bool = False
    refused: bool = False


@dataclass(eq=False)
class Unsupported(Exception):
    """The request would do without these features."""

    features: Set[Feature]


@dataclass(frozen=True, slots=True)
class Rejection:
    """An error response. `code` and `message` are the API's own, and may be empty."""

    status: int
    code: str
    message: str
    headers: Mapping[str, str]

    def meaning(self, model: str, features: Set[Feature]) -> Exception:
        """What to raise, given the model asked for and the features that the request used."""
        words = f"{self.code} {self.message}".lower()
        said = f"HTTP {self.status}: {self.message}" if self.message else f"HTTP {self.status}"
        if self.status < 500 and (advice := self._advice(model, words)):
            return RunStopped(f"{advice} ({said})")
        if self.status in (408, 409, 429) or self.status >= 500:
            return self._passing(said)
        if self.status == 413 or _OVERSIZED.search(words):
            return ModelError(f"{TOO_LONG} ({said})")
        named = {feature for feature in features if _FEATURE_NAMED[feature].search(words)}
        if named or (features and "output_config" in words):
            return Unsupported(named or set(features))
        return ModelError(f"Claude rejected the request ({said}).")

    def _advice(self, model: str, words: str) -> str:
        """The fix for a rejection that every other request would get too."""
        if self.status == 401:
            return "Claude did not accept the key. Set a working ANTHROPIC_API_KEY in .env."
        if _SPEND_LIMIT.search(words):
            return "The Anthropic account has reached its spend limit. Raise it in the Console."
        if self.status == 402 or _NO_CREDIT.search(words):
            return "The Anthropic account is out of credit. Add some under Billing in the Console."
        if self.status == 403 or _ACCOUNT.match(self.code):
            return f'This key may not use "{model}". Check its account in the Anthropic Console.'
        if self.status == 404:
            return f'No model "{model}" was found. Check model and base_url in the settings.'
        return ""

    def _passing(self, said: str) -> Exception:
        # A date is allowed here too, but the API never sends one; our own waits cover it.
        asked = self.headers.get("retry-after", "")
        wait = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else None
        if wait is not None and wait >= LONGEST_WAIT:
            return RunStopped(
                f"Claude asks for a wait of {wait / 60:,.0f} minutes. Try again then. ({said})"
            )
        if self.headers.get("x-should-retry") == "false":
            return ModelError(f"Claude could not answer ({said}).")
        return PassingFault(
            said, wait, rate_limited=self.status == 429, refused=self.status in (429, 529)
        )
