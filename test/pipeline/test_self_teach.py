import numpy as np
import pytest

from pipeline.drives import DEAF, Robot, with_legs
from tc_perception.doors import witnesses
from tc_perception.errors import SensorError, SettingsError
from tc_perception.pipeline.self_teacher import SelfTeaching
from tc_perception.storage.store import SnapshotStore


@pytest.fixture
def robot(store):
    return Robot(store, teaching=SelfTeaching())


def fates(snapshots):
    return {(s.label, "waits" if s.pending else "used") for s in snapshots}


def test_two_witnesses_label_the_whole_approach_and_the_labels_are_marked(robot):
    for state, witness in (("open", witnesses.PASSAGE), ("closed", witnesses.PLAIN)):
        views = robot.drive(state)
        assert fates(views) == {(state, "used")}
        assert all(s.self_labelled and s.doorway and witness in s.source for s in views)
        assert views[0].pose[0] < 2 and views[-1].pose[0] > 3
    assert len({s.session for s in robot.store.snapshots()}) == 2


def test_nothing_is_stored_without_self_teach(store):
    robot = Robot(store)
    robot.drive("open"), robot.drive("closed")
    assert list(store.snapshots(pending=True, deleted=True)) == []


def test_experience_alone_leaves_every_label_for_review(store):
    assert fates(Robot(store, experience=True).drive("open")) == {("open", "waits")}


def test_one_witness_waits_for_review(store, robot):
    assert fates(robot.drive("open", stop=3.8)) == {("open", "waits")}
    deaf = Robot(store, DEAF, teaching=SelfTeaching())
    assert fates(deaf.drive("open")) == {("open", "waits")}
    assert deaf.drive("closed", wait=False) == []
    assert "wait in `review`" in deaf.collection.blocked(deaf.time)


def test_legs_that_echo_like_a_leaf_are_not_learned_as_closed(robot):
    robot.drive("closed", paint=with_legs, wait=False)
    assert "wait in `review`" in robot.collection.blocked(robot.time)


def test_a_failure_after_the_sonar_has_heard_the_leaf_stores_the_approach_once(robot):
    robot.drive("closed", wait=False)
    for _ in range(2):
        assert "are in use" in robot.collection.blocked(robot.time)
    assert len({s.session for s in robot.store.snapshots()}) == 1


@pytest.mark.parametrize(
    ("why", "drive"),
    [
        (
            witnesses.MOVED,
            {"lab": lambda metres: "open" if metres < 2.2 else "closed", "stop": 5.5},
        ),
        (witnesses.MOVED, {"lab": lambda metres: "closed" if metres < 1.95 else "open"}),
        (witnesses.IN_THE_WAY, {"lab": "open", "person": lambda metres: metres > 1.2}),
        (witnesses.LOST, {"lab": "open", "error": lambda metres: (0, 0.5 * (metres > 2.5), 0)}),
    ],
    ids=["opens", "shuts", "person", "jump"],
)
def test_a_door_that_moves_a_person_and_a_lost_pose_give_no_label(robot, why, drive):
    assert robot.drive(**drive) == []
    assert why in robot.collection.self_teaching["unlabelled"]


def test_a_parked_robot_stores_nothing(robot):
    for _ in range(12):
        robot.step(3.4, "closed")
    robot.recorder.tick(robot.time + 40)
    assert list(robot.store.snapshots(pending=True)) == []


def test_the_limit_spares_a_persons_snapshots_and_the_rarer_label(store):
    robot = Robot(store, teaching=SelfTeaching(limit=20))
    closed = robot.drive("closed")
    capture(robot, "open")
    for _ in range(4):
        robot.drive("open")
    assert len(store.self_labelled()) == 20 and len(store.picture_sizes()) == 21
    assert store.counts()["closed"] == len(closed)
    assert sum(not s.self_labelled for s in store.snapshots()) == 1


def test_training_is_called_for_only_when_there_is_something_to_learn(robot):
    teacher = robot.collection.teacher
    robot.drive("open")
    assert not teacher.take_news()
    robot.drive("closed")
    assert teacher.take_news() and not teacher.take_news()
    assert robot.train() == ""
    robot.drive("closed")
    assert not teacher.take_news()
    robot.drive("closed", paint=np.invert)
    assert teacher.take_news()
    robot.store.delete([each.id for each in robot.store.self_labelled()])
    assert teacher.take_news()


def test_a_model_of_this_site_is_no_witness(store, robot):
    robot.drive("open"), robot.drive("closed"), robot.train()
    with pytest.raises(SettingsError, match="not a starter"):
        Robot(store, teaching=SelfTeaching(starter=str(robot.model)))


def test_without_tf_the_fault_is_named_and_nothing_is_stored(store):
    robot = Robot(store, DEAF, placed=False, teaching=SelfTeaching())
    robot.drive("open", wait=False)
    assert any("No door can be taught" in f.message for f in robot.recorder.faults(robot.time))
    assert list(store.snapshots(pending=True)) == []


def capture(robot, label):
    robot.step(3.0, "open"), robot.step(3.0, "open")
    robot.collection.set_label(label)
    robot.collection.capture(robot.time)


def test_whole_frames_from_before_tf_are_set_aside_once_it_arrives(store):
    robot = Robot(store, DEAF, placed=False)
    capture(robot, "open"), capture(robot, "no_door")
    assert store.counts() == {"no_door": 1, "open": 1}
    robot.place()
    robot.step(3.0, "open")
    assert "Snapshot 1 came before TF" in robot.collection.faults[0].message
    capture(robot, "open")
    assert [(s.id, bool(s.doorway)) for s in store.snapshots()] == [(2, False), (3, True)]


def test_a_file_of_doorways_takes_no_whole_frame_of_a_door(store):
    capture(Robot(store, DEAF), "open")
    with SnapshotStore(store.path) as again, pytest.raises(SensorError, match="not placed"):
        capture(Robot(again, DEAF, placed=False), "open")
    assert store.counts() == {"open": 1}
