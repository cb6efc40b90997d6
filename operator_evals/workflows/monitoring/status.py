"""Is an agent paused? Quick, and with no side effect on the sheet."""

from collections.abc import Callable
from pathlib import Path

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.outcome import Outcome
from operator_evals.sheets.opening import is_link
from operator_evals.workflows.project import Book, Project, Target
from operator_evals.workflows.troubles import each_agent

FRESH_SECONDS = 30
"""How long a Google Sheet's answer is reused, so that a busy agent stays within Google's quota."""


def status(target: Target, _: Outcome) -> None:
    """Bring the agent's standing up to date. An unreadable sheet never lifts a known pause."""
    book = target.book
    unless_just_read(book, "events", lambda: book.take_in_events(book.snapshot()))


def unless_just_read(book: Book, purpose: str, read: Callable[[], object]) -> None:
    store, key, signature = book.project.store, f"{book.key} {purpose}", _signature(book)
    if not store.was_read(key, signature, FRESH_SECONDS):
        read()
        store.note_reading(key, signature)


def is_paused(agent: str, settings: Path | None) -> bool:
    with Project(settings, patient=False) as project:
        outcomes = list(each_agent(project, [agent], status))
    if any(outcome.paused for outcome in outcomes):
        return True
    if errors := [error for outcome in outcomes for error in outcome.errors]:
        raise OperatorError(f"Cannot tell whether {agent} is paused. {errors[0]}")
    return False


def _signature(book: Book) -> str:
    """Changes when a local workbook, or a CSV file's results workbook, does."""
    if is_link(book.address):
        return ""
    paths = {Path(book.address), Path(book.workbook.location)}
    stats = [path.stat() for path in sorted(paths) if path.exists()]
    return " ".join(f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}" for stat in stats)
