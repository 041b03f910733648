"""A limit on how often the robot tries one doorway."""

from __future__ import annotations

from collections import Counter

import cv2
import numpy as np

from benchmarks.navigation.planner import FLOOR, doorways_on
from simulator import DOORS, Pose

NEAR = 2.0  # Metres within which the sonar or the bumper can turn the robot back.
TRIES = 2  # Not 1, since echoes from its jambs can seal an open doorway for a moment.


class Retries:
    """Counts the times that the robot has come up to a doorway and been turned back.

    Glancing beams erase a shut leaf from the sonar grid as the robot turns away, and the planner
    then sends it back. Without a limit that can go on for ever.
    """

    def __init__(self) -> None:
        self._failures: Counter[str] = Counter()
        self._trying: dict[str, int] = {}

    def note(self, pose: Pose, path: np.ndarray) -> None:
        """Call it with each new plan."""
        trying = doorways_on(path)
        for name, side in self._trying.items():
            doorway = DOORS[name].facing(side)
            before_it = Pose(*path[0], 0.0).relative_to(doorway).x < 0
            if name not in trying and before_it and pose.distance(doorway) < NEAR:
                self._failures[name] += 1
        self._trying = trying

    def given_up(self) -> np.ndarray:
        """The cells of the doorways that are not to be tried again."""
        cells = np.zeros(FLOOR.cells.shape, np.uint8)
        for name, failures in self._failures.items():
            if failures >= TRIES:
                one, other = (FLOOR.cell(*jamb)[::-1] for jamb in DOORS[name].jambs)
                cv2.line(cells, one, other, 1)
        return cells > 0

    def clear(self) -> None:
        self._failures.clear()
