"""A door map that changes under a running detector, and what other cameras confirm."""

import pytest

import world
from pipeline.scenes import detecting
from tc_perception.doors.door_map import Door
from tc_perception.pipeline.detector import Confirmation

LAB = Door("lab", ((5.0, 2.0), (5.0, 3.0)))
HALL = Door("hall", ((1.0, 0.5), (2.0, 0.5)))


@pytest.fixture
def scene(camera_model, doors_file):
    return detecting(camera_model, doors_file)


def known(scene):
    return scene.flow.door_states, scene.flow.keepout.blocked


def test_a_door_that_stays_keeps_its_state_and_one_that_goes_loses_it(scene):
    detector = scene.show(1, "closed").flow
    version = detector.keepout.version
    detector.set_doors([HALL, LAB])
    assert (known(scene), detector.state) == (({"lab": "closed"}, ["lab"]), "closed")
    assert detector.keepout.version == version
    detector.set_doors([HALL])
    assert (known(scene), detector.state) == (({}, []), "unknown")
    assert detector.keepout.version > version and (detector.keepout.mask() == -1).all()
    detector.set_doors([LAB._replace(name="office")])
    assert known(scene) == ({}, [])
    assert known(scene.show(1, "closed")) == ({"office": "closed"}, ["office"])


def test_undoing_a_frozen_camera_does_not_bring_back_a_door_that_is_gone(scene):
    def frozen(number):
        return world.picture("closed")

    scene.show(1, "closed").show(1, frozen).flow.set_doors([HALL])
    assert (known(scene.show(2, frozen)), scene.faults) == (({}, []), ["frozen"])


def test_a_block_returns_with_its_floor_only_if_its_door_does(scene):
    detector, upstairs = scene.show(1, "closed").flow, world.floor()
    upstairs.header.frame_id = "upstairs"
    detector.on_map(upstairs, scene.time)
    detector.set_doors([HALL])
    detector.on_map(world.floor(), scene.time)
    assert detector.keepout.blocked == []
    detector.set_doors([LAB])
    assert detector.keepout.blocked == ["lab"]


def report(scene, state=None, age=0.0):
    reported = {"lab": Confirmation(state, scene.time - age, "rear")} if state else {}
    scene.flow.on_other_camera("rear", reported)
    return scene.flow.keepout.blocked


def test_the_newest_confirmation_of_either_camera_decides(scene):
    scene.show(1, "no_door")
    assert report(scene, "closed") == ["lab"]
    assert report(scene.show(1, "open"), "closed", age=1) == []
    assert report(scene.show(1, "closed"), "open", age=0.5) == ["lab"]
    assert report(scene.show(1, "no_door"), "open") == []


def test_what_the_other_camera_takes_back_is_lifted_but_not_our_own_block(scene):
    assert (report(scene.show(1, "no_door"), "closed"), report(scene)) == (["lab"], [])
    assert (report(scene, "closed"), report(scene, "open", age=0.5)) == (["lab"], [])
    assert report(scene.show(1, "closed")) == ["lab"]


@pytest.mark.parametrize("way", ["clear", "expiry", "driving through"])
def test_a_repeated_report_does_not_bring_back_a_lifted_block(scene, way):
    report(scene.show(1, "no_door"), "closed")
    detector, reported = scene.flow, scene.time
    if way == "clear":
        detector.clear()
    elif way == "expiry":
        scene.time += 121
        detector.tick(scene.time)
    else:
        for x in range(30, 90, 2):
            detector.on_pose(world.pose(x / 10, 2.5, 0.0), scene.time)
    assert report(scene, "closed", age=scene.time - reported - 0.002) == []


def test_a_report_that_has_already_expired_gives_a_state_and_no_block(scene):
    report(scene, "closed", age=500)
    assert known(scene) == ({"lab": "closed"}, [])
