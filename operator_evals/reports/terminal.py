"""Results for a person at a terminal, and plain lines for a log."""

import re
import sys
from collections.abc import Sequence

import click

from operator_evals.domain.outcome import Outcome, Run
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Result
from operator_evals.pause import tally
from operator_evals.scoring import concern, pass_k

_COLOURS = {
    Result.PASS: "green",
    Result.FAIL: "red",
    Result.ERROR: "magenta",
    Result.REVIEW: "yellow",
    Result.INCOMPLETE: "cyan",
}
_MOST_ROWS = 50
# An agent's text must not move the cursor, or retitle the window.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return _CONTROLS.sub("", text)


def say(text: str = "", *, colour: str | None = None, err: bool = False) -> None:
    click.secho(plain(text), fg=colour, err=err)


def money(cost_usd: float | None) -> str:
    if cost_usd is None:
        return "unknown"
    return f"${cost_usd:,.4f}" if 0 < cost_usd < 1 else f"${cost_usd:,.2f}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Columns that wrap on a terminal and never in a log. A result is coloured."""
    rows = [[plain(cell) for cell in row] for row in rows]
    if sys.stdout.isatty():
        _rich_table(header, rows)
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)][:-1]
    for *cells, last in (header, *rows):
        start = "".join(cell.ljust(width + 2) for cell, width in zip(cells, widths, strict=True))
        click.echo((start + last.replace("\n", "\n" + " " * len(start))).rstrip())


def _rich_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(title, overflow="fold") for title in header)
    shown = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    styles = {str(result): f"bold {colour}" for result, colour in _COLOURS.items()}
    for row in rows:
        shown.add_row(*(Text(cell, style=styles.get(cell, "")) for cell in row))
    Console().print(shown)


def show(outcome: Outcome) -> None:
    for run in outcome.runs:
        show_run(run, dated=len(outcome.runs) > 1)
    for note in outcome.notes:
        say(note)
    if outcome.runs and outcome.location and not (outcome.waiting or outcome.errors):
        say(f"Results: {outcome.location}")
    show_troubles(outcome)
    if outcome.state:
        say(outcome.state, colour="red" if outcome.paused else None)


def show_troubles(outcome: Outcome, most_warnings: int | None = 10) -> None:
    """On standard error, so that they are seen beside `--json` too."""
    shown = outcome.warnings[:most_warnings]
    for warning in shown:
        say(f"Warning: {warning}", colour="yellow", err=True)
    if more := len(outcome.warnings) - len(shown):
        say(f"… and {count(more, 'more warning')}: see operator-evals validate", err=True)
    if outcome.waiting:
        say(outcome.waiting, colour="yellow", err=True)
    for error in outcome.errors:
        say(f"Error: {error}", colour="red", err=True)


def show_run(run: Run, *, dated: bool = False) -> None:
    cases = sorted(run.cases, key=lambda case: concern(case.result))
    say()
    rows = [(case.result, excerpt(case.id, 32), case.why) for case in cases[:_MOST_ROWS]]
    if rows:
        table(("Result", "Case", "Why"), rows)
    else:
        say(run.event.note)
    if more := len(cases[_MOST_ROWS:]):
        say(f"… and {count(more, 'more case')}, in the sheet.")
    event = run.event
    when = f" ({event.at.astimezone():%Y-%m-%d %H:%M %Z})" if dated else ""
    say()
    say(
        f"{event.agent}{when}: {event.result}. {tally(event)}. Cost: {money(event.cost_usd)}.",
        colour=event.result and _COLOURS[event.result],
    )
    if len(shares := pass_k(run.cases)) > 1:
        say(
            "Chance that k trials all pass: "
            + ", ".join(f"pass^{k} {p:.3f}" for k, p in shares.items())
        )
    if flaky := [case.id for case in cases if case.is_flaky]:
        say(f"Flaky: {excerpt(', '.join(flaky), 300)}")


class NoProgress:
    def start(self, agent: str, cases: int) -> None:
        pass

    def advance(self, case: CaseResult) -> None:
        pass

    def stop(self) -> None:
        pass


class PlainProgress(NoProgress):
    """A line for each case of a small run, and for each tenth of a large one."""

    def start(self, agent: str, cases: int) -> None:
        self._cases, self._done = cases, 0
        say(f"{agent}: {count(cases, 'case')} to do", err=True)

    def advance(self, case: CaseResult) -> None:
        self._done += 1
        if self._cases <= _MOST_ROWS:
            say(f"[{self._done}/{self._cases}] {case.result} {excerpt(case.id, 60)}", err=True)
        elif self._done * 10 % self._cases < 10:
            say(f"[{self._done}/{self._cases}]", err=True)


class ProgressBar:
    def start(self, agent: str, cases: int) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[failed]} failed"),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._failed = 0
        self._task = self._bar.add_task(plain(agent), total=cases, failed=0)
        self._bar.start()

    def advance(self, case: CaseResult) -> None:
        self._failed += case.result is Result.FAIL
        self._bar.update(self._task, advance=1, failed=self._failed)

    def stop(self) -> None:
        self._bar.stop()


def progress() -> ProgressBar | PlainProgress:
    return ProgressBar() if sys.stderr.isatty() else PlainProgress()
