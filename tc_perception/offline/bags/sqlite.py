"""ROS 2 sqlite3 files. rosbags' reader gives up on a damaged file or on one odd definition."""

import sqlite3
from array import array
from bisect import bisect
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from tc_perception.errors import BagError
from tc_perception.offline.bags.part import CUT_SHORT, Channel, NoteDamage, Part, Record
from tc_perception.offline.bags.timeline import EDGE_TIMES


def open_sqlite(path: Path, note_damage: NoteDamage) -> Part:
    with closing(_connect(path, damaged=True)) as database:
        (page_size,) = database.execute("PRAGMA page_size").fetchone()
        if path.stat().st_size % page_size == 0:
            with suppress(sqlite3.DatabaseError):
                return _read_index(path, "messages", damaged=False)
        ends = array("Q", [0])  # Summed in the query: a cursor drops the row before a failing one.
        database.create_function("measure", 1, lambda data: ends.append(ends[-1] + len(data)))
        with suppress(sqlite3.DatabaseError):
            database.execute("SELECT max(measure(data)) FROM messages")
    # SQLite reads a half-written page without an error, so the last page of data is left out.
    rows = bisect(ends, ends[-1] - page_size, lo=1) - 1
    part = _read_index(path, f"(SELECT * FROM messages LIMIT {rows})", damaged=True)
    note_damage(CUT_SHORT)
    return part


def _connect(path: Path, damaged: bool) -> sqlite3.Connection:
    """An immutable database takes no lock and creates no file beside itself."""
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    database = sqlite3.connect(uri, uri=True, check_same_thread=False)
    if damaged:
        database.execute("PRAGMA writable_schema = ON")  # Accepts a file that is too short.
    return database


def _read_index(path: Path, messages: str, damaged: bool) -> Part:
    """`messages` is the table, or a subquery for its rows before the damage."""
    with closing(_connect(path, damaged)) as database:
        query = database.execute
        tables = {name for (name,) in query("SELECT name FROM sqlite_master")}
        if not {"topics", "messages"} <= tables:
            raise BagError(f"{path.name} is an SQLite database, but not a ROS 2 bag.")
        texts = {}
        if "message_definitions" in tables:
            columns = "topic_type, encoded_message_definition"
            texts = dict(query(f"SELECT {columns} FROM message_definitions"))
        counts = dict(query(f"SELECT topic_id, count(*) FROM {messages} GROUP BY topic_id"))
        topics = query("SELECT id, name, type, serialization_format FROM topics")
        channels = {
            key: Channel(str(name), str(kind), str(form), texts.get(kind, ""), counts.get(key, 0))
            for key, name, kind, form in topics
        }
        times = f"SELECT DISTINCT timestamp FROM {messages} ORDER BY timestamp"
        edges = [*query(f"{times} LIMIT {EDGE_TIMES}"), *query(f"{times} DESC LIMIT {EDGE_TIMES}")]

    def records(ids: set[int]) -> Iterator[Record]:
        with closing(_connect(path, damaged)) as database:
            for time, key, data in database.execute(
                f"SELECT timestamp, topic_id, data FROM {messages} "
                f"WHERE topic_id IN ({', '.join(map(str, ids))}) ORDER BY timestamp"
            ):
                yield time, channels[key], data

    return Part(channels, {int(time) for (time,) in edges}, records)
