"""Brings the sheet up to date with the local store."""

from collections.abc import Collection, Sequence

from operator_evals.domain.events import Event, Kind, Scope, wall_clock
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.workbook import Edit, Snapshot
from operator_evals.golden.locating import locate
from operator_evals.golden.source import Source
from operator_evals.golden.tables import find_tab
from operator_evals.pause import standing
from operator_evals.store.journal import Journal
from operator_evals.tabs import history, review, runs, summary
from operator_evals.tabs.columns import COLUMNS, Beside, ResultColumns
from operator_evals.tabs.layout import Row
from operator_evals.workflows.books import gate_tab, monday_tab, production_tab
from operator_evals.workflows.books.intake import copy_runs_made_elsewhere
from operator_evals.workflows.books.overview import summaries
from operator_evals.workflows.project import Target

_BEGUN = "runs whose history was begun"


def write_back(target: Target) -> list[str]:
    """Write whatever the workbook lacks. Returns warnings; raises `WorkbookError`."""
    book = target.book
    book.forget_snapshot()
    with book.locked():
        plan = _Plan(target)
        book.workbook.update(plan)
        with target.project.store.transaction():
            for journal, event in plan.written:
                if journal.event(event.id) == event:
                    journal.save_event(event, written=True)
                if event.kind is Kind.RUN and event.scope is not Scope.GATE:
                    journal.leave_unsettled(event.id)
            target.journal.mark_settled()
    return plan.warnings


