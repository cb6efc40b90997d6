"""One agent's events, runs and results."""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec.json import Decoder, decode, encode

from operator_evals.domain.events import Event, Scope
from operator_evals.domain.runs import CaseResult, Selection
from operator_evals.domain.verdicts import By, Result, Tick
from operator_evals.review import DAYS_A_SPOT_CHECK_WAITS, is_judged, waiting
from operator_evals.store.database import transaction

_EVENT = Decoder(Event)
_RESULT = Decoder(CaseResult)
_UNSETTLED = "events written by another agent"


@dataclass(frozen=True, slots=True)
class RunRecord:
    """What is needed to carry a run on.

    A run that another machine made has no evidence here; `copied_at` is the revision of it that
    was read from the history tab. Of one that is `abridged`, only the cases with review rows were.
    `batch` holds until the last of its batches is collected here. It serves the `request` named.
    It is `redirected` if --url or --command said how to reach the agent.
    """

    id: str
    scope: Scope
    selection: Selection = Selection()
    cost_usd: float | None = 0.0
    finished: bool = False
    copied_at: str = ""
    batch: bool = False
    abridged: bool = False
    request: str = ""
    redirected: bool = False
    agent_version: str = ""
    cases_version: str = ""


class Journal:
    def __init__(self, db: sqlite3.Connection, key: int, book: str, name: str) -> None:
        self._db = db
        self._key = key
        self.book = book
        self.name = name

    def rows(self, query: str, *values: object) -> sqlite3.Cursor:
        """Runs a statement whose first parameter is this agent."""
        return self._db.execute(query, (self._key, *values))

    def events(self) -> list[Event]:
        rows = self.rows("SELECT body FROM events WHERE agent = ? ORDER BY id")
        return [_EVENT.decode(body) for (body,) in rows]

    def event(self, event_id: str) -> Event | None:
        row = self.rows("SELECT body FROM events WHERE agent = ? AND id = ?", event_id).fetchone()
        return _EVENT.decode(row[0]) if row else None

    def unwritten(self) -> list[Event]:
        """The events whose newest copy the sheet has yet to get."""
        rows = self.rows("SELECT body FROM events WHERE agent = ? AND NOT written ORDER BY id")
        return [_EVENT.decode(body) for (body,) in rows]

    def unsettled(self) -> list[Event]:
        """The unwritten events, and those that reached the sheet only in another agent's write.

        That write leaves this agent's columns, alerts and exit code to its own next command.
        """
        ids = self.record(_UNSETTLED, set[str]) or set()
        ids |= {event.id for event in self.unwritten()}
        return [event for event in map(self.event, sorted(ids)) if event]

    def leave_unsettled(self, event_id: str) -> None:
        self.save_record(_UNSETTLED, {event_id, *(self.record(_UNSETTLED, set[str]) or ())})

    def mark_settled(self) -> None:
        self.forget_records(_UNSETTLED)

    def save_event(self, event: Event, *, written: bool = False) -> None:
        self.rows(
            """INSERT INTO events VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO UPDATE
               SET written = ?3, ever_written = max(ever_written, ?3), body = ?4""",
            event.id,
            written,
            encode(event),
        )

    def was_ever_written(self, event_id: str) -> bool:
        query = "SELECT id FROM events WHERE agent = ? AND id = ? AND ever_written"
        return bool(self._set(query, event_id))

    def runs(self) -> list[RunRecord]:
        rows = self.rows("SELECT body FROM runs WHERE agent = ? ORDER BY id")
        return [decode(body, type=RunRecord) for (body,) in rows]

    def save_run(self, run: RunRecord) -> None:
        self.rows("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", run.id, encode(run))

    def save_results(self, run: str, results: Iterable[tuple[int, CaseResult]]) -> None:
        """Each result comes with its place in the run."""
        with transaction(self._db):
            for position, case in results:
                row = (run, case.id, position, case.version, case.result, encode(case))
                self.rows("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
                self._db.executemany(
                    "INSERT OR REPLACE INTO asked VALUES (?, ?, ?, ?, ?, ?, ?)",
                    ((self._key, run, case.id, *asked) for asked in _asked(case)),
                )

    def replace_results(
        self, run: str, results: Iterable[CaseResult], unchanged: Set[str] = frozenset()
    ) -> None:
        """The cases whose ids are `unchanged` are already stored just so, and are left alone."""
        others = "agent = ? AND run = ? AND case_id NOT IN (SELECT value FROM json_each(?))"
        with transaction(self._db):
            for table in ("results", "asked"):
                self.rows(f"DELETE FROM {table} WHERE {others}", run, encode(unchanged).decode())
            self.save_results(run, ((n, c) for n, c in enumerate(results) if c.id not in unchanged))

    def results(self, run: str) -> list[CaseResult]:
        return list(self.each_result(run))

    def each_result(self, run: str) -> Iterator[CaseResult]:
        """In the run's order, with only one in memory at a time."""
        order = "SELECT case_id FROM results WHERE agent = ? AND run = ? ORDER BY position"
        query = "SELECT body FROM results WHERE agent = ? AND run = ? AND case_id = ?"
        for (case,) in self.rows(order, run):
            yield from (_RESULT.decode(unpacked(body)) for (body,) in self.rows(query, run, case))

    def results_that_asked(self, run: str) -> list[CaseResult]:
        """Those of the run that have review rows."""
        query = """SELECT body FROM results WHERE agent = ?1 AND run = ?2 AND case_id IN (
                   SELECT case_id FROM asked WHERE agent = ?1 AND run = ?2) ORDER BY position"""
        return [_RESULT.decode(unpacked(body)) for (body,) in self.rows(query, run)]

    def pack_run_before(self, run: str) -> None:
        """Compress the results of the run before this one, which are seldom read or saved again."""
        query = """SELECT * FROM results WHERE agent = ?1
                   AND run = (SELECT max(run) FROM results WHERE agent = ?1 AND run < ?2)"""
        with transaction(self._db):
            rows = self.rows(query, run)
            packed = [(*row, zlib.compress(body, 1)) for *row, body in rows if _is_json(body)]
            # A row that shrank in its place would leave its page in use.
            self._db.executemany("REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?)", packed)

    def outcomes(self, run: str) -> dict[str, Result]:
        """Each case's result alone, which is cheap to read."""
        query = "SELECT case_id, result FROM results WHERE agent = ? AND run = ? ORDER BY position"
        return {case_id: Result(result) for case_id, result in self.rows(query, run)}

    def logged_outputs(self) -> dict[str, tuple[str, str, Result]]:
        """For each row of a log: the last run that counted, and the row's version and result."""
        runs = [run.id for run in self.events() if run.scope is Scope.LOG and not run.stopped]
        rows = self.rows(
            """SELECT case_id, max(run), version, result FROM results WHERE agent = ?
               AND run IN (SELECT value FROM json_each(?)) GROUP BY case_id""",
            encode(runs).decode(),
        )
        return {case: (run, version, Result(result)) for case, run, version, result in rows}

    def outputs_counted(self) -> set[tuple[str, str]]:
        """The id and version of each logged output that has had its turn at the streak."""
        return {
            (case, version)
            for case, (_, version, result) in self.logged_outputs().items()
            if result is not Result.ERROR
        }

    def mark_latest(self, run: str, scope: Scope) -> None:
        """Make this run's results the current ones, unless a later run has the same cases."""
        gate = scope is Scope.GATE
        self.rows(
            """INSERT INTO latest SELECT agent, ?3, case_id, run FROM results
               WHERE agent = ?1 AND run = ?2 ON CONFLICT DO UPDATE SET run = max(run, ?2)""",
            run,
            gate,
        )
        if scope in (Scope.ALL, Scope.GATE):
            self.rows("DELETE FROM latest WHERE agent = ? AND gate = ? AND run < ?", gate, run)

    def show_logged_outputs(self, rows: Set[tuple[str, str]]) -> None:
        """A log's rows, by id and version, get their own results back after a live run."""
        shown = set(
            self.rows(
                """SELECT case_id, version FROM latest CROSS JOIN results
                   USING (agent, run, case_id) WHERE agent = ? AND NOT gate"""
            )
        )
        for case, (run, version, _) in self.logged_outputs().items():
            if (case, version) in rows and (case, version) not in shown:
                self.rows("INSERT OR REPLACE INTO latest VALUES (?, 0, ?, ?)", case, run)

    def latest(self) -> Iterator[tuple[str, CaseResult]]:
        """Each case's current result, with the id of its run."""
        rows = self.rows(
            """SELECT run, body FROM latest CROSS JOIN results USING (agent, run, case_id)
               WHERE agent = ? AND NOT gate"""
        )
        return ((run, _RESULT.decode(unpacked(body))) for run, body in rows)

    def latest_ids(self) -> set[str]:
        return self._set("SELECT case_id FROM latest WHERE agent = ? AND NOT gate")

    def refs_asked(self, run: str) -> set[str]:
        query = "SELECT ref FROM asked WHERE agent = ? AND run = ? AND state != 'closed'"
        return self._set(query, run)

    def runs_that_asked(self, refs: Collection[str]) -> set[str]:
        query = "SELECT run FROM asked WHERE agent = ? AND ref IN (SELECT value FROM json_each(?))"
        return self._set(query, encode(list(refs)).decode())

    def runs_behind(self, ticks: Mapping[str, Tick]) -> set[str]:
        """The runs in which a review row's answer is not what these ticks say."""
        rows = self.rows("SELECT run, ref, ticked FROM asked WHERE agent = ?")
        return {run for run, ref, ticked in rows if ref in ticks and ticks[ref].answer != ticked}

    def tallies_of_reviewed_runs(self) -> dict[str, tuple[int, int]]:
        """How many cases passed and failed here, in each run that has review rows."""
        rows = self.rows(
            """SELECT run, sum(result = 'PASS'), sum(result = 'FAIL') FROM results
               WHERE agent = ?1 AND run IN (SELECT run FROM asked WHERE agent = ?1) GROUP BY run"""
        )
        return {run: (passed, failed) for run, passed, failed in rows}

    def open_refs(self) -> dict[str, bool]:
        """The unanswered review rows of current results, and whether a result hangs on each."""
        rows = self.rows(
            """SELECT ref, max(state = 'waiting') FROM latest CROSS JOIN asked
               USING (agent, run, case_id) WHERE agent = ? AND state != 'closed' GROUP BY ref"""
        )
        return {ref: bool(hangs) for ref, hangs in rows}

    def overruled(self) -> dict[str, str]:
        """What the judge had answered, for each ref that a person has since ticked."""
        query = "SELECT ref, overruled FROM asked WHERE agent = ? AND overruled IS NOT NULL"
        return dict(self.rows(query))

    def unanswered_spot_checks(self) -> int:
        """Recent ones only, so that those that were ignored do not end spot checks for good."""
        since = datetime.now(UTC) - timedelta(days=DAYS_A_SPOT_CHECK_WAITS)
        query = "SELECT ref FROM asked WHERE agent = ? AND state = 'spot check' AND run >= ?"
        return len(self._set(query, f"{since:%Y%m%d}"))

    def record[T](self, key: str, shape: type[T]) -> T | None:
        """A single record that is kept for this agent, such as its last gate decision."""
        row = self.rows("SELECT body FROM records WHERE agent = ? AND key = ?", key).fetchone()
        return decode(row[0], type=shape) if row else None

    def save_record(self, key: str, record: object) -> None:
        self.rows("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", key, encode(record))

    def forget_records(self, prefix: str) -> None:
        self.rows("DELETE FROM records WHERE agent = ? AND instr(key, ?) = 1", prefix)

    def _set(self, query: str, *values: object) -> set[Any]:
        return {value for (value,) in self.rows(query, *values)}


def unpacked(body: bytes) -> bytes:
    """A stored result's JSON."""
    return body if _is_json(body) else zlib.decompress(body)


def _is_json(body: bytes) -> bool:
    return body.startswith(b"{")


def _asked(case: CaseResult) -> Iterator[tuple[str, str, str | None, str | None]]:
    asked = [verdict for trial in case.trials for verdict in trial.verdicts if verdict.asked]
    hanging = waiting(case) if asked else set()
    for verdict in asked:
        settled = "spot check" if is_judged(verdict) else "closed"
        own = verdict.overruled
        overruled = own.answer if own and own.by is By.JUDGE else None
        state = "waiting" if verdict.ref in hanging else settled
        yield verdict.ref, state, verdict.answer if own else None, overruled
