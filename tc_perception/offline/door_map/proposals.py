"""Proposes doorways: gaps in a thin wall, with room on both sides."""

import math
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from tc_perception.doors.door_map import Door
from tc_perception.offline.door_map.gaps import WIDTHS, Gap, narrow_gaps, squared_to_walls
from tc_perception.offline.door_map.walls import FREE, MAX_WALL_THICKNESS, WALL, Walls

# Lengths are in metres. The map is sampled at this step, this far around a gap.
STEP, AROUND = 0.025, 1.5
RAGGED = 0.12  # How uneven a wall's face or end may be.
MAX_LEAF = 1.2  # The widest single door.
MIN_CLEAR_DEPTH = 0.75
MIN_WIDER_SHARE = 0.15  # Of the way beyond a doorway, which an open leaf narrows.
SAME_PLACE = 0.4  # Parallel doorways that are closer are one.


class Candidate(NamedTuple):
    """A doorway, after the lengths of thin wall that continue its line at the two jambs."""

    shorter: float
    longer: float
    door: Door


def propose_doors(walls: Walls) -> list[Door]:
    """Named door_1, door_2 and so on, from the top of the map down."""
    found = [_candidate(squared_to_walls(gap, walls), walls) for gap in narrow_gaps(walls)]
    doors: list[Door] = []
    centres = np.empty(0, complex)
    for _, longer, door in sorted(filter(None, found), key=lambda c: -c.shorter - c.longer):
        near = np.flatnonzero(abs(centres - complex(*door.centre)) < WIDTHS[1] + MAX_LEAF)
        if any(same_place(door, doors[index]) for index in near):
            continue
        if longer <= MAX_LEAF and any(_ends_at_leaf(door, doors[index], walls) for index in near):
            continue
        doors.append(door)
        centres = np.append(centres, complex(*door.centre))
    doors.sort(key=lambda door: (-round(door.centre[1]), door.centre[0]))
    return [door._replace(name=f"door_{number}") for number, door in enumerate(doors, 1)]


def same_place(one: Door, other: Door) -> bool:
    """Whether either door's centre is in the other's doorway."""
    if math.dist(one.jambs[0], other.jambs[0]) > one.width + other.width + SAME_PLACE:
        return False
    offsets = ((a.offsets(*b.centre), a.width) for a, b in ((one, other), (other, one)))
    return any(abs(along) < width / 2 and abs(out) < SAME_PLACE for (along, out), width in offsets)


def _ends_at_leaf(door: Door, other: Door, walls: Walls) -> bool:
    """Whether a jamb could be the tip of the other door's open leaf."""
    for tip, hinge in product(door.jambs, other.jambs):
        if math.dist(tip, hinge) <= MAX_LEAF + 2 * RAGGED and abs(other.offsets(*tip)[1]) > 0.5:
            # The leaf hangs from one face of the wall, so it may lie a little beside this line.
            line = np.linspace(complex(*tip), complex(*hinge), 10)
            around = np.add.outer(line, np.outer([0.5, 1], [0, 1, -1, 1j, -1j]).ravel() * RAGGED)
            if (walls.at(around.real, around.imag) == WALL).any(1).all():
                return True
    return False


def _candidate(gap: Gap, walls: Walls) -> Candidate | None:
    patch = _patch(gap, walls)
    wall = patch == WALL
    reach = _first(wall)
    lines = _wall_lines(wall, reach, gap.width * walls.resolution)
    if lines is None:
        return None
    jambs = np.median(reach[:, lines], axis=1).astype(int)
    width = jambs.sum() * STEP
    seen_through = _first(patch[:, lines] != FREE).sum(0).max() * STEP >= width / 2
    if not (WIDTHS[0] <= width <= WIDTHS[1] and seen_through and _has_room(reach, lines, width)):
        return None
    lengths = np.sort([_thin_lengths(patch[end, :, jambs[end] :], lines) for end in (0, 1)], axis=0)
    if not _is_enough_wall(lengths, width, (lines.stop - lines.start) * STEP):
        return None
    shorter, longer = lengths[:, 1].tolist()
    out = (lines.start + lines.stop - 1) / 2 * STEP - AROUND
    ends = (complex(along * STEP, out) / walls.resolution for along in (-jambs[0], jambs[1]))
    first, second = sorted(walls.in_map_frame(gap.centre + end * gap.along) for end in ends)
    return Candidate(shorter, longer, Door("", (first, second)))


