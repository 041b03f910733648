"""Finds the mapped doorways in an observation, for teaching and for reading alike."""

from typing import Any, NamedTuple

import numpy as np

from tc_perception import reasons
from tc_perception.doors.camera_model import lens_of
from tc_perception.doors.doorway import Doorway, doorways_in_view
from tc_perception.doors.echo import Echo, Sweep, door_echoes
from tc_perception.doors.locator import Locator
from tc_perception.fault import Fault
from tc_perception.sensing.alignment import snap_to_jambs
from tc_perception.sensing.images import frame_size
from tc_perception.sensing.mounts import SECTOR_WIDTH
from tc_perception.sensing.pairing import Observation, Sensors
from tc_perception.sensing.ring import Ring
from tc_perception.settings import DoorSettings
from tc_perception.view import SeenDoorway

NO_LENS = Fault(
    "camera",
    "no camera_info",
    "The doorway cannot be found in the picture, since camera_info is missing or all zeros. "
    "Publish a calibrated one, or set camera_fov.",
)


class Measurement(NamedTuple):
    seen: SeenDoorway
    echo: Echo


def sweep_of(ranges: np.ndarray, ring: Ring) -> Sweep:
    """A sector's range is its nearest echo, so a lidar's narrow beams act as one wide one."""
    return Sweep(ranges, ring.sector_angles, max(ring.cone, SECTOR_WIDTH), ring.reach)


class DoorwayFinder:
    """Use it within `Flow.reading`, so that poses are those at the frame's stamp."""

    def __init__(self, locator: Locator, sensors: Sensors, settings: DoorSettings) -> None:
        self._locator, self._sensors, self._settings = locator, sensors, settings

    def fault(self, frame: Any) -> Fault | None:
        """Why this camera's pictures cannot be related to the map."""
        if lens_of(self._locator.camera_info, (1, 1), self._settings.camera_fov) is None:
            return NO_LENS
        return self._locator.camera_fault(frame)

    def find(self, observation: Observation) -> tuple[list[Doorway], str]:
        """The doorways in the picture, or none and why."""
        locator, frame, settings = self._locator, observation.frame, self._settings
        camera = locator.camera_pose(frame)
        if camera is None:
            return [], reasons.NO_POSE
        size = frame_size(frame)
        lens = lens_of(locator.camera_info, size, settings.camera_fov, locator.rectified)
        if lens is None:
            return [], reasons.NO_LENS
        found = doorways_in_view(locator.doors, camera, lens, locator.map, settings)
        return found, "" if found else reasons.NO_DOOR_IN_VIEW

    def find_one(self, observation: Observation, name: str) -> tuple[Doorway | None, str]:
        """The doorway that a label is meant for, or None and why.

        It is that of the named door, or else of the door that is faced, or else the only one.
        """
        found, why_none = self.find(observation)
        if not name and (faced := self._locator.door_in_view()[0]):
            name = faced.name
        meant = [doorway for doorway in found if name in ("", doorway.door.name)]
        if not meant:
            return None, why_none or reasons.NO_DOOR_IN_VIEW
        if len(meant) > 1:
            return None, reasons.TWO_DOORS_IN_VIEW.format(*(each.door.name for each in meant))
        return (None, meant[0].refusal) if meant[0].refusal else (meant[0], "")

    def measure(self, observation: Observation, doorway: Doorway) -> Measurement:
        """The doorway's place in the picture, corrected by its jambs, and its echoes."""
        door, ring, pose = doorway.door, self._sensors.ring, self._locator.pose
        crop = snap_to_jambs(observation.picture, doorway.crop, doorway.error)
        if observation.ranges is None or ring is None or pose is None:
            return Measurement(SeenDoorway(crop), Echo.UNCLEAR)
        sweep = sweep_of(observation.ranges, ring)
        excess, echo = door_echoes(sweep, pose, door, self._locator.map)
        return Measurement(SeenDoorway(crop, tuple(np.round(excess, 3).tolist())), echo)
