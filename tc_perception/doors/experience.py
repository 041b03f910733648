"""Labels from experience: what became of an approach says what the door was (paper, 3.5)."""

import math
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from tc_perception.doors.door_map import Door
from tc_perception.doors.poses import Pose

T = TypeVar("T")

MAX_VIEWS = 10
VIEW_SPACING = 0.25
# Older views may show the door before somebody moved it.
MEMORY_SECONDS = 30.0
# A longer step between poses is the localiser correcting itself, and no drive.
MAX_STEP = 1.0


class Approaches(Generic[T]):
    """Keeps a few spaced views of the door being approached, until the outcome is known."""

    def __init__(self) -> None:
        self._views: dict[Door, deque[tuple[float, Pose, T]]] = {}
        self._pose: Pose | None = None

    def see(self, door: Door, pose: Pose, time: float, make_view: Callable[[], T]) -> None:
        """Note the view of `door`, if the robot has moved or the last one is getting old."""
        views = self._views.setdefault(door, deque(maxlen=MAX_VIEWS))
        if views:
            then, there, _ = views[-1]
            if math.dist(pose[:2], there[:2]) < VIEW_SPACING and time - then < MEMORY_SECONDS / 2:
                return
        views.append((time, pose, make_view()))

    def move(self, pose: Pose | None, time: float) -> list[T]:
        """The views of a door that the robot has just driven through."""
        before, self._pose = self._pose, pose
        if before is None or pose is None or math.dist(before[:2], pose[:2]) > MAX_STEP:
            return []
        crossed = [door for door in self._views if _crosses(door, before, pose)]
        return [view for door in crossed for view in self._take(door, time)]

    def fail(self, time: float) -> list[T]:
        """The views of the door seen last, at which the robot has just failed."""
        if not self._views:
            return []
        return self._take(max(self._views, key=lambda door: self._views[door][-1][0]), time)

    def clear(self) -> None:
        self._views.clear()
        self._pose = None

    def _take(self, door: Door, time: float) -> list[T]:
        return [view for then, _, view in self._views.pop(door) if time - then <= MEMORY_SECONDS]


def _crosses(door: Door, start: Pose, end: Pose) -> bool:
    (along_0, out_0), (along_1, out_1) = door.offsets(*start[:2]), door.offsets(*end[:2])
    if (out_0 > 0) == (out_1 > 0):
        return False
    return abs(along_0 + (along_1 - along_0) * out_0 / (out_0 - out_1)) <= door.width / 2
