import sys
from pathlib import Path

import click

from operator_evals.calibration import Findings
from operator_evals.cli import common
from operator_evals.domain.outcome import Outcome
from operator_evals.reports import calibration, terminal
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.calibrate import OtherJudge, calibrate
from operator_evals.workflows.troubles import each_agent


@click.command("calibrate")
@common.targets_argument
@click.option("--model", default="", help="Try this model on the same labelled outputs.")
@click.option(
    "--judge-prompt",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Try these instructions on the same labelled outputs.",
)
@common.settings_option
@common.json_option
def command(
    targets: tuple[str, ...],
    model: str,
    judge_prompt: Path | None,
    settings: Path | None,
    as_json: bool,
) -> None:
    """Measure how well the judge agrees with reviewers' ticks and Human results.

    It takes ticks in first, as sync does. It spends nothing unless you try another judge, and
    that changes no result. Exits 2 on an error, else 0.

    \b
    operator-evals calibrate
    operator-evals calibrate event-promoter --model claude-haiku-5-5
    """
    other = OtherJudge(model, judge_prompt) if model or judge_prompt else None
    found: list[Findings] = []
    errors: list[str] = []
    warnings: list[str] = []

    def work(target: Target, outcome: Outcome) -> None:
        found.append(calibrate(target, outcome, other))
        if not as_json:
            calibration.show(found[-1])

    with common.opened(settings, as_json) as project:
        for outcome in each_agent(project, targets, work):
            terminal.show_troubles(outcome)
            if outcome.paused:
                terminal.say(outcome.state, colour="red", err=True)
            errors += outcome.errors
            warnings += outcome.warnings
    if as_json:
        agents = [calibration.as_json(each) for each in found]
        common.print_json({"agents": agents, "errors": errors, "warnings": warnings})
    sys.exit(2 if errors else 0)
