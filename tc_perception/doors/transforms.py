"""The TF tree, without ROS, so that the nodes and a replay use the same code."""

import math
from bisect import bisect_left
from collections import deque
from functools import lru_cache, reduce
from operator import mul
from typing import Any

import numpy as np

from tc_perception.fault import Fault

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
MAX_FRAMES = 1000
MAX_SAMPLES = 500
# A stamp more seconds than these before or after a link's newest is taken as another clock's.
MAX_LAG, MAX_LEAD = 2.0, 0.3
# A link is stale after three of its periods, within these limits in seconds.
STALE_AFTER = (0.5, 3.0)


def stamp_of(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def frame_of(message: Any) -> str:
    return message.header.frame_id.lstrip("/")


def _matrix(values: Any) -> np.ndarray:
    """From a translation and a quaternion of any length."""
    tx, ty, tz, x, y, z, w = values
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


class _Link:
    """A frame's recent places in its parent, as (stamp, translation and quaternion)."""

    def __init__(self, parent: str, child: str, static: bool) -> None:
        self.parent, self.child, self.static = parent, child, static
        self.expires = math.inf
        # A localiser's correction of odometry changes in steps, and stays good for longer.
        self._is_correction = "odom" in child
        self._samples: deque[tuple[float, tuple[float, ...]]] = deque(maxlen=MAX_SAMPLES)

    def add(self, stamp: float, values: tuple[float, ...], time: float) -> None:
        samples = self._samples
        period = stamp - samples[-1][0] if samples else math.inf
        if self.static or not stamp or period < -MAX_LAG:
            samples.clear()
        elif period < 0 or (period == 0 and values == samples[-1][1]):
            return
        elif period == 0:
            samples.pop()
        samples.append((stamp, values))
        if not self.static:
            shortest, longest = STALE_AFTER
            lasts = longest if self._is_correction else min(max(3 * period, shortest), longest)
            self.expires = time + lasts

    def at(self, stamp: float) -> np.ndarray:
        """Interpolated or, for a stamp whose transform has yet to arrive, extrapolated."""
        samples = self._samples
        newest, values = samples[-1]
        lead = stamp - newest
        if not (stamp and -MAX_LAG <= lead <= (0 if self._is_correction else MAX_LEAD)):
            return _matrix(values)
        # Extrapolate from a span no shorter than the lead, so that noise is not amplified.
        index = bisect_left(samples, (min(stamp, newest - lead),))
        if index == 0:
            return _matrix(values if lead > 0 else samples[0][1])
        (start, first), (end, last) = samples[index - 1], samples[-1 if lead > 0 else index]
        if sum(map(mul, first[3:], last[3:])) < 0:
            last = *last[:3], *(-value for value in last[3:])
        share = (stamp - start) / (end - start)
        return _matrix([a + (b - a) * share for a, b in zip(first, last, strict=True)])


# The links from a target frame, and from a source frame, up to the nearest ancestor of both.
_Path = tuple[list[_Link], list[_Link]]


def _along(path: _Path, stamp: float) -> np.ndarray:
    down, up = (
        reduce(np.ndarray.dot, [link.at(stamp) for link in reversed(links)] or [np.eye(4)])
        for links in path
    )
    return np.linalg.inv(down) @ up if path[0] else up


class Transforms:
    """`time` is the time of arrival, by which a link goes stale. Stamps serve to interpolate.

    `frames` is replaced whenever the tree changes its shape.
    """

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self.frames: frozenset[str] = frozenset()
        # Each reading asks for the same paths, and for the mount of every sonar.
        self._path = lru_cache(MAX_FRAMES)(self._find_path)
        self._static_matrix = lru_cache(MAX_FRAMES)(self._find_static_matrix)

    def add(self, message: Any, time: float, static: bool = False) -> None:
        """Take a TFMessage. Malformed transforms are left out."""
        for stamped in message.transforms:
            parent, child = frame_of(stamped), stamped.child_frame_id.lstrip("/")
            t, q = stamped.transform.translation, stamped.transform.rotation
            length = math.hypot(q.x, q.y, q.z, q.w)
            valid = 0.5 < length < 2 and math.hypot(t.x, t.y, t.z) < 1e8
            if not (valid and parent and child and parent != child):
                continue
            link = self._links.get(child)
            if link is None or (link.parent, link.static) != (parent, static):
                link = self._links[child] = _Link(parent, child, static)
                if len(self._links) > MAX_FRAMES:
                    del self._links[min(self._links, key=lambda name: self._links[name].expires)]
                self._list_frames()
            values = t.x, t.y, t.z, q.x / length, q.y / length, q.z / length, q.w / length
            link.add(stamp_of(stamped), values, time)
            if static:
                self._static_matrix.cache_clear()

    def reset(self) -> None:
        """Forget all but the static links, which are not sent again."""
        self._links = {child: link for child, link in self._links.items() if link.static}
        self._list_frames()

    def lookup(self, target: str, source: str, stamp: float = 0.0) -> np.ndarray | None:
        """The 4x4 matrix that takes points from `source` into `target`, even by a stale link."""
        if (matrix := self._static_matrix(target, source)) is not None:
            return matrix
        path = self._path(target, source)
        return None if path is None else _along(path, stamp)

    def expires(self, target: str, source: str) -> float | None:
        """When the path goes stale: inf if it is static, and None if there is none."""
        path = self._path(target, source)
        return path and min((link.expires for link in path[0] + path[1]), default=math.inf)

    def fault(self, part: str, target: str, source: str, time: float) -> Fault | None:
        path = self._path(target, source)
        if path is None:
            links = self._ancestors(source)
            end = f" Its chain ends at {links[-1].parent!r}." if links else ""
            message = f"TF has no path from {target!r} to {source!r}.{end}"
            return Fault(part, "missing link", message)
        if stale := [link for link in path[0] + path[1] if time > link.expires]:
            names = ", and ".join(f"from {link.parent!r} to {link.child!r}" for link in stale)
            return Fault(part, "stale link", f"TF is stale {names}. Restart its publisher.")
        return None

    def _ancestors(self, frame: str) -> list[_Link]:
        """The links from a frame up to its root, or none if they lead into a cycle."""
        links: dict[str, _Link] = {}
        while frame in self._links:
            if frame in links:
                return []
            links[frame] = self._links[frame]
            frame = links[frame].parent
        return list(links.values())

    def _find_static_matrix(self, target: str, source: str) -> np.ndarray | None:
        path = self._path(target, source)
        if path is None or not all(link.static for link in path[0] + path[1]):
            return None
        matrix = _along(path, 0.0)
        matrix.flags.writeable = False
        return matrix

    def _find_path(self, target: str, source: str) -> _Path | None:
        target, source = target.lstrip("/"), source.lstrip("/")
        down, up = self._ancestors(target), self._ancestors(source)
        if (down[-1].parent if down else target) != (up[-1].parent if up else source):
            return None
        while down and up and down[-1] is up[-1]:
            del down[-1], up[-1]
        return down, up

    def _list_frames(self) -> None:
        self._path.cache_clear()
        self._static_matrix.cache_clear()
        self.frames = frozenset([*self._links, *(link.parent for link in self._links.values())])
