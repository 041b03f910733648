"""Reads the points of a sonar ring that is sent as a point cloud."""

from typing import Any

import numpy as np

from tc_perception.errors import SensorError
from tc_perception.layout import MAX_BEAMS

_POINT_FIELD_TYPES = {7: "f4", 8: "f8"}


def cloud_points(cloud: Any) -> np.ndarray:
    """The x and y of each point, or a SensorError if the cloud is not a sonar ring's."""
    listed = hasattr(cloud, "points")
    rows, columns = (1, len(cloud.points)) if listed else (cloud.height, cloud.width)
    count = rows * columns
    if count > MAX_BEAMS or min(rows, columns) > 1:
        raise SensorError(
            f"A cloud of {columns}x{rows} points is a depth camera's or a lidar's, not a sonar "
            "ring's. To use it, make a LaserScan of it with pointcloud_to_laserscan."
        )
    if cloud.header.frame_id.rpartition("/")[2] in ("map", "odom"):
        raise SensorError(
            f"The cloud is in the frame {cloud.header.frame_id!r}. Publish it in the robot's frame."
        )
    if listed:
        return np.array([(point.x, point.y) for point in cloud.points]).reshape(-1, 2)
    if not count:
        return np.empty((0, 2))
    try:
        x, y = ({field.name: field for field in cloud.fields}[name] for name in "xy")
        order = ">" if cloud.is_bigendian else "<"
        layout: Any = {
            "names": ["x", "y"],
            "formats": [order + _POINT_FIELD_TYPES[field.datatype] for field in (x, y)],
            "offsets": [x.offset, y.offset],
            "itemsize": cloud.point_step,
        }
        points = np.frombuffer(cloud.data, np.dtype(layout), count)
    except (KeyError, ValueError, OverflowError) as error:
        raise SensorError(
            f"The cloud does not hold {count} points with floating-point x and y. Check its driver."
        ) from error
    return np.column_stack((points["x"], points["y"]))
