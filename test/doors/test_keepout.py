import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from doors.test_locator import LAB, map_message, walls
from doors.test_poses import angles
from tc_perception.doors.door_map import Door
from tc_perception.doors.keepout import Keepout
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.doors.poses import Pose
from tc_perception.settings import KeepoutSettings
from world import Message

SETTINGS = KeepoutSettings()
FAR = Pose(-50, -50, 0)
shifts = st.floats(-0.5, 0.5)
resolutions = st.sampled_from([0.025, 0.05, 0.1, 0.25])


def keepout_on(floor=None, *doors):
    keepout = Keepout(SETTINGS)
    keepout.set_map(floor or OccupancyMap(map_message(walls())))
    for door in doors:
        keepout.block(door, FAR, 0.0)
    return keepout


def doorway(x, y, angle, width):
    dx, dy = width / 2 * math.cos(angle), width / 2 * math.sin(angle)
    return Door("lab", ((x - dx, y - dy), (x + dx, y + dy)))


def test_there_is_no_mask_before_a_map_and_then_a_clean_one():
    assert Keepout(SETTINGS).mask() is None
    mask = keepout_on().mask()
    assert (mask.dtype, mask.shape, set(mask.flat)) == (np.int8, (200, 200), {-1})


@given(shifts, shifts, angles, st.floats(0.6, 2.5), resolutions, angles)
def test_the_strip_seals_the_doorway_three_cells_thick(x, y, angle, width, resolution, yaw):
    side = round(6 / resolution)
    corner = complex(-3, -3) * complex(math.cos(yaw), math.sin(yaw))
    cells = np.zeros((side, side), np.int8)
    floor = OccupancyMap(map_message(cells, resolution, (corner.real, corner.imag, yaw)))
    door = doorway(x, y, angle, width)
    mask = keepout_on(floor, door).mask()
    along, out = np.array(door.offsets(*floor.centre_of(*np.indices(mask.shape)))) / resolution
    past_jamb = abs(along) - width / 2 / resolution

    assert set(mask.flat) == {-1, 100}
    assert (mask[(past_jamb <= 0) & (abs(out) <= 1.5)] == 100).all()
    assert (mask[(past_jamb > 1.01) | (abs(out) > 2)] == -1).all()
    wall = (past_jamb >= 0) & (abs(out) <= 1)
    rooms, _ = ndimage.label(~wall & (mask != 100), np.ones((3, 3)))
    assert not (set(rooms[out > 3]) & set(rooms[out < -3]))


def test_the_strip_is_where_the_door_is():
    rows, columns = np.nonzero(keepout_on(None, doorway(2, 7, 0, 1)).mask() == 100)
    assert (set(rows), set(columns)) == (set(range(138, 142)), set(range(29, 51)))


@pytest.mark.parametrize(("x", "painted"), [(0, True), (10, True), (-3, False), (1e12, False)])
def test_a_door_at_or_off_the_edge_does_not_wrap_round(x, painted):
    columns = np.nonzero(keepout_on(None, doorway(x, 5, 0, 1)).mask() == 100)[1]
    assert bool(columns.size) == painted
    assert (abs(columns * 0.05 - x) < 0.6).all()


@given(st.floats(-1.6, 1.6), st.floats(-1.2, 1.2), angles, resolutions)
def test_no_cell_is_painted_within_the_stopping_margin(dx, dy, angle, resolution):
    floor = OccupancyMap(map_message(np.zeros((400, 400), np.int8), resolution))
    keepout, door, pose = keepout_on(floor), doorway(5, 5, angle, 1), Pose(5 + dx, 5 + dy, 0)
    keepout.block(door, pose, 0.0)
    x, y = floor.centre_of(*np.nonzero(keepout.mask() == 100))
    limit = SETTINGS.robot_radius + SETTINGS.stopping_margin
    assert (np.hypot(x - pose.x, y - pose.y) > limit).all()
    if door.distance(pose.x, pose.y) > limit + 2 * resolution:
        assert keepout.blocked == ["lab"]


def test_a_block_stands_within_the_margin_and_is_lifted_once_entered():
    keepout = keepout_on(None, LAB)
    keepout.lift_entered(Pose(5, 4.5, 0))
    assert keepout.blocked == ["lab"]
    keepout.lift_entered(Pose(5, 4.7, 0))
    assert keepout.blocked == []
    assert (keepout.mask() == -1).all()


def test_a_block_expires_after_its_last_confirmation():
    keepout = keepout_on(None, LAB)
    version = keepout.version
    keepout.block(LAB, FAR, 100.0)
    keepout.tick(219.9)
    assert (keepout.blocked, keepout.version) == (["lab"], version)
    keepout.tick(220.0)
    assert (keepout.blocked, keepout.version) == ([], version + 1)


def test_doors_are_lifted_singly_or_all_at_once():
    fire = Door("fire", ((1, 1), (1, 2)))
    keepout = keepout_on(None, LAB, fire)
    keepout.lift(LAB)
    assert np.array_equal(keepout.mask(), keepout_on(None, fire).mask())
    keepout.clear()
    version = keepout.version
    keepout.lift(LAB)
    assert (keepout.blocked, keepout.version) == ([], version)


