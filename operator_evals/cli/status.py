from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.workflows.monitoring.status import status


@click.command("status")
@click.argument("agents", metavar="[AGENT]...", nargs=-1)
@common.settings_option
@common.json_option
def command(agents: tuple[str, ...], settings: Path | None, as_json: bool) -> None:
    """Say whether an agent is paused. Exits 3 if it is, 2 if that cannot be told, else 0.

    \b
    operator-evals status event-promoter && ./publish.sh
    """
    with common.opened(settings, as_json, patient=False) as project:
        outcomes = common.for_each(project, agents, status, as_json)
    common.end_with_agents(outcomes, as_json, 3 * any(outcome.paused for outcome in outcomes))
