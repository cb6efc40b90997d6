import click

from operator_evals.cli import common
from operator_evals.reports.terminal import say
from operator_evals.workflows.init import find_example, init


@click.command("init")
@click.option("--example", default="events", metavar="NAME", help="events (the default) or blog.")
@click.option(
    "--sheet", default="", metavar="PATH_OR_URL", help="A workbook or Google Sheet to use."
)
@click.option(
    "--credentials",
    type=click.Path(exists=True, dir_okay=False),
    help="For Google Sheets: the key file that you downloaded.",
)
@common.json_option
def command(example: str, sheet: str, credentials: str | None, as_json: bool) -> None:
    """Start a project in this folder, or add missing tabs to a sheet. Nothing is overwritten.

    \b
    operator-evals init
    operator-evals init --sheet my-cases.xlsx
    """
    with common.opened(None, as_json) as project:
        started = init(project, find_example(example), sheet, credentials=credentials or "")
        settings = project.settings.file.name
    if as_json:
        common.print_json(started)
        return
    if started.tabs_added:
        say(f"Added {', '.join(started.tabs_added)} to {started.sheet}")
    else:
        say(f"No tab was missing from {started.sheet}")
    if not started.settings_changed:
        say(f"{settings} already has it, as {started.agent}.")
        return
    say(f"Added {started.agent} to {settings}\n\nNext:")
    if started.has_sample_agent:
        say("  - Try it with the sample agent: operator-evals run")
        say("  - Put your own cases and criteria in the sheet.")
    else:
        say("  - Write your criteria in the Checklist tab, one YES/NO sentence a row.")
    say(f"  - In {settings}, name a test copy of your agent: one that cannot publish or pay.")
    say("  - Check it all, spending nothing: operator-evals validate")
