"""Whether the robot is so far from every mapped door that its sensors need not be read."""

import math

from tc_perception.doors.locator import Locator
from tc_perception.doors.poses import Pose

# The sensors are read from these metres, and these seconds of driving, before a door is near.
LEAD_METRES, LEAD_SECONDS = 1.0, 3.0
# Seconds far from every door until standby, so that it does not come and go at the limit.
SETTLE_SECONDS = 2.0


class Standby:
    """A door is near within `door_distance`. Without a usable pose, any door may be."""

    def __init__(self, locator: Locator, door_distance: float) -> None:
        self._locator, self._door_distance = locator, door_distance
        self._pose: Pose | None = None
        self._time = self._far_since = math.inf

    def update(self, time: float) -> bool:
        """Call it a few times a second."""
        before, elapsed = self._pose, time - self._time
        self._pose, self._time = pose, _ = self._locator.pose, time
        if pose and before and elapsed > 0:
            speed = math.dist(pose[:2], before[:2]) / elapsed
            limit = self._door_distance + LEAD_METRES + LEAD_SECONDS * speed
            if all(math.dist(door.centre, pose[:2]) > limit for door in self._locator.doors):
                return time - self._far_since >= SETTLE_SECONDS
        self._far_since = time
        return False
