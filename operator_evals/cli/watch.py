import asyncio
import os
from contextlib import suppress
from pathlib import Path

import click
from msgspec import json

from operator_evals.cli import common
from operator_evals.reports.terminal import say
from operator_evals.workflows.monitoring.scheduled import scheduled_names
from operator_evals.workflows.monitoring.watch import Watch
from operator_evals.workflows.project import Project


@click.command("watch")
@common.targets_argument
@common.settings_option
@common.json_option
def command(targets: tuple[str, ...], settings: Path | None, as_json: bool) -> None:
    """Stay up, and run agents on their schedules.

    It follows changes to the settings. Stop it with Ctrl-C: a run that is cut short is carried on
    next time. With --json, it prints a line of JSON whenever an agent has been run.

    \b
    operator-evals watch
    operator-evals watch event-promoter
    """
    environment = dict(os.environ)
    with common.errors_told(as_json=as_json), suppress(KeyboardInterrupt):
        with Project(settings) as project:
            names = scheduled_names(project, targets)
        for name in names:
            say(f"Watching {name}: {project.settings.agents[name].schedule}.", err=True)
        on_json = _print_line if as_json else None
        followed = names if targets else ()
        watch = Watch(project.settings.file, followed, environment, _print_trouble, on_json)
        asyncio.run(watch.until_cancelled())
    say("Stopped watching.", err=True)


def _print_trouble(trouble: str) -> None:
    say(f"Error: {trouble}", colour="red", err=True)


def _print_line(printed: bytes) -> None:
    document = json.decode(printed)
    if document["runs"] or document["errors"]:
        click.echo(json.encode(document))
