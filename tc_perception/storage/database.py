"""The data file as a SQLite database: its schema, its version and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tc_perception.errors import StorageError

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"TCPS", "big")
LOCK_WAIT = 20.0

_COUNT = """INSERT INTO tallies VALUES ({0}.session, {0}.label, {0}.door, {0}.pending, {0}.deleted,
    {1}) ON CONFLICT (session, label, door, pending, deleted)
    DO UPDATE SET number = number + {1};"""
_SCHEMA = (
    "CREATE TABLE sessions (id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, name TEXT NOT NULL)",
    "CREATE TABLE profiles (id INTEGER PRIMARY KEY, json TEXT UNIQUE NOT NULL)",
    """CREATE TABLE snapshots (
        id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, label TEXT NOT NULL,
        session INTEGER NOT NULL REFERENCES sessions, time REAL NOT NULL,
        profile INTEGER NOT NULL REFERENCES profiles, vector BLOB NOT NULL, ranges BLOB,
        door TEXT NOT NULL, x REAL, y REAL, yaw REAL, source TEXT NOT NULL,
        pending INTEGER NOT NULL, deleted INTEGER NOT NULL)""",
    "CREATE TABLE pictures (id INTEGER PRIMARY KEY REFERENCES snapshots, jpeg BLOB NOT NULL)",
    # Kept by the triggers, so that live counts cost the same in a file of any size.
    """CREATE TABLE tallies (session, label, door, pending, deleted, number,
        PRIMARY KEY (session, label, door, pending, deleted))""",
    f"CREATE TRIGGER added AFTER INSERT ON snapshots BEGIN {_COUNT.format('new', 1)} END",
    f"CREATE TRIGGER removed AFTER DELETE ON snapshots BEGIN {_COUNT.format('old', -1)} END",
    f"""CREATE TRIGGER changed AFTER UPDATE ON snapshots
        BEGIN {_COUNT.format("old", -1)} {_COUNT.format("new", 1)} END""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    "PRAGMA user_version = 1",
)
_TO_FORMAT_2 = (
    "ALTER TABLE snapshots ADD COLUMN doorway TEXT",
    "ALTER TABLE snapshots ADD COLUMN confirmed INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE snapshots ADD COLUMN self_labelled INTEGER NOT NULL DEFAULT 0",
    "PRAGMA user_version = 2",
)
_REMEDIES = {
    "disk is full": "The disk is full. Free some space; the earlier snapshots are intact.",
    "disk I/O": "The disk failed the write; it may be full. The earlier snapshots are intact.",
    "readonly": "It, or its folder, is read-only.",
    "unable to open": "Its folder is read-only or full.",
    "locked": f"Another program has kept it locked for {LOCK_WAIT:.0f} s.",
    "not a database": "It is not a tc_perception data file.",
    "malformed": "It is damaged, and was left as it is. Try `sqlite3 FILE .recover`.",
}


class Database:
    """Uses a rollback journal, so that between writes all the data is in the one file."""

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        with self._storage_errors():
            if path.exists() and not path.is_file():
                raise StorageError(f"{path} is a folder, a device or a pipe, not a data file.")
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            elif not path.exists():
                raise StorageError(f"There is no data file {path}. Collect or import first.")
            self._connection = sqlite3.connect(path, timeout=LOCK_WAIT, isolation_level=None)
        try:
            self._prepare(create)
        except StorageError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing. Keep it short: other processes wait. A nested one joins the outer."""
        if self._connection.in_transaction:
            with self._storage_errors():
                yield self._connection
            return
        with self._storage_errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._connection

    def migrate(self) -> None:
        """Bring the file to the current format. Reading alone never changes a file."""
        with self.transaction(write=True) as db:
            if db.execute("PRAGMA user_version").fetchone() == (1,):
                for statement in _TO_FORMAT_2:
                    db.execute(statement)

    def _prepare(self, create: bool) -> None:
        with self._storage_errors():
            self._connection.execute("PRAGMA synchronous = EXTRA")
        with self.transaction(write=create) as db:
            if create and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    db.execute(statement)
                self.migrate()
            (application,) = db.execute("PRAGMA application_id").fetchone()
            (self.version,) = db.execute("PRAGMA user_version").fetchone()
        if application != APPLICATION_ID:
            raise StorageError(f"{self.path} is empty, or not a tc_perception data file.")
        if self.version > FORMAT_VERSION:
            raise StorageError(
                f"{self.path} is a data file of format {self.version}, newer than this release's "
                f"{FORMAT_VERSION}. Upgrade tc_perception."
            )

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            why = next((text for key, text in _REMEDIES.items() if key in str(error)), error)
            raise StorageError(f"Cannot use the data file {self.path}. {why}") from error
