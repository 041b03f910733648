"""The pictures in docs/simulator.md."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from simulator import plan
from simulator.datasets import paper_data_sets
from simulator.floor import MARGIN, occupancy_map
from simulator.office import Office
from simulator.snapshots import teaching_snapshots
from tc_perception.labels import CLOSED, OPEN

TILE = (176, 132)


def _captioned(rgb: np.ndarray, caption: str) -> np.ndarray:
    tile = cv2.resize(rgb, TILE, interpolation=cv2.INTER_AREA)
    tile = cv2.copyMakeBorder(tile, 2, 20, 2, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    cv2.putText(tile, caption, (3, TILE[1] + 16), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 0))
    return tile


def write_contact_sheet(path: Path) -> None:
    """Each door in each state, every view in its own light; then the paper's other data sets."""
    rows = []
    with Office() as office:
        for row, state in enumerate((CLOSED, plan.AJAR, OPEN)):
            tiles = []
            for light, door in enumerate(plan.DOORS, row * len(plan.DOORS)):
                (view,) = teaching_snapshots(office, door, state, 1, light=light)
                tiles.append(_captioned(view.rgb, f"{door}: {state}"))
            rows.append(np.hstack(tiles))
        sets = list(paper_data_sets(office, 1).items())[: len(plan.DOORS)]
    rows.append(np.hstack([_captioned(data.images[0], name) for name, data in sets]))
    cv2.imwrite(str(path), cv2.cvtColor(np.vstack(rows), cv2.COLOR_RGB2BGR))


def write_floor_plan(path: Path) -> None:
    """The occupancy map, with room names and each leaf half open."""
    figure = Figure(figsize=(9, 5.7), layout="constrained")
    axes = figure.subplots()
    extent = (-MARGIN, plan.WIDTH + MARGIN, -MARGIN, plan.DEPTH + MARGIN)
    axes.imshow(occupancy_map().cells, cmap="Greys", vmax=140, origin="lower", extent=extent)
    for name, room in plan.ROOMS.items():
        x, y = (room.west + room.east) / 2, (room.south + room.north) / 2
        axes.text(x, y + 0.7, name.upper(), ha="center", color="grey")
    for name, door in plan.DOORS.items():
        hinge = door.leaf(np.pi / 4)
        tip, caption = hinge.moved(door.width), door.centre.moved(-1.0)
        axes.plot((hinge.x, tip.x), (hinge.y, tip.y), color="tab:red")
        axes.text(caption.x, caption.y, name, ha="center", va="center", color="tab:red", size=9)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    figure.savefig(path, dpi=90)
