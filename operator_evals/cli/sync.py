from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.workflows.books.sync import sync


@click.command("sync")
@common.targets_argument
@common.settings_option
@common.json_option
def command(targets: tuple[str, ...], settings: Path | None, as_json: bool) -> None:
    """Write results that are still waiting, and take in reviewers' ticks and finished batches.

    It calls no agent. The exit code is that of each agent's latest run, and of any earlier
    results that it changed.

    \b
    operator-evals sync
    """
    with common.opened(settings, as_json) as project:
        outcomes = common.for_each(project, targets, sync, as_json)
    common.end_with_runs(outcomes, as_json)
