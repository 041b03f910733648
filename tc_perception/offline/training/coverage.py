"""How many snapshots of `open` and `closed` each door has from each side, and what is missing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tc_perception.doors.door_map import Door
from tc_perception.labels import CLOSED, NO_DOOR, OPEN, name_key
from tc_perception.storage.positions import Position
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.tasks import Task

ENOUGH = 5
# A side of a mapped door is named by the point this many metres out from it.
STANDOFF = 1.5
UNKNOWN_SIDE, ANY_SIDE = -1, "any side"


class Side(NamedTuple):
    """`name` completes "from ...". `counts` has the snapshots of `open` and of `closed`."""

    number: int
    name: str
    counts: dict[str, int]

    @property
    def needs(self) -> dict[str, int]:
        return {label: ENOUGH - count for label, count in self.counts.items() if count < ENOUGH}

    def summary(self) -> dict[str, Any]:
        return {"side": self.name, "snapshots": self.counts, "needs": self.needs}


class DoorCoverage(NamedTuple):
    """A door has two `sides`, or one with the number UNKNOWN_SIDE if no poses tell them apart."""

    name: str
    sides: list[Side]

    @property
    def complete(self) -> bool:
        return not any(side.needs for side in self.sides)

    def summary(self) -> dict[str, Any]:
        sides = [side.summary() for side in self.sides]
        return {"door": self.name, "complete": self.complete, "sides": sides}


class _Plane(NamedTuple):
    """Side 1 of a door is where `normal` . (x, y) is over `offset`."""

    normal: tuple[float, float]
    offset: float
    names: tuple[str, str]

    @classmethod
    def of_door(cls, door: Door) -> _Plane:
        along = np.subtract(*door.jambs) / door.width
        normal = np.array([-along[1], along[0]])
        axis = int(np.abs(normal).argmax())
        normal *= np.sign(normal[axis])
        low, high = (
            f"the {sign}{'xy'[axis]} side, near {_point(door.centre + metres * normal)}"
            for sign, metres in (("-", -STANDOFF), ("+", STANDOFF))
        )
        return cls(tuple(normal.tolist()), float(normal @ door.centre), (low, high))

    @classmethod
    def of_poses(cls, poses: np.ndarray) -> _Plane | None:
        """Without a door map: the robot heads opposite ways on the two sides of a door.

        None if the two headings were not taken in two separate places.
        """
        angle = np.angle(np.exp(2j * poses[:, 2]).sum()) / 2
        normal = np.array([np.cos(angle), np.sin(angle)])
        forward = np.cos(poses[:, 2] - angle) > 0
        groups = [group for group in (poses[forward, :2], poses[~forward, :2]) if len(group)]
        groups.sort(key=lambda group: (group @ normal).mean())
        places = [_point(np.median(group, 0)) for group in groups]
        if len(groups) == 1:
            names = f"the side near {places[0]}", f"the side away from {places[0]}"
            return cls(tuple(normal.tolist()), np.inf, names)
        last, first = (groups[0] @ normal).max(), (groups[1] @ normal).min()
        names = f"the side near {places[0]}", f"the side near {places[1]}"
        return cls(tuple(normal.tolist()), (last + first) / 2, names) if last < first else None


class Coverage:
    """The doors of a door map, and the others that the added snapshots name."""

    def __init__(self, mapped: Sequence[Door] = ()) -> None:
        self._names = {name_key(door.name): door.name for door in mapped}
        self._planes = {name_key(door.name): _Plane.of_door(door) for door in mapped}
        self._counts: defaultdict[str, Counter[tuple[int, str]]] = defaultdict(Counter)

    @classmethod
    def of(cls, snapshots: Sequence[Snapshot], mapped: Sequence[Door] = ()) -> Coverage:
        """The sides of a door that is not mapped are found from the snapshots' poses."""
        coverage, poses = cls(mapped), defaultdict(list)
        for snapshot in snapshots:
            if snapshot.door and snapshot.pose and snapshot.label != NO_DOOR:
                poses[name_key(snapshot.door)].append(snapshot.pose)
        for key in poses.keys() - coverage._planes.keys():
            if plane := _Plane.of_poses(np.array(poses[key])):
                coverage._planes[key] = plane
        coverage.add(snapshots)
        return coverage

    def add(self, snapshots: Iterable[Snapshot | Position]) -> None:
        for each in snapshots:
            if each.door and each.label != NO_DOOR:
                self._names.setdefault(key := name_key(each.door), each.door)
                self._counts[key][self.side_of(each.door, each.pose), each.label] += 1

    def side_of(self, door: str, pose: Sequence[float] | None) -> int:
        plane = self._planes.get(name_key(door))
        if plane is None or pose is None:
            return UNKNOWN_SIDE
        return int(plane.normal[0] * pose[0] + plane.normal[1] * pose[1] > plane.offset)

    def side_name(self, door: str, pose: Sequence[float] | None) -> str:
        number = self.side_of(door, pose)
        return ANY_SIDE if number == UNKNOWN_SIDE else self._planes[name_key(door)].names[number]

    def doors(self, task: Task) -> list[DoorCoverage]:
        """By name. A task that is not about open and closed has none."""
        if not {OPEN, CLOSED} <= set(task.classes.values()):
            return []
        names = sorted(self._names.items())
        return [DoorCoverage(name, self._sides(key, task.classes)) for key, name in names]

    def _sides(self, key: str, classes: Mapping[str, str]) -> list[Side]:
        counts: Counter[tuple[int, str | None]] = Counter()
        for (number, label), count in self._counts[key].items():
            counts[number, classes.get(label)] += count
        names = {UNKNOWN_SIDE: ANY_SIDE}
        if key in self._planes and {number for number, _ in counts} != {UNKNOWN_SIDE}:
            names = dict(enumerate(self._planes[key].names))
        return [
            Side(number, name, {label: counts[number, label] for label in (OPEN, CLOSED)})
            for number, name in names.items()
        ]


def _point(place: np.ndarray) -> str:
    x, y = place.round(1) + 0.0  # Adding 0 removes the sign of -0.0.
    return f"({x:.1f}, {y:.1f})"
