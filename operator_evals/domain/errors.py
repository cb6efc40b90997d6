"""What can go wrong, sorted by whose fault it is and how much of the work it ends."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


class OperatorError(Exception):
    """Something that the operator can mend. The message gives place, problem and fix."""


class UnreadableText(OperatorError):
    """A cell's text makes no sense. Whoever knows the cell adds the place."""


class WorkbookError(OperatorError):
    """The workbook cannot be read or written. It is as it was."""


class WorkbookBusy(WorkbookError):
    """The workbook is open, locked or out of reach for now. Trying later will do."""


class AgentFailed(OperatorError):
    """The agent crashed, answered 5xx, said nothing or ran out of time: the trial FAILs."""


class AgentUnreachable(OperatorError):
    """The agent could not be started or reached, or refused the request: the trial is an ERROR."""


class ModelError(OperatorError):
    """Claude gave no usable answer to one request: an ERROR, never the agent's FAIL."""


class RunStopped(OperatorError):
    """No further call can succeed or is allowed: a bad key, a spend limit, the budget."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Something wrong in a sheet. An error prevents a run; a warning does not."""

    place: str
    text: str
    is_error: bool = True

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """` Did you mean "x"?` for the nearest known word, or nothing if none is near."""
    nearest = _nearest(word, known, likeness=0.6)
    return "" if nearest is None else f' Did you mean "{nearest}"?'


def misspelt(word: str, known: Iterable[str]) -> str | None:
    """The known name that the word is so near to that it can hardly be meant as anything else."""
    return _nearest(word, known, likeness=0.8)


def _nearest(word: str, known: Iterable[str], likeness: float) -> str | None:
    by_lower_case = {name.lower(): name for name in known}
    found = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=likeness)
    return by_lower_case[found[0]] if found else None
