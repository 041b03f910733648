"""What every storage format offers: a bag is one or more parts, each a file."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

CUT_SHORT = "is cut short or damaged, and is read as far as it goes"


@dataclass(frozen=True, eq=False)
class Channel:
    """One topic in one file. `definition` is the text of its type, or empty if not recorded."""

    topic: str
    type: str
    serialization: str
    definition: str
    count: int


Record = tuple[int, Channel, bytes | memoryview]  # The time is in nanoseconds.
NoteDamage = Callable[[str], None]


class Part(NamedTuple):
    """A file's index. The file is not kept open, so a bag may have thousands of parts."""

    channels: dict[int, Channel]
    times: set[int]  # At least the timeline.EDGE_TIMES earliest and latest of its messages.
    records: Callable[[set[int]], Iterator[Record]]  # Of some channels, in time order.


def merge(runs: Iterable[tuple[float, Iterator[Record]]]) -> Iterator[Record]:
    """Merge sorted runs, which come as (first time, records) in order of that time.

    Unlike heapq.merge, this starts a run only when it is due, so that memory stays flat.
    """
    heap: list[tuple[int, int, Record, Iterator[Record]]] = []
    for order, (start, run) in enumerate(chain(runs, [(math.inf, iter(()))])):
        while heap and heap[0][0] <= start:
            _, rank, earliest, rest = heapq.heappop(heap)
            yield earliest
            if record := next(rest, None):
                heapq.heappush(heap, (record[0], rank, record, rest))
        if record := next(run, None):
            heapq.heappush(heap, (record[0], order, record, run))
