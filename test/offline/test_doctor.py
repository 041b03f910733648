"""The choice of topics, through doctor, import and replay."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import world
from image_messages import compressed_message
from needs import need
from range_messages import cloud, gazebo_sonar, lidar, old_cloud, points
from tc_perception.cli import cli
from tc_perception.errors import BagError
from tc_perception.offline.bags import Bag, Topic
from tc_perception.offline.inspection import topics
from tc_perception.offline.inspection.doctor import examine
from world import Message, drive, floor, frame, pose, run, scan, sonar_array, sonar_range, states

DEPTH_CLOUD = cloud(np.ones((1200, 2)), rows=30)


@pytest.fixture
def bag(tmp_path, monkeypatch):
    """Writes a drive whose ring is sent as `convert` says, with `extra` messages at each frame."""
    need("rosbags")
    from rosbags.typesys import Stores, get_typestore

    types, type_of = get_typestore(Stores.ROS2_JAZZY).types, world.type_of

    def with_clouds(message):
        for field, part, kind in (
            ("fields", "sensor_msgs/msg/PointField", "sensor_msgs/msg/PointCloud2"),
            ("points", "geometry_msgs/msg/Point32", "sensor_msgs/msg/PointCloud"),
        ):
            if items := getattr(message, field, None):
                items[:] = [types[part](**vars(i)) if isinstance(i, Message) else i for i in items]
                return kind
        return type_of(message)

    monkeypatch.setattr(world, "type_of", with_clouds)

    def write(convert=lambda metres: [], extra=(), legs=(("closed", 1), ("open", 1)), name="bag"):
        events = []
        for topic, time, message in drive(*legs):
            sent = convert(message.ranges) if topic == "/sonar" else [(topic, message), *extra]
            events += [(new_topic, time, new) for new_topic, new in sent]
        return world.write_bag(tmp_path / name, events)

    return write


def doctor(*arguments):
    result = CliRunner().invoke(cli, ["doctor", "--json", *map(str, arguments)])
    found = json.JSONDecoder().raw_decode(result.stdout)[0]
    assert result.exit_code == (1 if found["errors"] else 0)
    return found


def singles(metres, name="/pi_sonar/sonar_{}"):
    return [(name.format(n), sonar_range(r, f"sonar_{n}")) for n, r in enumerate(metres)]


def merged(metres):
    return singles(metres, "/sonars")


def blanked(metres):
    return [("/scan", lidar(np.where(abs(np.arange(24) - 12) < 5, np.nan, metres)))]


LAYOUTS = {
    "PointCloud2": lambda m: [("/ring", cloud(points(m))), ("/depth/points", DEPTH_CLOUD)],
    "PointCloud": lambda m: [("/sonar", old_cloud(points(m)))],
    "both clouds": lambda m: [("/sonar", old_cloud(points(m))), ("/sonar2", cloud(points(m)))],
    "gazebo": lambda m: [
        *((f"/us_{n}/scan", gazebo_sonar(r)) for n, r in enumerate(m)),
        ("/scan", lidar(m * 0 + 1)),
    ],
    "twin": lambda m: singles(m) + merged(m),
    "part of a twin": lambda m: singles(m[:3]) + merged(m),
    "twin as a scan": lambda m: [*singles(m), ("/sonar", scan(m))],
    "range_max varies": lambda m: [("/scan", lidar(m, range_max=float(m.max())))],
    "body filter": blanked,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_found_taught_and_replayed(bag, tmp_path, layout):
    data, model = tmp_path / "d.db", tmp_path / "door.tcm"
    for label in ("open", "closed"):
        teaching = bag(LAYOUTS[layout], legs=[(label, 2)], name=label)
        assert len(run("import", teaching, "--label", label, "--data", data)["notes"]) == 1
    assert len(run("inspect", data)["profiles"]) == 1
    assert run("train", "--data", data, "--out", model)["beams"] == 24
    path = bag(LAYOUTS[layout])
    result = run("replay", path, "--model", model)
    assert (states(result["alerts"]), result["faults"]) == (["closed", "open"], [])

    found = doctor(path)
    assert found["problems"] == [] and "24 beams at 10.0 Hz" in found["found"][1]
    named = " ".join(found["passed_over"]) + " "
    for name in {name for name, _ in LAYOUTS[layout](np.ones(24))}:
        assert (name in result["topics"]["sonar"]) != (f"{name}," in named or f"{name}." in named)


def test_a_magni_has_five_sonars_whatever_else_it_sends(bag):
    cliff = [("/cliff", sonar_range(0.2, "cliff"))]
    found = doctor(bag(lambda m: singles(m[:5]) + merged(m[:5]), cliff))
    assert found["parameters"]["sonar_topics"] == [name for name, _ in singles(range(5))]
    assert (found["parameters"]["beams"], found["problems"]) == (5, [])
    assert "/cliff, /sonars" in found["passed_over"][0]


def test_likely_topics_that_are_not_a_sonar_are_named_and_are_no_error(bag, tmp_path):
    extra = {
        "/depth/points": (DEPTH_CLOUD, "depth camera"),
        "/bumper_cloud": (cloud(np.ones((3, 2))), "3 values"),
        "/wheels": (sonar_array([1, 2]), "2 values"),
        "/sonar_pose": (pose(0, 0, 0, "sonar"), "not supported"),
    }
    path = bag(extra=[(name, message) for name, (message, _) in extra.items()])
    found = doctor(path)
    assert (found["parameters"], found["errors"]) == ({"sonar_type": "none"}, [])
    notes = run("import", path, "--label", "open", "--data", tmp_path / "d.db")["notes"]
    for lines in (found["passed_over"], notes):
        for name, (_, words) in extra.items():
            assert any(name in line and words in line for line in lines)


@pytest.mark.parametrize(
    ("convert", "words", "is_error"),
    [
        (lambda m: [("/sonar", scan(m, angle_increment=15.0))], "radians", True),
        (lambda m: [("/sonar", sonar_array(m))], "no unit", True),
        (lambda m: [("/front", scan(m)), ("/rear", scan(m))], "several sonars", True),
        (lambda m: [("/sonar", scan([*m[:12], *[np.nan] * 12]))], "too many", True),
        (lambda m: [("/sonar", scan([*m[:23], np.nan]))], "23 are dead", False),
    ],
)
def test_doctor_fails_only_if_the_nodes_cannot_work(bag, convert, words, is_error):
    found = doctor(bag(convert))
    assert words in found["problems"][0] and bool(found["errors"]) == is_error


def test_doctor_gives_both_launch_lines_and_the_rate_despite_a_message_at_time_0(tmp_path):
    events = [("/image", 0, frame("open")), ("/sonar", 0, scan([1] * 24)), *drive(("open", 1))]
    found = doctor(world.write_bag(tmp_path / "bag", events))
    assert all("at 10.0 Hz" in line for line in found["found"][:2])
    for key, node in (("command", "door_classifier"), ("collector_command", "snapshot_collector")):
        assert f"{node}.launch.py" in found[key] and "image:=/image sonar:=/sonar" in found[key]


def test_a_camera_that_cannot_be_read_is_an_error_but_one_bad_frame_is_not(tmp_path):
    bad = [("/image", 999.9, compressed_message(b"text"))]
    assert "/image cannot" in doctor(world.write_bag(tmp_path / "a", bad))["errors"][0]
    good = world.image_message(world.picture("open"), "jpeg")
    assert not doctor(world.write_bag(tmp_path / "b", [*bad, ("/image", 1000, good)]))["errors"]


def test_video_topics_are_named_with_the_remedy(bag):
    video = Topic("/image/theora", "theora_image_transport/msg/Packet", 20)
    with Bag(bag()) as recording:
        recording.topics.append(video)
        assert "republish" in examine(recording, topics.TopicOptions())["passed_over"][0]
        recording.topics = [video]
        with pytest.raises(BagError, match=r"/image/theora cannot be used. Theora.*republish"):
            topics.choose_camera(recording, None)


def odometry(frame_id="odom", child="base_link", speed=0.0):
    twist = Message(twist=Message(linear=Message(x=speed)))
    return Message(**vars(pose(1, 1, 0, frame_id)), child_frame_id=child, twist=twist)


@pytest.mark.parametrize(
    ("unsuitable", "words"),
    [
        (odometry("map"), "jumps with the localiser"),
        (odometry(child="camera_pose_frame"), "follows a sensor"),
        (odometry(speed=0.5), "never changes"),
    ],
)
def test_unsuitable_odometry_is_passed_over_and_named(bag, unsuitable, words):
    extra = [("/amcl_pose", pose(1, 1, 0)), ("/map", floor()), ("/o", unsuitable)]
    with Bag(bag(extra=extra)) as recording:
        assert topics.choose_odometry(recording, None, "/amcl_pose") is None
        assert words in recording.notes[0]
    found = doctor(
        bag(extra=[*extra, ("/odom", odometry())], name="b"), "--pose-topic", "/amcl_pose"
    )
    assert found["remappings"]["odom"] == "/odom" and words in found["passed_over"][0]


def test_another_robots_odometry_is_not_chosen(bag):
    extra = [(f"/{robot}/odom", odometry(f"{robot}/odom")) for robot in ("a", "bb")]
    poses = [(name, pose(1, 1, 0)) for name in ("/bb/pose", "/pose")]
    with Bag(bag(extra=extra + poses)) as recording:
        assert topics.choose_odometry(recording, None, "/bb/pose") == "/bb/odom"
        with pytest.raises(BagError, match="--odometry-topic /a/odom"):
            topics.choose_odometry(recording, None, "/pose")


def test_a_pose_in_another_frame_is_refused_by_that_frames_name(bag, camera_model, doors_file):
    path = bag(extra=[("/pose", pose(1, 1, 0, "world"))])
    for option in ((), ("--pose-topic", "/pose")):
        replay = "replay", path, "--model", camera_model, "--doors", doors_file, *option
        assert "frame 'world'" in world.refusal(*replay)
    assert doctor(path, "--pose-topic", "/pose")["errors"]
    found = doctor(path)
    assert found["problems"] == [] and "frame 'world'" in found["passed_over"][0]
