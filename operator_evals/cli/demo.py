import sys
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.reports import gate, terminal
from operator_evals.reports.as_json import runs
from operator_evals.workflows.starting.demo import demo, demo_folder, demo_report


@click.command("demo")
@click.argument(
    "folder", metavar="[DIR]", default="operator-evals-demo", type=click.Path(path_type=Path)
)
@common.json_option
def command(folder: Path, as_json: bool) -> None:
    """Build an example project in DIR and run it for real, with no key and no network.

    \b
    operator-evals demo
    """
    with common.errors_told(as_json=as_json):
        folder = demo_folder(folder)
        outcomes = []
        for number, scene in enumerate(demo(folder, terminal.NoProgress()), 1):
            outcomes.append(scene.outcome)
            if as_json:
                terminal.show_troubles(scene.outcome)
                continue
            click.secho(f"\n{number}. {scene.story}", bold=True)
            if scene.decision:
                gate.show_in_short(scene.decision)
                terminal.show_troubles(scene.outcome)
            else:
                terminal.show(scene.outcome)
        page = demo_report(folder)
    if as_json:
        common.print_json({**runs(outcomes), "html": str(page)})
    else:
        click.echo(f"\nThe Monday report: {page}")
        click.secho(f"Now open the workbook: {outcomes[-1].location}", bold=True)
        click.echo(f"To try more, go to {folder} and run: operator-evals status")
    sys.exit(2 * any(outcome.errors for outcome in outcomes))
