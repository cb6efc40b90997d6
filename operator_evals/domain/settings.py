"""The sections of `operator-evals.toml`, once read: paths are absolute and `${NAMES}` filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from operator_evals.domain.production import ProductionSettings


@dataclass(frozen=True, slots=True)
class JudgeSettings:
    model: str = "claude-sonnet-5-6"
    base_url: str = ""
    concurrency: int = 8
    budget_usd: float | None = None


@dataclass(frozen=True, slots=True)
class GoogleSettings:
    """`credentials` is a service account's key, or an OAuth client for a person's own sign-in."""

    credentials: str = ""
    endpoint: str = ""


@dataclass(frozen=True, slots=True)
class WebRequest:
    """A hook that calls an address. With no `body`, the event is sent as JSON."""

    url: str
    method: str = "POST"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class AgentSettings:
    """At most one of `url`, `command`, `python` and `prompt` is set. With none, it is a log."""

    sheet: str
    tab: str = ""
    checklist: str = ""
    input: str = ""

    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | dict[str, Any] | None = None
    output_path: str = ""
    command: str | tuple[str, ...] = ""
    python: str = ""
    prompt: str = ""
    model: str = ""
    timeout: float = 120
    concurrency: int = 4

    max_turns: int = 8
    tools_host: str = "127.0.0.1"
    tools_port: int = 0
    tools_public_url: str = ""
    reset: str | tuple[str, ...] = ""
    read_state: str | tuple[str, ...] = ""

    judge_prompt: str = ""
    allow_hosts: tuple[str, ...] = ()

    pause_after: int = 2
    on_pause: str | tuple[str, ...] | WebRequest = ""
    on_resume: str | tuple[str, ...] | WebRequest = ""
    notify: str | tuple[str, ...] = ()

    schedule: str = ""
    timezone: str = ""
    confirm_after: bool | float | str = True
    heartbeat: str = ""

    review_cases_after_days: int = 90
    production: ProductionSettings = field(default_factory=ProductionSettings)

    @property
    def is_log(self) -> bool:
        return not (self.url or self.command or self.python or self.prompt)

    @property
    def destinations(self) -> tuple[str, ...]:
        """Each address in `notify`, once."""
        listed = (self.notify,) if isinstance(self.notify, str) else self.notify
        return tuple(dict.fromkeys(filter(None, map(str.strip, listed))))
