"""The shortest route on a map and a keepout mask. It stands in for Nav2's planner in the demo."""

import cv2
import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from tc_perception.doors.door_map import Point
from tc_perception.doors.keepout import BLOCKED
from tc_perception.doors.occupancy_map import OCCUPIED, OccupancyMap

CELLS_A_NODE = 2
# Metres from an obstacle within which the robot cannot pass, and within which it prefers not to.
ROBOT_RADIUS, INFLATION = 0.25, 0.8
MOVES = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1))


class Routes:
    """The routes from everywhere to one goal, by Dijkstra's algorithm."""

    def __init__(self, site_map: OccupancyMap, mask: np.ndarray, goal: Point) -> None:
        free = (site_map.cells >= 0) & (site_map.cells < OCCUPIED) & (mask != BLOCKED)
        clearance = cv2.distanceTransform(free.astype(np.uint8), cv2.DIST_L2, 5)
        clearance = clearance[::CELLS_A_NODE, ::CELLS_A_NODE] * site_map.resolution
        passable = clearance > ROBOT_RADIUS
        rows, columns = np.nonzero(passable)
        self._points = np.column_stack(
            site_map.centre_of(rows * CELLS_A_NODE, columns * CELLS_A_NODE)
        )
        costs = 1 + 4 * np.maximum(INFLATION - clearance[passable], 0)
        nodes = np.full(np.add(passable.shape, 2), -1)  # Padded, so that no move leaves it.
        nodes[rows, columns] = np.arange(len(rows))
        ends = np.concatenate([nodes[rows + down, columns + right] for down, right in MOVES])
        starts = np.tile(np.arange(len(rows)), len(MOVES))[ends >= 0]
        ends = ends[ends >= 0]
        lengths = np.linalg.norm(self._points[starts] - self._points[ends], axis=1)
        graph = csr_matrix((lengths * costs[ends], (starts, ends)), (len(rows), len(rows)))
        self._goal = self._nearest(goal)
        _, self._next = dijkstra(graph, False, self._goal, return_predecessors=True)

    def starting_at(self, start: Point) -> list[Point]:
        """Empty if there is no way."""
        path = [self._nearest(start)]
        while self._next[path[-1]] >= 0:
            path.append(self._next[path[-1]])
        return [(x, y) for x, y in self._points[path].tolist()] if path[-1] == self._goal else []

    def _nearest(self, point: Point) -> int:
        return int(np.linalg.norm(self._points - point, axis=1).argmin())
