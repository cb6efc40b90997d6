"""What a command was asked to run, noted before any sheet is read.

A command that is stopped before an agent's turn leaves no run to finish. Without its request,
`--continue` would take the run before for the last one, and report an old PASS as today's.
"""

from collections.abc import Sequence
from contextlib import suppress

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import new_stamp
from operator_evals.domain.runs import Request, Selection
from operator_evals.workflows.project import Project, Target


def request_runs(project: Project, names: Sequence[str], selection: Selection, batch: bool) -> None:
    subjects = []
    for name in project.names(names):
        with suppress(OperatorError):  # It is reported when that name's turn comes.
            subjects.append(project.lasting_name(name))
    if subjects:
        request = Request(new_stamp(), selection, batch, project.is_redirected)
        project.store.save_request(subjects, request)


def request_gate(target: Target, candidate: str, selection: Selection) -> Request:
    request = Request(new_stamp(), selection)
    target.project.store.save_request([_gate(target, candidate)], request)
    return request


def run_not_begun(target: Target) -> Request | None:
    return _not_begun(target, [target.name, target.book.key])


def gate_not_begun(target: Target, candidate: str) -> Request | None:
    return _not_begun(target, [_gate(target, candidate)])


def _gate(target: Target, candidate: str) -> str:
    return f"gate\n{target.name}\n{candidate}"


def _not_begun(target: Target, subjects: Sequence[str]) -> Request | None:
    """A later run that was read from the sheet does not say what it was made for, and counts."""
    request = target.project.store.last_request(subjects)
    if request is None or any(
        run.request == request.id or (run.copied_at and run.id > request.id)
        for run in target.journal.runs()
    ):
        return None
    return request
