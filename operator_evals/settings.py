"""Reads `operator-evals.toml` and the `.env` file beside it."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from io import StringIO
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import msgspec

from operator_evals.domain.errors import OperatorError, UnreadableText, suggestion
from operator_evals.domain.production import ProductionSettings
from operator_evals.domain.settings import AgentSettings, GoogleSettings, JudgeSettings, WebRequest
from operator_evals.schedules import read_delay, read_schedule
from operator_evals.text_files import read_text

FILE_NAME = "operator-evals.toml"
PATH_VARIABLE = "OPERATOR_EVALS_SETTINGS"
KINDS = ("url", "command", "python", "prompt")
HOOKS = ("on_pause", "on_resume")
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_AT_LEAST = {"concurrency": 1, "max_turns": 1, "pause_after": 0, "timeout": 0.001, "budget_usd": 0}
_TYPES = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "array": "a list in [brackets]",
    "object": "a table in {braces}",
    "bool": "true or false",
}


@dataclass(frozen=True, slots=True)
class Settings:
    """The file as written. `${NAMES}` are filled only where used, so `status` needs no tokens."""

    file: Path
    judge: JudgeSettings = field(default_factory=JudgeSettings)
    google: GoogleSettings = field(default_factory=GoogleSettings)
    agents: Mapping[str, AgentSettings] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.file.parent

    def path(self, written: str) -> Path:
        """Paths are relative to the settings file, so that cron finds them."""
        return self.folder / Path(filled(written)).expanduser()


def load_settings(path: Path | None = None) -> Settings:
    """The named file, else the one in the working folder, else no settings at all."""
    named = path or os.environ.get(PATH_VARIABLE)
    path = Path(named or FILE_NAME).absolute()
    if path.is_dir():
        path /= FILE_NAME
    if named and not path.is_file():
        raise OperatorError(f"There is no settings file at {path}.")
    if (env := path.with_name(".env")).is_file():
        _load_env(env)
    if not path.is_file():
        return Settings(path)
    text = read_text(path)
    try:
        return _settings(path, tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise OperatorError(
            f"{path.name}: {error}. Text goes in straight quotes, "
            "and a Windows path in single ones: sheet = 'C:\\evals\\cases.xlsx'."
        ) from None
    except OperatorError as error:
        raise OperatorError(f"{path.name}, {error}") from None


def _load_env(path: Path) -> None:
    from dotenv import load_dotenv

    load_dotenv(stream=StringIO(read_text(path)))


def _settings(file: Path, document: dict[str, Any]) -> Settings:
    _check_keys("top level", document, ["judge", "google", "agents"])
    agents = document.get("agents", {})
    if not isinstance(agents, dict):
        raise OperatorError("[agents]: start each agent with a line such as [agents.my-agent].")
    return Settings(
        file,
        _section("[judge]", document.get("judge", {}), JudgeSettings),
        _section("[google]", document.get("google", {}), GoogleSettings),
        {name: _agent(f"[agents.{name}]", table) for name, table in agents.items()},
    )


def _check_keys(place: str, table: Mapping[str, Any], known: list[str]) -> None:
    for key in table:
        if key not in known:
            hint = suggestion(key, known) or f" The settings here are: {', '.join(known)}."
            raise OperatorError(f'{place}: "{key}" is not a setting.{hint}')


def _section[
    Section: (AgentSettings, JudgeSettings, GoogleSettings, ProductionSettings, WebRequest)
](place: str, table: Any, shape: type[Section]) -> Section:
    if not isinstance(table, dict):
        raise OperatorError(f"{place}: this must be a section, with its settings on lines below.")
    _check_keys(place, table, [each.name for each in fields(shape)])
    try:
        section = msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        found = re.match(r"Expected `([^`]+)`.* at `\$\.(\w+)", str(error))
        if not found:
            raise OperatorError(f"{place}: {str(error).replace('`', '')}.") from None
        wanted = " or ".join(_TYPES[name] for name in found[1].split(" | ") if name in _TYPES)
        raise OperatorError(f"{place}: {found[2]} must be {wanted}.") from None
    for key, least in _AT_LEAST.items():
        if not table.get(key, least) >= least:
            raise OperatorError(f"{place}: {key} must be at least {least}.")
    return section


def _agent(place: str, table: Any) -> AgentSettings:
    if isinstance(table, dict) and "production" in table:
        _section(f"{place[:-1]}.production]", table["production"], ProductionSettings)
    for hook in HOOKS:
        if isinstance(table, dict) and isinstance(table.get(hook), dict):
            _section(f"{place[:-1]}.{hook}]", table[hook], WebRequest)
    agent = _section(place, table, AgentSettings)
    if len(kinds := [kind for kind in KINDS if kind in table]) > 1:
        raise OperatorError(f"{place}: {' and '.join(kinds)} are both set. Keep one.")
    if kinds and agent.is_log:
        raise OperatorError(f"{place}: {kinds[0]} is empty. Fill it in, or remove it for a log.")
    try:
        zone_of(agent)
    except KeyError, ValueError, OSError:
        hint = suggestion(agent.timezone, available_timezones()) or ' Use one like "Europe/Rome".'
        raise OperatorError(f'{place}: "{agent.timezone}" is not a time zone.{hint}') from None
    _check_times(place, agent)
    _check_addresses(place, agent)
    return agent


def _check_times(place: str, agent: AgentSettings) -> None:
    try:
        read_delay(agent.confirm_after)
        if agent.schedule:
            read_schedule(agent.schedule)
    except UnreadableText as error:
        raise OperatorError(f"{place}: {error}") from None


def _check_addresses(place: str, agent: AgentSettings) -> None:
    """An address may hold a secret, so no message repeats one."""
    for address in agent.destinations:
        if not re.match(r"\w+://|\$\{", address):
            raise OperatorError(
                f"{place}: notify takes addresses such as a Slack webhook's, "
                '"mailto://user:${MAIL_PASSWORD}@gmail.com" or "tgram://${BOT_TOKEN}/CHAT_ID".'
            )
    urls = {"heartbeat": agent.heartbeat} if agent.heartbeat else {}
    for hook in HOOKS:
        if isinstance(request := getattr(agent, hook), WebRequest):
            urls[f"the url of {hook}"] = request.url
            if request.method.upper() not in _METHODS:
                raise OperatorError(f"{place}: {hook}'s method is one of {', '.join(_METHODS)}.")
    for name, url in urls.items():
        if not (is_web_address(url) or url.startswith("${")):
            raise OperatorError(f"{place}: {name} must start with https:// or http://.")


def is_web_address(text: str) -> bool:
    return text.lower().startswith(("https://", "http://"))


def zone_of(agent: AgentSettings) -> ZoneInfo | None:
    """None stands for this machine's own time zone."""
    return ZoneInfo(agent.timezone) if agent.timezone else None


def filled[T](value: T) -> T:
    """The setting with each `${NAME}` in it replaced from the environment."""

    def lookup(found: re.Match[str]) -> str:
        if not (text := os.environ.get(found[1], "").strip()):
            raise OperatorError(
                f"The settings use {found[0]}, which is not set. "
                f"Add a line {found[1]}=… to the .env file beside them."
            )
        return text

    result: Any = value
    if isinstance(value, str):
        result = _VARIABLE.sub(lookup, value)
    elif isinstance(value, dict):
        result = {key: filled(item) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        result = type(value)(map(filled, value))
    return result  # type: ignore[no-any-return]


def ready_to_call(settings: Settings, agent: AgentSettings) -> AgentSettings:
    """The agent's settings with its address, secrets and prompt's path filled in."""
    return replace(
        agent,
        url=filled(agent.url),
        headers=filled(agent.headers),
        body=filled(agent.body),
        prompt=agent.prompt and str(settings.path(agent.prompt)),
    )


def variables_in(*texts: str) -> set[str]:
    """The `${NAMES}` that these settings use."""
    return set(_VARIABLE.findall(" ".join(texts)))
