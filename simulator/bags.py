"""The robot's ROS 2 messages, and bags of them with their ground truth and the door map."""

from __future__ import annotations

import csv
import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from simulator import camera, sonar
from simulator.drives import RATE, Frame
from simulator.floor import occupancy_map
from simulator.localiser import REPORTED_SIGMAS, Localiser
from simulator.model import yaw_quaternion
from simulator.plan import DOORS, Pose

EPOCH = 1_700_000_000 * 10**9
MILLISECOND = 10**6
BASE, CAMERA, OPTICAL, SONAR = "base_link", "camera_link", "camera_optical_frame", "sonar_link"
ODOM_ORIGIN = Pose(3.0, 2.0, 0.7)  # Not the map's, so that a mix-up of the two frames shows.
AMCL_AHEAD = 1.0  # Seconds by which AMCL post-dates map -> odom: its `transform_tolerance`.
EXACT_SIGMAS = (0.05, 0.05, 0.03)  # Reported with the true pose, in a bag without TF.
TRUTH_MARGIN = 0.4 / RATE  # Spans reach a little past their frames, so rounding loses none.
_STORE = get_typestore(Stores.ROS2_JAZZY)
_UNSET = QosTime(0, 0)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_UNSET,
    lifespan=_UNSET,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNSET,
    avoid_ros_namespace_conventions=False,
)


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


def _transform(
    stamp: int, parent: str, child: str, position: Sequence[float], rotation: Sequence[float]
) -> Any:
    """`rotation` is (w, x, y, z)."""
    transform = _message(
        "geometry_msgs/Transform",
        translation=_message("geometry_msgs/Vector3", **dict(zip("xyz", position, strict=True))),
        rotation=_message("geometry_msgs/Quaternion", **dict(zip("wxyz", rotation, strict=True))),
    )
    return _message(
        "geometry_msgs/TransformStamped",
        header=_header(stamp, parent),
        child_frame_id=child,
        transform=transform,
    )


def _planar_transform(stamp: int, parent: str, child: str, pose: Pose) -> Any:
    return _transform(stamp, parent, child, (pose.x, pose.y, 0.0), yaw_quaternion(pose.yaw))


def static_transforms_message(stamp: int) -> Any:
    """The mounts of the camera and the sonar ring, for /tf_static."""
    tilt = (math.cos(camera.TILT / 2), 0.0, math.sin(camera.TILT / 2), 0.0)
    transforms = [
        _transform(stamp, BASE, CAMERA, (0.0, 0.0, camera.HEIGHT), tilt),
        _transform(stamp, CAMERA, OPTICAL, (0.0, 0.0, 0.0), (0.5, -0.5, 0.5, -0.5)),
        _transform(stamp, BASE, SONAR, (0.0, 0.0, sonar.HEIGHT), yaw_quaternion(0.0)),
    ]
    return _message("tf2_msgs/TFMessage", transforms=transforms)


def transforms_message(stamp: int, true_pose: Pose, believed_pose: Pose, ahead: float = 0.0) -> Any:
    """For /tf: exact odometry, and the map -> odom that puts the robot at `believed_pose`.

    map -> odom is dated `ahead` seconds after `stamp`. AMCL's value is AMCL_AHEAD, which suits a
    continuous drive. After a jump it would pair the new odometry with the old correction.
    """
    odometry = true_pose.relative_to(ODOM_ORIGIN)
    correction = believed_pose.moved(*Pose(0.0, 0.0, 0.0).relative_to(odometry))
    transforms = [
        _planar_transform(stamp + round(ahead * 1e9), "map", "odom", correction),
        _planar_transform(stamp, "odom", BASE, odometry),
    ]
    return _message("tf2_msgs/TFMessage", transforms=transforms)


