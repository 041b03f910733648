import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doors.test_locator import LAB
from tc_perception.doors.door_map import Door
from tc_perception.doors.experience import MAX_VIEWS, MEMORY_SECONDS, Approaches
from tc_perception.doors.poses import Pose


def see(approaches, y, time, door=LAB):
    approaches.see(door, Pose(5, y, 0), time, lambda: (door.name, y, time))


def follow(approaches, points, time=1.0):
    poses = [point and Pose(*point, 0) for point in points]
    return [view for pose in poses for view in approaches.move(pose, time)]


@pytest.fixture
def approaches():
    approaches = Approaches()
    see(approaches, 3, 0.0)
    return approaches


@given(st.floats(4.55, 5.45), st.floats(0.02, 0.9), st.sampled_from([1, -1]))
def test_driving_through_either_way_gives_the_views_once(x, step, direction):
    approaches = Approaches()
    see(approaches, 5 - 2 * direction, 0.0)
    points = [(x, 5 + direction * offset) for offset in np.arange(-2, 2, step)]
    assert follow(approaches, points + points[::-1]) == [("lab", 5 - 2 * direction, 0.0)]
    assert approaches.fail(1.0) == []


@pytest.mark.parametrize(
    "points",
    [
        [(5, 4), (5, 4.6), (5, 4)],
        [(6, 4.8), (6, 5.2), (6, 5.6)],
        [(5, 4), (5, 6)],
        [(5, 4.8), None, (5, 5.2), (5, 5.6)],
        [(5, 4.6), (5, 4.9), (5, 5.05), (5, 4.8)],
    ],
    ids=["turns back", "beside it", "jumps", "pose lost", "pose error at a shut door"],
)
def test_what_is_no_drive_through_labels_nothing(approaches, points):
    assert follow(approaches, points) == []


def test_a_failure_gives_the_door_seen_last(approaches):
    see(approaches, 1, 1.0, Door("fire", ((1, 1), (1, 2))))
    assert approaches.fail(2.0) == [("fire", 1, 1.0)]


def test_a_second_failure_does_not_blame_an_earlier_door(approaches):
    see(approaches, 1, 1.0, Door("fire", ((1, 1), (1, 2))))
    approaches.fail(2.0)
    assert approaches.fail(3.0) == []


def test_a_failure_after_driving_through_does_not_blame_an_earlier_door():
    approaches = Approaches()
    see(approaches, 1, 0.0, Door("fire", ((1, 1), (1, 2))))
    see(approaches, 3, 0.5)
    assert follow(approaches, [(5, 4.5), (5, 5.1), (5, 5.6)])
    assert approaches.fail(2.0) == []


def test_views_are_few_and_spaced():
    approaches = Approaches()
    for tick in range(90):
        see(approaches, tick * 0.05, tick * 0.1)
    places = [y for _, y, _ in approaches.fail(9.0)]
    assert len(places) == MAX_VIEWS
    assert min(np.diff(places)) >= 0.25 - 1e-9
    assert places[-1] > 4.1


def test_old_views_are_forgotten_but_a_waiting_robot_has_a_fresh_one(approaches):
    assert approaches.fail(MEMORY_SECONDS + 1) == []
    for time in range(100, 200):
        see(approaches, 3, time)
    times = [time for _, _, time in approaches.fail(200)]
    assert times and min(times) >= 200 - MEMORY_SECONDS
