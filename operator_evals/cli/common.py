"""What the commands share: options, the loop over agents, and how they end."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import click
from msgspec import json

from operator_evals.domain.cases import Trials
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.outcome import Exit, Outcome
from operator_evals.reports import terminal
from operator_evals.reports.as_json import agents, runs
from operator_evals.reports.terminal import say
from operator_evals.workflows.project import Project, Target
from operator_evals.workflows.troubles import TROUBLES, each_agent, in_words

targets_argument = click.argument("targets", metavar="[TARGET]...", nargs=-1)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
settings_option = click.option(
    "--settings",
    "--config",
    type=click.Path(path_type=Path),
    help="The settings file, if it is not operator-evals.toml in this folder.",
)
reason_option = click.option("--reason", default="", help="Why. It is recorded in the sheet.")
concurrency_option = click.option(
    "--concurrency",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Allow N agent calls and N judge calls at once.",
)
url_option = click.option("--url", help="Reach the agent at this address.")
command_option = click.option("--command", "agent_command", help="Reach the agent by this command.")


def report_option(name: str, help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    path = click.Path(dir_okay=False, path_type=Path)
    return click.option(name, type=path, callback=_remove_old_report, help=help)


def _remove_old_report(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """A command that ends early must not leave the last one's green report for CI to show."""
    if path and path.suffix.lower() in (".xml", ".md"):
        with suppress(OSError):
            path.unlink()
    return path


junit_option = report_option("--junit", "Also write the results as JUnit XML.")


def _read_trials(_: click.Context, __: click.Parameter, text: str | None) -> Trials | None:
    if text is None:
        return None
    from operator_evals.golden.values import read_trials

    try:
        return read_trials(text)
    except UnreadableText as error:
        raise click.BadParameter(str(error)) from None


trials_option = click.option(
    "--trials", metavar="N", callback=_read_trials, help='Run every case N times, or "2 of 3".'
)


@contextmanager
def errors_told(*, as_json: bool = False) -> Iterator[None]:
    """Ends with a sentence and exit code 2, where Python would print a traceback and exit 1."""
    # Being told to stop is handled like Ctrl-C, so that an agent's processes end with us.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    sys.unraisablehook = _interrupt_again
    try:
        yield
    except KeyboardInterrupt:
        # An object that was only half made fails again as it is freed.
        sys.unraisablehook = lambda _: None
        context = click.get_current_context(silent=True)
        name = context and context.info_name
        continues = context and name in ("run", "gate") and not context.params.get("due")
        again = f"{name} --continue" if continues else "the same command"
        _give_up(f"Interrupted. What was finished is saved: carry on with {again}.", as_json)
    except TROUBLES as error:
        _give_up(in_words(error), as_json)


def _interrupt_again(lost: sys.UnraisableHookArgs) -> None:
    """A Ctrl-C that lands while an object is being freed would be printed, and then ignored."""
    if lost.exc_type is KeyboardInterrupt:
        again = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
        again.daemon = True
        again.start()
    else:
        sys.__unraisablehook__(lost)


def _give_up(message: str, as_json: bool) -> NoReturn:
    if as_json:
        print_json({"runs": [], "agents": [], "errors": [message]})
    say(f"Error: {message}", colour="red", err=True)
    sys.exit(2)


@contextmanager
def opened(settings: Path | None, as_json: bool, *, patient: bool = True) -> Iterator[Project]:
    with errors_told(as_json=as_json), Project(settings, patient=patient) as project:
        yield project


def print_json(document: Any) -> None:
    """As UTF-8, whatever the terminal's encoding."""
    click.echo(json.format(json.encode(document), indent=2))


def for_each(
    project: Project,
    names: Sequence[str],
    work: Callable[[Target, Outcome], None],
    as_json: bool,
) -> list[Outcome]:
    """Do the work for each agent, showing each outcome as it comes."""
    outcomes = []
    for outcome in each_agent(project, names, work):
        (terminal.show_troubles if as_json else terminal.show)(outcome)
        outcomes.append(outcome)
    return outcomes


def end_with_runs(outcomes: Sequence[Outcome], as_json: bool) -> NoReturn:
    if as_json:
        print_json(runs(outcomes))
    sys.exit(Exit.first(outcome.exit for outcome in outcomes))


def end_with_agents(outcomes: Sequence[Outcome], as_json: bool, code: int = 0) -> NoReturn:
    if as_json:
        print_json(agents(outcomes))
    sys.exit(code or 2 * any(outcome.errors for outcome in outcomes))
