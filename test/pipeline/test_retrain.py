import shutil
from dataclasses import replace

import numpy as np
import pytest

from pipeline.drives import DEAF, Robot
from tc_perception.errors import SettingsError
from tc_perception.layout import Layout
from tc_perception.offline.training.dataset import Dataset, load_dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.offline.training.starter_examples import StarterExamples
from tc_perception.pipeline.model_io import load_model, save_model
from tc_perception.pipeline.self_teacher import SelfTeaching
from tc_perception.settings import TrainSettings
from tc_perception.storage.snapshot import Session
from tc_perception.storage.store import SnapshotStore


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    """Two approaches to the lab's door in each state."""
    with SnapshotStore(tmp_path_factory.mktemp("driven") / "d.db", create=True) as store:
        robot = Robot(store, teaching=SelfTeaching())
        for state in ("open", "closed") * 2:
            robot.drive(state)
    return store.path


@pytest.fixture
def robot(driven, tmp_path):
    with SnapshotStore(shutil.copy(driven, tmp_path)) as store:
        yield Robot(store, teaching=SelfTeaching())


@pytest.fixture
def starter(driven, tmp_path):
    with SnapshotStore(driven) as store:
        data = load_dataset(store, TrainSettings(camera_only=True))
    examples = StarterExamples(Layout(), data.X, data.arrays(data.task)[1], data.grids)
    nothing = Dataset([], data.X[:0], data.grids[:0], Layout(), view=data.view, starter=examples)
    save_model(fit_model(nothing), tmp_path / "starter.tcm")
    return str(tmp_path / "starter.tcm")


def answers(robot, driven, door):
    """Pairs of the truth and what the model says of it, if it takes the door to be `door`."""
    model = load_model(robot.model)
    with SnapshotStore(driven) as store:
        data = load_dataset(store, TrainSettings(camera_only=not model.layout.beams))
    return set(zip(data.arrays(data.task)[1], model.assess(data.X, door).labels, strict=True))


def add_again(store, originals, label, session):
    """As another approach, whose doorway is found a little to the side."""

    def copy(s):
        matrix = np.add(s.doorway.crop.homography, [0, 0, 0.01 * session, *[0] * 6])
        crop = s.doorway.crop._replace(homography=tuple(matrix.tolist()))
        details = {"session": Session(str(session), ""), "doorway": s.doorway._replace(crop=crop)}
        return replace(s, key=f"{s.key}{session}", label=label, **details), store.picture(s.id)

    return store.add([copy(s) for s in originals])


def first_approach(store, label):
    snapshots = [s for s in store.snapshots() if s.label == label]
    return [s for s in snapshots if s.session == snapshots[0].session]


RIGHT = {("open", "open"), ("closed", "closed")}
SILENT = {("open", "unknown"), ("closed", "unknown")}


def test_the_robots_labels_teach_their_own_door_and_no_other(robot, driven):
    assert robot.train() == ""
    assert (answers(robot, driven, "lab"), answers(robot, driven, "store")) == (RIGHT, SILENT)
    assert "nothing new" in robot.train()


def test_a_side_that_was_only_seen_closed_is_not_learned(robot):
    opened = [s for s in robot.store.snapshots() if s.label == "open"]
    robot.store.delete([s.id for s in opened])
    add_again(robot.store, [replace(s, pose=(7.0, 2.5, 3.1)) for s in opened], "open", 1)
    assert "both open and closed" in robot.train()
    assert not robot.model.exists()


def test_a_model_that_does_worse_on_held_out_sessions_is_not_put_to_use(robot):
    robot.train()
    before, store = robot.model.read_bytes(), robot.store
    opened, shut = first_approach(store, "open"), first_approach(store, "closed")
    add_again(store, opened, "open", 9), add_again(store, shut, "closed", 2)
    wrong = [add_again(store, opened, "closed", session) for session in (8, 10)]
    assert "did worse on held-out snapshots at lab" in robot.train()
    assert robot.model.read_bytes() == before
    assert all(store.standing(number)[1] for ids in wrong for number in ids)


def test_labels_that_are_taken_back_leave_the_model(robot, driven):
    robot.train()
    ids = [each.id for each in robot.store.self_labelled()]
    robot.store.delete(ids)
    assert robot.train() == ""
    assert answers(robot, driven, "lab") == SILENT
    assert robot.train() != ""
    robot.store.restore(ids)
    assert robot.train() == ""
    assert answers(robot, driven, "lab") == RIGHT


def test_a_whole_frame_model_is_not_replaced(robot, camera_model):
    shutil.copy(camera_model, robot.model)
    with pytest.raises(SettingsError, match="another path"):
        robot.train()


def test_a_starter_in_use_is_built_on_and_goes_on_judging_other_doors(robot, driven, starter):
    shutil.copy(starter, robot.model)
    assert robot.train() == ""
    assert load_model(robot.model).summary["doors"] == ["lab"]
    assert answers(robot, driven, "lab") == RIGHT and answers(robot, driven, "store") >= RIGHT
    kept, original = StarterExamples.read(robot.model), StarterExamples.read(starter)
    assert np.array_equal(kept.grids, original.grids)


def test_the_starter_is_the_second_witness_of_a_robot_without_sonar(store, starter):
    robot = Robot(store, DEAF, teaching=SelfTeaching(starter=starter))
    assert {(s.source, s.pending) for s in robot.drive("open")} == {
        ("labelled by the passage and the starter", False)
    }
    robot.drive("closed", wait=False)
    assert "are in use" in robot.collection.blocked(robot.time)
