from functools import partial
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.reports.terminal import progress
from operator_evals.workflows.runs.regrade import regrade


@click.command("regrade")
@common.targets_argument
@click.option("--fresh", is_flag=True, help="Ask the judge again, even what it has answered.")
@common.settings_option
@common.json_option
def command(targets: tuple[str, ...], fresh: bool, settings: Path | None, as_json: bool) -> None:
    """Grade the stored outputs against today's criteria, without calling the agent.

    A regrade does not move the streak.

    \b
    operator-evals regrade event-promoter
    """
    with common.opened(settings, as_json) as project:
        work = partial(regrade, progress=progress(), fresh=fresh)
        outcomes = common.for_each(project, targets, work, as_json)
    common.end_with_runs(outcomes, as_json)
