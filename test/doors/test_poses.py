import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tc_perception.doors.poses import Pose, PoseTracker, wrap
from tc_perception.settings import DoorSettings

angles = st.floats(-math.pi, math.pi)


def placed(x, y, yaw):
    """A geometry_msgs Pose."""
    rotation = Fields(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return Fields(position=Fields(x=x, y=y), orientation=rotation)


def pose_message(x, y, yaw, frame="map", variances=(0.01, 0.01, 0.01)):
    covariance = np.diag([*variances[:2], 0, 0, 0, variances[2]]).ravel()
    pose = Fields(pose=placed(x, y, yaw), covariance=covariance)
    return Fields(header=Fields(frame_id=frame), pose=pose)


@pytest.fixture
def tracker():
    return PoseTracker(DoorSettings())


def code(tracker):
    fault = tracker.fault("map")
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
        (pose_message(1, 2, 3, variances=(0.3, 0, 0)), "uncertain"),
        (pose_message(1, 2, 3, variances=(0, 0.3, 0)), "uncertain"),
        (pose_message(1, 2, 3, variances=(0, 0, 0.2)), "uncertain"),
        (pose_message(1, 2, 3, variances=(math.nan, 0, 0)), "uncertain"),
        (pose_message(1, 2, 3, variances=(-1, 0, 0)), "uncertain"),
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


@pytest.mark.parametrize("moved", [(5.7, 5, 3.0), (5, 5, -2.5)])
def test_a_pose_that_odometry_leaves_behind_is_stale_until_it_changes(tracker, moved):
    tracker.on_odometry(pose_message(5, 5, 3.0, "odom"))
    tracker.on_pose(pose_message(0, 0, 0))
    tracker.on_odometry(pose_message(5.25, 5, -3.1, "odom"))
    assert code(tracker) is None
    tracker.on_odometry(pose_message(*moved, "odom"))
    assert code(tracker) == "stale"
    tracker.on_pose(pose_message(0, 0, 0))
    assert code(tracker) == "stale"
    tracker.on_pose(pose_message(0.7, 0, 0))
    assert code(tracker) is None


def test_odometry_that_starts_late_or_is_damaged_spoils_nothing(tracker):
    tracker.on_pose(pose_message(0, 0, 0))
    for x in (40, math.nan, 40.1):
        tracker.on_odometry(pose_message(x, 0, 0, "odom"))
        assert code(tracker) is None
    tracker.on_odometry(pose_message(41, 0, 0, "odom"))
    assert code(tracker) == "stale"
