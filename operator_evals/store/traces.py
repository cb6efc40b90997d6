"""Production spans and what came of grading them, in a file of their own."""

import os
import secrets
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from msgspec.json import Decoder, decode, encode

from operator_evals.domain.production import Category, Graded, Shown, Step
from operator_evals.domain.spans import Span
from operator_evals.domain.verdicts import Answer, By, Result
from operator_evals.store.database import open_database, transaction

FILE = "traces.sqlite"
TESTS = ""
"""Stands for the agent of the traces that our own runs begin."""

# A trace is `due` from the moment that it should next be graded. `days` outlives the traces.
MIGRATIONS = [
    """
    CREATE TABLE traces (
        n INTEGER PRIMARY KEY, agent TEXT NOT NULL, id TEXT NOT NULL, live INTEGER NOT NULL,
        arrived REAL NOT NULL, spans INTEGER NOT NULL DEFAULT 0, due REAL,
        expired INTEGER NOT NULL DEFAULT 0, for_judge INTEGER NOT NULL DEFAULT 0,
        started REAL, day TEXT, category TEXT, failed INTEGER, by_code INTEGER,
        alerted INTEGER NOT NULL DEFAULT 0, crashed INTEGER, seconds REAL, tokens REAL, words REAL,
        promoted TEXT, tried REAL NOT NULL DEFAULT 0, shown BLOB, graded BLOB, UNIQUE (agent, id)
    );
    CREATE INDEX traces_due ON traces (agent, due) WHERE due IS NOT NULL;
    CREATE INDEX traces_for_judge ON traces (agent, started) WHERE for_judge;
    CREATE INDEX traces_in_order ON traces (agent, started) WHERE started IS NOT NULL;
    CREATE INDEX traces_failed ON traces (agent, started) WHERE failed;
    CREATE INDEX traces_by_day ON traces (agent, day, id) WHERE day IS NOT NULL;
    CREATE INDEX traces_by_age ON traces (agent, arrived) WHERE NOT expired;
    CREATE TABLE spans (
        trace INTEGER NOT NULL, id TEXT NOT NULL,
        body BLOB NOT NULL, UNIQUE (trace, id)
    );
    CREATE TABLE days (
        agent TEXT, day TEXT, category TEXT, traces INTEGER NOT NULL,
        PRIMARY KEY (agent, day, category)
    );
    CREATE TABLE meters (
        agent TEXT, day TEXT, name TEXT, used REAL NOT NULL, PRIMARY KEY (agent, day, name)
    )
    """,
]
_SPAN = Decoder(Span)
_DAY = 86_400
_UNGRADED = (
    "for_judge = 0, started = NULL, day = NULL, category = NULL, failed = NULL, shown = NULL, "
    "graded = NULL"
)


def day_of(moment: float) -> str:
    """Days are those of UTC, so that every process agrees on them."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}"


def _private(path: Path, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)


class TraceStore:
    """`folder` is the local store's. A write that has returned survives a power cut."""

    def __init__(self, folder: Path, *, wait_seconds: float = 60) -> None:
        self._folder = folder
        if not self.exists(folder):
            os.close(_private(folder / FILE, os.O_WRONLY))
        self._db = open_database(folder / FILE, MIGRATIONS)
        for pragma in ("synchronous = FULL", "secure_delete = ON"):
            self._db.execute(f"PRAGMA {pragma}")
        self._db.execute(f"PRAGMA busy_timeout = {int(wait_seconds * 1000)}")

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / FILE).is_file()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._db)

    def masking_key(self) -> bytes:
        """Made on first use. With it, a value gets the same placeholder in every process."""
        path = self._folder / "masking.key"
        if not (path.exists() and path.stat().st_size):
            # The database's lock keeps two processes from making a key each.
            with self.transaction(), os.fdopen(_private(path, os.O_RDWR), "r+b") as file:
                if not file.read():
                    file.write(secrets.token_bytes(32))
                    file.flush()
                    os.fsync(file.fileno())
        return path.read_bytes()

    def of(self, agent: str) -> Traces:
        return Traces(self._db, agent)


