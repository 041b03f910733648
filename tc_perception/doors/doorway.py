"""Where each mapped doorway lies in the picture, and whether it can be judged from there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tc_perception import reasons
from tc_perception.crop import Crop, Lens
from tc_perception.doors.door_map import Door, Point
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.settings import DoorSettings

# In the doorway itself, the camera looks past the door.
MIN_DISTANCE = 0.3
# The map may have been made with the door shut, so walls this close to the doorway don't count.
DOORWAY_DEPTH = 0.2
# The shares of a doorway's width and of its area that must be in the picture.
MIN_VISIBLE_WIDTH, MIN_VISIBLE_AREA = 0.75, 0.2
# A healthy localiser's error in metres and radians. AMCL reports several times its real error.
POSITION_ERROR, YAW_ERROR = 0.1, 0.04
_SAMPLES = np.dstack(np.meshgrid(*[(np.arange(8) + 0.5) / 8] * 2))


class Doorway(NamedTuple):
    """A door in the picture. `refusal` says why it cannot be judged from here, or is empty.

    `error` is how far aside the pose's error is expected to put the crop, in door widths.
    `slant` is how much of the crop an open leaf could fill, as a share of what it fills from near
    by at `max_view_angle`.
    """

    door: Door
    crop: Crop
    distance: float
    error: float
    slant: float
    refusal: str


def doorways_in_view(
    doors: Sequence[Door],
    camera: np.ndarray,
    lens: Lens,
    site_map: OccupancyMap | None,
    settings: DoorSettings,
) -> list[Doorway]:
    """Those that can be judged come first, and the nearest first among them.

    `camera` is the 4x4 pose of the optical frame in the map.
    """
    place, found = (float(camera[0, 3]), float(camera[1, 3])), []
    for door in doors:
        along, out = door.offsets(*place)
        distance = math.hypot(along, out)
        if distance > settings.door_distance or abs(out) < MIN_DISTANCE:
            continue
        crop = _crop(door, camera, lens)
        visible = crop.visible(_SAMPLES)
        if not visible.any() or is_hidden(door, place, doors, site_map):
            continue
        refusal = ""
        if math.atan2(abs(along), abs(out)) > settings.max_view_angle:
            refusal = reasons.TOO_SLANTED
        elif visible.any(0).mean() < MIN_VISIBLE_WIDTH or visible.mean() < MIN_VISIBLE_AREA:
            refusal = reasons.OUT_OF_FRAME
        error = math.hypot(POSITION_ERROR, YAW_ERROR * distance) / door.width
        filled = abs(along / out) + 2 * (error - POSITION_ERROR / door.width)
        slant = filled / math.tan(settings.max_view_angle)
        found.append(Doorway(door, crop, distance, error, slant, refusal))
    return sorted(found, key=lambda doorway: (bool(doorway.refusal), doorway.distance))


def is_hidden(
    door: Door, place: Point, doors: Sequence[Door], site_map: OccupancyMap | None
) -> bool:
    """Behind a wall, or behind another door, whose leaf could be taken for this one's."""
    if any(other.crossed_by(place, door.centre) for other in doors if other != door):
        return True
    if site_map is None:
        return False
    depth = max(DOORWAY_DEPTH, 2 * site_map.resolution)
    share = max(1 - depth / abs(door.offsets(*place)[1]), 0.0)
    x, y = (start + share * (end - start) for start, end in zip(place, door.centre, strict=True))
    return site_map.wall_between(place, (x, y))


def _crop(door: Door, camera: np.ndarray, lens: Lens) -> Crop:
    """The doorway as a rectangle on the floor, with its left jamb on the viewer's left."""
    left, right = door.jambs if door.offsets(*camera[:2, 3])[1] < 0 else door.jambs[::-1]
    across, down = np.subtract((*right, 0), (*left, 0)), (0, 0, -door.height)
    corner = np.array([*left, door.height]) - camera[:3, 3]
    matrix = camera[:3, :3].T @ np.column_stack([across, down, corner])
    return Crop(tuple(matrix.ravel().tolist()), lens)
