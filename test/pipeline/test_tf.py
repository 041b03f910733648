"""The pose and the mounts from TF, through the detector, replay, import and doctor."""

import math

import numpy as np
import pytest

import world
from image_messages import header
from needs import need
from range_messages import cloud, gazebo_sonar, lidar, points
from tc_perception.pipeline.detector import Detector
from tc_perception.settings import DoorSettings, SensorSettings
from tf_messages import OPTICAL, link, localised, tf


@pytest.fixture
def flow(doors_file):
    """A robot that has driven at 1 m/s from x = 0 to 3, until the time 1003."""
    detector = Detector(None, doors=DoorSettings(str(doors_file)))
    detector.on_map(world.floor(), 1000)
    for x in np.linspace(0, 3, 61):
        detector.on_tf(localised(1000 + x, x), 1000 + x)
    return detector


@pytest.mark.parametrize(
    ("stamp", "x"), [(1002.52, 2.52), (1003.08, 3.08), (0, 3), (5, 3), (1000.5, 3), (9e8, 3)]
)
def test_the_pose_is_that_of_the_frames_stamp(flow, stamp, x):
    with flow.locator.reading(world.frame("open", stamp=stamp)):
        assert flow.pose == pytest.approx((x, 2.5, 0))
    assert flow.pose == pytest.approx((3, 2.5, 0))


def test_a_stale_link_is_named_until_a_pose_topic_takes_over(flow):
    flow.on_pose(world.pose(1, 1, 0), 1003)
    flow.tick(1004)
    assert flow.pose is None and "'odom' to 'base_link'" in flow.locator.faults()[0].message
    flow.on_pose(world.pose(2, 1, 0), 1004)
    assert flow.pose == (2, 1, 0)


def test_a_pose_topics_covariance_refuses_a_lost_localiser(flow):
    flow.on_pose(world.pose(3, 2.5, 0, sigma=3), 1003)
    assert (flow.pose, flow.locator.faults()[0].code) == (None, "uncertain")


def test_malformed_links_are_ignored_and_a_cycle_is_a_missing_link(flow):
    flow.on_tf(
        tf(link("odom", "base_link", math.nan), link("odom", "odom"), link("", "odom")), 1003
    )
    assert flow.pose == pytest.approx((3, 2.5, 0))
    flow.on_tf(tf(link("base_link", "odom")), 1003)
    assert "from 'map' to 'base_link'" in flow.locator.faults()[0].message


@pytest.mark.parametrize("by_topic", [False, True])
@pytest.mark.parametrize("tilt", [0, 20, 50])
@pytest.mark.parametrize("turn", [{}, OPTICAL], ids=["body", "optical"])
def test_the_camera_pose_is_always_optical(flow, turn, tilt, by_topic):
    frame = world.frame("open", stamp=1003)
    assert flow.locator.camera_pose(frame) is None
    assert "'camera'" in flow.locator.camera_fault(frame).message
    mount = link("base_link", "head", 0.2, z=1.0, pitch=tilt), link("head", "camera", **turn)
    flow.on_tf(tf(*mount), 1003, static=True)
    if by_topic:  # The clock goes back, and only the static links stay.
        flow.on_pose(world.pose(3, 2.5, 0), 5)
    matrix, down = flow.locator.camera_pose(frame), math.radians(tilt)
    expected = [[0, -1, 0], [math.cos(down), 0, -math.sin(down)], [3.2, 2.5, 1]]
    np.testing.assert_allclose(matrix[:3, [0, 2, 3]].T, expected, atol=1e-9)


def observe(doors_file, mounts, messages, **settings):
    flow = Detector(None, SensorSettings(**settings), doors=DoorSettings(str(doors_file)))
    flow.sensors.use_sonar = flow.sensors.use_mounts = True
    flow.on_tf(tf(*mounts), 1, static=True)
    for message in messages:
        flow.on_sonar(message, 1, message.header.frame_id)
    flow.on_image(world.frame("open"), 1)
    return flow, flow.sensors.latest.ranges


