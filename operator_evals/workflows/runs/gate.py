"""Runs the current agent and a candidate on the same cases, and applies the gate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from filelock import Timeout

from operator_evals.domain.cases import Trials
from operator_evals.domain.errors import OperatorError, WorkbookError, suggestion
from operator_evals.domain.events import Event, Kind, Scope, new_stamp
from operator_evals.domain.gate import Decision, Terms
from operator_evals.domain.outcome import Exit, Outcome, Progress
from operator_evals.domain.runs import Request, Selection
from operator_evals.gate.deciding import terms_for
from operator_evals.golden.gate_tab import WrittenGate, read_gate
from operator_evals.settings import FILE_NAME, KINDS
from operator_evals.store.journal import RunRecord
from operator_evals.tabs.gate import GATE
from operator_evals.workflows.books.gate_tab import (
    GateRun,
    changed_agent,
    changed_cases,
    decision_of,
    gates_of,
    is_over,
    record_terms,
)
from operator_evals.workflows.books.write_back import write_back
from operator_evals.workflows.monitoring.pausing import settle
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.preparing import Prepared, select, unfilled_placeholders
from operator_evals.workflows.runs.requests import gate_not_begun, request_gate
from operator_evals.workflows.runs.run import get_ready, jobs_for
from operator_evals.workflows.runs.running import Running
from operator_evals.workflows.runs.trials import restore
from operator_evals.workflows.runs.versions import agent_version, cases_version

_REACH = (
    *KINDS,
    *("headers", "body", "output_path", "model", "timeout", "concurrency"),
    *("tools_host", "tools_port", "tools_public_url"),
)
# A candidate that has a staging system of its own acts there, so that is the state to read.
_STAGING = ("reset", "read_state")
_CARRY_ON = "To finish it, run the gate again with --continue."


@dataclass(frozen=True, slots=True)
class GateOptions:
    candidate: str
    trials: Trials | None = None
    concurrency: int | None = None
    carry_on: bool = False


def gate(target: Target, outcome: Outcome, options: GateOptions, progress: Progress) -> Decision:
    """Leaves both runs and the exit code in the outcome."""
    outcome.gate = Exit.NOT_EVALUATED
    sides = (target, _candidate(target, options.candidate))
    with _alone(target):
        if options.carry_on:
            request = gate_not_begun(target, options.candidate)
        else:
            request = request_gate(target, options.candidate, Selection(trials=options.trials))
        snapshot = target.book.snapshot()
        prepared = get_ready(target, outcome)
        written = read_gate(snapshot, select(prepared, Selection()))
        if options.carry_on and request:
            outcome.notes.append("The last gate was stopped before it began, so it began anew.")
        if not request and _can_carry_on(sides, prepared, written, outcome):
            runnings = _runnings(sides, prepared, gates_of(target.journal)[-1], options)
        else:
            terms = _terms(sides, prepared, written, outcome)
            runnings = _begin(sides, prepared, terms, options, request or Request(""))
        try:
            for running in runnings:
                if (event := running.carry_out(progress).event).stopped:
                    why = event.note.removesuffix(running.note).strip()
                    outcome.errors.append(f"{why} {_CARRY_ON}")
                    break
        except KeyboardInterrupt:
            raise OperatorError(f"Interrupted. What was finished is saved. {_CARRY_ON}") from None
        return _conclude(target, outcome)


def _candidate(target: Target, name: str) -> Target:
    """The candidate, on the current agent's cases, checklist, judge and sandbox."""
    agents = target.project.settings.agents
    if name not in agents:
        hint = suggestion(name, agents) or f" Give it a section of its own in {FILE_NAME}."
        raise OperatorError(f'There is no agent called "{name}".{hint}')
    if name == target.name:
        raise OperatorError(f"{name} cannot be its own candidate. Name another agent.")
    own = agents[name]
    for agent, settings in ((target.name, target.settings), (name, own)):
        if settings.is_log:
            raise OperatorError(
                f"A gate calls both agents, and {agent} cannot be reached. "
                f"Give it a url, command, python or prompt in {FILE_NAME}."
            )
    keys = (*_REACH, *_STAGING) if own.reset or own.read_state else _REACH
    lent = {key: getattr(own, key) for key in keys}
    return Target(name, replace(target.settings, **lent), target.book)