class Traces:
    """One agent's traces."""

    def __init__(self, db: sqlite3.Connection, agent: str) -> None:
        self._db = db
        self._agent = agent

    def _rows(self, query: str, *values: object) -> list[Any]:
        """The agent is the first parameter."""
        return list(self._db.execute(query, (self._agent, *values)))

    def _value(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self._rows(query, *values)), None)

    def add(self, spans: Iterable[Span], *, live: bool, quiet: float = 0) -> None:
        """Keep those that are new. A trace that gains one is due once it has been `quiet`."""
        by_trace: dict[str, list[Span]] = {}
        for span in spans:
            by_trace.setdefault(span.trace_id, []).append(span)
        now = time.time()
        with transaction(self._db):
            for trace, own in by_trace.items():
                [(number, expired)] = self._rows(
                    """INSERT INTO traces (agent, id, live, arrived) VALUES (?, ?, ?, ?)
                    ON CONFLICT (agent, id) DO UPDATE SET live = live RETURNING n, expired""",
                    *(trace, live, now),
                )
                rows = [] if expired else [(number, s.span_id, encode(s)) for s in own]
                insert = "INSERT OR IGNORE INTO spans VALUES (?, ?, ?)"
                if (new := self._db.executemany(insert, rows).rowcount) > 0:
                    self._db.execute(
                        "UPDATE traces SET spans = spans + ?, arrived = ?, due = ? WHERE n = ?",
                        (new, now, now + quiet, number),
                    )

    def spans(self, trace: str) -> list[Span]:
        query = """SELECT body FROM traces t JOIN spans ON trace = n
            WHERE agent = ? AND t.id = ? AND NOT expired ORDER BY spans.rowid"""
        return [_SPAN.decode(body) for (body,) in self._rows(query, trace)]

    def held(self, trace: str) -> dict[str, Span | None]:
        """Its spans by their ids, with None for each if it has expired."""
        query = """SELECT spans.id, body FROM traces t JOIN spans ON trace = n
            WHERE agent = ? AND t.id = ?"""
        return {id: _SPAN.decode(body) if body else None for id, body in self._rows(query, trace)}

    def starting_with(self, prefix: str, most: int) -> list[str]:
        query = "SELECT id FROM traces WHERE agent = ? AND id >= ? AND id < ? AND NOT expired"
        return [id for (id,) in self._rows(f"{query} LIMIT ?", prefix, prefix + "~", most)]

    def due(self, by: float, most: int) -> list[tuple[str, float]]:
        """Traces that have gained spans, each with the moment that its last one arrived."""
        query = "SELECT id, arrived FROM traces WHERE agent = ? AND due <= ? ORDER BY due LIMIT ?"
        return self._rows(query, by, most)

    def is_due(self, trace: str) -> bool:
        """Whether it has spans that have not been graded."""
        return bool(self._value("SELECT due FROM traces WHERE agent = ? AND id = ?", trace))

    def postpone(self, trace: str, until: float) -> None:
        self._rows("UPDATE traces SET due = ?3 WHERE agent = ?1 AND id = ?2", trace, until)

    def for_the_judge(self, most: int, *, only_live: bool = False) -> list[str]:
        query = """SELECT id FROM traces INDEXED BY traces_for_judge
            WHERE agent = ? AND for_judge AND due IS NULL AND live >= ? ORDER BY started LIMIT ?"""
        return [id for (id,) in self._rows(query, only_live, most)]

    def graded(self, trace: str) -> Graded | None:
        body = self._value("SELECT graded FROM traces WHERE agent = ? AND id = ?", trace)
        return decode(body, type=Graded) if body else None

    def save(self, graded: Graded, *, for_judge: bool = False) -> None:
        """Count the trace once, under its newest grade. One that has grown since stays due."""
        with transaction(self._db):
            query = "SELECT graded FROM traces WHERE agent = ? AND id = ? AND NOT expired"
            if not (found := self._rows(query, graded.id)):
                return
            if found[0][0] and decode(found[0][0], type=Graded).spans > graded.spans:
                return
            self._uncount(graded.id)
            self._count(day_of(graded.started), graded.category, 1)
            by_code = any(v.answer is Answer.NO and v.by is By.CODE for v in graded.verdicts)
            self._rows(
                """UPDATE traces SET due = iif(spans = ?3, NULL, due), for_judge = ?4, started = ?5,
                day = ?6, category = ?7, failed = ?8, by_code = ?9, crashed = ?10, seconds = ?11,
                tokens = ?12, words = ?13, graded = ?14, shown = NULL, tried = 0
                WHERE agent = ?1 AND id = ?2""",
                *(graded.id, graded.spans, for_judge, graded.started, day_of(graded.started)),
                *(graded.category, graded.result is Result.FAIL, by_code or bool(graded.failure)),
                *(bool(graded.failure), graded.seconds, graded.tokens, graded.words),
                encode(graded),
            )

    def set_aside(self, trace: str, spans: int) -> None:
        """As far as these spans show, it is not production traffic, and is counted nowhere."""
        with transaction(self._db):
            self._uncount(trace)
            self._rows(
                f"""UPDATE traces SET due = iif(spans = ?3, NULL, due), {_UNGRADED}
                WHERE agent = ?1 AND id = ?2""",
                *(trace, spans),
            )

    def _uncount(self, trace: str) -> None:
        query = "SELECT day, category FROM traces WHERE agent = ? AND id = ? AND day IS NOT NULL"
        for day, category in self._rows(query, trace):
            self._count(day, category, -1)

    def _count(self, day: str, category: str, change: int) -> None:
        self._rows(
            """INSERT INTO days VALUES (?, ?, ?, ?) ON CONFLICT (agent, day, category)
            DO UPDATE SET traces = traces + excluded.traces""",
            *(day, category, change),
        )

    def days(self, most: int) -> dict[str, Counter[Category]]:
        """The totals of the latest days that had traffic, the newest first."""
        query = """SELECT day, category, traces FROM days WHERE agent = ?1 AND traces AND day IN (
            SELECT DISTINCT day FROM days WHERE agent = ?1 AND traces ORDER BY day DESC LIMIT ?2
        ) ORDER BY day DESC"""
        totals: dict[str, Counter[Category]] = {}
        for day, category, traces in self._rows(query, most):
            totals.setdefault(day, Counter())[Category(category)] = traces
        return totals

    def measures(self, day: str, most: int) -> list[tuple[float | None, ...]]:
        """Crashed, seconds, tokens and words. Ids are random, so the first are a fair sample."""
        query = """SELECT crashed, seconds, tokens, words FROM traces
            WHERE agent = ? AND day = ? ORDER BY id LIMIT ?"""
        return self._rows(query, day, most)

    def latest(self, most: int, *, failed: bool = False) -> list[Graded]:
        """The newest first."""
        which = "failed" if failed else "started IS NOT NULL"
        query = f"SELECT graded FROM traces WHERE agent = ? AND {which}"
        rows = self._rows(f"{query} ORDER BY started DESC, n DESC LIMIT ?", most)
        return [decode(body, type=Graded) for (body,) in rows]

    def steps(self, most: int) -> list[Step]:
        """The latest traces, in the order in which they began."""
        query = """SELECT id, category, arrived, by_code, live, for_judge, alerted FROM traces
            WHERE agent = ? AND started IS NOT NULL ORDER BY started DESC, n DESC LIMIT ?"""
        return [
            Step(id, Category(category), arrived, *map(bool, flags))
            for id, category, arrived, *flags in reversed(self._rows(query, most))
        ]

    def mark_alerted(self, traces: Sequence[str]) -> None:
        with transaction(self._db):
            for trace in traces:
                self._rows("UPDATE traces SET alerted = 1 WHERE agent = ? AND id = ?", trace)

    def shown(self, trace: str) -> Shown | None:
        body = self._value("SELECT shown FROM traces WHERE agent = ? AND id = ?", trace)
        return decode(body, type=Shown) if body else None

    def save_shown(self, graded: Graded, shown: Shown) -> None:
        """Unless the trace has been graded again meanwhile."""
        with transaction(self._db):
            if self.graded(graded.id) == graded:
                query = "UPDATE traces SET shown = ?3 WHERE agent = ?1 AND id = ?2"
                self._rows(query, graded.id, encode(shown))

    def may_try_showing(self, trace: str, rest_seconds: float) -> bool:
        """Notes an attempt at masking its names, unless there has just been one."""
        query = """UPDATE traces SET tried = ?3
            WHERE agent = ?1 AND id = ?2 AND shown IS NULL AND tried <= ?4 RETURNING n"""
        return bool(self._rows(query, trace, now := time.time(), now - rest_seconds))

    def promoted(self, trace: str) -> str:
        """What came of promoting it, if that was done."""
        return self._value("SELECT promoted FROM traces WHERE agent = ? AND id = ?", trace) or ""

    def note_promotion(self, trace: str, note: str) -> None:
        self._rows("UPDATE traces SET promoted = ?3 WHERE agent = ?1 AND id = ?2", trace, note)

    def use(self, meter: str, day: str, amount: float, limit: float = float("inf")) -> bool:
        """Add to a day's meter, unless it has reached the limit. All processes share it."""
        with transaction(self._db):
            query = "SELECT used FROM meters WHERE agent = ? AND day = ? AND name = ?"
            if (used := self._value(query, day, meter) or 0) >= limit:
                return False
            self._rows("REPLACE INTO meters VALUES (?, ?, ?, ?)", day, meter, used + amount)
            return True

    def expire(self, keep_days: int, most: int) -> bool:
        """Erase up to `most` old traces, and say whether there were any.

        An imported one leaves its ids, so that importing its file again does not count it twice.
        """
        query = """SELECT n, live FROM traces
            WHERE agent = ? AND NOT expired AND arrived < ? LIMIT ?"""
        if not (old := self._rows(query, time.time() - keep_days * _DAY, most)):
            return False
        with transaction(self._db):
            for number, live in old:
                forget = "DELETE FROM spans" if live else "UPDATE spans SET body = x''"
                self._db.execute(f"{forget} WHERE trace = ?", (number,))
                emptied = f"UPDATE traces SET expired = 1, due = NULL, {_UNGRADED}"
                erase = "DELETE FROM traces" if live else emptied
                self._db.execute(f"{erase} WHERE n = ?", (number,))
        return True
