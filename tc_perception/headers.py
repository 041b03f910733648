"""The fields of a message's std_msgs Header."""

from typing import Any


def stamp_of(message: Any) -> float:
    """The stamp in seconds."""
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec * 1e-9


def frame_of(message: Any) -> str:
    """The frame id, without ROS 1's leading slash."""
    return message.header.frame_id.lstrip("/")
