import sys
from collections.abc import Sequence
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.domain.outcome import Exit, Outcome
from operator_evals.domain.production import Promotion
from operator_evals.reports.as_json import runs
from operator_evals.reports.production import show_promotion
from operator_evals.reports.terminal import say, show_troubles
from operator_evals.workflows.production.promote import PromoteOptions, promote
from operator_evals.workflows.project import Target
from operator_evals.workflows.troubles import attempt


@click.command("promote")
@click.argument("agent")
@click.argument("trace", metavar="TRACE_ID")
@common.reason_option
@click.option(
    "--input",
    "turns",
    multiple=True,
    metavar="TEXT",
    help="The customer's words, without names or addresses. Repeat it for each turn.",
)
@common.settings_option
@common.json_option
def command(
    agent: str,
    trace: str,
    reason: str,
    turns: tuple[str, ...],
    settings: Path | None,
    as_json: bool,
) -> None:
    """Add a production trace to the cases as a draft, and run it.

    If the failure comes back, the case becomes active and the exit code is 0. If it stays a
    draft, the exit code is 4. The start of the trace's id will do.

    \b
    operator-evals promote refunds 4bf92f35 --reason "Refunded more than the limit"
    """
    options = PromoteOptions(reason, turns, _ask if sys.stdin.isatty() and not as_json else None)
    promotion: Promotion | None = None

    def work(target: Target, outcome: Outcome) -> None:
        nonlocal promotion
        promotion = promote(target, outcome, trace, options)

    with common.opened(settings, as_json) as project:
        outcome = attempt(project.target(agent), work)
    if as_json:
        show_troubles(outcome)
        common.print_json({**runs([outcome]), "promotion": promotion})
    else:
        show_promotion(outcome, promotion)
    if outcome.errors or not promotion:
        sys.exit(Exit.NOT_EVALUATED)
    sys.exit(Exit.PASSED if promotion.is_active else Exit.WAITING)


def _ask(turns: Sequence[str]) -> list[str]:
    say("Names and addresses cannot be masked here. Type the customer's words without them.")
    cleaned = []
    for turn in turns:
        say(f"\nThey said: {turn}")
        cleaned.append(click.prompt("Cleaned"))
    return cleaned
