"""The SQLite file and its versions."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from operator_evals.domain.errors import OperatorError

# Each entry brings a store from one version to the next. A released entry is never edited.
MIGRATIONS = [
    """
    CREATE TABLE books (book TEXT PRIMARY KEY, signature TEXT, read_at REAL);
    CREATE TABLE agents (
        id INTEGER PRIMARY KEY, book TEXT NOT NULL, name TEXT NOT NULL,
        configured INTEGER NOT NULL DEFAULT 0, UNIQUE (book, name)
    );
    CREATE TABLE events (
        agent INTEGER, id TEXT, written INTEGER NOT NULL, ever_written INTEGER NOT NULL,
        body BLOB NOT NULL, PRIMARY KEY (agent, id)
    );
    CREATE TABLE runs (agent INTEGER, id TEXT, body BLOB NOT NULL, PRIMARY KEY (agent, id));
    CREATE TABLE results (
        agent INTEGER, run TEXT, case_id TEXT, position INTEGER NOT NULL, version TEXT NOT NULL,
        result TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (agent, run, case_id)
    );
    CREATE TABLE latest (
        agent INTEGER, gate INTEGER, case_id TEXT, run TEXT NOT NULL,
        PRIMARY KEY (agent, gate, case_id)
    );
    CREATE TABLE asked (
        agent INTEGER, run TEXT, case_id TEXT, ref TEXT, state TEXT NOT NULL,
        ticked TEXT, overruled TEXT,
        PRIMARY KEY (agent, run, case_id, ref)
    );
    CREATE INDEX asked_by_ref ON asked (agent, ref);
    CREATE TABLE records (agent INTEGER, key TEXT, body BLOB NOT NULL, PRIMARY KEY (agent, key));
    CREATE TABLE requests (subject TEXT PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE ticks (book TEXT, ref TEXT, body BLOB NOT NULL, PRIMARY KEY (book, ref));
    CREATE TABLE answers (key TEXT PRIMARY KEY, body BLOB NOT NULL)
    """,
]


def open_database(path: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    """Opens the store, first bringing it up to this release's version."""
    db = sqlite3.connect(path, timeout=60, isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    if _version(db) > len(migrations):
        db.close()
        raise OperatorError(f"{path} was written by a newer operator-evals. Upgrade to open it.")
    if _version(db) < len(migrations):
        with transaction(db):
            for migration in migrations[_version(db) :]:
                for statement in migration.split(";"):
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(migrations)}")
    return db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All or nothing. Inside another transaction, it is part of that one."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield
