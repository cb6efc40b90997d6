from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.domain.text import count
from operator_evals.reports.terminal import say
from operator_evals.sheets.opening import DELIMITED
from operator_evals.workflows.starting.init import Started, find_example, init


@click.command("init")
@click.option("--example", metavar="NAME", help="events (the default), blog or refunds.")
@click.option(
    "--sheet", default="", metavar="PATH_OR_URL", help="A workbook or Google Sheet to use."
)
@click.option(
    "--credentials",
    type=click.Path(exists=True, dir_okay=False),
    help="For Google Sheets: the key file that you downloaded.",
)
@click.option(
    "--from",
    "log",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Make a draft case of each conversation or trace in this file.",
)
@click.option("--cleaned", is_flag=True, help="That file holds no names or addresses.")
@common.json_option
def command(
    example: str | None,
    sheet: str,
    credentials: str | None,
    log: Path | None,
    cleaned: bool,
    as_json: bool,
) -> None:
    """Start a project in this folder, or add missing tabs to a sheet. Nothing is overwritten.

    \b
    operator-evals init
    operator-evals init --example refunds
    operator-evals init --sheet my-cases.xlsx
    operator-evals init --from conversations.jsonl
    """
    if log and example:
        raise click.UsageError("Give either --example or --from.")
    with common.opened(None, as_json) as project:
        chosen = find_example(example) if example else None
        if log:
            from operator_evals.workflows.starting.init_from_logs import init_from

            started = init_from(project, log, sheet, credentials or "", is_clean=cleaned)
        else:
            started = init(project, chosen, sheet, credentials=credentials or "")
        settings = project.settings.file.name
    if as_json:
        common.print_json(started)
    else:
        _show(started, settings)


def _show(started: Started, settings: str) -> None:
    is_csv = started.sheet.lower().endswith(DELIMITED)
    if started.tabs_added:
        say(f"Added {', '.join(started.tabs_added)} to {started.sheet}")
    elif not started.drafts_added:
        say(f"Nothing was changed in {started.sheet}")
    if started.drafts_added:
        say(
            f"Added {count(started.drafts_added, 'draft case')} to {started.sheet}. "
            "Set Status to active for each that is worth keeping."
        )
    if started.drafts_left_out:
        say(f"The file has {started.drafts_left_out:,} more. Run this again for the next of them.")
    if not started.settings_changed:
        say(f"{settings} already has it, as {started.agent}.")
        return
    if started.example_left_out:
        say("The example was left out, so as not to mix it with what is there.")
    say(f"Added {started.agent} to {settings}\n\nNext:")
    if started.has_sample_agent:
        say(f"  - Try it with the sample agent: operator-evals run {started.agent}")
        say("  - Put your own cases and criteria in the sheet.")
    elif is_csv:
        say("  - Write your criteria in a column named Criteria, one YES/NO sentence a line.")
    else:
        if "Cases" in started.tabs_added and not started.drafts_added:
            say("  - No tab had a column named Input. Put your cases in Cases, one a row.")
        say("  - Write your criteria in the Checklist tab, one YES/NO sentence a row.")
    say(f"  - In {settings}, name a test copy of your agent: one that cannot publish or pay.")
    say("  - Check it all, spending nothing: operator-evals validate")