@contextmanager
def _alone(target: Target) -> Iterator[None]:
    try:
        held = target.project.lock("gate", target.book.key, target.name).acquire(0)
    except Timeout:
        raise OperatorError(f"A gate of {target.name} is under way. Wait for it to end.") from None
    with held:
        yield


def _can_carry_on(
    sides: Sequence[Target], prepared: Prepared, written: WrittenGate, outcome: Outcome
) -> bool:
    """Raises unless the last gate was about these very agents and cases."""
    target, candidate = sides
    gates = gates_of(target.journal)
    afresh = "Run the gate without --continue."
    if not gates or gates[-1].candidate != candidate.name:
        about = f"was for {gates[-1].candidate}" if gates else "cannot be found"
        raise OperatorError(f"The last gate of {target.name} {about}. {afresh}")
    events = gates[-1].events(target.book)
    change = changed_agent(target.book, gates[-1])
    if change := change or changed_cases(target.book, gates[-1], prepared.active):
        raise OperatorError(f"{change} {afresh}")
    is_finished = all(map(is_over, events))
    is_ours = any(run.id == events[0].id and not run.copied_at for run in target.journal.runs())
    if not is_finished and not is_ours:
        outcome.notes.append("The last gate was interrupted on another machine, so it began anew.")
        return False
    if terms_for(written.conditions, prepared.active).seal != gates[-1].seal:
        outcome.warnings.append("The conditions have changed. This gate keeps those it began with.")
    if is_finished:
        outcome.notes.append("The last gate had finished, so no agent was called.")
    return True


def _terms(
    sides: Sequence[Target], prepared: Prepared, written: WrittenGate, outcome: Outcome
) -> Terms:
    problems = [*written.problems, *unfilled_placeholders(sides[1], prepared.active)]
    checked = replace(prepared, problems=problems)
    outcome.warnings += checked.warnings
    checked.raise_errors()
    return terms_for(written.conditions, prepared.active)


def _begin(
    sides: Sequence[Target],
    prepared: Prepared,
    terms: Terms,
    options: GateOptions,
    request: Request,
) -> list[Running]:
    """Records the gate, in the sheet too, so that no machine takes an older one for the last."""
    target, candidate = sides
    first = target.next_stamp()
    ids = (first, new_stamp(max(first, candidate.next_stamp())))
    begun = GateRun(Event(first, Kind.RUN, target.name), candidate.name, ids[1], terms.seal)
    records = [RunRecord(run, Scope.GATE, request.selection, request=request.id) for run in ids]
    parts = list(zip(sides, records, begun.notes, strict=True))
    runnings = [_running(side, prepared, record, note, options) for side, record, note in parts]
    with target.project.store.transaction():
        record_terms(target.journal, terms)
        for side, record, note in parts:
            event = Event(
                record.id,
                Kind.RUN,
                side.name,
                prepared.tab,
                Scope.GATE,
                note=note,
                agent_version=agent_version(side),
                cases_version=cases_version(prepared.active),
            )
            side.journal.save_run(record)
            side.journal.save_event(event.stamped())
    with suppress(WorkbookError):  # The write after the runs reports it, if it lasts.
        write_back(target)
    return runnings


def _runnings(
    sides: Sequence[Target], prepared: Prepared, last: GateRun, options: GateOptions
) -> list[Running]:
    """What the gate has left to do."""
    return [
        _running(side, prepared, record, note, options)
        for side, event, note in zip(sides, last.events(sides[0].book), last.notes, strict=False)
        for record in side.journal.runs()
        if record.id == event.id and not is_over(event)
    ]


def _running(
    side: Target, prepared: Prepared, record: RunRecord, note: str, options: GateOptions
) -> Running:
    jobs = jobs_for(side, prepared, record)
    restore(jobs, side.journal.results(record.id))
    return Running(side, prepared, record, jobs, concurrency=options.concurrency, note=note)


def _conclude(target: Target, outcome: Outcome) -> Decision:
    """Ticks are read again, since people may have given some while the agents ran."""
    book, last = target.book, gates_of(target.journal)[-1]
    table = None
    with suppress(WorkbookError):
        table = GATE.read(book.snapshot(fresh=True))
    decision, warnings = decision_of(book, last, table)
    outcome.warnings += warnings
    outcome.runs += last.runs(book)
    outcome.gate = Exit.of(decision.result)
    settle(target, outcome)
    return decision
