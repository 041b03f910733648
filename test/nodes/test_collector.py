import json
import os
import pty
import select
import subprocess
import sys
import time

import pytest
from std_msgs.msg import String

from graph import silence, wait_for
from image_messages import image_message
from tc_perception.nodes.subscriptions import LATCHED
from tc_perception.storage.store import SnapshotStore
from world import FACING_LAB, floor, picture, pose

NODE = "snapshot_collector"
# What rosdep cannot install from apt. A child process inherits the ban through sitecustomize.
NOT_FROM_APT = "rosbags", "onnxruntime", "sklearn", "mujoco", "faiss", "threadpoolctl", "mcap"


@pytest.fixture
def collector(robot, tmp_path):
    def start(**parameters):
        heard = robot.listen(String, "snapshot/status", LATCHED)
        robot.status = lambda: json.loads(wait_for(lambda: heard)[-1].data)
        robot.label = robot.label or "no_door"
        process = robot.start(NODE, data=tmp_path / "door.db", **parameters)
        robot.wait_for_words("camera", "OK", NODE)
        wait_for(lambda: robot.status()["sensors"].get("readings", {}).get("rate (Hz)"))
        return process

    return start


def stored(tmp_path, **which):
    with SnapshotStore(tmp_path / "door.db") as store:
        return list(store.snapshots(**which))


def capture(robot):
    """It is refused while a busy machine holds up the sensors."""
    wait_for(lambda: robot.call("snapshot/capture").success, "a capture")


def face(robot, label):
    robot.label = label
    assert robot.set(NODE, label=label).successful
    time.sleep(0.4)


