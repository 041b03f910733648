"""Checks a door map against the map's walls."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from tc_perception.doors.door_map import Door
from tc_perception.doors.occupancy_map import OCCUPIED
from tc_perception.offline.door_map.proposals import same_place
from tc_perception.offline.door_map.walls import WALL, Walls

# Lengths are in metres. A jamb may be this far from the end of its wall.
TOLERANCE = 0.2
# A doorway is clear for this far on both sides.
CLEAR_DEPTH = 0.25
# A misplaced door is corrected to a proposal that is this near.
NEARBY = 1.0
# A whole door map fits if this many of its doors match proposals. Two may do so by chance.
MATCH, MIN_DOORS_FITTED, MIN_SHARE_FITTED = 0.3, 3, 0.7
MAX_DOORS_TRIED = 12
# Each correction of a point, and the mistake that it undoes.
_SYMMETRIES = (
    (lambda z: z, ""),
    (lambda z: z.conjugate(), "mirrored in y"),
    (lambda z: -z.conjugate(), "mirrored in x"),
    (lambda z: 1j * z.conjugate(), "written with x and y swapped"),
    (lambda z: -1j * z.conjugate(), "mirrored and turned by 90 degrees"),
    (lambda z: 1j * z, "turned by 90 degrees clockwise"),
    (lambda z: -1j * z, "turned by 90 degrees counter-clockwise"),
    (lambda z: -z, "turned by 180 degrees"),
)


class Problem(NamedTuple):
    """`door` is empty for a problem of the whole file."""

    door: str
    kind: str
    message: str


class Check(NamedTuple):
    """`corrections` are doors where they would fit. `unlisted` are proposals with no door."""

    problems: list[Problem]
    corrections: list[Door]
    unlisted: list[Door]


def check_doors(doors: Sequence[Door], walls: Walls, proposals: Sequence[Door]) -> Check:
    problems = [problem for door in doors if (problem := _misplacement(door, walls))]
    misplaced = {problem.door for problem in problems}
    corrections = []
    if len(misplaced) > len(doors) / 2 and (fit := _fit_together(doors, proposals)):
        problems.insert(0, fit[0])
        corrections = fit[1]
    else:
        vacant = _vacant(proposals, [door for door in doors if door.name not in misplaced])
        for door in (door for door in doors if door.name in misplaced):
            nearest = min(vacant, key=lambda p: math.dist(p.centre, door.centre), default=None)
            if nearest and math.dist(nearest.centre, door.centre) <= NEARBY:
                corrections.append(door._replace(jambs=nearest.jambs))
                vacant.remove(nearest)
    for index, door in enumerate(doors):
        if twin := next((other for other in doors[:index] if same_place(door, other)), None):
            message = f"{door.name!r} is in the same doorway as {twin.name!r}. Remove one."
            problems.append(Problem(door.name, "duplicate", message))
    corrected = {door.name: door for door in (*doors, *corrections)}
    return Check(problems, corrections, _vacant(proposals, list(corrected.values())))


def _vacant(proposals: Sequence[Door], doors: Sequence[Door]) -> list[Door]:
    return [one for one in proposals if not any(same_place(one, door) for door in doors)]


def _misplacement(door: Door, walls: Walls) -> Problem | None:
    def problem(kind: str, text: str) -> Problem:
        return Problem(door.name, kind, f"{door.name!r} {text}")

    site_map, (first, second) = walls.map, _points(door)
    if not site_map.contains(*site_map.cell_of(*np.transpose(door.jambs))).all():
        return problem("off_map", "is off the map. Give metres in the map frame.")
    tolerance, step = max(TOLERANCE, 2 * site_map.resolution), walls.resolution / 2
    inset = min(tolerance, door.width / 3)
    along = np.linspace(inset, door.width - inset, math.ceil(door.width / step))
    across = np.arange(-CLEAR_DEPTH, CLEAR_DEPTH + step / 2, step)
    strip = first + np.add.outer(along, 1j * across) * (second - first) / door.width
    in_wall = walls.at(strip.real, strip.imag) == WALL
    if in_wall.any(1).mean() > 0.8:
        return problem("in_wall", "is in a wall. Move it, or erase a shut door from the map.")
    rows, columns = np.mgrid[-tolerance:tolerance:17j, -tolerance:tolerance:17j]
    disc = (columns + 1j * rows)[np.hypot(rows, columns) <= tolerance]
    around = np.add.outer([first, second], disc)
    cells = site_map.at(around.real, around.imag)
    at_wall = ((cells >= OCCUPIED) | (walls.at(around.real, around.imag) == WALL)).any(1)
    if (site_map.at(strip.real, strip.imag) < 0).all():
        return problem("unmapped", "is in a part of the map that is unknown.")
    if not at_wall.any():
        return problem("in_free_space", "is in free space, with no wall at either jamb.")
    if not at_wall.all():
        x, y = door.jambs[int(at_wall.argmin())]
        return problem("jamb_off_wall", f"has no wall within {tolerance:g} m of [{x:g}, {y:g}].")
    if in_wall[:, len(across) // 2].any():
        return problem("partly_in_wall", "is partly in a wall. Put its jambs at the gap's ends.")
    return None


def _fit_together(
    doors: Sequence[Door], proposals: Sequence[Door]
) -> tuple[Problem, list[Door]] | None:
    """One mirroring or quarter turn, and one shift, that put most doors on proposed doorways."""
    from scipy.spatial import KDTree

    if not proposals:
        return None
    jambs, targets = (np.array([_points(door) for door in group]) for group in (doors, proposals))
    tree = KDTree([door.centre for door in proposals])
    tried = jambs[:: math.ceil(len(doors) / MAX_DOORS_TRIED)]
    fits = []
    for (change, how), anchor in product(_SYMMETRIES, tried):
        shifts = targets.mean(1) - change(anchor).mean()
        moved = change(tried) + shifts[:, None, None]
        centres = moved.mean(2)
        nearest = targets[tree.query(np.stack([centres.real, centres.imag], axis=2))[1]]
        errors = np.minimum(abs(moved - nearest).max(2), abs(moved - nearest[..., ::-1]).max(2))
        # A regular building fits in several ways. Of those that fit as well, take the plainest.
        costs = np.minimum(errors, MATCH).mean(1) + abs(shifts) / 1e4 + (0.01 if how else 0)
        best = costs.argmin()
        matched = errors[best] < MATCH
        if matched.sum() >= max(MIN_DOORS_FITTED, MIN_SHARE_FITTED * len(tried)):
            shift = shifts[best] + (nearest[best] - moved[best])[matched].mean()
            fits.append((costs[best], change, how, complex(shift)))
    if not fits:
        return None
    _, change, how, shift = min(fits, key=lambda fit: fit[0])
    corrected = [
        door._replace(jambs=((a.real, a.imag), (b.real, b.imag)))
        for door, (a, b) in zip(doors, (change(jambs) + shift).round(3).tolist(), strict=True)
    ]
    return _whole_file_problem(how, shift), corrected


def _whole_file_problem(how: str, shift: complex) -> Problem:
    moved = f"moved by {shift.real:+.2f} m in x and {shift.imag:+.2f} m in y"
    if not how:
        return Problem("", "shifted", f"The door map is shifted. Its doors fit when {moved}.")
    rest = f" and they are {moved}" if abs(shift) > TOLERANCE else ""
    message = f"The door map is {how}. Its doors fit when that is undone{rest}."
    return Problem("", "turned" if how.startswith("turned") else "mirrored", message)


def _points(door: Door) -> tuple[complex, complex]:
    return complex(*door.jambs[0]), complex(*door.jambs[1])
