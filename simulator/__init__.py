"""A simulated office with a colour camera and a 24-sonar ring. See docs/simulator.md."""

import os

# MuJoCo and Mesa read these when they load: no display, and render on the calling thread.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LP_NUM_THREADS", "0")

from simulator.bags import write_bag, write_door_map, write_truth
from simulator.datasets import DATA_SETS, T1, paper_data_sets
from simulator.drives import Frame, approach
from simulator.floor import OccupancyMap, occupancy_map
from simulator.localiser import Localiser
from simulator.office import Observation, Office, Scene
from simulator.plan import (
    AJAR,
    DOOR_HEIGHT,
    DOORS,
    GLASS_DOOR,
    PEOPLE,
    ROOMS,
    VISIBLE_DOORS,
    Door,
    Pose,
)
from simulator.snapshots import Snapshot, door_angle, teaching_snapshots

__all__ = [
    "AJAR",
    "DATA_SETS",
    "DOORS",
    "DOOR_HEIGHT",
    "GLASS_DOOR",
    "PEOPLE",
    "ROOMS",
    "T1",
    "VISIBLE_DOORS",
    "Door",
    "Frame",
    "Localiser",
    "Observation",
    "OccupancyMap",
    "Office",
    "Pose",
    "Scene",
    "Snapshot",
    "approach",
    "door_angle",
    "occupancy_map",
    "paper_data_sets",
    "teaching_snapshots",
    "write_bag",
    "write_door_map",
    "write_truth",
]
