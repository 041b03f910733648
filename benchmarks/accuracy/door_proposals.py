"""How many doorways `tc-perception doors` finds in simulated maps, and how long it takes.

    python -m benchmarks.accuracy.door_proposals

Each random floor has furniture, open leaves, double doors and walls of 6 to 40 cm, at any angle.
A proposal is right if both jambs are within 0.3 m of a doorway's.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from simulator.buildings import drawn_map, jamb_errors, laser_map, random_building
from simulator.floor import OccupancyMap, write_map
from tc_perception.cli.output import table
from tc_perception.offline.door_map.map_file import map_of
from tc_perception.offline.door_map.proposals import propose_doors
from tc_perception.offline.door_map.walls import Walls

MATCH = 0.3
# The share of rooms entered, the size of a cell, and the laser's faults (None for a drawing).
KINDS = {
    "drawing": (1.0, 0.05, None),
    "laser": (1.0, 0.05, {}),
    "laser, 30% of rooms entered": (0.3, 0.05, {}),
    "laser, noisy and broken": (1.0, 0.05, {"noise": 0.025, "broken": 0.15}),
    "laser, 2.5 cm cells": (1.0, 0.025, {}),
    "laser, 10 cm cells": (1.0, 0.1, {}),
}


def accuracy(kind: str, seeds: range) -> tuple[str, str, int, str]:
    entered, resolution, faults = KINDS[kind]
    doorways, proposed, errors = 0, 0, []
    for seed in seeds:
        building = random_building(seed, entered)
        if faults is None:
            cells = drawn_map(building, resolution)
        else:
            cells = laser_map(building, seed, resolution, **faults)
        doors = propose_doors(Walls(map_of(cells, resolution, 0, 0, 0)))
        nearest = jamb_errors(building.doorways, doors).min(axis=1, initial=np.inf)
        errors += nearest[nearest < MATCH].tolist()
        doorways, proposed = doorways + len(nearest), proposed + len(doors)
    median, most = np.percentile(errors, (50, 90)) * 100
    return kind, f"{len(errors)} of {doorways}", proposed - len(errors), f"{median:.0f}, {most:.0f}"


def timing(cells: np.ndarray) -> tuple[str, str, str]:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        source, doors = Path(folder, "map.yaml"), Path(folder, "doors.yaml")
        write_map(source, OccupancyMap(cells, 0.05, (0.0, 0.0)))
        for option in ("--out", "--check"):
            command = [sys.executable, "-m", "tc_perception", "doors", source, option, doors]
            start = time.perf_counter()
            subprocess.run(command, capture_output=True, check=option == "--out")
            seconds.append(time.perf_counter() - start)
    return f"{cells.shape[1]}x{cells.shape[0]}", f"{seconds[0]:.1f} s", f"{seconds[1]:.1f} s"


@click.command()
@click.option("--floors", default=20, help="For each kind of map.")
@click.option("--seed", default=2000, help="The first. Tune on seeds below 1000.")
def main(floors: int, seed: int) -> None:
    rows = [
        accuracy(kind, range(seed + floors * index, seed + floors * (index + 1)))
        for index, kind in enumerate(KINDS)
    ]
    table(("Map", "Found", "False", "Worse jamb's error in cm: median, 90%"), rows)
    cells = laser_map(random_building(seed), seed)
    sizes = (1, 1), (2, 5), (10, 10)
    table(("Cells", "Propose", "Check"), [timing(np.tile(cells, size)) for size in sizes])


if __name__ == "__main__":
    main()
