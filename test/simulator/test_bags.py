import csv
import math
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from rosbags.highlevel import AnyReader

from simulator import DATA_SETS, DOORS, approach, occupancy_map, write_bag
from simulator.__main__ import main
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import load_tasks

RECORDING = Path(__file__).resolve().parents[2] / "tc_perception" / "recording"
JPEG = "/camera/image_raw/compressed"


def read(path):
    """Each topic's (seconds from the first message, message) pairs."""
    topics = defaultdict(list)
    with AnyReader([path]) as reader:
        for connection, stamp, raw in reader.messages():
            message = reader.deserialize(raw, connection.msgtype)
            topics[connection.topic].append(((stamp - reader.start_time) / 1e9, message))
    return topics


def labels(folder, name):
    """The true label of each picture in a bag, or None."""
    spans = list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))
    return [
        next((s["label"] for s in spans if float(s["start"]) <= time <= float(s["end"])), None)
        for time, _ in read(folder / f"{name}.mcap")[JPEG]
    ]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("raw", [False, True])
def test_a_bag_holds_its_frames(office, tmp_path, raw):
    frames = list(approach(office, "fire", light=0, start=1.2))
    write_bag(tmp_path / "a.mcap", frames, raw=raw, tf=False)
    topics, last = read(tmp_path / "a.mcap"), frames[-1]
    if raw:
        assert np.array_equal(topics["/camera/image_raw"][-1][1].data, last.rgb.ravel())
    else:
        bgr = cv2.imdecode(topics[JPEG][-1][1].data, cv2.IMREAD_COLOR)
        assert abs(bgr[..., ::-1].astype(int) - last.rgb).mean() < 6
    assert np.array_equal(topics["/sonar"][-1][1].ranges, last.ranges)
    pose = topics["/amcl_pose"][-1][1].pose.pose
    yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
    assert (pose.position.x, pose.position.y, yaw) == pytest.approx(last.pose)
    ((_, grid),) = topics["/map"]
    assert np.array_equal(grid.data.reshape(grid.info.height, -1), occupancy_map().cells)


def test_the_drive_command_writes_truth_and_doors(tmp_path):
    run("drive", tmp_path, "--door", "office", "--state", "ajar")
    assert labels(tmp_path, "drive") == ["closed"] * 61
    doors = yaml.safe_load((tmp_path / "doors.yaml").read_text())["doors"]
    assert np.allclose([doors[name]["jambs"] for name in DOORS], [d.jambs for d in DOORS.values()])


def test_the_teach_command_writes_five_views_a_label_a_side(tmp_path):
    run("teach", tmp_path, "--door", "fire", "--no-amcl-pose")
    assert labels(tmp_path, "teach") == (["open"] * 5 + ["closed"] * 5) * 2
    topics = set(read(tmp_path / "teach.mcap"))
    assert topics == {"/map", "/tf", "/tf_static", "/camera/camera_info", "/sonar", JPEG}


def test_a_bag_has_a_drifting_pose_with_the_covariance_and_dating_of_amcl(office, tmp_path):
    frames = list(approach(office, "fire", light=0, start=1.5))
    write_bag(tmp_path / "a.mcap", frames, seed=3)
    topics = read(tmp_path / "a.mcap")
    estimate = topics["/amcl_pose"][-1][1].pose
    position = estimate.pose.position
    assert 0.01 < math.dist((position.x, position.y), frames[-1].pose[:2]) < 0.4
    assert np.sqrt(estimate.covariance[[0, 7, 35]]) == pytest.approx([0.35, 0.35, 0.3])
    first, last = (topics["/tf"][index][1].transforms for index in (0, -1))
    assert first[0].header.stamp == first[1].header.stamp
    assert last[0].header.stamp.sec == last[1].header.stamp.sec + 1


def test_the_datasets_command_writes_a_data_file_with_its_tasks_and_overwrites_nothing(tmp_path):
    run("datasets", tmp_path, "--count", 2)
    with SnapshotStore(tmp_path / "office.db") as store:
        assert store.counts() == dict.fromkeys(DATA_SETS, 2)
        assert next(store.snapshots()).vector.shape == (324,)
    assert len(load_tasks(tmp_path / "tasks.yaml")) == 13
    assert "not empty" in run("datasets", tmp_path).output


def test_the_bundled_recording_is_small_and_labelled():
    assert sum(path.stat().st_size for path in RECORDING.iterdir()) < 3e6
    assert Counter(labels(RECORDING, "teach")) == {"open": 30, "closed": 30, "no_door": 30}
    truth = labels(RECORDING, "drive")
    assert (truth[0], truth[-1]) == ("closed", "open")
    assert 200 <= len(truth) <= 250


def test_the_bundled_drive_never_jumps():
    poses = [message.pose.pose for _, message in read(RECORDING / "drive.mcap")["/amcl_pose"]]
    places = np.array([complex(pose.position.x, pose.position.y) for pose in poses])
    headings = np.array([complex(pose.orientation.w, pose.orientation.z) ** 2 for pose in poses])
    assert abs(np.diff(places)).max() < 0.06
    assert abs(np.diff(headings)).max() < 0.11


def test_the_bundled_recording_is_what_the_simulator_writes(tmp_path):
    run("recording", tmp_path)
    for path in (*RECORDING.glob("*.csv"), *RECORDING.glob("*.yaml")):
        assert (tmp_path / path.name).read_text() == path.read_text()
    for name in ("drive.mcap", "office_drive.mcap"):
        fresh, bundled = (read(folder / name) for folder in (tmp_path, RECORDING))
        for (_, new), (_, old) in zip(fresh[JPEG], bundled[JPEG], strict=True):
            pictures = (cv2.imdecode(message.data, cv2.IMREAD_COLOR) for message in (new, old))
            assert cv2.absdiff(*pictures).mean() < 4
