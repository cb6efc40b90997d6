"""`run --due`: one pass over the scheduled agents. `watch` makes the same pass, again and again."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from operator_evals.alerts.web import call
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import Kind, Scope, time_of
from operator_evals.domain.outcome import Outcome, Progress
from operator_evals.domain.settings import WebRequest
from operator_evals.domain.text import excerpt
from operator_evals.domain.verdicts import Result
from operator_evals.settings import FILE_NAME, filled
from operator_evals.workflows.books.intake import take_in
from operator_evals.workflows.books.sync import take_in_answers
from operator_evals.workflows.books.write_back import write_back
from operator_evals.workflows.monitoring.alerting import raise_alert, send_owed_alerts
from operator_evals.workflows.monitoring.due import (
    Turn,
    confirmation_at,
    last_full_run,
    next_turn,
    slot_after,
)
from operator_evals.workflows.monitoring.pausing import enforce, is_unsettled, settle
from operator_evals.workflows.monitoring.status import unless_just_read
from operator_evals.workflows.project import Project, Target
from operator_evals.workflows.runs.batches import collect, waiting_runs
from operator_evals.workflows.runs.continuing import interrupted_run, is_being_run, obstacle
from operator_evals.workflows.runs.requests import run_not_begun
from operator_evals.workflows.runs.run import RunOptions, run
from operator_evals.workflows.secrets import secrets_of
from operator_evals.workflows.troubles import TROUBLES, attempt, in_words

HEARTBEAT_SECONDS = 10


def scheduled_names(project: Project, asked: Sequence[str]) -> list[str]:
    """Having none is an error: a cron job that never runs anything would look healthy."""
    agents = project.settings.agents
    names: list[str] = []
    for name in asked or agents:
        names += [name] if name in agents else (each.name for each in project.targets(name))
    if not (found := [name for name in names if name in agents and agents[name].schedule]):
        raise OperatorError(
            f"There is no schedule for {', '.join(asked) or 'any agent'}. "
            f'In {FILE_NAME}, give the agent a line such as: schedule = "monday 09:00"'
        )
    return list(dict.fromkeys(found))


def scheduled_target(project: Project, name: str) -> tuple[Target, str]:
    """The agent, and why its sheet cannot be opened, if so. Its slots are kept track of anyway."""
    try:
        return project.target(name), ""
    except OperatorError as error:
        known = [project.address(journal.book) for journal in project.journals(name)]
        book = project.book(known[0] if known else str(project.settings.file))
        return Target(name, project.settings.agents[name], book), str(error)


def due_turn(target: Target) -> Turn | None:
    """By what this machine knows. What the sheet adds can only put a slot off."""
    now = datetime.now(UTC)
    turn = next_turn(target.settings, target.journal.events(), now)
    return turn if turn and turn.at <= now else None


def run_due(
    project: Project, asked: Sequence[str], options: RunOptions, progress: Progress
) -> Iterator[Outcome]:
    """Failures are confirmed once every agent has had its slot."""
    failed = []
    for name in scheduled_names(project, asked):
        target, problem = scheduled_target(project, name)
        outcome = _visit(target, problem or _cannot_open(target), options, progress)
        _beat(target, outcome)
        if outcome.runs and confirmation_at(target.settings, target.journal.events()):
            outcome.notes.append("A second run soon will show whether the failure is confirmed.")
            failed.append(target)
        yield outcome
    for target in failed:
        while confirmation_at(target.settings, target.journal.events()) and not due_turn(target):
            time.sleep(0.5)
        with target.project.lock("slot", target.book.key, target.name):
            outcome = _take_turn(target, "", options, progress)
        yield outcome


def _cannot_open(target: Target) -> str:
    try:
        _ = target.book.workbook
    except TROUBLES as error:
        return in_words(error)
    return ""


def _visit(target: Target, problem: str, options: RunOptions, progress: Progress) -> Outcome:
    """A slot that another process has claimed is left to it."""
    from filelock import Timeout

    try:
        with target.project.lock("slot", target.book.key, target.name).acquire(0):
            return _take_turn(target, problem, options, progress)
    except Timeout:
        return attempt(target, lambda *_: None)


def _take_turn(target: Target, problem: str, options: RunOptions, progress: Progress) -> Outcome:
    began = datetime.now(UTC)
    outcome = Outcome(target.name, errors=[problem], paused=target.standing().paused)
    if not problem:
        try:
            outcome = attempt(target, partial(_work, options=options, progress=progress))
        except Exception as error:  # Even a fault of ours must not be retried every minute.
            outcome.errors = [f"Unexpected {type(error).__name__}: {error}"]
    outcome.errors = [secrets_of(target).mask(error) for error in outcome.errors]
    if outcome.errors and (turn := _left_undone(target, began)):
        _record_unevaluated(target, outcome, turn, write=not problem)
    elif problem:
        with target.book.locked():
            send_owed_alerts(target, outcome)
    return outcome


def _left_undone(target: Target, began: datetime) -> Turn | None:
    """The turn that was due when this pass began, unless some run has taken it up."""
    turn = due_turn(target)
    return turn if turn and turn.at <= began and not is_being_run(target) else None


def _work(target: Target, outcome: Outcome, options: RunOptions, progress: Progress) -> None:
    if due_turn(target):
        with target.book.locked():
            target.book.take_in_events(target.book.snapshot())
    else:
        # A reviewer's NO must not wait a week to pause. Trouble with the sheet can wait for a slot.
        quietly = partial(take_in_answers, target, Outcome(target.name))
        with suppress(OperatorError), target.book.locked():
            unless_just_read(target.book, f"answers for {target.name}", quietly)
    if (turn := due_turn(target)) and not is_being_run(target):
        carry_on = _is_cut_short(target)
        run(target, outcome, replace(options, trigger=turn.trigger, carry_on=carry_on), progress)
        return
    if waiting_runs(target):
        with suppress(OperatorError):
            take_in(target.book, target.book.snapshot())
            outcome.runs += collect(target, outcome)
    if is_unsettled(target):
        settle(target, outcome)


def _is_cut_short(target: Target) -> bool:
    """Whether a full run was killed in the present slot. An older one's answers are stale."""
    record, last = interrupted_run(target), last_full_run(target.journal.events())
    if not record or record.scope is Scope.SOME or (last and last.id >= record.id):
        return False
    if obstacle(target, record) or run_not_begun(target):
        return False
    return datetime.now(UTC) < slot_after(target.settings, time_of(record.id))


