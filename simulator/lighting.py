"""The light of one moment, drawn from a seed: daylight, lamps, each room's share, sun patches."""

from __future__ import annotations

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from simulator import plan
from simulator.floor import random_pose

LAMPS = 3
SUN_PATCHES = {f"sun_{room}": room for room in plan.ROOMS}
UNLIT_SHARE = 0.15
SUNNY_SHARE = 0.35


def tint(warmth: np.ndarray) -> np.ndarray:
    """RGB factors from bluish daylight (warmth -1) to tungsten (+1), the largest being 1."""
    factors = 1 + np.multiply.outer(warmth, (0.14, 0.0, -0.2))
    return factors / factors.max(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Light:
    """`rooms` holds an RGB factor for each room, so light stops at the walls."""

    rooms: np.ndarray
    ambient: float
    directions: np.ndarray
    positions: np.ndarray
    colours: np.ndarray
    sun_patches: dict[str, plan.Pose]

    @classmethod
    def of(cls, seed: int) -> Light:
        rng = np.random.default_rng([seed, LAMPS])
        count = len(plan.ROOMS)
        levels = rng.uniform(0.45, 1.0) * rng.uniform(0.6, 1.0, count)
        levels[rng.random(count) < UNLIT_SHARE] *= 0.45
        warmth = rng.uniform(-0.7, 0.7) + rng.uniform(-0.4, 0.4, count)
        azimuth = rng.uniform(-math.pi, math.pi)
        daylight = (math.cos(azimuth), math.sin(azimuth), -rng.uniform(0.4, 1.5))
        directions = np.array([daylight, *[(0, 0, -1)] * LAMPS])
        strengths = rng.uniform(0.15, 0.5, (1 + LAMPS, 1))
        return cls(
            rooms=levels[:, None] * tint(warmth),
            ambient=rng.uniform(0.4, 0.6),
            directions=directions / np.linalg.norm(directions, axis=1, keepdims=True),
            positions=rng.uniform((3, 1, 2.7), (19, 12, 3.0), (1 + LAMPS, 3)),
            colours=strengths * tint(rng.uniform(-1, 1, 1 + LAMPS)),
            sun_patches={
                name: _sun_patch(rng, room, azimuth)
                for name, room in SUN_PATCHES.items()
                if rng.random() < SUNNY_SHARE
            },
        )

    def shine(self, model: mujoco.MjModel) -> None:
        """Sets the model's light sources: daylight first, then the lamps."""
        model.vis.headlight.active = 0
        model.light_dir[:] = self.directions
        model.light_pos[:] = self.positions
        model.light_diffuse[:] = self.colours
        model.light_specular[:] = 0
        model.light_ambient[0] = self.ambient


def _sun_patch(rng: np.random.Generator, room: str, azimuth: float) -> plan.Pose:
    return random_pose(rng, room)._replace(yaw=azimuth)
