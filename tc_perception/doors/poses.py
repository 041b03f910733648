"""Where the robot is in the map, and whether that can be trusted."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tc_perception.doors.transforms import MAX_LAG, Transforms, frame_of, stamp_of
from tc_perception.fault import Fault
from tc_perception.settings import DoorSettings

POSE_TYPES = ("geometry_msgs/msg/PoseWithCovarianceStamped", "nav_msgs/msg/Odometry")
BASE_FRAMES = ("base_footprint", "base_link")

# A variance this far below zero is rounding error, as AMCL sends after an exact start.
VARIANCE_ROUNDING = 1e-6
# How far odometry alone may carry a pose. slam_toolbox reports about every 0.9 m, and not at all
# during a turn on the spot.
MAX_CARRY_METRES = 2.5
MAX_CARRY_RADIANS = 2.5 * math.pi
# Poses this many metres apart come from a localiser that is silent while the robot moves far.
# AMCL's are closer, and a longer step is a relocalisation.
SPARSE_STEPS = (0.6, 1.5)
SPARSE_POSE_SECONDS = 0.5

PROBLEMS = {
    "silent": "No pose has arrived, on TF or as a topic. Start localisation.",
    "frame": "The pose is in the frame {!r}, not {!r}. "
    "Remap `pose` to the localiser's output, such as amcl_pose.",
    "invalid": "The pose has an invalid position, rotation or covariance. Check the localiser.",
    "uncertain": "The pose is too uncertain: sigma {:.2f} m and {:.2f} rad. Localise the robot.",
    "stale": "The pose stands still while odometry moves. Restart the localiser.",
    "odometry jumped": "Odometry has jumped since the last pose. Check that `odom` has one "
    "publisher, and localise the robot.",
    "odometry stopped": "Odometry has stopped since the last pose. Restart its driver.",
    "sparse": "Poses come {:.1f} m apart, and no odometry arrives between them. Remap `odom`.",
}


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
    def matrix(self) -> np.ndarray:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin, 0, self.x], [sin, cos, 0, self.y], [0, 0, 1, 0], [0, 0, 0, 1]])

    @property
    def valid(self) -> bool:
        return all(abs(value) < 1e8 for value in self)

    def moved_by(self, step: "Pose") -> "Pose":
        """This pose after a step that is given in its own frame. Yaw is not wrapped."""
        x, y = _rotate(step.x, step.y, self.yaw)
        return Pose(self.x + x, self.y + y, self.yaw + step.yaw)

    def step_to(self, other: "Pose") -> "Pose":
        """The inverse of `moved_by`."""
        x, y = _rotate(other.x - self.x, other.y - self.y, -self.yaw)
        return Pose(x, y, other.yaw - self.yaw)


def _rotate(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


def _interpolate(history: Sequence[tuple[float, Pose]], stamp: float) -> Pose:
    """The pose at a stamp, or at the nearer end of a history of (stamp, pose)."""
    end, last = history[-1]
    for start, first in reversed(history):
        if start <= stamp:
            share = (stamp - start) / (end - start) if stamp < end else 0.0
            x, y, yaw = first.step_to(last)
            return first.moved_by(Pose(share * x, share * y, share * wrap(yaw)))
        end, last = start, first
    return last


class Odometry:
    """The robot's recent path by odometry, made continuous across resets of its driver."""

    HISTORY = 1000
    # A step is too long if its metres or radians exceed JUMP plus MAX_SPEED a second.
    JUMP, MAX_SPEED = 0.3, 3.0
    AT_ORIGIN = 0.05
    # A stamp more than this many seconds before the history is from another clock.
    MAX_LAG = 5.0

    def __init__(self) -> None:
        self.pose = Pose(0.0, 0.0, 0.0)
        # Times of the last message and the last jump, and when silence will mean a stop.
        self.heard = self.stops = self.jumped = -math.inf
        self.stamp = 0.0
        self._reported: Pose | None = None
        self._history: deque[tuple[float, Pose]] = deque(maxlen=self.HISTORY)

    def update(self, reported: Pose, stamp: float, time: float) -> None:
        elapsed = 0.0
        if self._reported:
            # Messages that were held up arrive together, so their stamps tell the time between.
            elapsed = max(time - self.heard, stamp - self.stamp)
            step = self._reported.step_to(reported)
            step = step._replace(yaw=wrap(step.yaw))
            size = max(map(abs, step))
            if size > self.JUMP and max(map(abs, reported)) < self.AT_ORIGIN:
                pass  # The driver has restarted at its origin, and the robot has not moved.
            elif size > self.JUMP + self.MAX_SPEED * elapsed:
                self.jumped = time
            else:
                self.pose = self.pose.moved_by(step)
        self._reported, self.heard, self.stamp = reported, time, stamp
        self.stops = time + min(max(3 * elapsed, 0.5), 2.5)
        self._history.append((stamp, self.pose))

    def pose_at(self, stamp: float) -> Pose:
        """The pose at a stamp, or the latest one if the stamp is from another clock."""
        if not (stamp and self._history[0][0] - stamp < self.MAX_LAG):
            return self.pose
        return _interpolate(self._history, stamp)