def _record_unevaluated(target: Target, outcome: Outcome, turn: Turn, *, write: bool) -> None:
    """Use up the slot with a run of no cases, which is kept here until the sheet can take it."""
    with target.book.locked():
        last = target.standing().last_run
        event = replace(
            target.new_event(Kind.RUN, excerpt(outcome.errors[-1], 1000)),
            scope=Scope.NONE,
            result=Result.ERROR,
            trigger=turn.trigger,
            cost_usd=0.0,
            pause_after=target.settings.pause_after,
            tab=last.tab if last else target.settings.tab or "Cases",
            agent_model=last.agent_model if last else "",
            agent_version=last.agent_version if last else "",
        ).stamped()
        target.journal.save_event(event)
        raise_alert(target, event)
        enforce(target, outcome)
        send_owed_alerts(target, outcome)
        if write:
            with suppress(*TROUBLES):
                write_back(target)


def _beat(target: Target, outcome: Outcome) -> None:
    if not target.settings.heartbeat:
        return
    try:
        request = WebRequest(filled(target.settings.heartbeat), "GET")
        problem = call(request, {}, HEARTBEAT_SECONDS)
    except OperatorError as error:
        problem = f"was not sent. {error}"
    if problem:
        outcome.warnings.insert(0, f"The heartbeat {problem}")
