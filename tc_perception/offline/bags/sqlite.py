"""ROS 2 sqlite3 files. rosbags streams the messages, over a connection that tolerates damage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import apsw
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from tc_perception.errors import BagError
from tc_perception.offline.bags.part import Channel, Part, Record, quoted

MAGIC = b"SQLite format 3\0"

_DAMAGE = (apsw.CorruptError, apsw.IOError)  # The second is half a page at the end of the file.


class SqlitePart(Part):
    _readable_rows: int | None = None

    def read_catalogue(self) -> None:
        if self.path != self.source:
            # In our own copy, let SQLite replay the journal that the recorder left behind.
            with suppress(*_DAMAGE), closing(apsw.Connection(str(self.path))) as database:
                database.execute("PRAGMA journal_mode = DELETE").fetchall()
        try:
            self._read_tables()
        except _DAMAGE:
            self._readable_rows = self._count_readable_rows()
            self._read_tables()
            self.note_damage("is cut short or damaged, and is read as far as it goes")

    def records(self, ids: Collection[int]) -> Iterator[Record]:
        reader: Any = Sqlite3Reader(self.path)
        reader.connections = [SimpleNamespace(id=key, channel=self.channels[key]) for key in ids]
        with closing(self._connect()) as reader.dbconn:
            for connection, time, data in reader.messages(reader.connections):
                yield time, connection.channel, data

    @staticmethod
    def repair_command(source: Path) -> str:
        return f"sqlite3 {quoted(source)} .recover | sqlite3 recovered.db3"

    def _connect(self, damaged: bool = False) -> apsw.Connection:
        """An immutable database takes no lock and creates no file beside itself."""
        database = apsw.Connection(
            f"{self.path.absolute().as_uri()}?immutable=1",
            flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI,
        )
        if damaged or self._readable_rows is not None:
            database.execute("PRAGMA writable_schema = ON")  # Accepts a file that is too short.
        if self._readable_rows is not None:
            database.execute(
                "CREATE TEMP VIEW messages AS "
                f"SELECT * FROM main.messages NOT INDEXED LIMIT {self._readable_rows}"
            )
        return database

    def _count_readable_rows(self) -> int:
        count = 0
        with closing(self._connect(damaged=True)) as database, suppress(*_DAMAGE):
            for _ in database.execute("SELECT data FROM messages NOT INDEXED"):
                count += 1
        return count

    def _read_tables(self) -> None:
        """Read only what is needed: rosbags' `open` gives up on one odd QoS or definition."""
        with closing(self._connect()) as database:
            query: Any = database.execute
            tables = {name for (name,) in query("SELECT name FROM sqlite_master")}
            if not {"topics", "messages"} <= tables:
                raise BagError(f"{self.source} is an SQLite database, but not a ROS 2 bag.")
            definitions = {}
            if "message_definitions" in tables:
                columns = "topic_type, encoded_message_definition"
                definitions = dict(query(f"SELECT {columns} FROM message_definitions"))
            counts: Counter[int] = Counter()
            times = []
            for key, count, first, last in query(
                "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY 1"
            ):
                counts[key] = count
                times += [int(first), int(last)]
            self.start, self.end = min(times, default=0), max(times, default=0)
            self.channels = {
                key: Channel(
                    str(name), str(kind), str(form), str(definitions.get(kind, "")), counts[key]
                )
                for key, name, kind, form in query(
                    "SELECT id, name, type, serialization_format FROM topics"
                )
            }