class PoseTracker:
    """The robot's pose in `map_frame`: from TF or, failing that, from a pose topic.

    A topic's pose is carried forward by the odometry since its stamp. Age alone does not make it
    stale: AMCL sends none while the robot is parked. Its covariance counts for TF's pose too.
    """

    def __init__(self, settings: DoorSettings) -> None:
        self._settings = settings
        self.transforms = Transforms()
        self.map_frame = "map"
        self.prefer_topic = False
        self._base: tuple[frozenset[str] | None, str] = None, ""
        self.reset()

    def reset(self) -> None:
        self.transforms.reset()
        self._frame = ""
        self._history: deque[tuple[float, Pose]] = deque(maxlen=200)
        self._localised: Pose | None = None
        self._variances = (0.0, 0.0, 0.0)
        self._stamp = self._heard = self._now = 0.0
        self._steps = deque([0.0, 0.0], maxlen=2)
        self._odometry = Odometry()
        self._odometry_at_pose: Pose | None = None

    def tick(self, time: float) -> None:
        """Set the clock, before any message of that time. Going backwards resets the tracker."""
        if time < self._now:
            self.reset()
        self._now = time

    def on_pose(self, message: Any) -> None:
        pose, covariance = Pose.of(message.pose.pose), message.pose.covariance
        self._frame, self._heard = frame_of(message), self._now
        self._variances = covariance[0], covariance[7], covariance[35]
        if pose == self._localised:
            return  # A localiser that has stopped may go on sending its last pose.
        if self._localised:
            self._steps.append(math.dist(pose[:2], self._localised[:2]))
        self._localised, self._stamp = pose, stamp_of(message)
        if pose.valid:
            self._history.append((self._stamp, pose))
        running = self._now <= self._odometry.stops
        self._odometry_at_pose = self._odometry.pose_at(self._stamp) if running else None

    def on_odometry(self, message: Any) -> None:
        reported, stamp = Pose.of(message.pose.pose), stamp_of(message)
        if reported.valid:
            self._odometry.update(reported, stamp, self._now)
            # The odometry of a pose's stamp may arrive just after that pose.
            catching_up = stamp and 0 <= self._stamp - stamp < 0.5 and self._now < self._heard + 0.5
            if self._odometry_at_pose is None or catching_up:
                self._odometry_at_pose = self._odometry.pose

    @property
    def base_frame(self) -> str:
        """The setting, or the usual name that TF has. A prefix is allowed if it is the only one."""
        frames = self.transforms.frames
        if self._base[0] is not frames:
            names = [name for name in BASE_FRAMES if name in frames]
            for base in BASE_FRAMES:
                prefixed = [name for name in frames if name.endswith(f"/{base}")]
                names += prefixed if len(prefixed) == 1 else []
            names.sort(key=lambda name: self.transforms.expires(self.map_frame, name) is None)
            self._base = frames, names[0] if names else "base_link"
        return self._settings.base_frame.lstrip("/") or self._base[1]

    @property
    def uses_tf(self) -> bool:
        """A pose topic takes over from a path that is static, or has been stale since before it."""
        expires = self.transforms.expires(self.map_frame, self.base_frame)
        if expires is None or self.prefer_topic:
            return False
        return self._frame != self.map_frame or self._heard <= expires < math.inf

    @property
    def pose(self) -> Pose | None:
        """The latest estimate, which `fault` may say is not to be trusted."""
        return self.pose_at(0.0)

    def pose_at(self, stamp: float) -> Pose | None:
        """The estimate at a stamp, or the latest if that is zero or from another clock."""
        if (matrix := self._from_tf(stamp)) is not None:
            (cos, _, _, x), (sin, _, _, y) = matrix[:2].tolist()
            return Pose(x, y, math.atan2(sin, cos))
        if not (self._localised and self._localised.valid and self._frame == self.map_frame):
            return None
        if self._odometry_at_pose:
            recent = abs(stamp - self._odometry.stamp) <= MAX_LAG
            then = self._odometry.pose_at(stamp if recent else 0.0)
            pose = self._localised.moved_by(self._odometry_at_pose.step_to(then))
        elif stamp and 0 < self._stamp - stamp <= MAX_LAG:
            pose = _interpolate(self._history, stamp)
        else:
            pose = self._localised
        return pose._replace(yaw=wrap(pose.yaw))

    def matrix_at(self, stamp: float) -> np.ndarray | None:
        """The same estimate as a matrix from the base frame into the map's, in 3D if from TF."""
        if (matrix := self._from_tf(stamp)) is not None:
            return matrix
        return pose.matrix if (pose := self.pose_at(stamp)) else None

    @property
    def unreported_metres(self) -> float:
        """How far the robot may have driven without the localiser or odometry saying so."""
        shortest, longest = SPARSE_STEPS
        sparse = all(shortest < step < longest for step in self._steps)
        blind = sparse and self._now > self._odometry.stops and not self.uses_tf
        return max(self._steps) if blind else 0.0

    def link_fault(self, part: str, target: str, source: str) -> Fault | None:
        return self.transforms.fault(part, target, source, self._now)

    def fault(self) -> Fault | None:
        uses_tf, fault = self.uses_tf, None
        if uses_tf or (self.transforms.frames and self._localised is None):
            fault = self.link_fault("pose", self.map_frame, self.base_frame)
        if fault and fault.code == "missing link":
            fault = fault._replace(
                message=f"{fault.message} Start localisation, or set base_frame."
            )
        if not fault:
            code, *details = self._problem(uses_tf)
            if not code:
                return None
            fault = Fault("pose", code, PROBLEMS[code].format(*details))
        return fault._replace(message=f"{fault.message} Until then no door is judged.")

    def _from_tf(self, stamp: float) -> np.ndarray | None:
        if not self.uses_tf:
            return None
        return self.transforms.lookup(self.map_frame, self.base_frame, stamp)

    def _problem(self, uses_tf: bool) -> tuple[Any, ...]:
        """A key of PROBLEMS, or "", and then the values for its message."""
        if uses_tf and self._frame != self.map_frame:
            return ("",)
        if self._localised is None:
            return ("silent",)
        if self._frame != self.map_frame:
            return "frame", self._frame, self.map_frame
        if not (self._localised.valid and all(v >= -VARIANCE_ROUNDING for v in self._variances)):
            return ("invalid",)
        x, y, yaw = (math.sqrt(max(variance, 0.0)) for variance in self._variances)
        if max(x, y) >= self._settings.max_position_sigma or yaw >= self._settings.max_yaw_sigma:
            return "uncertain", max(x, y), yaw
        if uses_tf:
            return ("",)
        if self._heard < self._odometry.jumped:
            return ("odometry jumped",)
        if self._heard <= self._odometry.stops < self._now:
            return ("odometry stopped",)
        carried = (self._odometry_at_pose or self._odometry.pose).step_to(self._odometry.pose)
        if math.hypot(*carried[:2]) > MAX_CARRY_METRES or abs(carried.yaw) > MAX_CARRY_RADIANS:
            return ("stale",)
        if self.unreported_metres and self._now - self._heard > SPARSE_POSE_SECONDS:
            return "sparse", self.unreported_metres
        return ("",)
