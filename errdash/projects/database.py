"""A project's SQLite database: the stored format, and transactions that fail in plain words."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from errdash.files import PROJECT_DATABASE
from errdash.problems import InputError

FILES = "files"
APPLICATION_ID = int.from_bytes(b"errd")
WAIT_SECONDS = 120  # for another writer, which may be storing a large file
# Each entry leads to the next format. Never change one: add another, and keep a project of it in tests/projects.
MIGRATIONS = (
    (
        """CREATE TABLE project (
            name TEXT NOT NULL, view_token TEXT NOT NULL, edit_token TEXT NOT NULL,
            revision INTEGER NOT NULL, changed TEXT NOT NULL
        )""",
        """CREATE TABLE versions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, added TEXT NOT NULL, note TEXT NOT NULL,
            source TEXT NOT NULL
        )""",
        "CREATE TABLE attachments (id INTEGER PRIMARY KEY AUTOINCREMENT, upload TEXT NOT NULL)",
        "CREATE TABLE choices (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "CREATE TABLE filters (name TEXT PRIMARY KEY, conditions TEXT NOT NULL)",
        """CREATE TABLE verdicts (
            id INTEGER PRIMARY KEY AUTOINCREMENT, row_key TEXT NOT NULL, label TEXT, about TEXT NOT NULL,
            person TEXT NOT NULL, settles INTEGER NOT NULL, witnesses TEXT NOT NULL
        )""",
        """CREATE TABLE draws (
            id INTEGER PRIMARY KEY AUTOINCREMENT, row_key TEXT NOT NULL, stratum INTEGER NOT NULL, about TEXT NOT NULL,
            UNIQUE (row_key, stratum, about)
        )""",
    ),
)
FORMAT = len(MIGRATIONS)


class NoProject(InputError):
    """There is none in this folder, or none any more."""


class Damaged(InputError):
    """The database or a stored file is not as errdash wrote it."""


def describe_damage(folder: Path, cause: object) -> Damaged:
    return Damaged(f"The database of the project in {folder} is damaged ({cause}). Restore the folder from a copy.")


@contextmanager
def transaction(folder: Path, *, writes: bool = False, creates: bool = False) -> Iterator[sqlite3.Connection]:
    """All of it happens or none. One that `writes` waits for other writers, and is on the disk when it ends."""
    path = folder / PROJECT_DATABASE
    with explain_failure(folder):
        if not path.is_file():
            raise NoProject(f"There is no project in {folder}. Check the path, or name a file to start one with.")
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", WAIT_SECONDS, isolation_level=None, uri=True)) as db:
            db.execute("PRAGMA secure_delete = ON")  # or free pages would keep what was deleted
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("PRAGMA trusted_schema = OFF")
            is_current = _read_format(db, folder, creates) == FORMAT
            db.execute("BEGIN IMMEDIATE" if writes or not is_current else "BEGIN")
            _migrate(db, _read_format(db, folder, creates))  # again, now that nobody else can change it
            yield db
            db.commit()  # without this, closing rolls back


def _read_format(db: sqlite3.Connection, folder: Path, creates: bool) -> int:
    has_files = (folder / FILES).exists()  # looked at first, since it is made only after the tables
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:  # its making was cut short, or is under way
        if has_files:
            raise describe_damage(folder, "it is empty")
        if creates:
            return 0
        raise NoProject(f"The project in {folder} is empty. Name a file to start it with.")
    if application != APPLICATION_ID:
        raise InputError(f"{folder / PROJECT_DATABASE} is not a database that errdash wrote. Choose another folder.")
    if version > FORMAT:
        raise InputError(
            f"The project in {folder} was written by a newer errdash: it has format {version}, and this one reads "
            f"up to {FORMAT}. Upgrade errdash."
        )
    return int(version)


def _migrate(db: sqlite3.Connection, version: int) -> None:
    for number, statements in enumerate(MIGRATIONS[version:], start=version + 1):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {number}")


@contextmanager
def explain_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as failure:
        code = getattr(failure, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF  # without its extended part
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(f"Another process keeps the project in {folder} locked. Try again later.") from None
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise describe_damage(folder, failure) from failure
        raise _describe_disk_failure(folder, failure) from failure
    except OSError as failure:
        raise _describe_disk_failure(folder, failure.strerror) from failure


def _describe_disk_failure(folder: Path, cause: object) -> InputError:
    return InputError(
        f"Cannot use the project in {folder}: {cause}. What was saved before is intact. "
        "Check the disk's free space and the folder's permissions, and try again."
    )
