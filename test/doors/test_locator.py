import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doors.test_poses import angles, placed, pose_message
from tc_perception.doors.door_map import Door
from tc_perception.doors.locator import Locator
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.settings import DoorSettings

NORTH = math.pi / 2
LAB = Door("lab", ((4.5, 5.0), (5.5, 5.0)))
REACH, BEARING = DoorSettings.door_distance, DoorSettings.door_bearing


def map_message(cells, resolution=0.05, origin=(0.0, 0.0, 0.0), frame="map"):
    height, width = cells.shape
    info = Fields(height=height, width=width, resolution=resolution, origin=placed(*origin))
    return Fields(header=Fields(frame_id=frame), info=info, data=cells.ravel())


def walls(*rows, value=100):
    """A floor 10 m square, with a wall along each row."""
    cells = np.zeros((200, 200), np.int8)
    cells[list(rows)] = value
    return cells


def locate(pose, doors=(LAB,), floor=None, **settings):
    locator = Locator(doors, DoorSettings(**settings))
    locator.on_map(floor or map_message(walls()))
    locator.tracker.on_pose(pose_message(*pose))
    return locator


def seen(*arguments, **options):
    return locate(*arguments, **options).door_in_view()[0]


@pytest.mark.parametrize(
    ("pose", "expected"),
    [
        ((5, 3, NORTH), LAB),
        ((5, 7, -NORTH), LAB),
        ((5, 5.05 - REACH, NORTH), LAB),
        ((5, 4.95 - REACH, NORTH), None),
        ((5, 3, NORTH + BEARING - 0.02), LAB),
        ((5, 3, NORTH - BEARING - 0.02), None),
        ((5, 3, -NORTH), None),
        ((4, 3, NORTH - 0.46), LAB),
        ((3, 3, NORTH / 2), LAB),
        ((2, 4.2, 0.26), None),  # Along the wall.
        ((5, 4.8, NORTH), None),  # In the doorway.
        ((5, 5, NORTH), None),
    ],
)
def test_a_door_must_be_near_and_faced(pose, expected):
    assert seen(pose) == expected


@given(angles)
def test_it_is_the_camera_that_must_face_the_door(camera_yaw):
    assert seen((5, 3, NORTH - camera_yaw), camera_yaw=camera_yaw) == LAB
    assert seen((5, 3, NORTH - camera_yaw + 2), camera_yaw=camera_yaw) is None


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(walls(80), None), (walls(80, value=-1), LAB), (walls(40, 120), LAB), (walls(99, 100), LAB)],
    ids=["between", "unknown space", "elsewhere", "mapped while shut"],
)
def test_a_wall_between_hides_the_door(cells, expected):
    assert seen((5, 3, NORTH), floor=map_message(cells)) == expected


@given(angles, st.floats(-50, 50), st.floats(-50, 50))
def test_walls_move_with_the_maps_origin(yaw, x, y):
    def point(u, v):
        turned = complex(u, v) * complex(math.cos(yaw), math.sin(yaw))
        return x + turned.real, y + turned.imag

    door = Door("lab", (point(4.5, 5), point(5.5, 5)))
    floor = map_message(walls(60), origin=(x, y, yaw))
    assert seen((*point(5, 3.5), yaw + NORTH), [door], floor) == door
    assert seen((*point(5, 2.5), yaw + NORTH), [door], floor) is None


@given(*[st.floats(1, 4)] * 4)
def test_no_line_slips_through_a_thin_diagonal_wall(a, b, c, d):
    floor = OccupancyMap(map_message(100 * np.eye(200, dtype=np.int8)))
    assert floor.wall_between((a, 5 + b), (5 + c, d))


def test_two_doors_as_likely_count_for_neither():
    doors = [Door("left", ((3.9, 5), (4.9, 5))), Door("right", ((5.1, 5), (6.1, 5)))]
    door, why = locate((5, 2.5, NORTH), doors).door_in_view()
    assert door is None
    assert "left" in why and "right" in why
    assert seen((5.6, 3.5, NORTH), doors).name == "right"


def test_a_door_seen_through_a_near_one_is_no_rival():
    beyond = Door("beyond", ((4.5, 7), (5.5, 7)))
    assert seen((5, 4, NORTH), [beyond, LAB]) == LAB


def test_a_door_behind_another_is_never_the_one_in_view():
    """A shut door in front would be taken for the wide one that it hides."""
    wide = Door("wide", ((3.0, 6), (7.0, 6)))
    assert seen((5, 3, NORTH), [wide, LAB]) == LAB


@pytest.mark.parametrize(
    ("pose", "code"),
    [
        ((5, 3, NORTH, "odom"), "frame"),
        ((math.nan, 3, NORTH), "invalid"),
        ((5, 3, NORTH, "map", (4, 4, 0)), "uncertain"),
    ],
)
def test_a_bad_pose_sees_no_door_and_says_why(pose, code):
    locator = locate(pose)
    assert locator.door_in_view() == (None, "no usable pose")
    assert [(fault.part, fault.code) for fault in locator.faults()] == [("pose", code)]


def test_a_stale_pose_sees_no_door():
    locator = locate((5, 3, NORTH))
    for x in range(12):
        locator.tracker.on_odometry(pose_message(x / 4, 0, 0, "odom"))
    assert locator.door_in_view()[0] is None
    assert locator.faults()[0].code == "stale"


def test_the_map_names_the_frame():
    floor = map_message(walls(), frame="robot1/map")
    assert seen((5, 3, NORTH, "robot1/map"), floor=floor) == LAB
    assert seen((5, 3, NORTH), floor=floor) is None


@pytest.mark.parametrize(
    "damaged",
    [
        map_message(np.zeros((0, 0), np.int8)),
        map_message(walls(), resolution=0.0),
        map_message(walls(), origin=(math.nan, 0, 0)),
        Fields(**{**vars(map_message(walls())), "data": [0, 0]}),
    ],
)
def test_a_damaged_map_is_reported_and_the_last_one_stays(damaged):
    locator = locate((5, 3, NORTH), floor=map_message(walls(80)))
    locator.on_map(damaged)
    assert [fault.code for fault in locator.faults()] == ["unreadable"]
    assert locator.door_in_view()[0] is None


def test_a_door_off_the_map_is_named():
    (fault,) = locate((5, 3, NORTH), [LAB, Door("shed", ((20, 5), (21, 5)))]).faults()
    assert "shed" in fault.message and "lab" not in fault.message
