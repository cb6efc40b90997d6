import sys
from pathlib import Path

import click

from operator_evals.cli import common
from operator_evals.reports import monday
from operator_evals.workflows.monitoring.report import gather, page_path, write_page


@click.command("report")
@common.targets_argument
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write the page here, and not in .operator-evals, which git ignores.",
)
@common.settings_option
@common.json_option
def command(
    targets: tuple[str, ...], html: Path | None, settings: Path | None, as_json: bool
) -> None:
    """The Monday report: every agent, the worst first, here and as one HTML file.

    It calls no agent. Like sync, it takes in reviewers' ticks, and it adds this week's checklist
    to the tab Eval Monday. The exit code is that of the worst agent.

    \b
    operator-evals report
    operator-evals report event-promoter --html for-the-client.html
    """
    with common.opened(settings, as_json) as project:
        names = project.names(targets)
        page = page_path(project, html)
        report = gather(project, names)
        write_page(report, page)
    monday.show_troubles(report, with_errors=as_json)
    if as_json:
        common.print_json(monday.as_json(report, page))
    else:
        monday.show(report, page)
    sys.exit(report.exit)
