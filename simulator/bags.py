"""Writes frames as a ROS 2 bag in one MCAP file, with their ground truth and the door map."""

from __future__ import annotations

import csv
import math
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from simulator import sonar
from simulator.drives import RATE, Frame
from simulator.floor import occupancy_map
from simulator.model import yaw_quaternion
from simulator.plan import DOORS, Pose

EPOCH = 1_700_000_000 * 10**9
POSITION_VARIANCE, YAW_VARIANCE = 0.05**2, 0.03**2
TRUTH_MARGIN = 0.4 / RATE  # Spans reach a little past their frames, so rounding loses none.
_STORE = get_typestore(Stores.ROS2_JAZZY)


def _message(kind: str, **fields: Any) -> Any:
    return _STORE.types[kind.replace("/", "/msg/")](**fields)


def _header(stamp: int, frame_id: str) -> Any:
    sec, nanosec = divmod(stamp, 10**9)
    time = _message("builtin_interfaces/Time", sec=sec, nanosec=nanosec)
    return _message("std_msgs/Header", stamp=time, frame_id=frame_id)


def _pose(pose: Pose) -> Any:
    w, x, y, z = yaw_quaternion(pose.yaw)
    return _message(
        "geometry_msgs/Pose",
        position=_message("geometry_msgs/Point", x=pose.x, y=pose.y, z=0.0),
        orientation=_message("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w),
    )


def map_message(stamp: int) -> Any:
    cells, resolution, origin = occupancy_map()
    header = _header(stamp, "map")
    info = _message(
        "nav_msgs/MapMetaData",
        map_load_time=header.stamp,
        resolution=resolution,
        width=cells.shape[1],
        height=cells.shape[0],
        origin=_pose(Pose(*origin, 0.0)),
    )
    return _message("nav_msgs/OccupancyGrid", header=header, info=info, data=cells.ravel())


def pose_message(stamp: int, pose: Pose) -> Any:
    covariance = np.diag([POSITION_VARIANCE, POSITION_VARIANCE, 0, 0, 0, YAW_VARIANCE]).ravel()
    return _message(
        "geometry_msgs/PoseWithCovarianceStamped",
        header=_header(stamp, "map"),
        pose=_message("geometry_msgs/PoseWithCovariance", pose=_pose(pose), covariance=covariance),
    )


def scan_message(stamp: int, ranges: np.ndarray) -> Any:
    step = math.tau / len(ranges)
    return _message(
        "sensor_msgs/LaserScan",
        header=_header(stamp, "base_link"),
        angle_min=0.0,
        angle_max=math.tau - step,
        angle_increment=step,
        time_increment=0.0,
        scan_time=1 / RATE,
        range_min=0.1,
        range_max=sonar.MAX_RANGE,
        ranges=ranges.astype(np.float32),
        intensities=np.empty(0, np.float32),
    )


def image_message(stamp: int, rgb: np.ndarray, raw: bool, quality: int) -> tuple[str, Any]:
    header = _header(stamp, "camera")
    if raw:
        height, width, _ = rgb.shape
        layout = {"height": height, "width": width, "step": 3 * width, "is_bigendian": 0}
        return "/camera/image_raw", _message(
            "sensor_msgs/Image", header=header, encoding="rgb8", data=rgb.ravel(), **layout
        )
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].ravel()
    return "/camera/image_raw/compressed", _message(
        "sensor_msgs/CompressedImage", header=header, format="rgb8; jpeg compressed bgr8", data=jpeg
    )


def write_bag(path: Path, frames: Iterable[Frame], *, raw: bool = False, quality: int = 85) -> None:
    """Writes or replaces a bare .mcap file: the map at time 0, then pose, scan and picture."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "bag"
        with Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
            connections = {}

            def write(stamp: int, topic: str, message: Any) -> None:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=_STORE)
                writer.write(connections[topic], stamp, _STORE.serialize_cdr(message, kind))

            write(EPOCH, "/map", map_message(EPOCH))
            for frame in frames:
                # A millisecond apart, so that every reader gives them in this order.
                stamp = EPOCH + round(frame.time * 1e9)
                write(stamp + 10**6, "/amcl_pose", pose_message(stamp, frame.pose))
                write(stamp + 2 * 10**6, "/sonar", scan_message(stamp, frame.ranges))
                write(stamp + 3 * 10**6, *image_message(stamp, frame.rgb, raw, quality))
        shutil.move(next(folder.glob("*.mcap")), path)


def write_truth(path: Path, frames: Sequence[Frame]) -> None:
    """A CSV row for each run of frames with one label, in seconds from the bag's first message."""
    with Path(path).open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(("start", "end", "label", "door"))
        for (label, door), run in groupby(frames, lambda frame: (frame.truth, frame.door)):
            times = [frame.time for frame in run]
            if label is not None:
                start, end = max(times[0] - TRUTH_MARGIN, 0), times[-1] + TRUTH_MARGIN
                table.writerow((f"{start:.2f}", f"{end:.2f}", label, door or ""))


def write_door_map(path: Path, names: Iterable[str] = DOORS) -> None:
    doors = {name: {"jambs": np.round(DOORS[name].jambs, 3).tolist()} for name in names}
    Path(path).write_text(yaml.safe_dump({"doors": doors}, default_flow_style=None))
