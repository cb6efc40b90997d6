"""Keeps the operator's own keys out of the store, the sheet and the judge's prompt."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.settings import AgentSettings, WebRequest
from operator_evals.settings import filled, variables_in
from operator_evals.workflows.project import Target

MASK = "[secret]"
_SHORTEST = 8
SECRET_NAME = re.compile(r"(?:key|token|secret|password|passwd|authorization|cookie)$", re.I)
_IN_ADDRESS = re.compile(r"://[^/:@]*:([^/@]+)@|(?:key|token|secret|code|sig)=([^&#]+)", re.I)
# Webhooks carry their key as a part of the path, which unlike a word has a digit or a capital.
_TOKEN = re.compile(r"(?<=[/:=])(?=[\w-]*[\dA-Z])[\w-]{16,}(?![\w.-])")


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        long_enough = {value.strip() for value in values if len(value.strip()) >= _SHORTEST}
        self._values = sorted(long_enough, key=len, reverse=True)
        self._encoded = [msgspec.json.encode(value)[1:-1] for value in self._values]

    def mask[T](self, thing: T) -> T:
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
    """Whatever is named like a secret, in the environment or in how the agent is reached.

    So is each address that alerts, hooks and the heartbeat go to, and the keys within it.
    """
    agent = target.settings
    hooks = [hook for hook in (agent.on_pause, agent.on_resume) if isinstance(hook, WebRequest)]
    headers = [
        pair for each in (agent.headers, *(h.headers for h in hooks)) for pair in each.items()
    ]
    in_headers = variables_in(*(value for _, value in headers))
    named = [*os.environ.items(), *((name, value.split(" ")[-1]) for name, value in headers)]
    values = [value for name, value in named if name in in_headers or SECRET_NAME.search(name)]
    addresses = list(_addresses(agent))
    values += ("".join(key) for url in (agent.url, *addresses) for key in _IN_ADDRESS.findall(url))
    return Secrets([*values, *addresses, *_TOKEN.findall(" ".join(addresses))])


def _addresses(agent: AgentSettings) -> Iterator[str]:
    hooks = [getattr(hook, "url", hook) for hook in (agent.on_pause, agent.on_resume)]
    for written in (*agent.destinations, agent.heartbeat, *hooks):
        with suppress(OperatorError):
            if isinstance(written, str) and re.match(r"\w+://", address := filled(written)):
                yield address
