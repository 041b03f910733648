import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image, PointCloud, PointCloud2, PointField

import bus_video
from graph import silence, to_ros, values, wait_for
from image_messages import image_message
from needs import need
from range_messages import cloud, gazebo_sonar, points
from tc_perception.sensing.camera import stamp_of
from tc_perception.storage.store import SnapshotStore
from world import picture, ranges, run, sonar_array, sonar_range, states, write_bag, write_model

NAMES = [f"sonar_{n}" for n in range(24)]


def point_cloud2(metres):
    message = cloud(points(metres))
    message.fields = [PointField(**vars(field)) for field in message.fields]
    return [("sonar", to_ros(message, PointCloud2()))]


def point_cloud(metres):
    return [("sonar", PointCloud(points=[Point32(x=x, y=y) for x, y in points(metres).tolist()]))]


def test_the_real_video_gives_the_same_alerts_live_as_in_replay(robot, shared_data, tmp_path):
    model, shown = bus_video.teach(shared_data, tmp_path), bus_video.frames(shared_data)
    replayed = run("replay", write_bag(tmp_path / "bag", bus_video.events(shown)), "--model", model)
    assert states(replayed["alerts"]) == ["closed", "open", "closed"]

    readings = robot.listen(DiagnosticArray, "door/reading")
    camera = robot.publisher("image", CompressedImage)
    robot.start(model=model)
    wait_for(lambda: camera.get_subscription_count() and robot.state)
    time.sleep(0.5)
    for topic, _, message in bus_video.events(shown):
        robot.publish(topic[1:], message)
        time.sleep(1 / bus_video.RATE)
    assert robot.alerted == ["closed", "open", "closed"]
    assert len(readings) >= len(shown) - 2
    expected = [alert["stamp"] for alert in replayed["alerts"]]
    assert list(map(stamp_of, robot.alerts)) == pytest.approx(expected, abs=1.01 / bus_video.RATE)


def test_vga_frames_from_a_stock_camera_alert_on_the_third_reading(robot, sonar_model, request):
    readings, debug = (
        robot.listen(DiagnosticArray, "door/reading"),
        robot.listen(Image, "door/debug_image"),
    )
    config = request.config.rootpath / "config/door_classifier.yaml"
    edited = sonar_model.with_name("robot.yaml")
    edited.write_text(config.read_text().replace('# model: ""', f'model: "{sonar_model}"'))
    robot.start("door_classifier", "--params-file", edited)
    wait_for(lambda: robot.state == "unknown" and robot.diagnostic("camera"))
    robot.size = 640, 480
    for label in ("closed", "open"):
        robot.show(label)
    wait_for(lambda: len(robot.alerts) == 2 and debug)
    assert robot.alerted == ["closed", "open"]
    for alert in robot.alerts:
        at = wait_for(lambda a=alert: [n for n, r in enumerate(readings) if r.header == a.header])[
            0
        ]
        assert [values(r)["count"] for r in readings[at - 2 : at + 1]] == ["1", "2", "3"]
        assert alert.header.frame_id == "camera" and float(values(alert)["confidence"]) > 0.5
    assert len(debug[0].data) == debug[0].width * debug[0].height * 3


def test_a_best_effort_camera_needs_no_tuning_and_no_sonar(robot, camera_model):
    robot.qos["image"], robot.ring = qos_profile_sensor_data, silence
    robot.start(model=camera_model)
    robot.show("closed")
    robot.wait_for_words("camera", "OK")
    assert robot.diagnostic("sonar") is None


@pytest.mark.parametrize(
    ("parameters", "ring"),
    [
        (
            {"sonar_topics": NAMES},
            lambda m: [(f"sonar_{n}", sonar_range(r)) for n, r in enumerate(m)],
        ),
        (
            {"sonar_type": "range"},
            lambda m: [("sonar", sonar_range(r, f"s{n}")) for n, r in enumerate(m)],
        ),
        ({"sonar_type": "array", "sonar_unit": "cm"}, lambda m: [("sonar", sonar_array(m * 100))]),
        ({"sonar_topics": NAMES}, lambda m: zip(NAMES, map(gazebo_sonar, m), strict=True)),
        ({"sonar_type": "cloud"}, point_cloud2),
        ({"sonar_type": "cloud"}, point_cloud),
    ],
    ids=["topics", "frames", "array", "gazebo", "PointCloud2", "PointCloud"],
)
def test_other_sonar_layouts(robot, sonar_model, parameters, ring):
    robot.ring = lambda label, number: ring(ranges(label, number))
    robot.start(model=sonar_model, **parameters)
    for label in ("closed", "open"):
        robot.show(label)
    robot.wait_for_words("sonar", "OK")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("executable", ["door_classifier", "snapshot_collector"])
def test_a_signal_ends_a_node_quietly(robot, camera_model, tmp_path, executable, number):
    robot.label = "closed"
    process = robot.start(executable, model=camera_model, data=tmp_path / "d.db")
    robot.wait_for_words("camera", "OK", executable)
    said = robot.log
    process.send_signal(number)
    assert process.wait(10) == 0
    assert all("[INFO]" in line for line in robot.log.removeprefix(said).splitlines())


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"model": ""}, "`model` is required"),
        ({"model": "/no/such/door.tcm"}, "no model file /no/such/door.tcm"),
        ({"model": __file__}, "not a tc_perception model"),
        ({"hold": -1}, "hold must be 0.5 to 600"),
        ({"beams": "many"}, "whole number"),
        ({"beams": 16}, "taught with 24 sonar beams"),
        ({"doors": "lost.yaml"}, "Cannot read lost.yaml"),
    ],
)
def test_a_node_that_cannot_work_says_why_and_exits(robot, sonar_model, parameters, words):
    assert robot.start(**{"model": sonar_model, **parameters}).wait(30) == 1
    assert words in robot.log


