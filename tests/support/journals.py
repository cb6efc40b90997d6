"""Puts finished runs straight into a journal, at any date, without calling an agent."""

from datetime import UTC, datetime, timedelta

from operator_evals.domain.events import Event, Kind, Scope
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.runs import CaseResult, Measures, Trial
from operator_evals.domain.verdicts import Answer, By, Verdict
from operator_evals.scoring import score
from operator_evals.store.journal import RunRecord
from operator_evals.workflows.books.intake import totalled

START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def result(case, *, version="v1", output="Hello", passes=True, crash="", **measures):
    evidence = Evidence((Turn("user", "Hi"), Turn("assistant", output)))
    verdict = Verdict("Is kind", Answer.YES if passes else Answer.NO, By.CODE, "so it is")
    trial = Trial(1, evidence, verdicts=(verdict,), failure=crash)
    return score(CaseResult(str(case), version, trials=(trial,), measures=Measures(**measures)))


def add_run(journal, cases, *, scope=Scope.ALL, after=timedelta(weeks=1), **fields):
    """A run that began `after` the journal's last event."""
    events = journal.events()
    stamp = f"{events[-1].at + after if events else START:%Y%m%d-%H%M%S-%f}-0000"
    fields = {"agent_version": "" if scope is Scope.LOG else "a1", "tab": "Cases", **fields}
    event = totalled(Event(stamp, Kind.RUN, journal.name, scope=scope, **fields), cases).stamped()
    journal.save_run(RunRecord(stamp, scope, finished=True))
    journal.replace_results(stamp, cases)
    journal.mark_latest(stamp, scope)
    journal.save_event(event)
    return event
