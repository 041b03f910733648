import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import world
from tc_perception.doors.door_map import Door
from tc_perception.doors.poses import Pose
from tc_perception.doors.viewpoints import Taught, Viewpoints
from tc_perception.offline.training.train import train
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model_io import load_model
from tc_perception.settings import DoorSettings, TrainSettings
from tc_perception.storage.store import SnapshotStore

LAB = Door("lab", ((5.0, 2.0), (5.0, 3.0)))
AHEAD, FAR, ASIDE = (3.0, 2.5, 0.0), (0.5, 2.5, 0.0), (3.0, 0.5, math.pi / 4)
BOTH = [Taught.OPEN, Taught.CLOSED] * 2


def refusal(pose, kinds=(), at=None, label="closed", confidence=1.0, **settings):
    rows = np.array([(*(at or pose), kind) for kind in kinds]).reshape(-1, 4)
    viewpoints = Viewpoints(rows, DoorSettings(**settings))
    return viewpoints.refusal(LAB, Pose(*pose), label, confidence)


def test_an_untaught_door_is_judged_only_head_on():
    assert not refusal(AHEAD, confidence=0.93)
    assert refusal(FAR) == refusal(ASIDE, label="open") == "not taught from here"
    assert not refusal(FAR, head_on_distance=5.0)
    assert not refusal(ASIDE, head_on_angle=0.8)


@pytest.mark.parametrize("pose", [FAR, ASIDE])
def test_elsewhere_both_labels_must_have_been_taught_from_there(pose):
    x, y, yaw = pose
    assert not refusal(pose, BOTH, at=(x + 0.5, y, yaw + 0.1 - math.tau))
    assert refusal(pose, BOTH[:3])
    assert refusal(pose, [Taught.CLOSED] * 9)
    assert refusal(pose, BOTH, at=(x + 1.1, y, yaw))
    assert refusal(pose, BOTH, at=(x, y, yaw + 0.5))


def test_closed_must_be_surer_from_aside_and_at_a_door_that_has_misled():
    assert refusal(ASIDE, BOTH, confidence=0.95) == "low confidence"
    assert refusal(AHEAD, [Taught.MISTAKEN], at=FAR, confidence=0.95) == "low confidence"
    assert not refusal(AHEAD, [Taught.MISTAKEN], at=FAR)
    assert not refusal(AHEAD, BOTH, confidence=0.95)
    assert not refusal(ASIDE, BOTH, confidence=0.95, label="open")


@given(st.floats(-1, 4.5), st.floats(0, 5), st.floats(-4, 4))
def test_where_open_looked_closed_only_open_counts(x, y, yaw):
    kinds = [*BOTH, Taught.MISTAKEN]
    assert refusal((x, y, yaw), kinds) == "open can look closed from here"
    assert not refusal((x, y, yaw), kinds, label="open")


def teach(folder, learner="knn", misleading=False):
    """A door taught from aside. A misleading one also looks closed from afar while it is open."""
    entries = [
        world.entry(label, 20 * n + seed, f"session {n}", door="lab", pose=ASIDE)
        for n in range(3)
        for label in ("open", "closed")
        for seed in range(12)
    ]
    if misleading:
        entries.append(world.entry("open", 99, "session 2", looks="closed", door="lab", pose=FAR))
        entries += [
            world.entry(label, 100 + n, "session 2", door="lab", pose=FAR)
            for label in ("open", "closed")
            for n in range(2)
        ]
    with SnapshotStore(folder / "d.db", create=True) as store:
        store.add(entries)
    train(folder / "d.db", folder / "m.tcm", TrainSettings(learner=learner))
    return folder / "m.tcm"


def meet_closed_door(model, doors_file, pose):
    detector = Detector(load_model(model), doors=DoorSettings(str(doors_file)))
    detector.on_map(world.floor(), 1000.0)
    detector.on_pose(world.pose(*pose), 1000.0)
    for topic, time, message in world.drive(("closed", 1)):
        (detector.on_image if topic == "/image" else detector.on_sonar)(message, time)
    return detector.keepout.blocked, detector.reason


def test_a_door_is_blocked_from_where_it_was_taught(tmp_path, doors_file, sonar_model):
    model = teach(tmp_path)
    assert meet_closed_door(model, doors_file, ASIDE) == (["lab"], "")
    assert meet_closed_door(model, doors_file, AHEAD) == (["lab"], "")
    assert meet_closed_door(model, doors_file, FAR) == ([], "not taught from here")
    assert meet_closed_door(sonar_model, doors_file, AHEAD) == (["lab"], "")
    assert meet_closed_door(sonar_model, doors_file, ASIDE) == ([], "not taught from here")


@pytest.mark.parametrize("learner", ["knn", "paper", "ella"])
def test_training_finds_where_open_looks_closed(tmp_path, doors_file, learner):
    model = teach(tmp_path, learner, misleading=True)
    rows = load_model(model).door_models["lab"].viewpoints
    assert rows[rows[:, 3] == Taught.MISTAKEN, :3].tolist() == [list(FAR)]
    assert meet_closed_door(model, doors_file, FAR)[0] == []
