"""Takes in what the sheet knows and this machine does not: other machines' runs, and ticks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from operator_evals.domain.cases import Case
from operator_evals.domain.errors import Problem
from operator_evals.domain.events import Event, Kind, Scope
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.verdicts import Result, Tick
from operator_evals.domain.workbook import Snapshot
from operator_evals.pause import marks_of, standing
from operator_evals.review import ask, ticks_on, with_ticks
from operator_evals.scoring import score, worst
from operator_evals.store.journal import Journal, RunRecord
from operator_evals.tabs import history
from operator_evals.tabs.review import REVIEW, read_ticks
from operator_evals.tabs.runs import RUNS
from operator_evals.workflows.project import Book, Target

TREND_RUNS = 16
_DRIFT_LOOKS_BACK = timedelta(weeks=9)
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True, slots=True)
class _Wanted:
    """A run to read from the history tab. Of one that `is_ours`, only the ticks are news.

    Unless it `is_current`, a full run has come since, and may have retired some of its cases.
    """

    journal: Journal
    run: Event
    abridged: bool = False
    is_ours: bool = False
    is_current: bool = False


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
                _complete_runs_behind(journal, snapshot, ticks)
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
        journal.show_logged_outputs(now.keys())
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
    """Read from the history tab the runs that this machine did not see, and ticks on its own.

    Of an old run only the cases with review rows are read, until a late tick calls for the rest.
    """
    missing = [each for journal in book.journals() for each in _runs_to_copy(journal)]
    if not missing:
        return
    store = book.project.store
    on_record: dict[str, Tick] = {}
    with store.transaction():
        for wanted, cases in _read_history(snapshot, missing):
            journal, run = wanted.journal, wanted.run
            on_record |= (ticks := ticks_on(cases))
            if wanted.is_ours:
                results = (ask(with_ticks(case, ticks)) for case in journal.results(run.id))
                journal.save_results(run.id, enumerate(results))
                continue
            _save_copy(wanted, cases)
            scope = run.scope or Scope.ALL
            if wanted.is_current and (len(cases) == run.cases or scope is Scope.ALL):
                journal.mark_latest(run.id, scope)
        # Their rows may have been deleted since, which undoes no tick.
        answered = {ref for ref, tick in store.ticks(book.key).items() if tick.answer}
        store.save_ticks(book.key, {ref: on_record[ref] for ref in on_record.keys() - answered})


def runs_in_use(events: Sequence[Event]) -> set[str]:
    """The runs whose every case may be looked at: for the summary, the trend, drift or an alert."""
    runs = [event for event in events if event.kind is Kind.RUN]
    full = [run for run in runs if run.scope is Scope.ALL and not run.stopped]
    if len(full) < TREND_RUNS or any(run.scope is Scope.LOG for run in runs):
        return {run.id for run in runs}
    since = min(full[-TREND_RUNS].at, full[-1].at - _DRIFT_LOOKS_BACK)
    wanted = (run for run in runs if run.at >= since or run.scope is Scope.GATE or run.awaited)
    return {run.id for run in (*wanted, *standing(events).failures[-1:])}


def _complete_runs_behind(journal: Journal, snapshot: Snapshot, ticks: Mapping[str, Tick]) -> None:
    """A run can be added up again only from all of its cases."""
    behind = journal.runs_behind(ticks) & {run.id for run in journal.runs() if run.abridged}
    missing = [_Wanted(journal, run) for run in journal.events() if run.id in behind]
    for wanted, cases in _read_history(snapshot, missing):
        _save_copy(wanted, cases)


def _read_history(
    snapshot: Snapshot, missing: Sequence[_Wanted]
) -> Iterator[tuple[_Wanted, list[CaseResult]]]:
    """A few runs at a time, so that memory does not grow with their number."""
    groups: defaultdict[int, list[_Wanted]] = defaultdict(list)
    rows_so_far = 0
    for wanted in missing:
        rows_so_far += 0 if wanted.abridged else wanted.run.cases
        groups[rows_so_far // _ROWS_AT_ONCE].append(wanted)
    for group in groups.values():
        whole = {wanted.run.id for wanted in group if not wanted.abridged}
        abridged = {wanted.run.id for wanted in group} - whole
        table = history.HISTORY.read(snapshot, words=[*whole, history.ASKED] if abridged else whole)
        rows = history.find_rows(table, whole) | history.find_rows(table, abridged, only_asked=True)
        for wanted in group:
            yield wanted, history.read_results(table, rows[wanted.run.id].values()) if table else []
        del table, rows


def _save_copy(wanted: _Wanted, cases: Sequence[CaseResult]) -> None:
    journal, run = wanted.journal, wanted.run
    # From part of a run's rows, a late tick could clear a streak that should stand.
    if wanted.abridged or len(cases) == run.cases:
        journal.replace_results(run.id, cases)
    elif any(record.id == run.id and record.abridged for record in journal.runs()):
        journal.replace_results(run.id, ())
    record = RunRecord(run.id, run.scope or Scope.ALL, finished=True, copied_at=run.revised)
    journal.save_run(replace(record, abridged=wanted.abridged))


def _runs_to_copy(journal: Journal) -> Iterator[_Wanted]:
    records = {run.id: run for run in journal.runs()}
    ours_is_newer = {event.id for event in journal.unwritten()}
    tallies = journal.tallies_of_reviewed_runs()
    events = journal.events()
    in_use = runs_in_use(events)
    last_full = max((run.id for run in events if run.scope is Scope.ALL), default="")
    for run in events:
        if run.kind is not Kind.RUN or run.id in ours_is_newer:
            continue
        tally = run.passed, run.failed
        record = records.get(run.id)
        abridged = run.id not in in_use and (not record or record.abridged)
        if record and not record.copied_at:
            if record.finished and tallies.get(run.id, tally) != tally:
                yield _Wanted(journal, run, is_ours=True)
        elif not record or (record.copied_at, record.abridged) != (run.revised, abridged):
            is_current = run.id >= last_full or run.scope is Scope.GATE
            yield _Wanted(journal, run, abridged, is_current=is_current and not abridged)
