"""The folder `.operator-evals`, and what it knows across agents."""

import time
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.json import decode, encode

from operator_evals.domain.runs import Request
from operator_evals.domain.verdicts import Finding, Tick
from operator_evals.store.database import open_database, transaction
from operator_evals.store.journal import Journal

FOLDER = ".operator-evals"
ANSWERS_KEPT = 250_000
"""The newest of the judge's. A regrade asks again for one that is gone."""


class Store:
    """A `book` is a workbook's lasting name: its path, or its Google link."""

    def __init__(self, project: Path) -> None:
        self.folder = project / FOLDER
        # Transcripts may hold customers' words, so they are private and stay out of git.
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if not (ignore := self.folder / ".gitignore").exists():
            ignore.write_text("*\n", encoding="utf-8")
        self._db = open_database(self.folder / "store.sqlite")

    @staticmethod
    def exists(project: Path) -> bool:
        return (project / FOLDER).is_dir()

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._db)

    def journal(self, book: str, name: str) -> Journal:
        find = "SELECT id FROM agents WHERE book = ? AND name = ?"
        if not self._db.execute(find, (book, name)).fetchone():
            self._db.execute(
                "INSERT OR IGNORE INTO agents (book, name) VALUES (?, ?)", (book, name)
            )
        return Journal(self._db, self._db.execute(find, (book, name)).fetchone()[0], book, name)

    def journals(self, book: str | None = None) -> list[Journal]:
        """Every agent that has events or runs, in one workbook or in all."""
        rows = self._db.execute(
            """SELECT id, book, name FROM agents a WHERE book = coalesce(?, book) AND (
                EXISTS (SELECT 1 FROM events WHERE agent = a.id)
                OR EXISTS (SELECT 1 FROM runs WHERE agent = a.id)) ORDER BY name, id""",
            (book,),
        )
        return [Journal(self._db, *row) for row in rows]

    def is_configured(self, name: str, book: str) -> bool:
        here = "SELECT 1 FROM agents WHERE name = ? AND book = ? AND configured"
        return bool(self._db.execute(here, (name, book)).fetchone())

    def was_configured(self, name: str) -> bool:
        query = "SELECT 1 FROM agents WHERE name = ? AND configured"
        return bool(self._db.execute(query, (name,)).fetchone())

    def dropped(self, listed: Collection[str]) -> list[Journal]:
        """The agents that the settings once had, and no longer list."""
        rows = self._db.execute("SELECT id, book, name FROM agents WHERE configured")
        return [
            Journal(self._db, key, book, name) for key, book, name in rows if name not in listed
        ]

    def unconfigure(self, journal: Journal) -> None:
        journal.rows("UPDATE agents SET configured = 0 WHERE id = ?")

    def follow(self, name: str, book: str) -> None:
        """Note where the settings keep an agent. If that has changed, its events come along."""
        with self.transaction():
            move = "UPDATE OR IGNORE agents SET book = ? WHERE name = ? AND configured"
            self._db.execute(move, (book, name))
            # The move is ignored where the new workbook is already known, as a copy may be.
            self.journal(book, name).rows(
                """INSERT OR IGNORE INTO events SELECT ?1, e.id, 1, 1, body FROM events e
                   JOIN agents a ON a.id = e.agent WHERE name = ?2 AND configured AND a.id != ?1""",
                name,
            )
            mark = "UPDATE agents SET configured = (book = ?) WHERE name = ?"
            self._db.execute(mark, (book, name))

    def note_reading(self, book: str, signature: str) -> None:
        row = (book, signature, time.time())
        self._db.execute("INSERT OR REPLACE INTO books VALUES (?, ?, ?)", row)

    def was_read(self, book: str, signature: str, within_seconds: float) -> bool:
        now = time.time()
        query = "SELECT 1 FROM books WHERE book = ? AND signature = ? AND read_at BETWEEN ? AND ?"
        return bool(
            self._db.execute(query, (book, signature, now - within_seconds, now)).fetchone()
        )

    def save_request(self, subjects: Collection[str], request: Request) -> None:
        with self.transaction():
            rows = ((subject, encode(request)) for subject in subjects)
            self._db.executemany("INSERT OR REPLACE INTO requests VALUES (?, ?)", rows)

    def last_request(self, subjects: Collection[str]) -> Request | None:
        row = self._db.execute(
            """SELECT body FROM requests WHERE subject IN (SELECT value FROM json_each(?))
               ORDER BY rowid DESC""",
            (encode(list(subjects)).decode(),),
        ).fetchone()
        return decode(row[0], type=Request) if row else None

    def ticks(self, book: str) -> dict[str, Tick]:
        rows = self._db.execute("SELECT ref, body FROM ticks WHERE book = ?", (book,))
        return {ref: decode(body, type=Tick) for ref, body in rows}

    def save_ticks(self, book: str, ticks: Mapping[str, Tick]) -> None:
        with self.transaction():
            rows = ((book, ref, encode(tick)) for ref, tick in ticks.items())
            self._db.executemany("INSERT OR REPLACE INTO ticks VALUES (?, ?, ?)", rows)

    def answer(self, key: str) -> Finding | None:
        """What a judge once answered to one question on one piece of evidence."""
        row = self._db.execute("SELECT body FROM answers WHERE key = ?", (key,)).fetchone()
        return decode(row[0], type=Finding) if row else None

    def save_answers(self, findings: Mapping[str, Finding]) -> None:
        with self.transaction():
            rows = ((key, encode(finding)) for key, finding in findings.items())
            self._db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)
            forget = "DELETE FROM answers WHERE rowid <= (SELECT max(rowid) FROM answers) - ?"
            self._db.execute(forget, (ANSWERS_KEPT,))
