"""Look-alikes of the messages that lidars, Pioneers and Gazebo send for a ring."""

import math

import numpy as np

from image_messages import header
from world import Message, scan


def lidar(metres, stamp=0.0, **fields):
    """A ring as 360 beams, 15 to a sector, of which the first 15 are sector 0."""
    beams = np.repeat(metres, 360 // len(metres))
    return scan(beams, stamp, angle_min=math.radians(-7), angle_increment=math.radians(1), **fields)


def gazebo_sonar(metres, rays=5):
    beams = np.full(rays, math.inf)
    beams[rays // 2] = metres
    return scan(beams, angle_min=-0.12, angle_increment=0.06 if rays > 1 else math.nan)


def points(metres):
    bearings = np.arange(len(metres)) * math.tau / len(metres)
    return np.c_[metres * np.cos(bearings), metres * np.sin(bearings)]


def cloud(xy, dtype="<f4", rows=1, frame_id="base_link"):
    """A PointCloud2 whose points are intensity, x, y and z."""
    table = np.c_[np.ones(len(xy)), xy, np.zeros(len(xy))].astype(dtype)
    size = table.itemsize
    fields = [
        Message(name=name, offset=n * size, datatype={4: 7, 8: 8}[size], count=1)
        for n, name in enumerate(("intensity", "x", "y", "z"))
    ]
    return Message(
        header=header(0, frame_id),
        height=rows,
        width=len(xy) // rows,
        fields=fields,
        is_bigendian=dtype[0] == ">",
        point_step=4 * size,
        data=np.frombuffer(table.tobytes(), np.uint8),
    )


def old_cloud(xy):
    return Message(header=header(0, "sonar"), points=[Message(x=x, y=y, z=0.0) for x, y in xy])
