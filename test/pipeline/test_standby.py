"""Far from every door the sensors are not read, and they are read again in time for the next."""

import pytest

from pipeline.scenes import detecting
from tc_perception.pipeline.standby import Standby
from world import pose

DOOR_X, DOOR_DISTANCE, TICK = 5.0, 6.0, 0.2


@pytest.fixture
def scene(camera_model, doors_file):
    return detecting(camera_model, doors_file)


def standby_at(scene, distances, **pose_fields):
    standby, states = Standby(scene.flow.locator, DOOR_DISTANCE), []
    for distance in distances:
        scene.time += TICK
        scene.flow.on_pose(pose(DOOR_X - distance, 2.5, 0.0, **pose_fields), scene.time)
        states.append(standby.update(scene.time))
    return states


@pytest.mark.parametrize("speed", [0.1, 0.5, 2.0])
def test_standby_ends_seconds_before_a_door_is_near(scene, speed):
    steps = round(30 / speed / TICK)
    states = standby_at(scene, [DOOR_DISTANCE + n * speed * TICK for n in range(steps, 0, -1)])
    assert any(states)
    assert 3 <= states[::-1].index(True) * TICK <= 3 + 1 / speed + TICK


def test_standby_does_not_come_and_go_at_its_limit(scene):
    assert not any(standby_at(scene, ([6.99] * 5 + [7.01] * 5) * 10))


def test_there_is_no_standby_without_a_pose_that_can_be_trusted(scene):
    assert standby_at(scene, [20.0] * 20)[-1]
    assert not any(standby_at(scene, [20.0] * 20, sigma=2.0))


def test_paused_sensors_are_not_silent_until_they_are_read_again(scene):
    sensors = scene.show(1, "closed").flow.sensors
    sensors.pause(True, scene.time)
    scene.time += 60
    assert scene.faults == []
    sensors.pause(False, scene.time)
    assert scene.faults == []
    scene.time += 2
    assert scene.faults == ["silent"]
