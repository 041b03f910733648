"""Where the robot is, and whether that can be trusted."""

import math
from typing import Any, NamedTuple

from tc_perception.fault import Fault
from tc_perception.settings import DoorSettings

POSE_TYPES = ("geometry_msgs/msg/PoseWithCovarianceStamped", "nav_msgs/msg/Odometry")

# AMCL reports every 0.25 m or 0.2 rad. Odometry that gets this far alone has left it behind.
STALE_METRES = 0.6
STALE_RADIANS = 0.6


class Pose(NamedTuple):
    x: float
    y: float
    yaw: float

    @classmethod
    def of(cls, pose: Any) -> "Pose":
        """From a geometry_msgs Pose. A quaternion that is no rotation gives a yaw of NaN."""
        q = pose.orientation
        sine, cosine = 2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z
        yaw = math.atan2(sine, cosine) if 0.5 < math.hypot(sine, cosine) < 2 else math.nan
        return cls(pose.position.x, pose.position.y, yaw)

    @property
    def valid(self) -> bool:
        return all(abs(value) < 1e8 for value in self)


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


def frame_of(message: Any) -> str:
    return message.header.frame_id.lstrip("/")


class PoseTracker:
    """Keeps the latest pose. Age does not spoil it: a parked robot's pose is old yet valid."""

    def __init__(self, settings: DoorSettings) -> None:
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        self.pose: Pose | None = None
        self._frame = ""
        self._variances = (0.0, 0.0, 0.0)
        self._odometry: Pose | None = None
        self._odometry_at_pose: Pose | None = None

    def on_pose(self, message: Any) -> None:
        pose = Pose.of(message.pose.pose)
        if pose != self.pose:
            self._odometry_at_pose = self._odometry
        covariance = message.pose.covariance
        self.pose, self._frame = pose, frame_of(message)
        self._variances = covariance[0], covariance[7], covariance[35]

    def on_odometry(self, message: Any) -> None:
        odometry = Pose.of(message.pose.pose)
        if odometry.valid:
            self._odometry = odometry
            self._odometry_at_pose = self._odometry_at_pose or odometry

    def fault(self, map_frame: str) -> Fault | None:
        code, why = self._problem(map_frame)
        return Fault("pose", code, f"{why} Until then no door is judged.") if code else None

    def _problem(self, map_frame: str) -> tuple[str, str]:
        if self.pose is None:
            return "silent", "No pose has arrived. Start localisation."
        if self._frame != map_frame:
            return "frame", (
                f"The pose is in the frame {self._frame!r}, not {map_frame!r}. "
                "Remap `pose` to the localiser's output, such as amcl_pose."
            )
        if not self.pose.valid:
            return "invalid", "The pose is not a finite position and rotation. Check the localiser."
        position, yaw = self._settings.max_position_sigma, self._settings.max_yaw_sigma
        limits = position**2, position**2, yaw**2
        if not all(0 <= v <= limit for v, limit in zip(self._variances, limits, strict=True)):
            x, y, turn = (math.sqrt(abs(variance)) for variance in self._variances)
            return "uncertain", (
                f"The pose is too uncertain: sigma {max(x, y):.2f} m and {turn:.2f} rad. "
                "Localise the robot."
            )
        now, then = self._odometry, self._odometry_at_pose
        if now and then:
            moved, turned = math.dist(now[:2], then[:2]), abs(wrap(now.yaw - then.yaw))
            if moved > STALE_METRES or turned > STALE_RADIANS:
                return "stale", "The pose stands still while odometry moves. Restart the localiser."
        return "", ""
