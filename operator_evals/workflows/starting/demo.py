"""Builds an example project and runs it for real: sample agents, the true pipeline, no judge."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from operator_evals.criteria.reading import recognise
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.gate import Decision
from operator_evals.domain.outcome import Outcome, Progress
from operator_evals.samples.examples import EXAMPLES
from operator_evals.settings import FILE_NAME
from operator_evals.workflows.monitoring.report import write_report
from operator_evals.workflows.project import Project
from operator_evals.workflows.runs.gate import GateOptions, gate
from operator_evals.workflows.runs.run import RunOptions, run
from operator_evals.workflows.starting.init import candidate_section, example_tabs, init
from operator_evals.workflows.troubles import attempt

_MARK = "# Made by operator-evals demo.\n"
# Each call at once costs a process, which takes longer to start than all the calls take.
_CONCURRENCY = 1


@dataclass(frozen=True, slots=True)
class Scene:
    story: str
    outcome: Outcome
    decision: Decision | None = None


def demo_folder(wanted: Path) -> Path:
    """An empty folder. An earlier demo may have been edited, so it is left as it is."""
    wanted = wanted.resolve()
    if _is_free(wanted):
        return wanted
    settings = wanted / FILE_NAME
    if not settings.is_file() or not settings.read_bytes().startswith(_MARK.strip().encode()):
        raise OperatorError(f"{wanted} is not empty. Name a new folder for the demo.")
    return next(filter(_is_free, (wanted.with_name(f"{wanted.name}-{n}") for n in count(2))))


def _is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def demo(folder: Path, progress: Progress) -> Iterator[Scene]:
    # The demo promises to spend nothing, even on a machine that has a key.
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        del os.environ[name]
    settings = _build(folder)

    def run_of(agent: str) -> Outcome:
        with Project(settings) as project:
            options = RunOptions(concurrency=_CONCURRENCY)
            return attempt(project.target(agent), partial(run, options=options, progress=progress))

    yield Scene(
        "A blog writer. Code checks four lines of its checklist. The other two need a judge, "
        "and the demo has none, so they wait for a person in the tab Eval review.",
        run_of("blog-writer"),
    )
    yield Scene(
        "A refund desk works in a sandbox of pretend tools. With no judge here, the checklist's "
        "judged lines are left out.",
        run_of("refund-desk"),
    )
    yield Scene(
        "Its next version says that it passed an $80 refund to a person, but pays it.",
        *_gate(settings, progress),
    )
    yield Scene(
        "An event promoter has a good week. Here it has only the criteria that code decides.",
        run_of("event-promoter"),
    )
    text = settings.read_text(encoding="utf-8")
    settings.write_text(text.replace(":write_post", ":write_shorter_post"), encoding="utf-8")
    yield Scene(
        "Someone changes the promoter, and it drops the ticket link.", run_of("event-promoter")
    )
    yield Scene("It fails a second time in a row, which pauses it.", run_of("event-promoter"))


def demo_report(folder: Path) -> Path:
    with Project(folder / FILE_NAME) as project:
        return write_report(project)


def _gate(settings: Path, progress: Progress) -> tuple[Outcome, Decision]:
    agent = EXAMPLES["refunds"].agent
    with Project(settings) as project:
        target = project.target(agent)
        outcome = Outcome(agent, target.book.workbook.location)
        options = GateOptions(f"{agent}-next", concurrency=_CONCURRENCY)
        return outcome, gate(target, outcome, options, progress)


def _build(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    settings = folder / FILE_NAME
    settings.write_text(_MARK, encoding="utf-8")
    for name, example in EXAMPLES.items():
        tabs = example_tabs(example)
        if name != "blog":
            header, *lines = tabs["Checklist"]
            tabs["Checklist"] = [header, *(line for line in lines if recognise(line[0]))]
        with Project(settings) as project:
            init(project, example, tabs=tabs)
    refunds = EXAMPLES["refunds"]
    with settings.open("a", encoding="utf-8") as file:
        file.write("\n" + candidate_section(refunds.agent, refunds.workbook, refunds))
    return settings
