from functools import partial
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.domain.cases import Trials
from operator_evals.domain.outcome import Outcome
from operator_evals.domain.runs import Selection
from operator_evals.reports.terminal import NoProgress, progress, show, show_troubles
from operator_evals.workflows.project import Project
from operator_evals.workflows.runs.requests import request_runs
from operator_evals.workflows.runs.run import RunOptions, run


@click.command("run")
@common.targets_argument
@common.url_option
@common.command_option
@click.option("--tag", "tags", multiple=True, help="Only cases with this tag. May be repeated.")
@click.option("--case", "ids", multiple=True, metavar="ID", help="Only this case. May be repeated.")
@common.trials_option
@common.concurrency_option
@click.option("--continue", "carry_on", is_flag=True, help="Finish a run that was interrupted.")
@click.option("--due", is_flag=True, help="Only agents whose schedule says so. For cron and CI.")
@click.option(
    "--batch", is_flag=True, help="Judge later, at half price. sync collects the results."
)
@common.junit_option
@common.settings_option
@common.json_option
def command(
    targets: tuple[str, ...],
    url: str | None,
    agent_command: str | None,
    tags: tuple[str, ...],
    ids: tuple[str, ...],
    trials: Trials | None,
    concurrency: int | None,
    carry_on: bool,
    due: bool,
    batch: bool,
    junit: Path | None,
    settings: Path | None,
    as_json: bool,
) -> None:
    """Run the agent on each case, and write PASS or FAIL beside it.

    A TARGET is an agent's name, or a sheet's path or link. With none, every agent is run.

    \b
    operator-evals run
    operator-evals run cases.xlsx --url http://localhost:5678/webhook-test/promoter
    operator-evals run cases.xlsx --command "python agent.py" --tag refunds
    operator-evals run --due
    """
    if due and (tags or ids or trials or carry_on or url or agent_command):
        raise click.UsageError(
            "--due runs all of an agent's cases, as its settings say. "
            "Leave out --tag, --case, --trials, --continue, --url and --command."
        )
    with common.opened(settings, as_json) as project:
        project.reach(targets, url=url, command=agent_command)
        options = RunOptions(Selection(tags, ids, trials), concurrency, carry_on, batch=batch)
        if due:
            outcomes = _run_due(project, targets, options, as_json)
        else:
            if not carry_on:
                request_runs(project, targets, options.selection, batch)
            work = partial(run, options=options, progress=progress())
            outcomes = common.for_each(project, targets, work, as_json)
        if junit:
            from operator_evals.reports.junit import write_junit

            write_junit(junit, outcomes)
    common.end_with_runs(outcomes, as_json)


def _run_due(
    project: Project, targets: tuple[str, ...], options: RunOptions, as_json: bool
) -> list[Outcome]:
    """Silent where there was nothing to do, since cron mails whatever is printed."""
    from operator_evals.workflows.monitoring.scheduled import run_due

    outcomes = []
    for outcome in run_due(project, targets, options, NoProgress()):
        (show if (outcome.runs or outcome.notes) and not as_json else show_troubles)(outcome)
        outcomes.append(outcome)
    return outcomes
