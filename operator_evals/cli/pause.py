from functools import partial
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.workflows.monitoring.pausing import pause


@click.command("pause")
@click.argument("agent")
@common.reason_option
@common.settings_option
@common.json_option
def command(agent: str, reason: str, settings: Path | None, as_json: bool) -> None:
    """Pause an agent by hand. It stays paused until it is resumed.

    \b
    operator-evals pause event-promoter --reason "Wrong prices in the feed"
    """
    with common.opened(settings, as_json) as project:
        outcomes = common.for_each(project, [agent], partial(pause, reason=reason), as_json)
    common.end_with_agents(outcomes, as_json)
