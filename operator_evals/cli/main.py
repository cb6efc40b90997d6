"""The `operator-evals` command. A command's module is imported only when it is used."""

import gc
import importlib
import io
import keyword
import sys

import click

COMMANDS = {
    "demo": "Build an example project and run it, with no key and no network.",
    "init": "Start a project, or add missing tabs to a sheet.",
    "validate": "Find every problem, and the likely cost. Spends nothing.",
    "run": "Run the agent on each case, and write PASS or FAIL beside it.",
    "status": "Say whether an agent is paused.",
    "pause": "Pause an agent by hand.",
    "resume": "Lift the pause and clear the streak.",
    "sync": "Write results that are waiting, and take in reviewers' ticks.",
    "regrade": "Grade the stored outputs against today's criteria.",
    "gate": "Decide whether a changed agent may ship.",
    "calibrate": "Measure how well the judge agrees with reviewers.",
    "watch": "Stay up, and run agents on their schedules.",
    "report": "The Monday report, here and as one HTML file.",
    "serve": "Take in production traces over HTTP, and grade them.",
    "import": "Take in traces and logs from files, and grade them.",
    "promote": "Turn a production failure into a case.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # Modules, cases and results outlive the default's frequent searches for garbage.
        gc.set_threshold(20_000)
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = importlib.import_module(f"operator_evals.cli.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="operator-evals")
def main() -> None:
    """Check your AI agents from a spreadsheet, and pause the ones that keep failing.

    \b
    New here?   operator-evals demo
    Exit codes: 0 passed, 1 failed, 2 could not evaluate, 3 paused, 4 waiting
    """
    for stream in (sys.stdout, sys.stderr):
        # Under cron or Task Scheduler, the output's encoding may lack an agent's characters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