def _is_enough_wall(lengths: np.ndarray, width: float, thickness: float) -> bool:
    """A face that was seen from one side may be a cupboard's, so more of it is needed."""
    (shorter_seen, shorter), (longer_seen, longer) = lengths
    if shorter_seen >= max(0.1, thickness / 2) or shorter >= 0.5 or longer >= MAX_LEAF:
        return True
    # At the end of a narrow corridor, a single door has a short wall at one jamb only.
    return width <= MAX_LEAF and longer_seen >= max(0.25, 1.5 * thickness)


def _patch(gap: Gap, walls: Walls) -> np.ndarray:
    """The grid around a gap, by [end of the gap, line parallel to it, step out from its axis]."""
    half = round((gap.width * walls.resolution / 2 + AROUND + 0.3) / STEP)
    lines, step = round(AROUND / STEP), gap.along * STEP / walls.resolution
    corner = gap.centre - complex(half - 0.5, lines) * step
    patch = cv2.warpAffine(
        walls.grid,
        np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]]),
        (2 * half, 2 * lines + 1),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        borderValue=(WALL,),  # No route leads off the map.
    )
    return np.stack([patch[:, half - 1 :: -1], patch[:, half:]])


def _wall_lines(wall: np.ndarray, reach: np.ndarray, width: float) -> slice | None:
    """The lines with the most wall beside the gap, unless that wall is too thick."""
    widths = reach.sum(0) * STEP
    middle = len(widths) // 2
    near = abs(np.arange(len(widths)) - middle) * STEP <= MAX_LEAF
    narrow = near & (reach.min(0) > 0) & (widths <= width + 2 * RAGGED)
    # The narrowest place may be at a jamb's very corner, so the middle line can miss the wall.
    close = round(RAGGED / STEP)
    passage = _stretch(
        narrow, middle - close + int(widths[middle - close : middle + close].argmin())
    )
    if passage is None:
        return None
    support = np.zeros(len(widths))
    beside = np.arange(wall.shape[2]) < reach[..., None] + MAX_LEAF / STEP
    support[passage] = (wall & beside)[:, passage].sum(axis=(0, 2))
    best = int(support.argmax())
    # Just under halfway, so that a passage which is all wall keeps all its lines.
    lines = _stretch(support > (support[best] + support[passage].min()) / 2.2, best)
    return lines if lines and (lines.stop - lines.start) * STEP <= MAX_WALL_THICKNESS else None


def _has_room(reach: np.ndarray, lines: slice, width: float) -> bool:
    """Whether the way is clear on both sides, and widens there within a leaf's length."""
    for side in (reach[:, : lines.start][:, ::-1], reach[:, lines.stop :]):
        depth = int(_first(side.min(0) == 0))
        if not depth or depth < min(MIN_CLEAR_DEPTH / STEP, side.shape[1]):
            return False
        wider = side[:, : min(depth, round(MAX_LEAF / STEP))].sum(0) * STEP > width + 2 * RAGGED
        if wider.mean() < MIN_WIDER_SHARE:
            return False
    return True


def _thin_lengths(cells: np.ndarray, lines: slice) -> tuple[float, float]:
    """How much of the wall from a jamb outward is free on both sides, and is free or unknown.

    The wall ends at a break, or where another crosses it.
    """
    margin = round(RAGGED / STEP)
    cells = cells[:, : round(AROUND / STEP)]
    present = (cells[max(lines.start - 1, 0) : lines.stop + 1] == WALL).any(0)
    beside = cells[[max(lines.start - margin, 0), min(lines.stop + margin, len(cells)) - 1]]
    beside = beside[:, : _first(~present | (beside == WALL).all(0))]
    return (beside == FREE).all(0).sum() * STEP, (beside != WALL).all(0).sum() * STEP


def _first(mask: np.ndarray) -> np.ndarray:
    """The first true index along the last axis, or its length."""
    return np.where(mask.any(-1), mask.argmax(-1), mask.shape[-1])


def _stretch(mask: np.ndarray, index: int) -> slice | None:
    """The run of true values that holds the index."""
    if not mask[index]:
        return None
    return slice(index + 1 - int(_first(~mask[index::-1])), index + int(_first(~mask[index:])))
