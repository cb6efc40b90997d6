"""Takes in what the sheet knows and this machine does not: other machines' runs, and ticks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from operator_evals.domain.cases import Case
from operator_evals.domain.errors import Problem
from operator_evals.domain.events import Event, Kind, Scope
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.verdicts import Result, Tick
from operator_evals.domain.workbook import Snapshot
from operator_evals.pause import marks_of
from operator_evals.review import ask, ticks_on, with_ticks
from operator_evals.scoring import score, worst
from operator_evals.store.journal import Journal, RunRecord
from operator_evals.tabs import history
from operator_evals.tabs.review import REVIEW, read_ticks
from operator_evals.tabs.runs import RUNS
from operator_evals.workflows.project import Book, Target


def tabs_wanted(snapshot: Snapshot) -> dict[str, int | None]:
    """What `take_in` reads, for the caller to fetch along with its own tabs."""
    return RUNS.wanted(snapshot) | REVIEW.wanted(snapshot)


def take_in(book: Book, snapshot: Snapshot) -> list[Problem]:
    """Returns the ticks that could not be understood."""
    store = book.project.store
    with book.locked():
        book.take_in_events(snapshot)
        copy_runs_made_elsewhere(book, snapshot)
        shown, problems = read_ticks(REVIEW.read(snapshot))
        known = store.ticks(book.key)
        news = {ref: tick for ref, tick in shown.items() if known.get(ref) != tick}
        ticks = known | news
        # A note or a name may be new where the answer is not.
        answered = [ref for ref, tick in news.items() if tick.answer]
        with store.transaction():
            store.save_ticks(book.key, news)
            for journal in book.journals():
                for run in journal.runs_behind(shown) | journal.runs_that_asked(answered):
                    _revise(journal, run, lambda case: ask(with_ticks(case, ticks)))
    return problems


def last_results(target: Target, snapshot: Snapshot) -> dict[str, CaseResult]:
    """Each case's latest result, whichever machine made it."""
    with target.book.locked():
        target.book.take_in_events(snapshot)
        copy_runs_made_elsewhere(target.book, snapshot)
    return {case.id: case for _, case in target.journal.latest()}


def take_in_human_results(target: Target, cases: Sequence[Case]) -> None:
    """A `Human result` typed beside an output that is already graded settles that output's run."""
    now = {(case.id, case.version): case.human_result for case in cases}
    journal = target.journal

    def marked(case: CaseResult) -> CaseResult:
        result = now.get((case.id, case.version), case.trials[0].human_result)
        if result is case.trials[0].human_result:
            return case
        return ask(score(replace(case, trials=(replace(case.trials[0], human_result=result),))))

    def settle(run: str, ids: set[str]) -> None:
        _revise(journal, run, lambda case: marked(case) if case.id in ids else case)

    with target.book.locked(), target.project.store.transaction():
        # An output may be in many runs. It is shown from the latest, and counts in only one.
        shown = {case.id: run for run, case in journal.latest() if marked(case) is not case}
        counted = journal.logged_outputs() if shown else {}
        stale: defaultdict[str, set[str]] = defaultdict(set)
        for case_id, run in shown.items():
            stale[run].add(case_id)
            if case_id in counted:
                stale[counted[case_id][0]].add(case_id)
        for run, ids in stale.items():
            settle(run, ids)


def totalled(run: Event, cases: Sequence[CaseResult]) -> Event:
    results = [case.result for case in cases]
    return replace(
        run,
        result=worst(results),
        cases=len(results),
        passed=results.count(Result.PASS),
        failed=results.count(Result.FAIL),
    )


def _revise(journal: Journal, run: str, change: Callable[[CaseResult], CaseResult]) -> None:
    before = journal.results(run)
    after = [change(case) for case in before]
    changed = [(at, case) for at, case in enumerate(after) if case != before[at]]
    if not changed or not (event := journal.event(run)):
        return
    journal.save_results(run, changed)
    if any(history.row_differs(before[at], case) for at, case in changed):
        marks = "" if event.stopped or event.awaited else marks_of(event.scope, after, fresh=False)
        journal.save_event(replace(totalled(event, after), marks=marks).stamped())


def copy_runs_made_elsewhere(book: Book, snapshot: Snapshot) -> None:
    """Read from the history tab the runs that this machine did not see, and ticks on its own."""
    missing = {journal: _runs_to_copy(journal) for journal in book.journals()}
    if not any(missing.values()):
        return
    store = book.project.store
    table = history.HISTORY.read(snapshot)
    rows = history.find_rows(table, {run.id for runs in missing.values() for run in runs})
    on_record: dict[str, Tick] = {}
    with store.transaction():
        for journal, runs in missing.items():
            ours = {record.id for record in journal.runs() if not record.copied_at}
            for run in runs:
                cases = history.read_results(table, rows[run.id].values()) if table else []
                on_record |= (ticks := ticks_on(cases))
                if run.id in ours:
                    results = (ask(with_ticks(case, ticks)) for case in journal.results(run.id))
                    journal.save_results(run.id, enumerate(results))
                else:
                    _copy(journal, run, cases)
        # Their rows may have been deleted since, which undoes no tick.
        answered = {ref for ref, tick in store.ticks(book.key).items() if tick.answer}
        store.save_ticks(book.key, {ref: on_record[ref] for ref in on_record.keys() - answered})


def _copy(journal: Journal, run: Event, cases: Sequence[CaseResult]) -> None:
    scope = run.scope or Scope.ALL
    journal.save_run(RunRecord(run.id, scope, finished=True, copied_at=run.revised))
    # From part of a run's rows, a late tick could clear a streak that should stand.
    if len(cases) == run.cases:
        journal.replace_results(run.id, cases)
    if len(cases) == run.cases or scope is Scope.ALL:
        journal.mark_latest(run.id, scope)


def _runs_to_copy(journal: Journal) -> list[Event]:
    records = {run.id: run for run in journal.runs()}
    ours_is_newer = {event.id for event in journal.unwritten()}
    tallies = journal.tallies_of_reviewed_runs()

    def is_ahead(event: Event) -> bool:
        if not (record := records.get(event.id)):
            return True
        if record.copied_at:
            return record.copied_at != event.revised
        tally = event.passed, event.failed
        return record.finished and tallies.get(event.id, tally) != tally

    runs = (event for event in journal.events() if event.kind is Kind.RUN)
    return [event for event in runs if event.id not in ours_is_newer and is_ahead(event)]
