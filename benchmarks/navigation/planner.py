"""A plain grid planner: Dijkstra over inflated obstacles, as Nav2's NavFn does."""

from __future__ import annotations

import math
from functools import cache

import cv2
import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from simulator import DOORS, Pose, occupancy_map
from simulator.plan import ROBOT_RADIUS as RADIUS

FLOOR = occupancy_map()
STRIDE = 2  # Map cells between the planner's nodes.
INFLATION = 0.55
WALL_COST = 2.0
# Eight neighbours and the knight's moves, so that a path can run at other angles than 45 degrees.
MOVES = np.array([(r, c) for r in range(-2, 3) for c in range(-2, 3) if math.gcd(r, c) == 1])


def clearances(solid: np.ndarray) -> np.ndarray:
    """Metres from each cell to the nearest solid one."""
    free = (~solid).astype(np.uint8)
    return cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_5) * FLOOR.resolution


def plan(solid: np.ndarray, start: Pose, goal: Pose) -> np.ndarray | None:
    """The cheapest path as rows of (x, y), or None. Steps near an obstacle cost more."""
    cells, points, lattice = _lattice()
    room = clearances(solid)[cells]
    free = room > RADIUS
    nearness = np.clip((INFLATION - room) / (INFLATION - RADIUS), 0, 1)
    costs = np.where(free, 1 + WALL_COST * nearness, np.inf)
    graph = csr_matrix((lattice.data * costs[lattice.indices], lattice.indices, lattice.indptr))
    first, node = (
        int(np.where(free, abs(points - complex(*pose[:2])), np.inf).argmin())
        for pose in (start, goal)
    )
    totals, previous = dijkstra(graph, indices=first, return_predecessors=True)
    if not np.isfinite(totals[node]):
        return None
    nodes = [node]
    while nodes[-1] != first:
        nodes.append(previous[nodes[-1]])
    path = points[nodes[::-1]]
    return np.column_stack([path.real, path.imag])


def doorways_on(path: np.ndarray) -> dict[str, int]:
    """The doors that a path goes through, each with the side that it first comes from."""
    entered = {}
    for name, door in DOORS.items():
        points = (path @ (1, 1j) - complex(*door.centre[:2])) * np.exp(-1j * door.centre.yaw)
        sides = np.where(points.real < 0, 1, -1)
        entries = sides[:-1][(np.diff(sides) != 0) & (abs(points.imag[:-1]) < door.width / 2)]
        if len(entries):
            entered[name] = int(entries[0])
    return entered


@cache
def _lattice() -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, csr_matrix]:
    """The nodes that the static map leaves free: their cells, x + iy, and the moves' lengths."""
    free = clearances(FLOOR.cells > 0)[::STRIDE, ::STRIDE] > RADIUS
    rows, columns = np.nonzero(free)
    numbers = np.full(free.shape, -1)
    numbers[free] = range(len(rows))
    neighbours = numbers[rows[:, None] + MOVES[:, 0], columns[:, None] + MOVES[:, 1]]
    nodes, moves = np.nonzero(neighbours >= 0)
    lattice = csr_matrix((np.hypot(*MOVES.T)[moves], (nodes, neighbours[nodes, moves])))
    rows, columns = rows * STRIDE, columns * STRIDE
    points = complex(*FLOOR.origin) + (columns + 0.5 + 1j * (rows + 0.5)) * FLOOR.resolution
    return (rows, columns), points, lattice
