"""The narrow places between walls, each of which may be a doorway."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tc_perception.offline.door_map.walls import WALL, Walls

# Lengths are in metres.
WIDTHS = (0.6, 2.1)
SPACING = 0.5
# Within this distance of a doorway there is more room than in it, unlike along a corridor.
ROOM_WITHIN = 1.2
_TURNS = np.radians(np.arange(-35, 35.1, 1.0))
_BINS_PER_CELL = 4
_CELLS_PER_BATCH = 200_000  # Bounds the memory that a large map takes.


class Gap(NamedTuple):
    """In cells of the grid. `along` has length 1, and points from one wall to the other."""

    centre: complex
    along: complex
    width: float


def narrow_gaps(walls: Walls) -> list[Gap]:
    """The saddle points of the distance to the walls, narrowest first."""
    is_open = (walls.grid != WALL).view(np.uint8)
    if is_open.all():
        return []
    clearance, nearest = cv2.distanceTransformWithLabels(
        is_open, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    rows, columns = np.nonzero(is_open == 0)
    wall_cells = np.zeros(len(rows) + 1, complex)
    wall_cells[nearest[rows, columns]] = columns + 1j * rows
    low, high = (width / walls.resolution for width in WIDTHS)
    possible = (clearance >= low / 2 - 1) & (clearance <= high / 2 + 1)
    possible &= cv2.dilate(clearance, walls.square(2 * ROOM_WITHIN)) > clearance + 2
    possible[-1] = possible[:, -1] = False
    cells = np.flatnonzero(possible)
    batches = np.array_split(cells, len(cells) // _CELLS_PER_BATCH + 1)
    found = [_midway(batch, clearance, nearest, wall_cells) for batch in batches]
    rows, columns, one, other = map(np.concatenate, zip(*found, strict=True))
    widths = abs(other - one).astype(np.float32)

    narrowest = np.full(clearance.shape, np.inf, np.float32)
    narrowest[rows, columns] = widths
    minima = np.flatnonzero(widths <= cv2.erode(narrowest, walls.square(SPACING))[rows, columns])
    gaps: dict[tuple[int, int], Gap] = {}
    for index in minima[np.argsort(widths[minima], kind="stable")]:
        centre, span = complex(one[index] + other[index]) / 2, complex(other[index] - one[index])
        block = centre * walls.resolution / SPACING
        gaps.setdefault(
            (int(block.real), int(block.imag)), Gap(centre, span / abs(span), abs(span))
        )
    return list(gaps.values())


def _midway(
    cells: np.ndarray, clearance: np.ndarray, nearest: np.ndarray, wall_cells: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Of these cells, the rows and columns of those midway between two walls, and the walls."""
    rows, columns = np.divmod(cells, clearance.shape[1])
    # There, neighbouring cells are nearest to opposite walls.
    one = wall_cells[nearest[rows, columns]]
    right, above = wall_cells[nearest[rows, columns + 1]], wall_cells[nearest[rows + 1, columns]]
    other = np.where(abs(right - one) > abs(above - one), right, above)
    midway = abs(other - one) >= 1.85 * clearance[rows, columns]
    return rows[midway], columns[midway], one[midway], other[midway]


def squared_to_walls(gap: Gap, walls: Walls) -> Gap:
    """Turned so that the faces of the walls near its ends run along it or across it."""
    reach = 1.0 / walls.resolution
    radius = gap.width / 2 + reach
    left, top = (max(0, int(value - radius)) for value in (gap.centre.real, gap.centre.imag))
    side = math.ceil(2 * radius)
    solid = (walls.grid[top : top + side, left : left + side] == WALL).view(np.uint8)
    rows, columns = np.nonzero(solid > cv2.erode(solid, np.ones((3, 3))))
    points = (columns + left + 1j * (rows + top) - gap.centre) / gap.along
    points = points[np.hypot(abs(points.real) - gap.width / 2, points.imag) <= reach]

    # At the right angle the points pile up in a few rows and columns.
    turned = np.multiply.outer(np.exp(-1j * _TURNS), points)
    bins = math.ceil(2 * radius + 2) * _BINS_PER_CELL
    places = ((np.concatenate([turned.real, turned.imag]) + radius) * _BINS_PER_CELL).astype(int)
    places += bins * np.arange(len(places))[:, None]
    counts = np.bincount(places.ravel(), minlength=bins * len(places)).reshape(-1, bins)
    smooth = cv2.GaussianBlur(counts.astype(np.float32), (4 * _BINS_PER_CELL + 1, 1), 0)
    sharpness = (smooth**2).reshape(2, len(_TURNS), bins).sum(axis=(0, 2))
    return gap._replace(along=gap.along * complex(np.exp(1j * _TURNS[sharpness.argmax()])))
