from functools import partial
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.workflows.monitoring.pausing import resume


@click.command("resume")
@click.argument("agent")
@common.reason_option
@common.settings_option
@common.json_option
def command(agent: str, reason: str, settings: Path | None, as_json: bool) -> None:
    """Lift the pause and clear the streak.

    \b
    operator-evals resume event-promoter --reason "The ticket link is back"
    """
    with common.opened(settings, as_json) as project:
        outcomes = common.for_each(project, [agent], partial(resume, reason=reason), as_json)
    common.end_with_agents(outcomes, as_json)
