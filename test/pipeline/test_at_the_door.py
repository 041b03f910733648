"""The carried pose and the door map's names, through the detector and the recorder."""

import math

import pytest

import world
from pipeline.scenes import collecting, detecting
from tc_perception.doors.door_map import load_doors
from tc_perception.errors import SettingsError


def test_a_turn_that_only_odometry_shows_blocks_the_door_turned_to(camera_model, tmp_path):
    doors = tmp_path / "two.yaml"
    doors.write_text(
        "doors: {lab: {jambs: [[5, 2], [5, 3]]}, hall: {jambs: [[2.5, 4.5], [3.5, 4.5]]}}"
    )
    scene = detecting(camera_model, doors).show(1, "open", odometry=lambda n: (9, 9, 0))
    scene.show(1.6, "no_door", odometry=lambda n: (9, 9, n / 10))
    scene.show(1, "closed", odometry=lambda n: (9, 9, math.pi / 2))
    assert scene.flow.keepout.blocked == ["hall"]
    assert scene.flow.door_states == {"lab": "open", "hall": "closed"}


@pytest.mark.parametrize("sigma", [0.05, 2.0])
def test_a_block_that_odometry_enters_is_lifted(camera_model, doors_file, sigma):
    scene = detecting(camera_model, doors_file).show(1, "closed", odometry=lambda n: (9, 0, 0))
    scene.flow.on_pose(world.pose(*world.FACING_LAB, sigma=sigma), scene.time)
    scene.show(1.6, "closed", odometry=lambda n: (9 + n / 10, 0, 0))
    assert scene.flow.keepout.blocked == ["lab"]
    scene.show(1, "closed", odometry=lambda n: (10.7, 0, 0))
    assert scene.flow.keepout.blocked == []


def test_without_odometry_a_block_is_lifted_one_sparse_pose_early(camera_model, doors_file):
    scene, blocked = detecting(camera_model, doors_file), []
    for x in (1.2, 2.1, 3.0, 3.9):
        scene.flow.on_pose(world.pose(x, 2.5, 0.0), scene.time)
        blocked.append(scene.show(1.8, "closed").flow.keepout.blocked)
    assert blocked[2:] == [["lab"], []]


def test_driving_through_by_odometry_labels_the_views_with_their_poses(store, doors_file):
    _, scene = collecting(store, doors_file, experience=True)
    scene.show(2.5, "open", odometry=lambda n: (n / 10, 0, 0))
    snapshots = list(store.snapshots(pending=True))
    assert {(snapshot.label, snapshot.door) for snapshot in snapshots} == {("open", "lab")}
    assert [s.pose[0] for s in snapshots] == pytest.approx([3.0, 3.3, 3.6, 3.9, 4.2, 4.5])


def test_a_robot_that_waits_at_a_door_keeps_its_state(sonar_model, doors_file):
    scene = detecting(sonar_model, doors_file)
    scene.show(1, "closed", "closed", odometry=lambda n: (n / 10, 0, 0))
    for label, blocked in (("closed", ["lab"]), ("open", [])):
        scene.show(15, label, label, odometry=lambda n: (1, 0, 0))
        assert (scene.flow.state, scene.flow.keepout.blocked, scene.faults) == (label, blocked, [])
    assert scene.alerts == ["closed", "open"]


@pytest.mark.parametrize(
    ("typed", "stored", "faults"), [("LAB ", "lab", []), ("Lob", "Lob", ["unmapped Lob"])]
)
def test_a_typed_name_takes_the_maps_spelling_or_is_reported(
    store, doors_file, typed, stored, faults
):
    collection, scene = collecting(store, doors_file)
    collection.recorder.door = typed
    collection.set_label("open")
    collection.capture(scene.show(0.1, "open").time)
    assert (next(store.snapshots()).door, scene.faults) == (stored, faults)


def test_two_spellings_of_one_name_are_refused(tmp_path):
    doors = tmp_path / "two.yaml"
    doors.write_text(
        "doors: {Big Lab: {jambs: [[5, 2], [5, 3]]}, big_lab: {jambs: [[1, 2], [1, 3]]}}"
    )
    with pytest.raises(SettingsError, match="'Big Lab' and 'big_lab'"):
        load_doors(doors)


def test_replay_names_the_frame_of_poses_that_it_cannot_use(camera_model, doors_file, tmp_path):
    events = [("/pose", 999.0, world.pose(*world.FACING_LAB, "world")), *world.drive(("closed", 1))]
    bag = world.write_bag(tmp_path / "bag", events)
    said = world.refusal("replay", bag, "--model", camera_model, "--doors", doors_file)
    assert "'world'" in said
