import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from image_messages import header
from tc_perception.doors.poses import Pose, PoseTracker, wrap
from tc_perception.settings import DoorSettings

angles = st.floats(-math.pi, math.pi)


def placed(x, y, yaw):
    """A geometry_msgs Pose."""
    rotation = Fields(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return Fields(position=Fields(x=x, y=y), orientation=rotation)


def pose_message(x, y, yaw, frame="map", variances=(0.01, 0.01, 0.01), stamp=0.0):
    covariance = np.diag([*variances[:2], 0, 0, 0, variances[2]]).ravel()
    pose = Fields(pose=placed(x, y, yaw), covariance=covariance)
    return Fields(header=header(stamp, frame), pose=pose)


@pytest.fixture
def tracker():
    return PoseTracker(DoorSettings())


def code(tracker):
    fault = tracker.fault()
    return fault and fault.code


@given(angles)
def test_yaw_is_read_from_either_sign_of_the_quaternion(yaw):
    for turn in (0, math.tau):
        assert wrap(Pose.of(placed(1, 2, yaw + turn)).yaw - yaw) == pytest.approx(0, abs=1e-9)


def test_no_pose_is_silence(tracker):
    assert code(tracker) == "silent"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (pose_message(1, 2, 3), None),
        (pose_message(1, 2, 3, "/map"), None),
        (pose_message(1, 2, 3, variances=(0, 0, 0)), None),
        (pose_message(1, 2, 3, variances=(0.25, 0.25, 0.0685)), None),  # RViz's initial pose.
        (pose_message(1, 2, 3, "odom"), "frame"),
        (pose_message(1, 2, 3, ""), "frame"),
        (pose_message(math.nan, 2, 3), "invalid"),
        (pose_message(1, math.inf, 3), "invalid"),
        (pose_message(1, 2, math.nan), "invalid"),
        (pose_message(1, 2, 3, variances=(-2e-13, 1e-13, -1e-11)), None),  # An exact start.
        (pose_message(1, 2, 3, variances=(0.81, 0.81, 0.25)), None),  # AMCL's 99th percentile.
        (pose_message(1, 2, 3, variances=(1, 0, 0)), "uncertain"),
        (pose_message(1, 2, 3, variances=(0, 30, 0)), "uncertain"),
        (pose_message(1, 2, 3, variances=(0, 0, 3.3)), "uncertain"),
        (pose_message(1, 2, 3, variances=(0, math.inf, 0)), "uncertain"),
        (pose_message(1, 2, 3, variances=(0, math.nan, 0)), "invalid"),
        (pose_message(1, 2, 3, variances=(-1, 0, 0)), "invalid"),
    ],
)
def test_a_pose_is_trusted_or_the_fault_is_named(tracker, message, expected):
    tracker.on_pose(message)
    assert code(tracker) == expected


def test_an_all_zero_quaternion_is_no_heading(tracker):
    message = pose_message(1, 2, 0)
    message.pose.pose.orientation.w = 0.0
    tracker.on_pose(message)
    assert code(tracker) == "invalid"


def test_another_frame_is_refused_by_its_name(tracker):
    tracker.on_pose(pose_message(1, 2, 3, "world"))
    assert "'world', not 'map'" in tracker.fault().message


def odometry(tracker, time, *pose, stamp=None):
    tracker.tick(time)
    tracker.on_odometry(pose_message(*pose, "odom", stamp=time if stamp is None else stamp))


def localise(tracker, time, *pose, stamp=None):
    tracker.tick(time)
    tracker.on_pose(pose_message(*pose, stamp=time if stamp is None else stamp))


def assert_at(tracker, x, y, yaw):
    assert code(tracker) is None
    assert (*tracker.pose[:2], wrap(tracker.pose.yaw - yaw)) == pytest.approx((x, y, 0), abs=1e-6)


@given(angles, st.integers(0, 20), st.floats(-1.5, 1.5))
def test_a_late_pose_is_carried_forward_from_its_stamp(odometry_yaw, lag, turn_rate):
    tracker, step = PoseTracker(DoorSettings()), Pose(0.05, 0.0, turn_rate / 10)
    path, wheels = [Pose(3.0, 4.0, 1.0)], Pose(-7.0, 2.0, odometry_yaw)
    for tick in range(100):
        odometry(tracker, 100 + tick / 10, *wheels)
        if tick >= lag:
            if (tick - lag) % 18 == 0:
                localise(tracker, 100 + tick / 10, *path[tick - lag], stamp=100 + (tick - lag) / 10)
            assert_at(tracker, *path[-1])
        path.append(path[-1].moved_by(step))
        wheels = wheels.moved_by(step)


