"""Where a doorway is in a picture, whether from a fixed region or from the robot's pose."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from tc_perception.errors import SettingsError

# What is cropped, in the doorway's own coordinates: left, top, right and bottom.
WINDOW = (-0.15, 0.0, 1.15, 1.05)
OUTLINE = (255, 220, 0)
TABLE_SIDE = 257
MAX_SLOPE = 4.0  # The tangent of the widest angle off a camera's axis that is used.


class Lens(NamedTuple):
    """A camera's intrinsics as shares of the picture's width and height, so at any resolution."""

    fx: float = 1.0
    fy: float = 1.0
    cx: float = 0.0
    cy: float = 0.0
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    def project(self, rays: np.ndarray) -> np.ndarray:
        """Rows of (x / z, y / z) in the optical frame, to shares of the picture."""
        if not self.distortion:
            return rays * (self.fx, self.fy) + (self.cx, self.cy)
        matrix, distortion = self._opencv()
        if self.fisheye:
            return cv2.fisheye.distortPoints(rays[None], matrix, distortion)[0]
        points, zero = np.column_stack([rays, np.ones(len(rays))]), np.zeros(3)
        return cv2.projectPoints(points, zero, zero, matrix, distortion)[0][:, 0]

    def field_of_view(self) -> np.ndarray:
        """The lowest and the highest (x / z, y / z) that the picture shows."""
        return _field_of_view(self)

    def _opencv(self) -> tuple[np.ndarray, np.ndarray]:
        matrix = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
        return matrix, np.array(self.distortion or (0.0,) * 4)


class Crop(NamedTuple):
    """The doorway's own coordinates run from (0, 0) at its top left corner to (1, 1).

    `homography`, row by row, takes them to rays of the `lens`.
    """

    homography: tuple[float, ...]
    lens: Lens = Lens()

    @classmethod
    def of_region(cls, region: str | Sequence[float]) -> Crop:
        x0, y0, x1, y1 = as_region(region)
        return cls((x1 - x0, 0, x0, 0, y1 - y0, y0, 0, 0, 1))

    def shifted(self, right: float) -> Crop:
        """Moved along its own plane, by a share of its width."""
        matrix = np.reshape(self.homography, (3, 3)) @ [[1, 0, right], [0, 1, 0], [0, 0, 1]]
        return self._replace(homography=tuple(matrix.ravel().tolist()))

    def rays(self, points: np.ndarray) -> np.ndarray:
        """Of points in the doorway's coordinates. One behind the camera gives NaN."""
        rays = (
            np.column_stack([points, np.ones(len(points))]) @ np.reshape(self.homography, (3, 3)).T
        )
        return rays[:, :2] / np.where(rays[:, 2:] > 0, rays[:, 2:], np.nan)

    def visible(self, points: np.ndarray) -> np.ndarray:
        """Which of a grid of points, in the doorway's coordinates, are in the picture."""
        rays, (low, high) = self.rays(points.reshape(-1, 2)), self.lens.field_of_view()
        return ((rays >= low) & (rays <= high)).all(1).reshape(points.shape[:-1])

    def outline(self) -> np.ndarray:
        """Points along the doorway's edge, as shares of the picture."""
        corners, steps = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]), np.arange(33) / 8
        edge = np.column_stack([np.interp(steps, range(5), axis) for axis in corners.T])
        rays = self.rays(edge)
        rays = rays[np.isfinite(rays).all(1)].clip(*self.lens.field_of_view())
        return self.lens.project(rays) if len(rays) else rays

    def draw(self, rgb: np.ndarray, colour: tuple[int, int, int] = OUTLINE) -> None:
        """Outline the doorway in the picture, with a dark edge so that it shows on any colour."""
        points = np.rint(self.outline() * rgb.shape[1::-1] - 0.5).astype(np.int32)
        for shade, thickness in (((0, 0, 0), 3), (colour, 2)) if len(points) else ():
            cv2.polylines(rgb, [points], False, shade, thickness, cv2.LINE_AA)

    def rectify(
        self, rgb: np.ndarray, size: tuple[int, int], window: Sequence[float] = WINDOW
    ) -> np.ndarray:
        """The window as seen square-on, at a width and height. Beyond the picture, its edge."""
        (left, top, right, bottom), (width, height) = window, size
        across, down = (right - left) / width, (bottom - top) / height
        from_pixels = across, 0, left + across / 2, 0, down, top + down / 2, 0, 0, 1
        to_rays = np.dot(*np.array([self.homography, from_pixels]).reshape(2, 3, 3))
        if not self.lens.distortion:
            return _warp(rgb, _to_pixels(self.lens, *rgb.shape[1::-1]).dot(to_rays), size)
        tables, to_table = _pixel_tables(self.lens, *rgb.shape[1::-1])
        x, y = (_warp(table, to_table.dot(to_rays), size) for table in tables)
        return cv2.remap(rgb, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def as_region(region: str | Sequence[float]) -> tuple[float, ...]:
    """x0, y0, x1, y1 from four numbers, or from text with commas between them."""
    try:
        box = tuple(map(float, region.split(",") if isinstance(region, str) else region))
    except (TypeError, ValueError):
        box = ()
    if not (len(box) == 4 and 0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise SettingsError(
            "A region is x0,y0,x1,y1 as shares of the picture's width and height, from its top "
            f"left corner, such as 0.3,0.1,0.6,0.9. {region!r} is not."
        )
    return box


@lru_cache(maxsize=16)
def _field_of_view(lens: Lens) -> np.ndarray:
    border = np.array([[[x, y] for x in (0, 0.5, 1) for y in (0, 0.5, 1)]])
    undistort = cv2.fisheye.undistortPoints if lens.fisheye else cv2.undistortPoints
    rays = undistort(border, *lens._opencv()).reshape(-1, 2).clip(-MAX_SLOPE, MAX_SLOPE)
    return np.array([rays.min(0), rays.max(0)])


def _warp(source: np.ndarray, to_source: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(source, to_source, size, None, flags, cv2.BORDER_REPLICATE)


@lru_cache(maxsize=8)
def _to_pixels(lens: Lens, width: int, height: int) -> np.ndarray:
    """The matrix from rays to pixels, for a lens without distortion."""
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]]) @ lens._opencv()[0]


@lru_cache(maxsize=8)
def _pixel_tables(lens: Lens, width: int, height: int) -> tuple[Sequence[np.ndarray], np.ndarray]:
    """The x and y of each ray in a grid over the field of view, and the matrix into that grid.

    Looking rays up in it applies the distortion, whose formula is wrong outside that field.
    """
    low, high = lens.field_of_view()
    rays = np.dstack(np.meshgrid(*np.linspace(low, high, TABLE_SIDE).T))
    pixels = lens.project(rays.reshape(-1, 2)) * (width, height) - 0.5
    (sx, sy), (x, y) = (TABLE_SIDE - 1) / (high - low), low
    to_table = np.array([[sx, 0, -sx * x], [0, sy, -sy * y], [0, 0, 1]])
    return cv2.split(pixels.reshape(rays.shape).astype(np.float32)), to_table
