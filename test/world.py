"""A drawn door, its sonar, and the messages, bags, data files and models that come of them."""

import json
import math
from functools import cache
from types import SimpleNamespace as Message

import cv2
import numpy as np
from click.testing import CliRunner

from image_messages import header, image_message
from needs import need
from tc_perception import encode
from tc_perception.cli import cli
from tc_perception.layout import Layout
from tc_perception.offline.training.train import train
from tc_perception.sensing.pictures import keep_picture
from tc_perception.storage.snapshot import Profile, Session, Snapshot
from tc_perception.storage.store import SnapshotStore

DOORS = "doors: {lab: {jambs: [[5.0, 2.0], [5.0, 3.0]]}}"
FACING_LAB = (3.0, 2.5, 0.0)
SCAN = {"angle_min": 0.0, "angle_increment": math.tau / 24, "range_min": 0.1, "range_max": 5.0}


def picture(label, seed=0, size=(160, 120)):
    """A door in a wall, from a slightly different place and in other light for each seed."""
    rng = np.random.default_rng([seed, len(label)])
    rgb = np.full((120, 160, 3), (190, 185, 170), np.float32)
    rgb[95:] = (110, 100, 90)
    rgb[25:55, 10:35] = (60, 110, 160)
    if label == "no_door":
        rgb[30:95:12, 45:150] = (70, 50, 30)
        rgb[35:60, 100:150] = (200, 60, 60)
    else:
        rgb[8:95, 50:115] = (235, 235, 235)
        rgb[12:95, 55:110] = (140, 85, 40) if label == "closed" else (35, 40, 50)
        if label == "open":
            rgb[25:50, 80:105], rgb[75:95, 55:110] = (210, 225, 245), (110, 100, 90)
    rgb = np.roll(rgb, rng.integers(-4, 5, 2), (0, 1)) * rng.uniform(0.85, 1.05)
    rgb = np.clip(rgb + rng.normal(0, 3, rgb.shape), 0, 255).astype(np.uint8)
    return cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST)


def ranges(label, seed=0, beams=24):
    rng = np.random.default_rng([seed, len(label), 1])
    metres = 2.2 + 0.8 * np.sin(np.arange(beams) * 48 / beams) + rng.normal(0, 0.08, beams)
    metres[[-1, 0, 1]] = rng.normal(4.5 if label == "open" else 1.8, 0.1, 3)
    return metres.astype(np.float32)


@cache
def _pixels(label, seed):
    return image_message(picture(label, seed))


def frame(label, seed=0, stamp=0.0):
    return Message(**{**vars(_pixels(label, seed % 37)), "header": header(stamp)})


def scan(metres, stamp=0.0, **fields):
    return Message(
        header=header(stamp, "ring"), ranges=np.asarray(metres, np.float32), **SCAN | fields
    )


def sonar_range(metres, frame_id="sonar", stamp=0.0, min_range=0.1, max_range=5.0):
    return Message(
        header=header(stamp, frame_id),
        range=float(metres),
        min_range=min_range,
        max_range=max_range,
    )


def sonar_array(values, offset=0):
    return Message(data=np.asarray(values, np.float32), layout=Message(data_offset=offset))


def pose(x, y, yaw, frame_id="map", sigma=0.05):
    rotation = Message(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    place = Message(position=Message(x=x, y=y, z=0.0), orientation=rotation)
    return Message(
        header=header(0, frame_id),
        pose=Message(pose=place, covariance=np.eye(6).ravel() * sigma**2),
    )


def floor(width=200, height=100):
    info = Message(resolution=0.05, width=width, height=height, origin=pose(0, 0, 0).pose.pose)
    return Message(header=header(0, "map"), info=info, data=np.zeros(width * height, np.int8))


def entry(label, seed, session="first", beams=24, *, looks=None, reach=5.0, **details):
    rgb = picture(looks or label, seed)
    metres = ranges(looks or label, seed, beams) if beams else None
    profile = Profile(Layout.of("grid", beams), "160x120", reach if beams else 0.0)
    key, vector = f"{session}-{label}-{seed}-{beams}", encode(rgb, metres)
    snapshot = Snapshot(
        key, label, Session(session, session), seed, profile, vector, metres, **details
    )
    return snapshot, keep_picture(rgb)


def write_data(path, beams=24, labels=("open", "closed", "no_door"), looks=None, **details):
    """Eight snapshots a label in each of two sessions. `looks` maps a label to what it shows."""
    with SnapshotStore(path, create=True) as store:
        store.add(
            entry(label, first + seed, session, beams, looks=(looks or {}).get(label), **details)
            for first, session in ((100, "first"), (200, "second"))
            for label in labels
            for seed in range(8)
        )
    return path


def write_model(folder, name="door", **data):
    train(write_data(folder / f"{name}.db", **data), folder / f"{name}.tcm")
    return folder / f"{name}.tcm"


def drive(*legs, rate=10, sonar=True, start=1000.0):
    """(topic, time, message) for legs of (label, seconds)."""
    labels = [label for label, seconds in legs for _ in range(round(seconds * rate))]
    for number, label in enumerate(labels):
        time = start + number / rate
        if sonar:
            yield "/sonar", time, scan(ranges(label, number), time)
        yield "/image", time + 0.001, frame(label, number, time)


def write_bag(path, events, storage="SQLITE3"):
    """A ROS 2 bag of look-alike messages. Each one's type is told from its fields."""
    need("rosbags")
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage]) as writer:
        connections = {}
        for topic, time, message in events:
            kind = type_of(message)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = store.serialize_cdr(_typed(store, kind, message), kind)
            writer.write(connections[topic], round(time * 1e9), data)
    return path


def type_of(message):
    kinds = {
        "encoding": "sensor_msgs/msg/Image",
        "format": "sensor_msgs/msg/CompressedImage",
        "ranges": "sensor_msgs/msg/LaserScan",
        "range": "sensor_msgs/msg/Range",
        "layout": "std_msgs/msg/Float32MultiArray",
        "info": "nav_msgs/msg/OccupancyGrid",
        "distortion_model": "sensor_msgs/msg/CameraInfo",
        "transforms": "tf2_msgs/msg/TFMessage",
        "twist": "nav_msgs/msg/Odometry",
        "pose": "geometry_msgs/msg/PoseWithCovarianceStamped",
    }
    return next(kind for field, kind in kinds.items() if hasattr(message, field))


def _typed(store, kind, message):
    """The rosbags message with these fields, and zeros for the others."""
    values = {}
    for name, (node, detail) in store.fielddefs[kind][1]:
        given = getattr(message, name, None)
        if node.name == "NAME":
            values[name] = _typed(store, detail, given)
        elif name == "transforms":
            values[name] = [_typed(store, detail[0][1], link) for link in given]
        elif given is not None:
            values[name] = given
        elif node.name == "BASE":
            values[name] = "" if detail[0] == "string" else 0
        else:
            (element, what), length = detail
            values[name] = [] if element.name == "NAME" else np.zeros(length, what[0])
    return store.types[kind](**values)


def run(*arguments):
    """The command's JSON, after a success."""
    result = CliRunner().invoke(cli, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(*arguments):
    """The command's message, after a refusal."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0, result.output
    return result.output


def states(alerts):
    return [alert["state"] for alert in alerts]
