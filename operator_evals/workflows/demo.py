"""Builds an example project and runs it for real: sample agents, the true pipeline, no judge."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from operator_evals.criteria.reading import recognise
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.outcome import Outcome, Progress
from operator_evals.samples.examples import EXAMPLES
from operator_evals.settings import FILE_NAME
from operator_evals.workflows.init import example_tabs, init
from operator_evals.workflows.project import Project
from operator_evals.workflows.run import RunOptions, run
from operator_evals.workflows.troubles import attempt

_MARK = "# Made by operator-evals demo.\n"


@dataclass(frozen=True, slots=True)
class Scene:
    story: str
    outcome: Outcome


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
            return attempt(
                project.target(agent), partial(run, options=RunOptions(), progress=progress)
            )

    yield Scene(
        "A blog writer. Code checks four lines of its checklist. The other two need a judge, "
        "and the demo has none, so they wait for a person in the tab Eval review.",
        run_of("blog-writer"),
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
    return settings