class _Plan:
    """The edits that a snapshot still needs. A remote sheet is planned again after each write."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._book = target.book
        self._columns: ResultColumns | None = None
        self._results: dict[str, Beside] | None = None
        self._events_seen: set[str] = set()
        self._history_rows_changed: set[int] = set()
        self._runs_revised: set[str] = set()
        self.written: list[tuple[Journal, Event]] = []
        self.warnings: list[str] = []

    def __call__(self, snapshot: Snapshot) -> Sequence[Edit]:
        last_run = self._target.standing().last_run
        cases_tab = find_tab(snapshot.tabs, last_run.tab) if last_run else None
        whole_tabs = [cases_tab, find_tab(snapshot.tabs, summary.SUMMARY)]
        snapshot.prefetch(
            dict.fromkeys(filter(None, whole_tabs))
            | runs.RUNS.wanted(snapshot)
            | review.REVIEW.wanted(snapshot)
            | gate_tab.wanted(snapshot)
            | monday_tab.wanted(snapshot)
            | production_tab.wanted(snapshot)
            | history.HISTORY.wanted(snapshot, whole=bool(self._runs_revised))
        )
        in_sheet = self._book.take_in_events(snapshot)
        copy_runs_made_elsewhere(self._book, snapshot)
        self.written = [
            (journal, event)
            for journal in self._book.journals()
            for event in self._lacking(journal, in_sheet)
        ]
        self._events_seen |= in_sheet.keys()
        self.warnings = []
        return [
            *self._beside_cases(snapshot, cases_tab, last_run),
            *summary.edits(snapshot, summaries(self._book)),
            *gate_tab.edits(self._target, snapshot),
            *self._review(snapshot),
            *monday_tab.edits(self._target, snapshot),
            *production_tab.edits(self._target, snapshot),
            *self._records(snapshot, in_sheet),
        ]

    def _records(self, snapshot: Snapshot, in_sheet: dict[str, runs.EventRow]) -> list[Edit]:
        """An event vouches for its history, so it goes last, unless that would place its tab."""
        events, rows = self._events(snapshot, in_sheet), self._history(snapshot, in_sheet)
        return [*rows, *events] if in_sheet else [*events, *rows]

    def _lacking(self, journal: Journal, in_sheet: dict[str, runs.EventRow]) -> list[Event]:
        """New and changed events, and those that were lost although the pause rests on them."""
        events = journal.events()
        now = standing(events)
        cleared = [event for event in events if "P" in event.marks][-1:]
        vital = {event.id for event in (now.switch, *now.failures, *cleared) if event}
        vital |= self._events_seen
        wanted = {event.id for event in journal.unwritten()} | (vital - in_sheet.keys())
        return [event for event in events if event.id in wanted]

    def _beside_cases(self, snapshot: Snapshot, tab: str | None, last: Event | None) -> list[Edit]:
        if not last:
            return []
        if not tab:
            self.warnings.append(
                f'{snapshot.book} no longer has the tab "{last.tab}", so the results are only in '
                "Eval history. The next run writes them beside the cases."
            )
            return []
        target, grid = self._target, snapshot.grid(tab)
        if self._results is None:
            zone = self._book.zone(target.name)
            latest = target.journal.latest()
            self._results = {
                case.id: Beside.of(case, wall_clock(run, zone)) for run, case in latest
            }
        source = Source(input=target.settings.input, is_log=target.keeps_a_log)
        found = locate(grid, source, {case: each.version for case, each in self._results.items()})
        if (suffix := _suffix(target, last, found.ours)) is None:
            return []
        self._columns = self._columns or ResultColumns(suffix, self._results, is_log=source.is_log)
        return [*self._columns.edits(tab, grid, found)]

    def _review(self, snapshot: Snapshot) -> list[Edit]:
        table = review.REVIEW.read(snapshot)
        shown = review.refs_in(table)
        ticks = self._book.project.store.ticks(self._book.key)
        statuses = {ref: "done" for ref, tick in ticks.items() if tick.answer}
        judge_said: dict[str, str] = {}
        asked: list[Row] = []
        for journal in self._book.journals():
            open_refs = journal.open_refs().keys()
            statuses |= dict.fromkeys(open_refs, "OPEN")
            judge_said |= journal.overruled()
            # An open row that was deleted comes back, or its case would wait for ever.
            missing = open_refs - shown
            for event in journal.unwritten():
                missing |= journal.refs_asked(event.id) - shown
            for run in sorted(journal.runs_that_asked(missing)):
                zone = self._book.zone(journal.name)
                rows = review.rows_of(journal.name, run, journal.results_that_asked(run), zone)
                asked += (row for row in rows if row["ref"] in missing)
        return [*review.edits(table, asked, statuses, judge_said)]

    def _events(self, snapshot: Snapshot, in_sheet: dict[str, runs.EventRow]) -> list[Edit]:
        rows = {
            event.id: runs.row_of(event, self._book.zone(of.name)) for of, event in self.written
        }
        update = {in_sheet[id].row: row for id, row in rows.items() if id in in_sheet}
        append = [row for id, row in sorted(rows.items()) if id not in in_sheet]
        heights = [runs.height_of(row) for row in append]
        return [*runs.RUNS.edit(runs.RUNS.read(snapshot), update, append, heights)]

    def _history(self, snapshot: Snapshot, in_sheet: dict[str, runs.EventRow]) -> list[Edit]:
        """A run's rows go in no later than its event, so the long tab is seldom read.

        It is read to revise a run, and after a write that may have been cut short.
        """
        lacking = {event.id: (of, event) for of, event in self.written if event.kind is Kind.RUN}
        self._runs_revised |= {
            run for run, (of, _) in lacking.items() if run in in_sheet or of.was_ever_written(run)
        }
        for journal in {of for of, _ in lacking.values()}:
            new = {run for run, (of, _) in lacking.items() if of is journal}
            self._runs_revised |= new & (journal.record(_BEGUN, set[str]) or set())
            journal.save_record(_BEGUN, new)
        if not lacking and not self._runs_revised:
            return []
        sought = self._runs_revised and self._runs_revised | lacking.keys()
        table = history.HISTORY.read(snapshot, whole=bool(sought), words=sought)
        if table:
            # If the tab was sorted as we wrote, our changes landed on other runs' rows.
            self._runs_revised |= {table.text(row, "run") for row in self._history_rows_changed}
        for journal in self._book.journals() if self._runs_revised else ():
            revised = (event for event in journal.events() if event.id in self._runs_revised)
            lacking |= {event.id: (journal, event) for event in revised}
        existing = history.find_rows(table if self._runs_revised else None, lacking)
        update: dict[int, Row] = {}
        append: list[Row] = []
        for run, (journal, event) in sorted(lacking.items()):
            zone = self._book.zone(journal.name)
            for row in history.rows_of(event, journal.each_result(run), zone):
                if (at := existing[run].get(str(row["case"]))) is None:
                    append.append(row)
                elif table and table.text(at, "scorecard") != row["scorecard"]:
                    update[at] = {key: row[key] for key in history.REVISABLE}
        self._history_rows_changed |= update.keys()
        return [*history.HISTORY.edit(table, update, append)]


def _suffix(target: Target, last: Event, headers: Collection[str]) -> str | None:
    """Of agents that share a tab, the first to be run has the plain column names.

    None where those now hold another's results, and no settings say that the two share the tab.
    """
    configured = target.project.settings.agents
    named = {name_of(header) for header in headers}

    def has_its_own(agent: str) -> bool:
        return name_of(f"{COLUMNS[0].header} {agent}") in named

    if has_its_own(target.name):
        return f" ({target.name})"
    runs_here = [
        event
        for journal in target.book.journals()
        if not has_its_own(journal.name)
        for event in journal.events()
        if event.tab == last.tab and event.scope is not Scope.GATE
    ]
    if target.name not in configured:
        return "" if max(runs_here, key=lambda run: run.id).agent == target.name else None
    first = min((run for run in runs_here if run.agent in configured), key=lambda run: run.id)
    return "" if first.agent == target.name else f" ({target.name})"
