"""Snapshots in one data file."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.errors import StorageError
from tc_perception.labels import clean_label, name_key, standard_label
from tc_perception.layout import Layout
from tc_perception.storage.database import Database
from tc_perception.storage.snapshot import OwnLabel, Profile, Session, Snapshot, Tally
from tc_perception.view import SeenDoorway

PAGE = 1000
FLOAT = np.dtype("<f4")


class SnapshotStore:
    """Several processes may use one file at once. A write is on disk when its call returns.

    Labels are read in their standard spelling, and each door's name as it was first stored.
    """

    def __init__(self, path: str | Path, *, create: bool = False) -> None:
        self.path = Path(path).expanduser()
        self._database = Database(self.path, create)

    def __enter__(self) -> SnapshotStore:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def format_version(self) -> int:
        """As the file was when it was opened."""
        return self._database.version

    def close(self) -> None:
        self._database.close()

    def add(self, entries: Iterable[tuple[Snapshot, bytes]]) -> list[int]:
        """Store snapshots with their JPEG pictures, and give the ids of those that were new."""
        with self.transaction() as db:
            self._database.migrate()
            ids = [_insert(db, snapshot, picture) for snapshot, picture in entries]
        return [new for new in ids if new]

    def overwrite(self, snapshots: Iterable[Snapshot]) -> None:
        """Store the label, door and review status of snapshots that are in the file, by id."""
        with self.transaction() as db:
            self._database.migrate()
            db.executemany(
                """UPDATE snapshots SET label = :label, door = :door, pending = :pending,
                   deleted = :deleted, confirmed = :confirmed, self_labelled = self_labelled
                   AND :self_labelled AND label = :label AND NOT :confirmed WHERE id = :id""",
                map(vars, snapshots),
            )

    def snapshots(self, *, pending: bool = False, deleted: bool = False) -> Iterator[Snapshot]:
        """The usable snapshots in the order stored and, on request, the others among them."""
        last = 0
        while True:
            # A page at a time, so that a long read never holds up a capture.
            with self._database.transaction() as db:
                rows = db.execute(
                    "SELECT * FROM snapshots WHERE id > ? AND deleted <= ? AND "
                    "(pending <= ? OR deleted) ORDER BY id LIMIT ?",
                    (last, deleted, pending, PAGE),
                ).fetchall()
                sessions = {i: Session(*row) for i, *row in db.execute("SELECT * FROM sessions")}
                profiles = db.execute("SELECT * FROM profiles").fetchall()
                doors = self._door_names()
            if not rows:
                return
            try:
                parsed = {number: _profile(text) for number, text in profiles}
                page = [_snapshot(row, sessions, parsed, doors) for row in rows]
            except (KeyError, TypeError, ValueError) as error:
                raise StorageError(f"The data file {self.path} is damaged: {error}") from error
            yield from page
            last = page[-1].id

    def picture(self, snapshot_id: int) -> bytes:
        rows = self._rows("SELECT jpeg FROM pictures WHERE id = ?", snapshot_id)
        if not rows:
            raise StorageError(f"{self.path} has no picture for snapshot {snapshot_id}.")
        return rows[0][0]

    def picture_sizes(self) -> dict[int, int]:
        """The bytes in each snapshot's picture, by id."""
        return dict(self._rows("SELECT id, length(jpeg) FROM pictures"))

    def tallies(self) -> list[Tally]:
        with self._database.transaction() as db:
            rows, doors = db.execute("SELECT * FROM tallies WHERE number > 0"), self._door_names()
            return [
                Tally(session, standard_label(label), doors[door], *others)
                for session, label, door, *others in rows
            ]

    def counts(self) -> dict[str, int]:
        """Usable snapshots by label."""
        counts: Counter[str] = Counter()
        for tally in self.tallies():
            if tally.usable:
                counts[tally.label] += tally.number
        return dict(sorted(counts.items()))

    def pending_count(self, label: str | None = None) -> int:
        waiting = (t for t in self.tallies() if t.pending and not t.deleted)
        return sum(tally.number for tally in waiting if label in (None, tally.label))

    def standing(self, snapshot_id: int) -> tuple[str, bool, bool]:
        """A snapshot's label, whether it is pending, and whether it is deleted."""
        rows = self._rows("SELECT label, pending, deleted FROM snapshots WHERE id = ?", snapshot_id)
        if not rows:
            raise StorageError(f"{self.path} has no snapshot {snapshot_id}.")
        label, pending, deleted = rows[0]
        return standard_label(label), bool(pending), bool(deleted)

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """The changes inside this block are all made, or none is."""
        return self._database.transaction(write=True)

    def relabel(self, ids: Sequence[int], label: str) -> None:
        """Give a label, which also accepts a snapshot that was waiting for review."""
        self._decide(ids, "label = ?, pending = 0", clean_label(label))

    def accept(self, ids: Sequence[int]) -> None:
        for number in ids:
            if self._rows("SELECT 1 FROM snapshots WHERE id = ? AND label = ''", number):
                raise StorageError(f"Snapshot {number} has no label to accept. Give it one.")
        self._decide(ids, "pending = 0")

    def delete(self, ids: Sequence[int]) -> None:
        """Mark snapshots as deleted. They stay in the file, and `restore` brings them back."""
        self._update(ids, "deleted = 1")

    def restore(self, ids: Sequence[int]) -> None:
        self._update(ids, "deleted = 0")

    def has_doorways(self) -> bool:
        """Whether a snapshot that is not deleted records where its doorway is."""
        query = "SELECT 1 FROM snapshots WHERE doorway IS NOT NULL AND NOT deleted LIMIT 1"
        return self._has_format_2() and bool(self._rows(query))

    def self_labelled(self) -> list[OwnLabel]:
        """The robot's own labels in the order stored, without reading their vectors."""
        if not self._has_format_2():
            return []
        rows = self._rows(
            "SELECT id, session, label, door, x, y, pending, deleted FROM snapshots "
            "WHERE self_labelled ORDER BY id"
        )
        return [OwnLabel(*row) for row in rows]

    def send_to_review(self, ids: Sequence[int]) -> None:
        """Make self-labelled snapshots wait for review. Any other is left."""
        with self.transaction() as db:
            statement = "UPDATE snapshots SET pending = 1 WHERE id = ? AND self_labelled"
            db.executemany(statement, [(number,) for number in ids])

    def erase(self, ids: Sequence[int]) -> None:
        """Free the rows and pictures of self-labelled snapshots for good. Any other is left."""
        with self.transaction() as db:
            for number in ids:
                own = "DELETE FROM snapshots WHERE id = ? AND self_labelled"
                if db.execute(own, (number,)).rowcount:
                    db.execute("DELETE FROM pictures WHERE id = ?", (number,))
            used = "SELECT session FROM tallies WHERE number > 0"
            db.execute(f"DELETE FROM sessions WHERE id NOT IN ({used})")
            db.execute("DELETE FROM tallies WHERE session NOT IN (SELECT id FROM sessions)")

    def _has_format_2(self) -> bool:
        return self._rows("PRAGMA user_version") != [(1,)]

    def _decide(self, ids: Sequence[int], change: str, *values: Any) -> None:
        """A person's decision, which makes the label theirs."""
        with self.transaction():
            theirs = ", self_labelled = 0" if self._has_format_2() else ""
            self._update(ids, change + theirs, *values)

    def _door_names(self) -> dict[str, str]:
        """For each stored spelling of a door's name, the first."""
        first: dict[str, str] = {}
        rows = self._rows("SELECT door FROM tallies GROUP BY door ORDER BY min(rowid)")
        return {door: first.setdefault(name_key(door), door) for (door,) in rows}

    def _update(self, ids: Sequence[int], change: str, *values: Any) -> None:
        statement = f"UPDATE snapshots SET {change} WHERE id = ?"
        with self.transaction() as db:
            for number in ids:
                if not (0 < number < 2**63 and db.execute(statement, (*values, number)).rowcount):
                    raise StorageError(f"{self.path} has no snapshot {number}. Nothing changed.")

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self._database.transaction() as db:
            return db.execute(query, values).fetchall()


