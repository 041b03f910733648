"""Gives a Detector or a Recorder the messages that its node would get. The pose is on TF alone."""

from __future__ import annotations

import numpy as np

from simulator import Office, Pose, bags
from tc_perception.pipeline.flow import Flow, Result


def stamp(time: float) -> int:
    return bags.EPOCH + round(time * 1e9)


def send_setup(flow: Flow, office: Office) -> None:
    """The map, the mounts and the camera's intrinsics, at time 0."""
    flow.on_map(bags.map_message(stamp(0.0)), 0.0)
    flow.on_tf(bags.static_transforms_message(stamp(0.0)), 0.0, static=True)
    flow.on_camera_info(bags.camera_info_message(stamp(0.0), office.width, office.height), 0.0)


def send_pose(flow: Flow, time: float, pose: Pose, believed: Pose, ahead: float = 0.0) -> None:
    flow.on_tf(bags.transforms_message(stamp(time), pose, believed, ahead), time)


def send_scan(flow: Flow, time: float, ranges: np.ndarray) -> None:
    flow.on_sonar(bags.scan_message(stamp(time), ranges), time)


def send_picture(flow: Flow[Result], time: float, rgb: np.ndarray) -> Result | None:
    return flow.on_image(bags.image_message(stamp(time), rgb)[1], time)
