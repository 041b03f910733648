"""A ring of 24 sonars, with the faults of a real one.

The measured constants come from the 5,456 scans of UCI's Wall-Following Robot Navigation data
(Freire, Veloso, Barreto). A reading is *steady* when the same beam's readings just before and after
it are echoes within 5 cm of each other; their mean then stands for the true range.
"""

from __future__ import annotations

import math

import mujoco
import numpy as np

from simulator.plan import Pose
from tc_perception.layout import DEFAULT_BEAMS as BEAMS
from tc_perception.layout import DEFAULT_MAX_RANGE as MAX_RANGE

# Measured on steady readings. The rates are per metre of true range.
NOISE = 0.007  # The deviation of errors under 10 cm, over sqrt(1.5) for the neighbours' own noise.
DROPOUT_RATE = 0.0062  # No echo.
LONG_RATE = 0.0092  # An echo over 10 cm late, as after a second bounce.
SHORT_RATE = 0.0080  # An echo over 10 cm early, as from cross-talk.

# Assumed, since the table has no geometry. Together they give about its share of silent beams.
CONE = math.radians(20)
GLANCING = math.radians(40)  # A ray that meets a surface further from square than this is lost.
GLANCING_SPREAD = math.radians(4)
SECOND_BOUNCE = 0.5  # The share of lost beams that come back late, by another path.

RAYS = 7
HEIGHT = 0.44
MIN_RANGE = 0.15
FAULT_MARGIN = 0.1

_ANGLES = np.add.outer(np.arange(BEAMS) * math.tau / BEAMS, np.linspace(-CONE / 2, CONE / 2, RAYS))


def cast(model: mujoco.MjModel, data: mujoco.MjData, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """Each ray's distance (inf for a miss) and angle of incidence, as BEAMS x RAYS arrays."""
    angles = _ANGLES.ravel() + pose.yaw
    rays = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])
    geoms, distances = np.empty(len(rays), np.int32), np.empty(len(rays))
    normals = np.zeros_like(rays)
    origin = np.array([pose.x, pose.y, HEIGHT])
    outputs = (geoms, distances, normals.ravel())
    mujoco.mj_multiRay(
        model, data, origin, rays.ravel(), None, True, -1, *outputs, len(rays), MAX_RANGE
    )
    distances[geoms < 0] = np.inf
    incidence = np.arccos(np.minimum(abs((rays * normals).sum(axis=1)), 1))
    # Somewhere on a leg, a pot or the bin, the surface is square to the beam.
    incidence[model.geom_type[geoms] != mujoco.mjtGeom.mjGEOM_BOX] = 0
    return distances.reshape(BEAMS, RAYS), incidence.reshape(BEAMS, RAYS)


def listen(distances: np.ndarray, incidence: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The first echo in each cone, then the faults: float32 metres, +inf for no echo."""
    heard = incidence < rng.normal(GLANCING, GLANCING_SPREAD, (BEAMS, 1))
    ranges = np.where(heard, distances, np.inf).min(axis=1)
    nearest = np.minimum(distances.min(axis=1), MAX_RANGE)
    bounced = ~heard.any(axis=1) & (rng.random(BEAMS) < SECOND_BOUNCE)
    ranges[bounced] = _between(nearest + FAULT_MARGIN, MAX_RANGE + FAULT_MARGIN, rng)[bounced]

    true = np.where(ranges < MAX_RANGE, ranges, 0.0)
    limits = np.outer(np.cumsum([DROPOUT_RATE, LONG_RATE, SHORT_RATE]), true)
    faults = [
        np.full(BEAMS, np.inf),
        _between(true + FAULT_MARGIN, MAX_RANGE, rng),
        _between(MIN_RANGE, true - FAULT_MARGIN, rng),
    ]
    ranges = np.select(list(rng.random(BEAMS) < limits), faults, ranges)
    ranges = np.maximum(ranges + rng.normal(0, NOISE, BEAMS), MIN_RANGE)
    return np.where(ranges < MAX_RANGE, ranges, np.inf).astype(np.float32)


def _between(
    low: np.ndarray | float, high: np.ndarray | float, rng: np.random.Generator
) -> np.ndarray:
    return low + rng.random(BEAMS) * (high - low)
