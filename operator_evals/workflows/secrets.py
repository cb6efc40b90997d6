"""Keeps the operator's own keys out of the store, the sheet and the judge's prompt."""

import os
import re
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from operator_evals.settings import variables_in
from operator_evals.workflows.project import Target

MASK = "[secret]"
_SHORTEST = 8
_SECRET_NAME = re.compile(r"(?:key|token|secret|password|passwd|authorization|cookie)$", re.I)
_IN_ADDRESS = re.compile(r"://[^/:@]*:([^/@]+)@|(?:key|token|secret|code|sig)=([^&#]+)", re.I)

T = TypeVar("T")


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        long_enough = {value.strip() for value in values if len(value.strip()) >= _SHORTEST}
        self._values = sorted(long_enough, key=len, reverse=True)
        self._encoded = [msgspec.json.encode(value)[1:-1] for value in self._values]

    def mask(self, thing: T) -> T:
        """The text or record with every secret in it masked; the same object if it has none."""
        encoded = msgspec.json.encode(thing) if self._values else b""
        if not any(secret in encoded for secret in self._encoded):
            return thing
        return msgspec.convert(self._masked(msgspec.json.decode(encoded)), type(thing))

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        if isinstance(value, str):
            for secret in self._values:
                value = value.replace(secret, MASK)
        return value


def secrets_of(target: Target) -> Secrets:
    """Whatever is named like a secret, in the environment or in how the agent is reached."""
    agent = target.settings
    in_headers = variables_in(agent)
    named = [*os.environ.items(), *((k, v.split(" ")[-1]) for k, v in agent.headers.items())]
    values = [value for name, value in named if name in in_headers or _SECRET_NAME.search(name)]
    return Secrets([*values, *map("".join, _IN_ADDRESS.findall(agent.url))])
