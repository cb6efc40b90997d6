"""One agent's trouble is told in a sentence, and does not stop the others."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.outcome import Outcome
from operator_evals.pause import in_a_sentence, standing
from operator_evals.store.store import FOLDER
from operator_evals.workflows.project import Project, Target

TROUBLES = (OperatorError, OSError, sqlite3.DatabaseError)


def in_words(error: BaseException) -> str:
    if isinstance(error, sqlite3.OperationalError):
        return f"The local store in {FOLDER} cannot be used: {error}."
    if isinstance(error, sqlite3.DatabaseError):
        return (
            f"The local store is damaged: {error}. Move the folder {FOLDER} aside; "
            "runs and pauses are then read back from the sheet."
        )
    if isinstance(error, OSError):
        return (
            f"{error.filename}: {error.strerror}."
            if error.filename
            else f"{error.strerror or error}."
        )
    return str(error)


def each_agent(
    project: Project, names: Sequence[str], work: Callable[[Target, Outcome], None]
) -> Iterator[Outcome]:
    """An agent that is named twice, as by its name and by its sheet, is done once."""
    done = set()
    for name in project.names(names):
        try:
            targets = project.targets(name)
        except TROUBLES as error:
            yield Outcome(name, errors=[in_words(error)], paused=_is_known_as_paused(project, name))
            continue
        for target in targets:
            if (target.book.key, target.name) not in done:
                done.add((target.book.key, target.name))
                yield attempt(target, work)


def attempt(target: Target, work: Callable[[Target, Outcome], None]) -> Outcome:
    outcome = Outcome(target.name, target.book.address)
    try:
        outcome.location = target.book.workbook.location
        work(target, outcome)
    except TROUBLES as error:
        outcome.errors.append(in_words(error))
    target.book.forget_snapshot()
    with suppress(*TROUBLES):
        now = target.standing()
        outcome.streak, outcome.paused = now.streak, now.paused
        # After an error we may not have heard of a pause, so "active" is not ours to say.
        if now.paused or outcome.runs or not outcome.errors:
            outcome.state = in_a_sentence(target.name, now, target.book.zone(target.name))
    return outcome


def _is_known_as_paused(project: Project, name: str) -> bool:
    with suppress(*TROUBLES):
        return any(standing(journal.events()).paused for journal in project.journals(name))
    return False
