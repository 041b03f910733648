"""Labels from experience: the outcome of an approach labels its views (paper, 3.5)."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from tc_perception.doors.door_map import Door
from tc_perception.doors.poses import Pose

T = TypeVar("T")

MAX_VIEWS = 10
VIEW_SPACING = 0.25
# Older views may show the door before somebody moved it.
MEMORY_SECONDS = 30.0
# A longer step between poses is the localiser correcting itself, not the robot driving.
MAX_STEP = 1.0
# Metres past a doorway. A robot that is up against a shut leaf may seem to be just beyond it.
THROUGH = 0.2


class Passages:
    """Follows the robot through doorways."""

    def __init__(self) -> None:
        self._entered: set[Door] = set()
        self._pose: Pose | None = None

    def move(
        self, pose: Pose | None, doors: Iterable[Door], max_step: float = MAX_STEP
    ) -> list[Door] | None:
        """Those of `doors` that the robot has just driven through. None if its track is broken."""
        before, self._pose = self._pose or pose, pose
        if before is None or pose is None or math.dist(before[:2], pose[:2]) > max_step:
            self._entered.clear()
            return None
        doors = set(doors)
        # Crossing a doorway a second time is backing out of it.
        self._entered ^= {door for door in doors if door.crossed_by(before[:2], pose[:2])}
        passed = [d for d in self._entered & doors if d.distance(pose.x, pose.y) > THROUGH]
        self._entered &= doors.difference(passed)
        return passed


class Approaches(Generic[T]):
    """Keeps a few spaced views of the door being approached, until the outcome is known."""

    def __init__(self) -> None:
        self._views: dict[Door, deque[tuple[float, Pose, T]]] = {}
        self._seen_last: Door | None = None
        self._passages = Passages()

    def see(self, door: Door, pose: Pose, time: float, make_view: Callable[[], T]) -> None:
        """Note the view of `door`, if the robot has moved or the last one is getting old."""
        self._seen_last = door
        views = self._views.setdefault(door, deque(maxlen=MAX_VIEWS))
        if views:
            then, there, _ = views[-1]
            if math.dist(pose[:2], there[:2]) < VIEW_SPACING and time - then < MEMORY_SECONDS / 2:
                return
        views.append((time, pose, make_view()))

    def move(self, pose: Pose | None, time: float) -> list[T]:
        """The views of a door that the robot has just driven through."""
        passed = self._passages.move(pose, self._views) or []
        return [view for door in passed for view in self._take(door, time)]

    def fail(self, time: float) -> list[T]:
        """The views of the door seen last, at which the robot has just failed."""
        return self._take(self._seen_last, time) if self._seen_last else []

    def forget(self, since: float) -> None:
        """Drop the views that were noted from that time on."""
        for views in self._views.values():
            while views and views[-1][0] >= since:
                views.pop()

    def clear(self) -> None:
        self._views.clear()
        self._passages = Passages()

    def _take(self, door: Door, time: float) -> list[T]:
        views = self._views.pop(door, ())
        return [view for then, _, view in views if time - then <= MEMORY_SECONDS]
