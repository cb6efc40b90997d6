"""How each agent of a workbook is doing."""

from operator_evals.domain.events import Kind, Scope
from operator_evals.domain.text import count
from operator_evals.pause import standing
from operator_evals.store.journal import Journal
from operator_evals.tabs.summary import RECENT_RUNS, AgentSummary
from operator_evals.workflows.project import Book


def summaries(book: Book) -> list[AgentSummary]:
    found = (_summary(book, journal) for journal in book.journals())
    return [agent for agent in found if agent.runs or agent.standing.switch]


def _summary(book: Book, journal: Journal) -> AgentSummary:
    events = journal.events()
    runs = [event for event in events if event.kind is Kind.RUN and event.scope is not Scope.GATE]
    findings = []
    if waiting := sum(journal.open_refs().values()):
        rows = count(waiting, "row")
        findings.append(("To review", f"{rows} marked OPEN in Eval review. Answer YES or NO."))
    return AgentSummary(
        journal.name,
        standing(events),
        [(run, journal.outcomes(run.id)) for run in runs[-RECENT_RUNS:]],
        findings,
        book.zone(journal.name),
    )