@pytest.mark.parametrize("make", [world.sonar_range, gazebo_sonar])
@pytest.mark.parametrize("naming", ["sonar_topics", "sonar_frames"])
def test_uneven_sonars_fall_into_their_sectors(doors_file, make, naming):
    yaws, messages = {"a": 92, "b": 0, "c": -46, "d": 180}, [make(m) for m in (1, 2, 3, math.inf)]
    for name, message in zip(yaws, messages, strict=True):
        message.header = header(0, name)
    mounts = [link("base_link", n, 0.2 * (n == "b"), yaw=yaw) for n, yaw in yaws.items()]
    flow, ranges = observe(doors_file, mounts, messages, beams=4, **{naming: tuple(yaws)})
    expected = np.full(24, np.nan)
    expected[[6, 0, 21, 12]] = 1, 2.2, 3, math.inf
    np.testing.assert_allclose(ranges, expected, rtol=1e-6)
    assert np.degrees(flow.sensors.ring.sector_angles[[6, 21]]) == pytest.approx([92, 314])
    assert flow.sensors.faults(1) == []


@pytest.mark.parametrize(("turn", "sector"), [({"yaw": 180}, 15), ({"roll": 180}, 21), (None, 3)])
@pytest.mark.parametrize("kind", ["scan", "cloud"])
def test_a_lidar_or_a_cloud_may_be_backwards_or_upside_down(doors_file, turn, sector, kind):
    metres = np.where(np.arange(24) == 3, 1.0, 4.0)
    message = lidar(metres) if kind == "scan" else cloud(points(metres), frame_id="ring")
    mounts = [link("base_link", "ring", **turn)] if turn else []
    _, ranges = observe(doors_file, mounts, [message], sonar_type=kind, beams=8)
    np.testing.assert_allclose(ranges, np.roll(metres, sector - 3), rtol=1e-6)


def test_a_mount_may_be_missing_come_late_and_change(doors_file):
    messages = [world.sonar_range(metres, name) for name, metres in (("a", 1), ("b", 2))]
    settings = {"beams": 2, "sonar_frames": ("a", "b")}
    flow, ranges = observe(doors_file, [link("base_link", "a")], messages, **settings)
    assert np.flatnonzero(ranges > 0).tolist() == [0]
    assert "no mount for the sonars 'b'" in flow.sensors.faults(1)[0].message
    for time, sector in ((2, 6), (3, 12)):
        flow.on_tf(tf(link("base_link", "b", yaw=15 * sector)), time, static=True)
        for message in messages:
            flow.on_sonar(message, time)
        flow.on_image(world.frame("open", time), time)
        assert np.flatnonzero(flow.sensors.latest.ranges > 0).tolist() == [0, sector]


def test_without_mounts_a_ring_is_resampled(doors_file):
    message = world.sonar_array(np.arange(1, 9) / 2)
    message.header = header()
    _, ranges = observe(doors_file, [], [message], sonar_type="array", sonar_unit="m", beams=8)
    np.testing.assert_allclose(ranges, np.roll(np.repeat(np.arange(1, 9) / 2, 3), -1))


def test_a_bag_needs_only_tf(camera_model, doors_file, tmp_path, monkeypatch):
    need("rosbags")
    from rosbags.typesys import Stores, get_typestore

    store, type_of = get_typestore(Stores.ROS2_JAZZY), world.type_of

    def with_tf(message):
        if links := getattr(message, "transforms", None):
            links[:] = [world._typed(store, "geometry_msgs/msg/TransformStamped", t) for t in links]
            return "tf2_msgs/msg/TFMessage"
        return "sensor_msgs/msg/CameraInfo" if hasattr(message, "binning_x") else type_of(message)

    monkeypatch.setattr(world, "type_of", with_tf)
    info = world.Message(header=header(), binning_x=0)
    events = [
        ("/map", 1000, world.floor()),
        ("/a/camera_info", 1000, info),
        ("/b/camera_info", 1000, info),
    ]
    for _, time, frame in world.drive(("closed", 2), sonar=False):
        events += [("/tf", time - 0.001, localised(time)), ("/b/image", time, frame)]
    events.append(("/tf_static", 1002, tf(link("base_link", "camera", **OPTICAL))))
    bag = world.write_bag(tmp_path / "bag", events)
    result = world.run("replay", bag, "--model", camera_model, "--doors", doors_file)
    assert (result["blocks"][-1]["blocked"], result["faults"]) == (["lab"], [])
    assert result["topics"]["camera_info"] == "/b/camera_info"
    found = world.run("doctor", bag)
    assert (found["remappings"]["tf"], found["problems"]) == ("/tf", [])
    data = "--data", tmp_path / "d.db", "--doors", doors_file, "--camera-fov", 1
    assert world.run("import", bag, "--label", "closed", *data)["added"]