def test_a_pose_waits_for_the_odometry_of_its_stamp(tracker):
    odometry(tracker, 100.0, 5.0, 0, 0)
    localise(tracker, 100.1, 1, 1, math.pi / 2)
    odometry(tracker, 100.11, 5.1, 0, 0, stamp=100.1)
    odometry(tracker, 100.2, 5.2, 0, 0)
    assert_at(tracker, 1, 1.1, math.pi / 2)


@pytest.mark.parametrize("stamp", [0.0, 3.0, 9000.0])
def test_a_pose_on_another_clock_is_carried_from_its_arrival(tracker, stamp):
    for tick in range(21):
        odometry(tracker, 100 + tick / 10, tick / 10, 0, 0)
        if tick == 10:
            localise(tracker, 101.0, 7, 7, 0, stamp=stamp)
    assert_at(tracker, 8, 7, 0)


@pytest.mark.parametrize(("speed", "turn_rate", "seconds"), [(1, 0, 2), (0, 1, 7), (0, -1, 7)])
def test_a_localiser_that_stops_is_stale_until_its_pose_changes(tracker, speed, turn_rate, seconds):
    for tick in range(10 * seconds + 11):
        localise(tracker, 100 + tick / 10, 0, 0, 0)
        odometry(tracker, 100 + tick / 10, 5 + speed * tick / 10, 5, turn_rate * tick / 10)
        assert code(tracker) is None or tick > 10 * seconds
    assert code(tracker) == "stale"
    localise(tracker, 101 + seconds, 0.7, 0, 0)
    assert_at(tracker, 0.7, 0, 0)


@pytest.mark.parametrize("restart_takes", [0.1, 4.0])
def test_odometry_that_is_reset_does_not_move_the_robot(tracker, restart_takes):
    odometry(tracker, 100.0, 1.0, 1.0, 0)
    localise(tracker, 100.0, 7, 7, 0)
    odometry(tracker, 100.1, 1.1, 1.0, 0)
    odometry(tracker, 100.1 + restart_takes, 0, 0, 0)
    odometry(tracker, 100.2 + restart_takes, 0.1, 0, 0)
    assert_at(tracker, 7.2, 7, 0)


def test_after_a_jump_in_odometry_a_new_pose_is_needed(tracker):
    odometry(tracker, 100.0, 1, 1, 0)
    localise(tracker, 100.0, 7, 7, 0)
    odometry(tracker, 100.1, 2, 1, 0)
    assert code(tracker) == "odometry jumped"
    localise(tracker, 100.15, 7.1, 7, 0, stamp=100.05)
    assert_at(tracker, 7.1, 7, 0)


def test_odometry_that_stops_needs_a_new_pose_and_may_return(tracker):
    odometry(tracker, 100.0, 1, 1, 0)
    localise(tracker, 100.0, 7, 7, 0)
    tracker.tick(100.6)
    assert code(tracker) == "odometry stopped"
    localise(tracker, 102.0, 8, 7, 0)
    assert_at(tracker, 8, 7, 0)
    odometry(tracker, 102.1, 2.0, 1, 0)
    odometry(tracker, 102.2, 2.1, 1, 0)
    assert_at(tracker, 8.1, 7, 0)


def test_odometry_that_starts_late_or_is_damaged_spoils_nothing(tracker):
    localise(tracker, 100.0, 0, 0, 0)
    for tick, x in enumerate((40, math.nan, 40.1)):
        odometry(tracker, 200 + tick / 10, x, 0, 0)
    assert_at(tracker, 0.1, 0, 0)


@pytest.mark.parametrize(("step", "expected"), [(0.25, None), (0.9, "sparse"), (5.0, None)])
def test_without_odometry_only_sparse_poses_expire(tracker, step, expected):
    for number in range(3):
        localise(tracker, 100 + number, number * step, 0, 0)
        assert code(tracker) is None
    tracker.tick(700.0)
    assert code(tracker) == expected