def _insert(db: sqlite3.Connection, snapshot: Snapshot, picture: bytes) -> int | None:
    if db.execute("SELECT 1 FROM snapshots WHERE key = ?", (snapshot.key,)).fetchone():
        return None
    profile = json.dumps(asdict(snapshot.profile), sort_keys=True)
    db.execute("INSERT OR IGNORE INTO sessions (key, name) VALUES (?, ?)", snapshot.session)
    db.execute("INSERT OR IGNORE INTO profiles (json) VALUES (?)", (profile,))
    number = db.execute(
        """INSERT INTO snapshots VALUES (NULL, ?, ?, (SELECT id FROM sessions WHERE key = ?), ?,
           (SELECT id FROM profiles WHERE json = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            snapshot.key,
            snapshot.label,
            snapshot.session.key,
            snapshot.time,
            profile,
            snapshot.vector.astype(FLOAT).tobytes(),
            None if snapshot.ranges is None else snapshot.ranges.astype(FLOAT).tobytes(),
            snapshot.door,
            *(snapshot.pose or (None, None, None)),
            snapshot.source,
            snapshot.pending,
            snapshot.deleted,
            snapshot.doorway and snapshot.doorway.to_json(),
            snapshot.confirmed,
            snapshot.self_labelled,
        ),
    ).lastrowid
    db.execute("INSERT INTO pictures VALUES (?, ?)", (number, picture))
    return number


def _profile(text: str) -> Profile:
    values = json.loads(text)
    return Profile(**{**values, "layout": Layout(**values["layout"])})


def _snapshot(
    row: Any, sessions: dict[int, Session], profiles: dict[int, Profile], doors: dict[str, str]
) -> Snapshot:
    number, key, label, session, time, profile, vector, ranges, door, x, y, yaw, source = row[:13]
    pending, deleted = row[13:15]
    doorway, confirmed, self_labelled = row[15:] or (None, False, False)  # Not in format 1.
    layout = profiles[profile].layout
    if (len(vector), len(ranges or b"")) != (4 * layout.width, 4 * layout.beams):
        raise ValueError(f"snapshot {number} does not have the size of its profile")
    return Snapshot(
        key,
        standard_label(label),
        sessions[session],
        time,
        profiles[profile],
        np.frombuffer(vector, FLOAT),
        np.frombuffer(ranges, FLOAT) if ranges else None,
        doors[door],
        None if x is None else (x, y, yaw),
        source,
        pending=bool(pending),
        deleted=bool(deleted),
        id=number,
        doorway=SeenDoorway.from_json(doorway) if doorway else None,
        confirmed=bool(confirmed),
        self_labelled=bool(self_labelled),
    )
