"""Take in reviewers' ticks and the judge's batches, and write whatever is still waiting."""

from operator_evals.domain.events import Kind, Scope
from operator_evals.domain.outcome import Outcome, Run
from operator_evals.store.measures import current_results
from operator_evals.workflows.books import gate_tab, production_tab
from operator_evals.workflows.books.intake import tabs_wanted, take_in, take_in_human_results
from operator_evals.workflows.monitoring.pausing import settle
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.batches import collect, waiting_note
from operator_evals.workflows.runs.preparing import prepare


def sync(target: Target, outcome: Outcome) -> None:
    """Reports the runs that changed or were waiting, and always the latest."""
    journal, snapshot = target.journal, target.book.snapshot()
    snapshot.prefetch(
        tabs_wanted(snapshot) | gate_tab.wanted(snapshot) | production_tab.wanted(snapshot)
    )
    take_in_answers(target, outcome)
    collect(target, outcome)
    gate_tab.on_sync(target, outcome)
    production_tab.on_sync(target, outcome)
    touched = {event.id for event in journal.unsettled()}
    settle(target, outcome)
    runs = [e for e in journal.events() if e.kind is Kind.RUN and e.scope is not Scope.GATE]
    reported = [run for run in runs if run.id in touched or run is runs[-1]]
    outcome.runs += (Run(run, journal.results(run.id)) for run in reported)
    if touched:
        outcome.changed = {result for _, run, result in current_results(journal) if run in touched}
    outcome.notes += dict.fromkeys(note for run in runs for note in waiting_note(run))
    if not touched and not outcome.notes:
        outcome.notes.append("No result was waiting, and no tick changed one.")


def take_in_answers(target: Target, outcome: Outcome) -> None:
    """Reviewers' ticks and, in a log, the `Human result` of outputs that are already graded."""
    snapshot = target.book.snapshot()
    snapshot.prefetch(tabs_wanted(snapshot))
    # A tick that cannot be read leaves its case waiting, so it must not go unnoticed.
    outcome.warnings += map(str, take_in(target.book, snapshot))
    if target.keeps_a_log and target.standing().last_run:
        prepared = prepare(target)
        outcome.errors += prepared.errors
        if not prepared.errors:
            take_in_human_results(target, prepared.cases)
