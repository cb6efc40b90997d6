import sys
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.domain.outcome import Outcome
from operator_evals.domain.validation import Validation
from operator_evals.reports import terminal, validation
from operator_evals.workflows.project import Target
from operator_evals.workflows.starting.validate import validate
from operator_evals.workflows.troubles import each_agent


@click.command("validate")
@common.targets_argument
@common.url_option
@common.command_option
@common.settings_option
@common.json_option
def command(
    targets: tuple[str, ...],
    url: str | None,
    agent_command: str | None,
    settings: Path | None,
    as_json: bool,
) -> None:
    """Read everything and spend nothing: every problem, who decides each criterion, the cost.

    It also shows what the cases leave untested. Exits 2 if a run or a gate would be refused.

    \b
    operator-evals validate cases.xlsx
    """
    found: list[Validation] = []
    errors: list[str] = []
    warnings: list[str] = []

    def work(target: Target, outcome: Outcome) -> None:
        found.append(validate(target, outcome))
        if not as_json:
            validation.show(found[-1])

    with common.opened(settings, as_json) as project:
        project.reach(targets, url=url, command=agent_command)
        for outcome in each_agent(project, targets, work):
            terminal.show_troubles(outcome, most_warnings=None)
            errors += outcome.errors
            warnings += outcome.warnings
    if as_json:
        agents = [validation.as_json(each) for each in found]
        common.print_json({"agents": agents, "errors": errors, "warnings": warnings})
    elif not errors:
        terminal.say("Nothing stands in the way of a run.", colour="green")
    sys.exit(2 if errors else 0)