def test_a_block_keeps_its_place_in_a_resized_map():
    keepout = keepout_on(None, LAB)
    before, version = keepout.mask(), keepout.version
    keepout.set_map(OccupancyMap(map_message(walls(3))))
    assert keepout.version == version
    keepout.set_map(
        OccupancyMap(map_message(np.pad(walls(3), ((20, 0), (40, 0))), origin=(-2, -1, 0)))
    )
    assert keepout.version > version
    assert np.array_equal(keepout.mask()[20:, 40:], before)


def test_a_block_from_before_the_first_map_is_dropped():
    keepout = Keepout(SETTINGS)
    keepout.block(LAB, FAR, 0.0)
    keepout.set_map(OccupancyMap(map_message(walls())))
    assert keepout.blocked == []


def drive(keepout, *ys):
    for y in ys:
        keepout.lift_entered(Pose(5, y, 0))
    return keepout.blocked


@pytest.mark.parametrize("slip", [0, 0.5, 2])
def test_meeting_the_shut_door_does_not_lift_the_block_for_good(slip):
    keepout = keepout_on(None, LAB)
    assert drive(keepout, 4, *np.linspace(4.4, 4.7 + slip, 20), 4.7, 4.3) == []
    assert drive(keepout, 4) == ["lab"]


def test_driving_through_lifts_it_for_good():
    assert drive(keepout_on(None, LAB), *np.arange(4, 8, 0.1), 3) == []


def test_a_door_confirmed_too_near_is_painted_once_the_robot_is_clear():
    keepout = keepout_on()
    keepout.block(LAB, Pose(5, 4.4, 0), 0.0)
    assert (keepout.blocked, drive(keepout, 4)) == ([], ["lab"])


@pytest.mark.parametrize(
    ("y", "speed", "freed"), [(4.2, 0, True), (4.2, 0.05, False), (4, 0, False)]
)
def test_only_a_robot_that_is_stuck_beside_a_block_is_freed(y, speed, freed):
    keepout = keepout_on(None, LAB)
    for time in range(1, 10):
        keepout.tick(time)
        keepout.lift_entered(Pose(4.6 + speed * time, y, 0))
    assert keepout.blocked == ([] if freed else ["lab"])
    assert drive(keepout, 3) == ["lab"]


def stand(keepout, y, start, end):
    for time in range(start, end):
        keepout.tick(time)
        drive(keepout, y)
    return keepout.blocked


def footprint(radius):
    turns = np.arange(16) * math.tau / 16
    points = [Message(x=7 + radius * math.cos(a), y=3 + radius * math.sin(a)) for a in turns]
    return Message(polygon=Message(points=points))


@pytest.mark.parametrize("radius", [0.2, 0.9, 2.5])
def test_no_block_is_painted_on_the_footprint_that_nav2_plans_with(radius):
    keepout, edge = keepout_on(), 5 - 0.08 - max(radius, SETTINGS.robot_radius)
    keepout.set_footprint(footprint(radius))
    keepout.block(LAB, Pose(5, edge - 0.45, 0), 0.0)
    assert keepout.blocked == []
    assert stand(keepout, edge - 0.55, 0, 100) == ["lab"]
    assert drive(keepout, edge - 0.05) == ["lab"]
    assert drive(keepout, edge + 0.05) == []


@pytest.mark.parametrize("radius", [0.9, 1.2, 1.49])
def test_without_a_footprint_a_wide_robot_is_freed_until_it_has_moved_off(radius):
    keepout, y = keepout_on(None, LAB), 5 - 0.08 - radius
    assert stand(keepout, y, 0, 30) == ["lab"]
    assert stand(keepout, y, 30, 33) == []
    version = keepout.version
    assert (stand(keepout, y - 0.05, 33, 100), keepout.version) == ([], version)
    assert drive(keepout, y - 0.2) == ["lab"]


def test_a_robot_that_waits_further_off_keeps_its_block():
    assert stand(keepout_on(None, LAB), 3.3, 0, 119) == ["lab"]


def test_standing_before_the_block_does_not_count_as_being_stuck():
    keepout = keepout_on()
    stand(keepout, 3.8, 0, 60)
    keepout.block(LAB, Pose(5, 3.8, 0), 60.0)
    assert stand(keepout, 3.8, 60, 80) == ["lab"]


@pytest.mark.parametrize("other", [walls(0, 60, 199), walls(0, 199), walls(0, 30, 100, 199)])
@pytest.mark.parametrize(("away", "returns"), [(60, ["lab"]), (130, [])])
def test_blocks_belong_to_their_floor(other, away, returns):
    keepout = keepout_on(OccupancyMap(map_message(walls(0, 30, 199))), LAB)
    assert keepout.set_map(OccupancyMap(map_message(other)))
    assert (keepout.mask() == -1).all()
    keepout.tick(away)
    keepout.set_map(OccupancyMap(map_message(walls(0, 30, 199))))
    assert keepout.blocked == returns


def test_a_slam_map_that_grows_and_shifts_a_little_keeps_its_blocks():
    early = walls(0, 30)
    early[120:] = -1
    keepout = keepout_on(OccupancyMap(map_message(early)), LAB)
    assert not keepout.set_map(OccupancyMap(map_message(walls(1, 32, 150, 199))))
    assert keepout.blocked == ["lab"]