def test_collect_recluster_and_the_running_classifiers_first_alert(
    robot, collector, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys\nsys.modules.update(dict.fromkeys({NOT_FROM_APT}))"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    model = tmp_path / "door.tcm"
    robot.start(model=model)
    collector(model=model)
    robot.wait_for_words("model", "Waiting")
    assert robot.call("snapshot/recluster").success
    robot.wait_for_words("recluster", "no labelled snapshots", NODE)

    for label in ("open", "closed"):
        face(robot, label)
        for _ in range(8):
            capture(robot)
            time.sleep(0.15)
    assert robot.alerts == []
    assert robot.call("snapshot/recluster").success
    capture(robot)
    wait_for(lambda: robot.alerted == ["closed"])
    wait_for(lambda: (robot.status()["opinion"] or {}).get("label") == "closed")
    wait_for(lambda: robot.status()["recluster"]["state"] == "done")
    status = robot.status()
    assert status["counts"] == {"closed": 9, "open": 8}
    assert "no_door: none yet" in status["advice"]


def test_an_acknowledged_capture_survives_kill_9(robot, collector, tmp_path):
    process = collector(label="Open", door="lab")
    capture(robot)
    process.kill()
    (snapshot,) = stored(tmp_path)
    assert (snapshot.label, snapshot.door, snapshot.vector.shape) == ("open", "lab", (324,))
    assert snapshot.time == pytest.approx(time.time(), abs=30)


def test_recording_skips_near_duplicates_and_undo_takes_back_one_take(robot, collector, tmp_path):
    collector()
    assert "no label" in robot.call("snapshot/capture").message
    assert "cannot be a label" in robot.set(NODE, label="unknown").reason
    assert not robot.call("snapshot/undo").success
    face(robot, "open")
    assert robot.call("snapshot/start").success
    wait_for(lambda: robot.status()["counts"].get("open", 0) > 3)
    assert robot.call("snapshot/stop").success
    moving = len(stored(tmp_path))

    def parked(label, number):
        rgb = picture(label)
        rgb[0, 0] = number % 256
        return [("image", image_message(rgb, stamp=time.time()))]

    ring = robot.ring
    robot.camera, robot.ring = parked, lambda label, number: ring(label, 0)
    face(robot, "closed")
    skipped = robot.status()["skipped"]
    assert robot.call("snapshot/start").success
    wait_for(lambda: robot.status()["skipped"] > skipped + 10)
    assert robot.call("snapshot/stop").message == "Stopped after 1 snapshots."
    for left in (moving, 0):
        assert robot.call("snapshot/undo").success
        assert len(stored(tmp_path)) == left
    assert len(stored(tmp_path, deleted=True)) == moving + 1


@pytest.mark.parametrize(
    ("sensor", "name", "other"), [("camera", "camera", "sonar"), ("ring", "sonar", "camera")]
)
def test_a_stale_sensor_is_named_in_the_refusal(robot, collector, tmp_path, sensor, name, other):
    collector(label="open")
    setattr(robot, sensor, silence)

    def is_named_alone():
        """A busy machine may hold up the other sensor too."""
        response = robot.call("snapshot/capture")
        assert not response.success
        return name in response.message and other not in response.message

    robot.wait_for_words(name, "is silent", NODE)
    wait_for(is_named_alone, f"a refusal that names the {name}")
    assert stored(tmp_path) == []


def test_a_robot_with_only_a_camera_can_use_another_encoder(robot, collector, tmp_path):
    robot.ring = silence
    collector(label="open", sonar_type="none", encoder="edges")
    capture(robot)
    assert [(s.vector.shape, s.ranges) for s in stored(tmp_path)] == [((600,), None)]


def test_labels_from_experience_wait_for_review(robot, collector, tmp_path, doors_file):
    def drive_to(*xs):
        for x in xs:
            robot.publish("pose", pose(x, 2.5, 0.0))
            time.sleep(0.35)

    robot.qos |= {"map": LATCHED, "pose": LATCHED}
    robot.publish("map", floor())
    robot.publish("pose", pose(*FACING_LAB))
    collector(doors=doors_file, experience=True)
    robot.wait_for_words("camera", "OK", NODE)
    time.sleep(1)
    drive_to(3.4, 3.8)
    assert robot.call("snapshot/blocked").success
    drive_to(4.2, 4.8, 5.3)
    wait_for(lambda: {s.label for s in stored(tmp_path, pending=True)} == {"closed", "open"})
    assert all(s.door == "lab" and s.pose[0] < 5 for s in stored(tmp_path, pending=True))
    assert stored(tmp_path) == []
    assert "No mapped door" in robot.call("snapshot/blocked").message


def test_the_collector_follows_its_door_map(robot, collector, tmp_path, doors_file):
    def lists(*names):
        wait_for(lambda: tuple(door["door"] for door in robot.status()["doors"]) == names)

    collector(doors=doors_file, experience=True)
    lists("lab")
    doors_file.write_text("doors: {hall: {jambs: [[1, 0.5], [2, 0.5]]}}")
    lists("hall")
    (tmp_path / "upstairs.yaml").write_text("doors: {attic: {jambs: [[1, 1], [2, 1]]}}")
    assert robot.set(NODE, doors=str(tmp_path / "upstairs.yaml")).successful
    lists("attic")
    assert "Cannot read" in robot.set(NODE, doors="lost.yaml").reason


def test_the_keyboard_teaches_a_door_in_a_terminal(robot, collector, tmp_path):
    collector(model=tmp_path / "door.tcm")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tc_perception", "collect", "--namespace", robot.namespace]
    screen = bytearray()

    def press(keys, expect):
        def shown():
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 65536))
            return expect.encode() in screen

        screen.clear()
        os.write(ours, keys.encode())
        wait_for(shown, f"{expect!r} on the screen")

    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "160"}
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as process:
        try:
            press("", "no_door: none yet")
            for first, key, label in ((1, "1", "open"), (7, "2", "closed")):
                robot.label = label
                time.sleep(0.3)
                for number in range(first, first + 6):
                    press(key, f"Saved snapshot {number} as {label}")
            press("t", "Model:   closed")
            press("", "Next:")
            press("", "Train:   wrote")
            assert b"has started" not in screen
            press("n[Red] coat\n", "[4] [red]_coat")
            press(" u", "Removed 1 snapshot.")
            press("r", "RECORDING")
            press("q", "door.db has")
            assert process.wait(10) == 0
        finally:
            process.kill()
    wait_for(lambda: not robot.status()["recording"])
