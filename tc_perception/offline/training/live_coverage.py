"""The coverage of a data file that is being collected into, without reading it all again."""

from collections import Counter
from collections.abc import Sequence

from tc_perception.doors.door_map import Door
from tc_perception.labels import name_key
from tc_perception.offline.training.coverage import Coverage
from tc_perception.storage.positions import read_positions
from tc_perception.storage.store import SnapshotStore


class LiveCoverage:
    def __init__(self, store: SnapshotStore) -> None:
        self._store = store
        self._mapped: list[Door] = []
        self._doorways_only = False
        self._restart()

    def update(self, mapped: Sequence[Door], doorways_only: bool) -> Coverage:
        """Reads the new snapshots, or all of them if an earlier one or an argument has changed.

        With `doorways_only`, snapshots that a doorway model cannot use do not count.
        """
        if (list(mapped), doorways_only) != (self._mapped, self._doorways_only):
            self._mapped, self._doorways_only = list(mapped), doorways_only
            self._restart()
        stored: Counter[tuple[str, str]] = Counter()
        for tally in self._store.tallies():
            if tally.usable:
                stored[name_key(tally.door), tally.label] += tally.number
        if stored != self._read:
            self._read_new()
        if stored != self._read:
            self._restart()
            self._read_new()
        return self._coverage

    def _restart(self) -> None:
        self._coverage, self._last = Coverage(self._mapped), 0
        self._read: Counter[tuple[str, str]] = Counter()

    def _read_new(self) -> None:
        new = read_positions(self._store.path, self._last)
        self._coverage.add(each for each in new if each.has_doorway or not self._doorways_only)
        self._read.update((name_key(each.door), each.label) for each in new)
        self._last = new[-1].id if new else self._last
