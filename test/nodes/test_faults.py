"""Each fault is injected into a working robot, named once with its remedy, and then mended."""

import json
import subprocess
import sys
import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from graph import silence, wait_for
from image_messages import compressed_message, image_message
from world import frame, picture, ranges, scan, sonar_range

NODES = ("door_classifier", "snapshot_collector")
STUCK = 5.0


@pytest.fixture
def start(robot, sonar_model, tmp_path):
    def both(**parameters):
        return [
            robot.start(node, model=sonar_model, data=tmp_path / "d.db", **parameters)
            for node in NODES
        ]

    return both


def assert_named(robot, part, words):
    for node, process in zip(NODES, robot.processes, strict=True):
        wait_for(
            lambda n=node: robot.wait_for_words(part, words, n).level == DiagnosticStatus.ERROR
        )
        assert process.log.read_text().count(words) >= 1
    wait_for(lambda: robot.state == "unknown")
    assert not robot.call("snapshot/start").success


def assert_recovers(robot, part):
    robot.show("closed")
    for node in NODES:
        wait_for(lambda n=node: (s := robot.diagnostic(part, n)) is None or s.message == "OK")


@pytest.mark.parametrize(
    ("part", "sensor", "fault", "words"),
    [
        ("camera", "camera", silence, "sends nothing"),
        ("sonar", "ring", silence, "sends nothing"),
        ("camera", "camera", lambda label, n: [("image", frame(label, n, STUCK))], "same stamp"),
        (
            "camera",
            "camera",
            lambda label, n: [("image", frame(label, 0, time.time()))],
            "identical",
        ),
        (
            "sonar",
            "ring",
            lambda label, n: [("sonar", scan([1.0] * 24, angle_increment=15.0))],
            "radians",
        ),
    ],
    ids=["silent camera", "silent sonar", "frozen stamp", "frozen picture", "malformed scans"],
)
def test_a_sensor_that_fails_and_returns(robot, start, part, sensor, fault, words):
    start(label="closed")
    robot.show("closed")
    robot.wait_for_words(part, "OK", NODES[1])
    working, before = getattr(robot, sensor), [len(p.log.read_text()) for p in robot.processes]
    setattr(robot, sensor, fault)
    assert_named(robot, part, words)
    time.sleep(1.1)
    for process, skip in zip(robot.processes, before, strict=True):
        assert process.log.read_text()[skip:].count(words) == 1
    setattr(robot, sensor, working)
    assert_recovers(robot, part)
    assert robot.alerted == ["closed", "closed"]


def test_topics_that_nothing_publishes(robot, start):
    start(label="closed")
    assert_named(robot, "camera", f"Nothing publishes {robot.namespace}/image")
    assert_named(robot, "sonar", "remap `sonar`")
    assert_recovers(robot, "camera")
    camera = {pair.key: pair.value for pair in robot.diagnostic("camera").values}
    assert camera.keys() >= {"rate (Hz)", "age (s)", "dropped"}
    assert any(pair.value.endswith("door.tcm") for pair in robot.diagnostic("model").values)


def test_topics_of_the_wrong_type(robot, start):
    robot.publish("image", String())
    robot.publish("sonar", sonar_range(1.0))
    start(label="closed")
    assert_named(robot, "camera", "wrong type: std_msgs/msg/String")
    assert_named(robot, "sonar", "Set sonar_type to range")
    robot.unplug("image")
    robot.unplug("sonar")
    time.sleep(0.3)
    assert_recovers(robot, "sonar")


def test_a_qos_mismatch(robot, start):
    robot.qos["image"], robot.label = qos_profile_sensor_data, "closed"
    start(label="closed", image_qos="reliable")
    assert_named(robot, "camera", "QoS mismatch")
    robot.label, robot.qos = None, {}
    time.sleep(0.3)
    robot.unplug("image")
    assert_recovers(robot, "camera")


def test_large_frames_lost_on_best_effort(robot, start):
    robot.qos["image"], robot.size, robot.label = qos_profile_sensor_data, (3840, 2160), "closed"
    start(label="closed")
    # Now and then a frame does get through, so the fault may come and go.
    for node, process in zip(NODES, robot.processes, strict=True):
        assert robot.wait_for_words("camera", "loses large", node).level == DiagnosticStatus.ERROR
        assert "loses large frames" in process.log.read_text()
    robot.size = 160, 120
    assert_recovers(robot, "camera")


def test_a_clock_that_is_missing_and_one_that_stops(robot, start):
    ring, robot.label = robot.ring, "closed"

    def with_clock(label, number):
        clock = Clock()
        clock.clock.sec, clock.clock.nanosec = 5 + number // 10, number % 10 * 10**8
        return [("/clock", clock), *ring(label, number)]

    start(label="closed", use_sim_time=True)
    assert_named(robot, "clock", "--clock")
    robot.ring = with_clock
    assert_recovers(robot, "clock")
    robot.ring = ring
    assert_named(robot, "clock", "--clock")


def test_malformed_frames_and_a_camera_that_changes_its_type(robot, start):
    start(label="closed")
    robot.show("open")
    robot.label = None
    time.sleep(0.3)
    robot.unplug("image")
    time.sleep(0.3)
    robot.camera = lambda label, n: [
        ("image", compressed_message(bytes([n % 256]) * 99, stamp=time.time()))
    ]
    robot.label = "closed"
    assert_named(robot, "camera", "JPEG")
    robot.camera = lambda label, n: [
        ("image", image_message(picture(label, n), "jpeg", stamp=time.time()))
    ]
    assert_recovers(robot, "camera")


def test_doctor_writes_a_config_that_the_node_runs_on(robot, sonar_model, tmp_path):
    robot.ring = lambda label, n: [
        (f"us_{b}", sonar_range(r)) for b, r in enumerate(ranges(label, n))
    ]
    robot.camera = lambda label, n: [("front/jpeg", image_message(picture(label, n), "jpeg"))]
    robot.label = "closed"
    doctor = [sys.executable, "-m", "tc_perception", "doctor", "--seconds", "1"]
    found = json.loads(subprocess.check_output([*doctor, "--json"]))
    assert found["problems"] == []
    (tmp_path / "robot.yaml").write_bytes(subprocess.check_output(doctor))
    remap = f"image:={found['remappings']['image']}"
    robot.start(
        "door_classifier", "--params-file", tmp_path / "robot.yaml", "-r", remap, model=sonar_model
    )
    robot.show("closed")
