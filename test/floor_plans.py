"""Small floors with known doorways, as cells and as Nav2's map files."""

import numpy as np
import yaml
from PIL import Image

from tc_perception.doors.door_map import Door
from tc_perception.offline.door_map.map_file import map_of
from tc_perception.offline.door_map.proposals import propose_doors
from tc_perception.offline.door_map.walls import Walls

CELL = 0.05
DOORS = [
    Door("hall", ((6.05, 1.0), (6.05, 1.9))),
    Door("lab", ((1.5, 4.05), (2.5, 4.05))),
    Door("store", ((9.0, 4.05), (10.6, 4.05))),
    Door("office", ((6.05, 6.5), (6.05, 7.3))),
]


def fill(cells, west, south, east, north, value=100):
    west, south, east, north = (round(side / CELL) for side in (west, south, east, north))
    cells[south:north, west:east] = value
    return cells


def room():
    """12 by 9 m."""
    return np.pad(np.zeros((176, 236), np.int8), 2, constant_values=100)


def four_rooms():
    cells = fill(fill(room(), 6, 0, 6.1, 9), 0, 4, 12, 4.1)
    for (west, south), (east, north) in (door.jambs for door in DOORS):
        x, y = (CELL, 0) if west == east else (0, CELL)
        fill(cells, west - x, south - y, east + x, north + y, 0)
    return cells


def walls_of(cells, resolution=CELL):
    return Walls(map_of(np.ascontiguousarray(cells), resolution, 0, 0, 0))


def proposed(cells, resolution=CELL):
    return propose_doors(walls_of(cells, resolution))


def same_jambs(found, expected, tolerance=CELL):
    """Whether two lists of pairs of jambs match, in any order."""
    return len(found) == len(expected) and all(
        any(
            np.linalg.norm(np.subtract(jambs, order), axis=1).max() <= tolerance
            for jambs in found
            for order in (pair, pair[::-1])
        )
        for pair in expected
    )


def greys(cells):
    return np.select([cells == 100, cells == 0], [0, 254], 205).astype(np.uint8)[::-1]


def save_map(folder, cells=None, picture=None, image="map.pgm", **values):
    (picture or Image.fromarray(greys(four_rooms() if cells is None else cells))).save(
        folder / image
    )
    defaults = {"image": image, "resolution": CELL, "origin": [0, 0, 0], "negate": 0}
    defaults |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
    (folder / "map.yaml").write_text(yaml.safe_dump(defaults | values))
    return folder / "map.yaml"