def camera_info_message(stamp: int, width: int, height: int) -> Any:
    """The renderer's intrinsics. Pixel centres have whole coordinates, as in OpenCV."""
    focal = height / 2 / math.tan(camera.VERTICAL_FOV / 2)
    k = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    whole = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
    return _message(
        "sensor_msgs/CameraInfo",
        header=_header(stamp, OPTICAL),
        height=height,
        width=width,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=k.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([k, np.zeros(3)]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=_message("sensor_msgs/RegionOfInterest", **whole),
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


def pose_message(stamp: int, pose: Pose, sigmas: Sequence[float] = REPORTED_SIGMAS) -> Any:
    x, y, yaw = sigmas
    covariance = np.diag([x**2, y**2, 0, 0, 0, yaw**2]).ravel()
    return _message(
        "geometry_msgs/PoseWithCovarianceStamped",
        header=_header(stamp, "map"),
        pose=_message("geometry_msgs/PoseWithCovariance", pose=_pose(pose), covariance=covariance),
    )


def scan_message(stamp: int, ranges: np.ndarray, frame_id: str = SONAR) -> Any:
    step = math.tau / len(ranges)
    return _message(
        "sensor_msgs/LaserScan",
        header=_header(stamp, frame_id),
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


def image_message(
    stamp: int, rgb: np.ndarray, raw: bool = True, quality: int = 85, frame_id: str = OPTICAL
) -> tuple[str, Any]:
    """The topic and the message."""
    header = _header(stamp, frame_id)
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


def _events(
    frames: Iterable[Frame], raw: bool, quality: int, localiser: Localiser, amcl_pose: bool
) -> Iterator[tuple[int, str, Any]]:
    """Each message's time of recording, its topic, and the message."""
    yield EPOCH + MILLISECOND // 10, "/tf_static", static_transforms_message(EPOCH)
    last = -math.inf
    for frame in frames:
        stamp, elapsed = EPOCH + round(frame.time * 1e9), frame.time - last
        believed, last = localiser.locate(frame.pose, elapsed), frame.time
        height, width, _ = frame.rgb.shape
        messages = [
            ("/tf", transforms_message(stamp, frame.pose, believed, AMCL_AHEAD)),
            *([("/amcl_pose", pose_message(stamp, believed))] if amcl_pose else []),
            ("/camera/camera_info", camera_info_message(stamp, width, height)),
            ("/sonar", scan_message(stamp, frame.ranges)),
            image_message(stamp, frame.rgb, raw, quality),
        ]
        if elapsed > AMCL_AHEAD:  # No earlier map -> odom reaches this frame.
            messages.insert(0, ("/tf", transforms_message(stamp, frame.pose, believed)))
        yield from _in_order(stamp, messages)


def _events_without_tf(
    frames: Iterable[Frame], raw: bool, quality: int
) -> Iterator[tuple[int, str, Any]]:
    for frame in frames:
        stamp = EPOCH + round(frame.time * 1e9)
        messages = [
            ("/amcl_pose", pose_message(stamp, frame.pose, EXACT_SIGMAS)),
            ("/sonar", scan_message(stamp, frame.ranges, BASE)),
            image_message(stamp, frame.rgb, raw, quality, "camera"),
        ]
        yield from _in_order(stamp, messages)


def _in_order(stamp: int, messages: list[tuple[str, Any]]) -> Iterator[tuple[int, str, Any]]:
    """A millisecond apart, so that every reader gives them in this order."""
    for number, (topic, message) in enumerate(messages, 1):
        yield stamp + number * MILLISECOND, topic, message


def write_bag(
    path: Path,
    frames: Iterable[Frame],
    *,
    raw: bool = False,
    quality: int = 85,
    seed: int = 0,
    amcl_pose: bool = True,
    tf: bool = True,
    compress: bool = False,
) -> None:
    """Writes or replaces a bare .mcap file, with the pose of `Localiser(seed)`.

    With `tf=False` it has neither TF nor camera_info, and /amcl_pose is the true pose.
    """
    if not (tf or amcl_pose):
        raise ValueError("The bag would have no pose. Keep tf or amcl_pose.")
    if tf:
        events = _events(frames, raw, quality, Localiser(seed), amcl_pose)
    else:
        events = _events_without_tf(frames, raw, quality)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "bag"
        writer = Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP)
        if compress:
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            connections = {}

            def write(stamp: int, topic: str, message: Any) -> None:
                kind = message.__msgtype__
                if topic not in connections:
                    latched = [_LATCHED] if tf and topic in ("/map", "/tf_static") else []
                    connections[topic] = writer.add_connection(
                        topic, kind, typestore=_STORE, offered_qos_profiles=latched
                    )
                writer.write(connections[topic], stamp, _STORE.serialize_cdr(message, kind))

            write(EPOCH, "/map", map_message(EPOCH))
            for event in events:
                write(*event)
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
