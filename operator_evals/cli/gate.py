import sys
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.domain.cases import Trials
from operator_evals.domain.gate import Decision
from operator_evals.domain.outcome import Outcome
from operator_evals.reports import gate as report
from operator_evals.reports import terminal
from operator_evals.reports.as_json import runs
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.gate import GateOptions, gate
from operator_evals.workflows.troubles import attempt


@click.command("gate")
@click.argument("agent")
@click.option("--candidate", required=True, metavar="OTHER", help="The agent that may replace it.")
@common.trials_option
@common.concurrency_option
@click.option(
    "--continue",
    "carry_on",
    is_flag=True,
    help="Settle the last gate from its ticks, or finish it if it was interrupted.",
)
@common.junit_option
@common.report_option("--markdown", "Also write a summary as Markdown.")
@common.settings_option
@common.json_option
def command(
    agent: str,
    candidate: str,
    trials: Trials | None,
    concurrency: int | None,
    carry_on: bool,
    junit: Path | None,
    markdown: Path | None,
    settings: Path | None,
    as_json: bool,
) -> None:
    """Run AGENT and a candidate on AGENT's cases, and apply the written gate.

    Exits 0 if the candidate may ship, 1 if the gate blocks, 2 if it cannot tell, and 4 while it
    waits for a person. The pause is ignored, so that a fix can ship.

    \b
    operator-evals gate refund-desk --candidate refund-desk-next
    operator-evals gate refund-desk --candidate refund-desk-next --continue
    """
    if carry_on and trials:
        raise click.UsageError("--continue keeps the trials that the gate began with.")
    options = GateOptions(candidate, trials, concurrency, carry_on)
    decision: Decision | None = None

    def work(target: Target, outcome: Outcome) -> None:
        nonlocal decision
        decision = gate(target, outcome, options, terminal.progress())

    with common.opened(settings, as_json) as project:
        outcome = attempt(project.target(agent), work)
        if decision and not as_json:
            report.show(decision, outcome)
        terminal.show_troubles(outcome)
        if junit:
            report.write_junit(junit, decision, outcome)
        if markdown:
            report.write_markdown(markdown, decision, outcome)
    if as_json:
        common.print_json({"gate": decision and report.as_json(decision), **runs([outcome])})
    sys.exit(outcome.exit)
