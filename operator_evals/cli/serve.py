import os
from functools import lru_cache
from pathlib import Path
from time import monotonic

import click

from operator_evals.cli import common
from operator_evals.reports.terminal import say
from operator_evals.workflows.production.serve import TOKEN_VARIABLE, serve

_SECONDS_BETWEEN_REPEATS = 600


class _Terminal:
    def note(self, text: str) -> None:
        say(text)

    def warn(self, text: str) -> None:
        _warn_once(text, monotonic() // _SECONDS_BETWEEN_REPEATS)


@lru_cache(maxsize=256)
def _warn_once(text: str, _period: float) -> None:
    say(f"Warning: {text}", colour="yellow", err=True)


@click.command("serve")
@click.option("--host", default="127.0.0.1", help="Where to listen. The default is this machine.")
@click.option(
    "--port", default=4318, type=click.IntRange(0, 65535), help="4318, or 0 for any free port."
)
@click.option(
    "--token",
    default="",
    help=f"What senders must present. Needed for any other host. Better set as {TOKEN_VARIABLE}.",
)
@common.settings_option
def command(host: str, port: int, token: str, settings: Path | None) -> None:
    """Take in OpenTelemetry traces, and grade them against each agent's checklist.

    Send them to /v1/traces, with the agent's name as the service name. An agent can ask
    /agents/NAME/status whether it is paused. Stop it with Ctrl-C.

    \b
    operator-evals serve
    OTEL_SERVICE_NAME=refunds OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 python agent.py
    """
    with common.opened(settings, as_json=False) as project:
        token = token or os.environ.get(TOKEN_VARIABLE, "")
        serve(project, host, port, token.strip(), _Terminal())
