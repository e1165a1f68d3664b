import sqlite3
from contextlib import closing

import pytest

from grader.errors import GraderError, InputError
from grader.gradebook.database import Database

FIRST = ("CREATE TABLE scores (student TEXT, points REAL)",)
SECOND = ("ALTER TABLE scores ADD COLUMN note TEXT DEFAULT ''", "UPDATE scores SET note = 'migrated'")


@pytest.fixture
def old_file(tmp_path):
    with closing(Database(tmp_path / "book.sqlite", [FIRST])) as database:
        database.query("INSERT INTO scores VALUES ('ada', 2.5)")
    return database.path


def rows(path, migrations):
    with closing(Database(path, migrations)) as database:
        return [tuple(row) for row in database.query("SELECT * FROM scores")]


def test_an_older_format_is_migrated_once_and_keeps_its_rows(old_file):
    assert rows(old_file, [FIRST, SECOND]) == [("ada", 2.5, "migrated")]
    assert rows(old_file, [FIRST, SECOND]) == [("ada", 2.5, "migrated")]


def test_a_migration_that_fails_halfway_changes_nothing(old_file):
    with pytest.raises(GraderError):
        Database(old_file, [FIRST, (*SECOND, "UPDATE nowhere SET x = 1")])
    assert rows(old_file, [FIRST]) == [("ada", 2.5)]


def test_a_newer_format_is_refused_untouched(old_file):
    rows(old_file, [FIRST, SECOND])
    with pytest.raises(InputError, match=r"format 2.*Install a newer grader"):
        Database(old_file, [FIRST])
    with closing(sqlite3.connect(old_file)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_file_that_is_no_database_is_named_as_damaged(tmp_path):
    (tmp_path / "book.sqlite").write_text("student,score\n" * 100)
    with pytest.raises(InputError, match="damaged"):
        Database(tmp_path / "book.sqlite", [FIRST])


def test_a_full_database_loses_only_the_unfinished_transaction(old_file):
    with closing(Database(old_file, [FIRST])) as database:
        database.query("PRAGMA max_page_count = 8")
        with pytest.raises(GraderError, match="full"), database.transaction():
            database.query("INSERT INTO scores VALUES ('bo', 1)")
            database.query("INSERT INTO scores VALUES (?, 1)", "x" * 100_000)
    assert rows(old_file, [FIRST]) == [("ada", 2.5)]


def test_only_its_owner_can_read_it(old_file):
    assert old_file.stat().st_mode & 0o077 == 0
