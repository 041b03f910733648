"""Where a data file's snapshots were taken, read without their vectors."""

from pathlib import Path
from typing import NamedTuple

from tc_perception.labels import standard_label
from tc_perception.storage.database import Database


class Position(NamedTuple):
    id: int
    label: str
    door: str
    pose: tuple[float, float, float] | None
    has_doorway: bool


def read_positions(path: Path, after: int = 0) -> list[Position]:
    """Of the usable snapshots with ids over `after`, in the order stored."""
    database = Database(path, create=False)
    try:
        has_doorway = "doorway IS NOT NULL" if database.version > 1 else "0"
        with database.transaction() as db:
            rows = db.execute(
                f"SELECT id, label, door, x, y, yaw, {has_doorway} FROM snapshots "
                "WHERE id > ? AND NOT pending AND NOT deleted ORDER BY id",
                (after,),
            ).fetchall()
    finally:
        database.close()
    return [
        Position(number, standard_label(label), door, None if x is None else (x, y, yaw), bool(has))
        for number, label, door, x, y, yaw, has in rows
    ]
