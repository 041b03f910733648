"""What every storage format offers: a bag is one or more parts, each a file."""

from __future__ import annotations

import heapq
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

MAX_RECORD_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class Channel:
    """One topic in one file. `definition` is the text of its type, or empty if not recorded."""

    topic: str
    type: str
    serialization: str
    definition: str
    count: int


# Nanoseconds of bag time, the channel, and the serialised message.
Record = tuple[int, Channel, bytes | memoryview]


class Part(ABC):
    """A file's catalogue, which is read at once, and its records, which are read on demand.

    `source` is the user's file, for messages; `path` may be an unpacked copy of it. No file stays
    open between calls, so a bag may have thousands of parts.
    """

    def __init__(self, source: Path, path: Path, notes: list[str]) -> None:
        self.source = source
        self.path = path
        self.notes = notes
        self.channels: dict[int, Channel] = {}
        self.start = self.end = 0
        self.read_catalogue()

    @property
    def count(self) -> int:
        return sum(channel.count for channel in self.channels.values())

    @abstractmethod
    def read_catalogue(self) -> None:
        """Set `channels`, and the times of the first and last message."""

    @abstractmethod
    def records(self, ids: Collection[int]) -> Iterator[Record]:
        """The records of some channels, in time order."""

    @staticmethod
    @abstractmethod
    def repair_command(source: Path) -> str:
        """The shell command that mends a damaged file of this format."""

    def note_damage(self, damage: str) -> None:
        note = f"{self.source.name} {damage}. To repair it, run: {self.repair_command(self.source)}"
        if note not in self.notes:
            self.notes.append(note)


def quoted(path: Path) -> str:
    """The path as one word of a shell command."""
    return shlex.quote(str(path))


def merge(runs: Iterable[tuple[int, Iterator[Record]]]) -> Iterator[Record]:
    """Merge sorted runs, which come as (first time, records) in order of that time.

    Unlike heapq.merge, this begins a run only when its time has come, so only runs that overlap
    are in memory together.
    """
    heap: list[tuple[int, int, Record, Iterator[Record]]] = []

    def advance(order: int, run: Iterator[Record], until: float) -> Iterator[Record]:
        """Yield from a run while it is the earliest, then put it back on the heap."""
        limit = min(until, heap[0][0]) if heap else until
        for record in run:
            if record[0] > limit:
                heapq.heappush(heap, (record[0], order, record, run))
                return
            yield record

    def drain(until: float) -> Iterator[Record]:
        while heap and heap[0][0] <= until:
            _, order, record, run = heapq.heappop(heap)
            yield record
            yield from advance(order, run, until)

    for order, (start, run) in enumerate(runs):
        yield from drain(start)
        yield from advance(order, run, start)
    yield from drain(float("inf"))
