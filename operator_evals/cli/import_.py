import sys
from functools import partial
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.domain.production import Imported
from operator_evals.reports.production import import_as_json, show_import
from operator_evals.reports.terminal import show_troubles
from operator_evals.workflows.production.importing import import_files
from operator_evals.workflows.troubles import attempt


@click.command("import")
@click.argument("agent")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
)
@common.settings_option
@common.json_option
def command(agent: str, files: tuple[Path, ...], settings: Path | None, as_json: bool) -> None:
    """Grade production traffic from files against the checklist. The agent is not called.

    It reads OTLP traces, wrangler tail and Logpush logs, and conversations in JSON Lines or CSV.
    Importing a file twice changes nothing, and an import never pauses the agent.

    \b
    operator-evals import refunds traces.json
    """
    imported = Imported()
    with common.opened(settings, as_json) as project:
        work = partial(import_files, files=files, imported=imported)
        outcome = attempt(project.target(agent), work)
    if as_json:
        show_troubles(outcome)
        common.print_json(import_as_json(outcome, imported))
    else:
        show_import(outcome, imported)
    sys.exit(outcome.exit)