@pytest.mark.parametrize("executable", ["door_classifier", "snapshot_collector"])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("-p", "sonar_topics:=[sonar/0, sonar/1]", "-p", "beams:=2"), "sonar/0"),
        (("--params-file", "lost.yaml"), "lost.yaml"),
    ],
)
def test_an_error_from_ros_at_start_up_gives_the_reason_and_status_1(
    robot, camera_model, tmp_path, executable, arguments, words
):
    process = robot.start(executable, *arguments, model=camera_model, data=tmp_path / "d.db")
    assert process.wait(30) == 1
    assert words in robot.log.partition(f"{executable}: ")[2]


def test_a_request_out_of_order_is_refused_and_a_failed_transition_ends_the_node(
    robot, camera_model, tmp_path
):
    def request(**transition):
        service = "door_classifier/change_state"
        return robot.call(service, ChangeState, transition=Transition(**transition)).success

    model = shutil.copy(camera_model, tmp_path / "live.tcm")
    process = robot.start(model=model)
    robot.show("closed")
    for number in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE, 200):
        assert not request(id=number)
    assert not request(label="cleanup")
    robot.show("open")
    assert request(label="deactivate") and request(label="cleanup")
    model.write_text("damaged")
    assert not request(label="configure")
    assert process.wait(30) == 1
    assert "not a tc_perception model" in robot.log


@pytest.mark.parametrize("as_launch_does", [False, True])
@pytest.mark.parametrize("section", ["/**", "/**/{node}", "{namespace}/{node}"])
@pytest.mark.parametrize("node", ["door_classifier", "snapshot_collector"])
def test_arguments_beat_the_config_file(
    robot, camera_model, tmp_path, node, section, as_launch_does
):
    def write(name, content):
        sections = {key: {"ros__parameters": values} for key, values in content.items()}
        (tmp_path / name).write_text(yaml.safe_dump(sections))
        return "--params-file", tmp_path / name

    own = {"model": "", "data": "", "beams": 16}
    section = section.format(node=node, namespace=robot.namespace)
    config = write("robot.yaml", {"/**": {"frozen_after": 9.0}, section: own})
    given = {"model": str(camera_model), "data": str(tmp_path / "d.db")}
    if as_launch_does:
        robot.start(node, *config, *write("launch.yaml", {"/**": given}))
    else:
        robot.start(node, *config, **given)
    model, beams = robot.call(
        f"{node}/get_parameters", GetParameters, names=["model", "beams"]
    ).values
    assert (model.string_value, beams.integer_value) == (str(camera_model), 16)


def test_parameters_are_described_and_a_bad_change_is_refused(robot, camera_model):
    robot.start(model=camera_model, hold=4)
    names = ["model", "hold", "sonar_topics"]
    described = robot.call("door_classifier/describe_parameters", DescribeParameters, names=names)
    assert all(descriptor.description for descriptor in described.descriptors)
    assert "1 to 10000" in robot.set("door_classifier", doubtful_limit=0).reason
    assert not robot.set("door_classifier", hold=9.0).successful
    assert "no model file" in robot.set("door_classifier", model="lost.tcm").reason
    robot.show("open")


def test_a_new_model_is_taken_without_a_restart_and_a_bad_one_is_not(
    robot, camera_model, sonar_model, tmp_path
):
    contrary = write_model(
        tmp_path, "contrary", beams=0, looks={"open": "closed", "closed": "open"}
    )
    live, robot.ring = shutil.copy(camera_model, tmp_path / "live.tcm"), silence
    robot.start(model=live)
    robot.show("closed")
    live.write_bytes(contrary.read_bytes()[:999])
    robot.wait_for_words("model", "previous model stays")
    shutil.copy(sonar_model, live)
    robot.wait_for_words("model", "there is no sonar")
    robot.show("open")

    shutil.copy(contrary, live)
    wait_for(lambda: robot.state == "closed")
    robot.wait_for_words("model", "OK")
    assert robot.set("door_classifier", model=str(camera_model)).successful
    wait_for(lambda: robot.alerted == ["closed", "open", "closed", "open"])


def test_doubtful_frames_are_stored_only_on_request_and_only_so_many(robot, camera_model, tmp_path):
    def strange(label, number):
        return [
            (
                "image",
                image_message(
                    255 - picture(label, number)[::-1] // (1 + number % 3), stamp=time.time()
                ),
            )
        ]

    readings, queue = robot.listen(DiagnosticArray, "door/reading"), tmp_path / "queue.db"
    robot.camera, robot.label = strange, "open"
    robot.start(model=camera_model, doubtful_limit=2)
    wait_for(lambda: len(readings) > 5)
    assert not list(tmp_path.glob("*.db"))
    assert robot.set("door_classifier", doubtful_data=str(queue)).successful
    wait_for(lambda: len(readings) > 60)
    with SnapshotStore(queue) as store:
        assert [(s.label, s.pending) for s in store.snapshots(pending=True)] == [("", True)] * 2
    assert robot.alerts == []


def test_the_live_demo_runs_both_nodes():
    need("rosbags")

    output = subprocess.check_output(
        [sys.executable, "-m", "tc_perception", "demo", "--live", "--json"]
    )
    assert states(json.loads(output)["alerts"]) == ["closed", "open"]
