"""All that was seen and heard of one door on the way to it, and the views that it labels."""

import math
from dataclasses import dataclass, field
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tc_perception.doors.appearance import REFERENCES, changed, is_plain
from tc_perception.doors.echo import Echo
from tc_perception.doors.experience import MAX_VIEWS
from tc_perception.doors.poses import Pose, wrap

T = TypeVar("T")

LOOK_SECONDS = 0.25
# From nearer, the picture holds too little of the doorway to compare it with an earlier one.
MIN_LOOK_METRES = 1.2
VIEW_METRES, VIEW_RADIANS = 0.1, 0.1
# A door that has been out of view for longer may have moved, so a new approach begins.
MAX_GAP = 3.0
# A shorter change is a crop that slipped, or a wall that hid the doorway as it came into view.
MOVED_SECONDS = 0.8


class Look(NamedTuple):
    time: float
    appearance: np.ndarray


@dataclass
class Approach(Generic[T]):
    """`views` are candidates for snapshots, by the number of their look."""

    began: float
    last_seen: float = -math.inf
    lost: bool = False
    ended: bool = False
    looks: list[Look] = field(default_factory=list)
    views: dict[int, T] = field(default_factory=dict)
    poses: list[Pose] = field(default_factory=list)
    sweeps: list[Echo] = field(default_factory=list)
    looks_before_leaf: int = 0  # Before the sonar first heard one.

    def wants_look(self, time: float, distance: float) -> bool:
        due = not self.looks or time - self.looks[-1].time >= LOOK_SECONDS
        return due and distance >= MIN_LOOK_METRES and not self.lost

    def wants_view(self, pose: Pose) -> bool:
        if not self.poses:
            return True
        last = self.poses[-1]
        moved = math.dist(pose[:2], last[:2]) >= VIEW_METRES
        return moved or abs(wrap(pose.yaw - last.yaw)) >= VIEW_RADIANS

    def add_view(self, view: T, pose: Pose) -> None:
        """Of the latest look."""
        self.views[len(self.looks) - 1] = view
        self.poses.append(pose)

    def add_sweep(self, echo: Echo) -> None:
        if echo is Echo.PLANE and echo not in self.sweeps:
            self.looks_before_leaf = len(self.looks)
        self.sweeps.append(echo)

    def looks_plain(self) -> bool:
        return 2 * sum(is_plain(look.appearance) for look in self.looks) > len(self.looks)

    def steady_views(self, shut: bool) -> list[T] | None:
        """A few views, evenly spread, that show the doorway as it was at the end.

        None if the door or a person has moved in it.
        """
        if len(self.looks) < REFERENCES:
            return []
        times, appearances = zip(*self.looks, strict=True)
        unsteady = changed(appearances, times, shut, self.looks_before_leaf if shut else 0)
        for differs, group in groupby(range(len(times)), unsteady.__getitem__):
            first, *others = group
            if differs and others:
                if times[others[-1]] - times[first] >= MOVED_SECONDS:
                    return None
                unsteady[:first] = True
        views = [view for number, view in self.views.items() if not unsteady[number]]
        spread = np.linspace(0, len(views) - 1, min(MAX_VIEWS, len(views)))
        return [views[round(number)] for number in spread]
