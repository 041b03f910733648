import cv2
import numpy as np
import pytest

from floor_plans import CELL, DOORS, fill, four_rooms, proposed, room, same_jambs

JAMBS = [door.jambs for door in DOORS]


def jambs_in(cells, resolution=CELL):
    return [door.jambs for door in proposed(cells, resolution)]


def with_boxes(*boxes):
    cells = room()
    for box in boxes:
        fill(cells, *box)
    return cells


@pytest.mark.parametrize("degrees", [0, 7, 30, 45, 100, 163])
def test_doorways_are_found_at_any_angle(degrees):
    turn = cv2.getRotationMatrix2D((120, 90), degrees, 1) + np.array([[0, 0, 40], [0, 0, 70]])
    cells = cv2.warpAffine(four_rooms(), turn, (320, 320), flags=cv2.INTER_NEAREST, borderValue=-1)
    expected = (cv2.transform(np.array(JAMBS) / CELL - 0.5, turn) + 0.5) * CELL
    assert same_jambs(jambs_in(cells), expected, 1.5 * CELL)


@pytest.mark.parametrize("resolution", [0.01, 0.025, 0.03, 0.1])
def test_the_size_of_a_cell_does_not_matter(resolution):
    scale = CELL / resolution
    cells = cv2.resize(four_rooms(), None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    assert same_jambs(jambs_in(cells, resolution), JAMBS, max(CELL, resolution))


def test_specks_and_breaks_in_the_walls_change_nothing():
    cells = four_rooms()
    cells[np.random.default_rng(0).random(cells.shape) < 0.004] = 100
    for x in np.arange(0.3, 12, 0.4):
        if abs(x - 6) > 0.3 and all(abs(x - jamb) > 0.25 for jamb in (1.5, 2.5, 9, 10.6)):
            fill(cells, x, 4, x + 0.15, 4.1, 0)
    assert same_jambs(jambs_in(cells), JAMBS, 3 * CELL)


WEST, EAST = (0, 4, 5, 4.1), (6, 4, 12, 4.1)
CORRIDOR = (0, 3.2, 12, 3.3), (0, 4.8, 12, 4.9)
DOORWAYS = {
    "with a leaf": ([WEST, EAST, (4.95, 4.1, 5, 5.1)], ((5, 4.05), (6, 4.05))),
    "double, with leaves": (
        [WEST, (6.8, 4, 12, 4.1), (4.95, 4.1, 5, 5), (6.8, 4.1, 6.85, 5)],
        ((5, 4.05), (6.8, 4.05)),
    ),
    "in a corner": ([(1, 4, 12, 4.1)], ((0.1, 4.05), (1, 4.05))),
    "into the unknown": ([WEST, EAST, (0, 4.1, 12, 9, -1)], ((5, 4.05), (6, 4.05))),
    "in a hollow wall": (
        [(0, 4, 12, 4.4), (0, 4.05, 12, 4.35, -1), (5, 4, 6, 4.4, 0)],
        ((5, 4.2), (6, 4.2)),
    ),
    "across a corridor": (
        [*CORRIDOR, (6, 3.3, 6.1, 3.6), (6, 4.5, 6.1, 4.8)],
        ((6.05, 3.6), (6.05, 4.5)),
    ),
    "beside a corridor's wall": ([*CORRIDOR, (6, 3.3, 6.1, 3.8)], ((6.05, 3.8), (6.05, 4.8))),
    "whose leaf points at a wall": (
        [WEST, EAST, (4.95, 4.1, 5, 5.1), (0, 6.1, 12, 6.2)],
        ((5, 4.05), (6, 4.05)),
    ),
}
NO_DOORWAYS = {
    "an empty room": [],
    "a corridor": CORRIDOR,
    "a corridor's mouth": [WEST, EAST, (4.9, 4, 5, 9), (6, 4, 6.1, 9)],
    "a wide opening": [WEST, (7.6, 4, 12, 4.1)],
    "a slit": [WEST, (5.45, 4, 12, 4.1)],
    "a wall that was not seen": [WEST, EAST, (0, 4.1, 12, 9, -1), (5, 4, 6, 4.1, -1)],
    "a recess": [WEST, EAST, (0, 4.75, 12, 4.85)],
    "a shelf near a wall": [(1.1, 4, 2.5, 4.4)],
    "a cupboard in a corridor": [*CORRIDOR, (5, 3.3, 6, 3.8)],
    "a plant opposite a partition": [*CORRIDOR, (6, 4.9, 6.1, 9), (5.8, 3.3, 6.25, 3.75)],
    "a hole at the map's edge": [(5, 0, 6, 0.1, 0)],
    "nothing free": [(0, 0, 12, 9)],
    "nothing known": [(0, 0, 12, 9, -1)],
}


@pytest.mark.parametrize("name", DOORWAYS)
def test_a_doorway_is_proposed_once(name):
    boxes, jambs = DOORWAYS[name]
    assert same_jambs(jambs_in(with_boxes(*boxes)), [jambs])


@pytest.mark.parametrize("name", NO_DOORWAYS)
def test_other_gaps_are_not_proposed(name):
    assert proposed(with_boxes(*NO_DOORWAYS[name])) == []


@pytest.mark.parametrize("seed", range(6))
def test_any_grid_gives_valid_doors(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 4 + 6 * seed, 2)
    blocks = rng.choice(np.int8([0, 100, -1]), shape, p=(0.75, 0.2, 0.05))
    assert all(0.59 < door.width < 2.11 for door in proposed(blocks.repeat(4, 0).repeat(4, 1)))
