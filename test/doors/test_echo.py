import math

import numpy as np
import pytest

from tc_perception.doors.camera_model import is_rectified
from tc_perception.doors.door_map import Door
from tc_perception.doors.echo import Echo, Sweep, door_echoes
from tc_perception.doors.occupancy_map import OccupancyMap
from tc_perception.doors.poses import Pose
from world import floor

DOOR, CONE = Door("lab", ((5.0, 2.0), (5.0, 3.0))), math.radians(15)
ANGLES = np.arange(24) * CONE


def hear(distance, ahead=0.0, yaw=0.0, reach=5.0, site_map=None):
    """Before a flat wall. `ahead` is added to the beam that points at the door."""
    nearest = np.maximum(np.abs((ANGLES + yaw + math.pi) % math.tau - math.pi) - CONE / 2, 0)
    ranges = distance / np.maximum(np.cos(nearest), 0.01)
    ranges[nearest.argmin()] += ahead
    sweep = Sweep(ranges, ANGLES, CONE, reach)
    return door_echoes(sweep, Pose(5 - distance, 2.5, yaw), DOOR, site_map)


@pytest.mark.parametrize("yaw", [0.0, math.pi / 2, math.pi])
@pytest.mark.parametrize(
    ("ahead", "echo"), [(0, Echo.PLANE), (-0.5, Echo.BEFORE), (2, Echo.BEYOND)]
)
def test_the_ring_is_taken_relative_to_the_door(yaw, ahead, echo):
    result = hear(1.5, ahead, yaw)
    assert result.echo is echo
    assert result.excess == pytest.approx([ahead] + [0] * 23, abs=1e-6)


def test_the_plane_is_not_trusted_where_both_jambs_could_echo():
    assert hear(2.5).echo is Echo.UNCLEAR


@pytest.mark.parametrize(
    ("believed", "true", "echo"), [(1.65, 1.85, Echo.UNCLEAR), (1.85, 1.65, Echo.PLANE)]
)
def test_the_echoes_say_how_far_off_the_plane_is(believed, true, echo):
    nearest = np.maximum(np.abs((ANGLES + math.pi) % math.tau - math.pi) - CONE / 2, 0)
    sweep = Sweep(true / np.maximum(np.cos(nearest), 0.01), ANGLES, CONE, 5.0)
    assert door_echoes(sweep, Pose(5 - believed, 2.5, 0), DOOR, None).echo is echo


def test_a_person_near_the_plane_is_not_a_flat_leaf():
    assert hear(1.5, -0.2).echo is Echo.UNCLEAR


def test_an_error_of_heading_is_not_someone_in_the_way():
    def echo(aside, short):
        pose = Pose(1.5, 2.5 + aside, -math.atan2(aside, 3.5))
        nearest = np.maximum(np.abs(ANGLES + pose.yaw) - CONE / 2, 0).clip(0, 1.5)
        return door_echoes(Sweep(3.5 / np.cos(nearest) - short, ANGLES, CONE, 5), pose, DOOR, None)

    assert echo(0, 0.4).echo is Echo.BEFORE
    assert echo(2, 0.4).echo is Echo.UNCLEAR
    assert echo(2, 0.6).echo is Echo.BEFORE


def test_silence_means_open_only_within_reach():
    assert hear(1.5, math.inf).echo is Echo.BEYOND
    assert hear(1.5, math.inf, reach=1.4).echo is not Echo.BEYOND


def test_mapped_furniture_is_not_someone_in_the_way():
    message = floor()
    message.data.reshape(100, 200)[52:60, 70:80] = 100  # From x = 3.5 and y = 2.6.
    assert hear(3, -1.5).echo is Echo.BEFORE
    assert hear(3, -1.5, site_map=OccupancyMap(message)).echo is not Echo.BEFORE


@pytest.mark.parametrize(
    ("topic", "rectified"),
    [("/cam/image_rect_color", True), ("/rgb/rect/image", True), ("/direct/image_raw", False)],
)
def test_a_rectified_camera_is_known_by_its_topic(topic, rectified):
    assert is_rectified(topic) is rectified
