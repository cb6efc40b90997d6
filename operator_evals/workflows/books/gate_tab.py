"""Decides an agent's last gate from its records and the sheet's ticks, and shows it in `Eval gate`.

A gate is two runs, the current agent's and the candidate's. Their notes in `Eval runs` tie them
together and hold the seal of the terms, so that a machine with no store can settle the gate too.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from operator_evals.domain.cases import Case
from operator_evals.domain.events import Event, Kind, Scope
from operator_evals.domain.gate import Decision, Pair, Terms
from operator_evals.domain.outcome import Exit, Outcome, Run
from operator_evals.domain.verdicts import Result
from operator_evals.domain.workbook import Edit, Snapshot
from operator_evals.gate.deciding import decide, in_a_sentence
from operator_evals.golden.tables import Table
from operator_evals.store.journal import Journal
from operator_evals.tabs import gate as tab
from operator_evals.workflows.project import Book, Target
from operator_evals.workflows.runs.preparing import prepare
from operator_evals.workflows.runs.requests import gate_not_begun
from operator_evals.workflows.runs.versions import agent_version, cases_version

_NOTE = re.compile(r"The candidate is (.+), in run (\S+)\. The conditions are sealed as (\w+)\.")
_UNFINISHED = "It has not finished. If it was interrupted, run the gate again with --continue."
_EDITED = (
    "Its conditions in Eval gate, or its rows in Eval runs or Eval history, were changed after "
    "the run. Undo that, or run the gate again."
)


@dataclass(frozen=True, slots=True)
class GateRun:
    """`event` is the current agent's run, and gives the gate its id."""

    event: Event
    candidate: str
    candidate_run: str
    seal: str

    @property
    def notes(self) -> tuple[str, str]:
        """For the current agent's row and for the candidate's."""
        return (
            f"The candidate is {self.candidate}, in run {self.candidate_run}. "
            f"The conditions are sealed as {self.seal}.",
            f"A candidate to replace {self.event.agent}.",
        )

    def events(self, book: Book) -> list[Event]:
        """Both, unless the candidate's row was lost."""
        theirs = book.project.store.journal(book.key, self.candidate).event(self.candidate_run)
        return [self.event, theirs] if theirs else [self.event]

    def runs(self, book: Book) -> list[Run]:
        """Those that have ended."""
        store = book.project.store
        return [
            Run(event, store.journal(book.key, event.agent).results(event.id))
            for event in self.events(book)
            if event.result
        ]


def is_over(event: Event) -> bool:
    return event.result is not None and not event.stopped


def gates_of(journal: Journal) -> list[GateRun]:
    """Those in which this agent was the current one, the oldest first."""
    events = (event for event in journal.events() if event.scope is Scope.GATE)
    found = ((event, _NOTE.search(event.note)) for event in events)
    return [GateRun(event, *note.groups()) for event, note in found if note]


def record_terms(journal: Journal, terms: Terms) -> None:
    journal.save_record("gate", terms)


def decision_of(book: Book, gate: GateRun, table: Table | None) -> tuple[Decision, list[str]]:
    """With a warning for each tick that cannot be read."""
    agent, runs = gate.event.agent, gate.runs(book)
    decision = Decision(gate.event.id, agent, gate.candidate, Result.ERROR)
    pairs = _pairs(runs)
    ids = [pair.id for pair in pairs]
    terms = book.project.store.journal(book.key, agent).record("gate", Terms)
    if terms is None or terms.seal != gate.seal:
        terms = tab.read_terms(table, decision.id, ids)
    if not all(map(is_over, gate.events(book))):
        decision, pairs = replace(decision, trouble=_UNFINISHED), []
    elif not pairs or terms.seal != gate.seal:
        decision, pairs = replace(decision, trouble=_EDITED), []
    if terms.seal != gate.seal:
        return decision, []
    ticks, problems = tab.read_ticks(table, decision.id, ids)
    decision = decide(replace(decision, terms=terms), pairs, ticks)
    if pairs and decision.result is not Result.FAIL and (change := changed_agent(book, gate)):
        decision = _outdated(decision, change)
    return decision, list(map(str, problems))


def _outdated(decision: Decision, change: str) -> Decision:
    return replace(decision, result=Result.ERROR, trouble=f"{change} Run the gate again.")


def changed_cases(book: Book, gate: GateRun, cases: Sequence[Case]) -> str:
    """A sentence, unless these are the cases that this gate ran."""
    is_same = {event.cases_version for event in gate.events(book)} == {cases_version(cases)}
    return "" if is_same else "The cases have changed since the last gate."


def changed_agent(book: Book, gate: GateRun) -> str:
    """A sentence, if the settings no longer reach one of the agents as they did for this gate."""
    for event in gate.events(book):
        if (settings := book.project.settings.agents.get(event.agent)) is None:
            return f"{event.agent} is not in the settings."
        with suppress(OSError):  # A prompt file that is gone is a change too.
            if agent_version(Target(event.agent, settings, book)) == event.agent_version:
                continue
        return f"{event.agent} has changed since the last gate."
    return ""


def _pairs(runs: list[Run]) -> list[Pair]:
    """None at all unless both runs are whole: a missing row could be the one that failed."""
    if len(runs) < 2 or any(len(run.cases) != run.event.cases for run in runs):
        return []
    before, after = ({case.id: case for case in run.cases} for run in runs)
    if before.keys() != after.keys():
        return []
    return [Pair(before[case], after[case]) for case in after]


def on_sync(target: Target, outcome: Outcome) -> None:
    """Settle the agent's last gate. It sets the exit code until the agent is next run."""
    if not (gates := gates_of(target.journal)):
        return
    table = tab.GATE.read(target.book.snapshot())
    decision, warnings = decision_of(target.book, gates[-1], table)
    outcome.warnings += warnings
    runs = (e for e in target.journal.events() if e.kind is Kind.RUN and e.scope is not Scope.GATE)
    if all(run.id < decision.id for run in runs):
        if decision.result is Result.PASS and (change := _news_since(target, gates[-1])):
            decision = _outdated(decision, change)
        outcome.gate = Exit.of(decision.result)
    outcome.notes.append(in_a_sentence(decision))


def _news_since(target: Target, gate: GateRun) -> str:
    if gate_not_begun(target, gate.candidate):
        return "A later gate was stopped or refused before it began."
    return changed_cases(target.book, gate, prepare(target).active)


def wanted(snapshot: Snapshot) -> dict[str, int | None]:
    return tab.GATE.wanted(snapshot)


def edits(target: Target, snapshot: Snapshot) -> list[Edit]:
    book = target.book
    histories = [gates for journal in book.journals() if (gates := gates_of(journal))]
    if not histories:
        return []
    table = tab.GATE.read(snapshot)
    rows: list[dict[str, str]] = []
    for *_, last in histories:
        rows += tab.rows_for(decision_of(book, last, table)[0], book.zone(last.event.agent))
    superseded = {gate.event.id for gates in histories for gate in gates[:-1]}
    return [*tab.edits(table, rows, superseded)]
