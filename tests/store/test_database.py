import sqlite3

import pytest

from operator_evals.domain.errors import OperatorError
from operator_evals.store.database import open_database

FIRST, SECOND = "CREATE TABLE notes (text)", "ALTER TABLE notes ADD COLUMN author"


def test_an_older_store_is_brought_up_to_date_with_its_rows(tmp_path):
    open_database(tmp_path / "db", [FIRST]).execute("INSERT INTO notes VALUES ('kept')")
    db = open_database(tmp_path / "db", [FIRST, SECOND])
    assert db.execute("SELECT text, author FROM notes").fetchall() == [("kept", None)]


def test_a_newer_store_is_refused(tmp_path):
    open_database(tmp_path / "db", [FIRST, SECOND]).close()
    with pytest.raises(OperatorError, match="newer"):
        open_database(tmp_path / "db", [FIRST])


def test_a_migration_that_fails_changes_nothing(tmp_path):
    open_database(tmp_path / "db", [FIRST]).close()
    with pytest.raises(sqlite3.OperationalError):
        open_database(tmp_path / "db", [FIRST, f"{SECOND}; not SQL"])
    assert open_database(tmp_path / "db", [FIRST, SECOND]).execute("SELECT author FROM notes")
