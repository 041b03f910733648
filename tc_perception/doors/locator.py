"""Which mapped door the camera is looking at."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tc_perception import reasons
from tc_perception.doors.door_map import Door
from tc_perception.doors.doorway import MIN_DISTANCE, is_hidden
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.doors.poses import Pose, PoseTracker, wrap
from tc_perception.doors.transforms import frame_of, stamp_of
from tc_perception.errors import SensorError
from tc_perception.fault import Fault
from tc_perception.settings import DoorSettings

# Further off its axis, a doorway is little more than its jamb.
MAX_OBLIQUITY = math.radians(70)
# A second door that fills this share of the first one's view makes the frame ambiguous.
AMBIGUOUS_SHARE = 0.6
# From an optical frame (x right, y down, z forward) into a body frame (x forward, y left, z up).
OPTICAL_TO_BODY = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


class Locator:
    """A door is in view if it is near, faced, not hidden, and clearly the largest one seen."""

    def __init__(self, doors: Sequence[Door], settings: DoorSettings) -> None:
        self.doors = list(doors)
        self.map: OccupancyMap | None = None
        self.tracker = PoseTracker(settings)
        self.camera_info: Any = None
        self.rectified = False  # Whether the pictures have had their distortion removed.
        self._settings = settings
        self._frame: Any = None
        self._map_error = ""

    @property
    def map_frame(self) -> str:
        return self.tracker.map_frame

    @property
    def pose(self) -> Pose | None:
        """The robot's pose, if it can be trusted: the latest, or that of the frame being read."""
        stamp = stamp_of(self._frame) if self._frame else 0.0
        return None if self.tracker.fault() else self.tracker.pose_at(stamp)

    @contextmanager
    def reading(self, frame: Any) -> Iterator[None]:
        outer, self._frame = self._frame, frame
        try:
            yield
        finally:
            self._frame = outer

    def mount(self, name: str, stamp: float = 0.0) -> np.ndarray | None:
        """The matrix from a sensor's frame into the base frame, unless TF lacks a live path."""
        tracker, base = self.tracker, self.tracker.base_frame
        if tracker.link_fault("", base, name):
            return None
        return tracker.transforms.lookup(base, name, stamp)

    def camera_pose(self, frame: Any) -> np.ndarray | None:
        """The matrix from the camera's optical frame into the map's, at an image's stamp."""
        mount = self._camera_mount(frame)
        base = None if self.tracker.fault() else self.tracker.matrix_at(stamp_of(frame))
        return None if mount is None or base is None else base @ mount

    def camera_fault(self, frame: Any) -> Fault | None:
        """Why TF does not give the mount of an image's camera."""
        return self.tracker.link_fault("camera", self.tracker.base_frame, self._camera_frame(frame))

    def on_map(self, message: Any) -> None:
        """Use a new map. A damaged one is reported, and the last good one stays."""
        try:
            self.map, self._map_error = OccupancyMap(message), ""
        except SensorError as error:
            self._map_error = str(error)
        else:
            self.tracker.map_frame = self.map.frame

    def door_in_view(self) -> tuple[Door | None, str]:
        """The door, or None and why."""
        pose = self.pose
        if pose is None:
            return None, reasons.NO_POSE
        yaw = self._settings.camera_yaw
        if not yaw and self._frame and (mount := self._camera_mount(self._frame)) is not None:
            yaw = math.atan2(mount[1, 2], mount[0, 2])
        pose = pose._replace(yaw=pose.yaw + yaw)
        shares = [(self._share_of_view(door, pose), door) for door in self.doors]
        seen = sorted((pair for pair in shares if pair[0]), reverse=True)
        if not seen:
            return None, reasons.NO_DOOR_IN_VIEW
        if len(seen) > 1 and seen[1][0] >= AMBIGUOUS_SHARE * seen[0][0]:
            return None, reasons.TWO_DOORS_IN_VIEW.format(seen[0][1].name, seen[1][1].name)
        return seen[0][1], ""

    def faults(self) -> list[Fault]:
        faults = [self.tracker.fault(), self._map_fault()]
        return [fault for fault in faults if fault]

    def _camera_frame(self, frame: Any) -> str:
        return frame_of(frame) or (frame_of(self.camera_info) if self.camera_info else "")

    def _camera_mount(self, frame: Any) -> np.ndarray | None:
        """Some drivers name a body frame, whose z axis is near vertical and whose y axis is not."""
        mount = self.mount(self._camera_frame(frame), stamp_of(frame))
        if mount is not None and abs(mount[2, 2]) > max(0.5, 2 * abs(mount[2, 1])):
            return mount @ OPTICAL_TO_BODY
        return mount

    def _map_fault(self) -> Fault | None:
        site_map = self.map
        if self._map_error:
            return Fault("map", "unreadable", self._map_error)
        if site_map is None:
            message = "No map has arrived, so walls are not checked and there is no keepout mask."
            return Fault("map", "silent", message)
        outside = [
            door.name
            for door in self.doors
            if not site_map.contains(*site_map.cell_of(*door.centre))
        ]
        if outside:
            message = f"These doors lie off the map: {', '.join(outside)}. Check their jambs."
            return Fault("map", "doors outside", message, serious=False)
        return None

    def _share_of_view(self, door: Door, pose: Pose) -> float:
        """The angle that the doorway fills, less towards the edge of the view. 0 if unseen."""
        dx, dy = door.centre[0] - pose.x, door.centre[1] - pose.y
        distance = math.hypot(dx, dy)
        if distance > self._settings.door_distance:
            return 0.0
        out = abs(door.offsets(pose.x, pose.y)[1])
        bearing = abs(wrap(math.atan2(dy, dx) - pose.yaw))
        off_axis = bearing / self._settings.door_bearing
        if out < max(MIN_DISTANCE, distance * math.cos(MAX_OBLIQUITY)) or off_axis > 1:
            return 0.0
        if is_hidden(door, pose[:2], self.doors, self.map):
            return 0.0
        return door.width * out / distance**2 * (1 - off_axis / 2)
