"""A random door in its wall, with a room before it and a room or the outdoors beyond.

The wall's near face is at y = 0, the doorway is centred on x = 0, and the viewer has y < 0.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import mujoco
import numpy as np

from simulator import plan
from simulator.model import add_box, add_furniture, add_person, add_round
from simulator.plan import WHITE, Colour, Pose
from simulator.random_doors import materials
from simulator.random_doors.leaves import Leaf
from simulator.random_doors.materials import any_colour, furnishing_colour, pale_colour, wood_colour

NEAR_DEPTH = 7.0


class Site(NamedTuple):
    """`hinges` has each leaf's side, -1 for the left. `swing` is 1 away from the viewer, -1 toward
    them and 0 for sliding leaves. `walls` are the x of the near room's side walls."""

    model: mujoco.MjModel
    width: float
    height: float
    thickness: float
    hinges: tuple[int, ...]
    swing: int
    walls: tuple[float, float]
    depth: float
    outdoors: bool
    second_door: bool


def random_site(rng: np.random.Generator, pixels: int) -> Site:
    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth = spec.visual.global_.offheight = pixels
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.visual.quality.numslices, spec.visual.quality.numstacks = 8, 4
    spec.visual.quality.numquads = 2
    spec.stat.extent = 10.0
    materials.add_materials(spec, rng)
    world = spec.worldbody

    hinges = (-1, 1) if rng.random() < 0.15 else (int(rng.choice((-1, 1))),)
    width = rng.uniform(1.2, 1.9) if len(hinges) == 2 else rng.uniform(0.68, 1.1)
    height, thickness, ceiling = rng.uniform((1.95, 0.08, 2.4), (2.2, 0.3, 3.2))
    swing = int(rng.choice((1, -1, 0), p=(0.48, 0.42, 0.1)))
    outdoors, second_door = rng.random() < 0.13, rng.random() < 0.25
    depth = 9.0 if outdoors else 0.9 + 6 * rng.random() ** 1.5
    if lift := rng.random() < 0.05:
        hinges, swing, outdoors, second_door, depth = (-1, 1), 0, False, False, rng.uniform(1.3, 2)
    near, far = (width / 2 + 0.12 + 3.5 * rng.random(2) ** power for power in (1.2, 1.8))
    far = np.minimum(far, width / 2 + 0.4) if lift else far
    walls, beyond = (-near[0], near[1]), (-9, 9) if outdoors else (-far[0], far[1])

    paint = pale_colour(rng) if rng.random() < 0.85 else any_colour(rng)
    floor = furnishing_colour(rng)
    _add_room(world, "near", walls, (-NEAR_DEPTH, 0), ceiling, paint, floor, rng)
    for side in (-1, 1):
        wall = Pose(side * (width / 2 + 5), thickness / 2, 0)
        add_box(world, wall, 10, thickness, (0, ceiling), paint, "near_wall")
        skirting = wall.moved(side * 0.05, -thickness / 2)
        add_box(world, skirting, 10, 0.02, (0, 0.09), floor)
    add_box(
        world, Pose(0, thickness / 2, 0), width, thickness, (height, ceiling), paint, "near_wall"
    )
    same_floor = rng.random() < 0.5
    _add_floor(
        world, (0, depth + 1), *((floor, "near") if same_floor else (wood_colour(rng), "far"))
    )
    if outdoors:
        add_box(world, Pose(0, depth, 0), 24, 0.1, (0, 7), WHITE, "outdoors")
    else:
        far_paint = paint if rng.random() < 0.4 else pale_colour(rng)
        _add_room(
            world, "far", beyond, (depth + thickness, thickness), ceiling, far_paint, None, rng
        )

    finish = str(rng.choice(list(materials.FINISHES), p=list(materials.FINISHES.values())))
    colour = (pale_colour(rng), any_colour(rng), paint)[rng.choice(3, p=(0.45, 0.4, 0.15))]
    colour = wood_colour(rng) if finish == "wood" else colour
    if lift:
        finish, colour = "metal", pale_colour(rng)
    trim = colour if rng.random() < 0.6 else furnishing_colour(rng)
    if rng.random() < 0.9:
        _add_frame(world, Pose(0, thickness / 2, 0), width, height, thickness, trim, rng)
    leaf_seed, gap = rng.integers(2**32), rng.uniform(0.002, 0.01)
    for number in range(len(hinges)):
        body = world.add_body(name=f"leaf{number}", mocap=True)
        leaf = Leaf(body, width / len(hinges) - gap, height - gap, colour, finish)
        leaf.build(np.random.default_rng(leaf_seed), plain=lift)
    if second_door and not outdoors:
        x = rng.uniform(-0.9, 0.9)
        body = world.add_body(pos=(x - 0.4, depth + thickness - 0.09, 0))
        Leaf(body, 0.8, height, colour, finish).build(rng)
        _add_frame(world, Pose(x, depth + thickness - 0.09, 0), 0.8, height, 0.05, trim, rng)

    for _ in range(rng.integers(3 + int(3 * depth)) if rng.random() < 0.85 and not lift else 0):
        x, y = rng.uniform(*np.clip(beyond, -3, 3)), rng.uniform(min(1.3, depth), depth) + thickness
        _add_clutter(world, Pose(x, y, rng.choice(4) * math.pi / 2 + rng.normal(0, 0.2)), rng)
    for side in rng.choice((-1, 1), rng.integers(10)):
        out = 0.1 + 1.2 * rng.random() ** 3
        x = side * (width / 2 + 0.7 * out + rng.uniform(0.45, 1.6))
        _add_clutter(world, Pose(x, -out, -math.pi / 2), rng)
    if rng.random() < 0.2:  # It hides a part of the doorway's foot.
        x, y = rng.choice((-1, 1)) * rng.uniform(0.35, 0.8), -rng.uniform(0.4, 1)
        _add_heap(world, Pose(x, y, rng.uniform(0, math.pi)), int(rng.integers(1, 3)), rng)
    for side in rng.choice((-1, 1), rng.integers(6)):
        _add_hanging(world, Pose(side * (width / 2 + rng.uniform(0.65, 1.8)), 0, 0), rng)

    clothes = plan.Clothes(
        any_colour(rng), any_colour(rng), wood_colour(rng), rng.uniform(1.5, 1.9)
    )
    add_person(world.add_body(name="person", mocap=True), clothes)
    world.add_body(name="camera", mocap=True).add_camera(name="camera")
    world.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=False)
    for _ in range(2):
        world.add_light(cutoff=180, exponent=0, attenuation=(1, 0, 0.1), castshadow=False)
    site = width, height, thickness, hinges, swing, walls, depth, outdoors, second_door
    return Site(spec.compile(), *site)


def _add_floor(world: mujoco.MjsBody, ys: tuple[float, float], colour: Colour, room: str) -> None:
    world.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=(0, sum(ys) / 2, -0.01),
        size=(9, abs(ys[1] - ys[0]) / 2, 0.01),
        rgba=(*colour, 1),
        material=f"{room}_floor",
    )


def _add_room(
    world: mujoco.MjsBody,
    name: str,
    xs: tuple[float, float],
    ys: tuple[float, float],
    ceiling: float,
    paint: Colour,
    floor: Colour | None,
    rng: np.random.Generator,
) -> None:
    """Three walls and a ceiling. `ys` runs from the end wall to the door's wall."""
    middle, across, along = Pose(sum(xs) / 2, sum(ys) / 2, 0), xs[1] - xs[0], abs(ys[1] - ys[0])
    if floor:
        _add_floor(world, ys, floor, name)
    add_box(world, middle, across, along, (ceiling, ceiling + 0.02), (0.6, 0.6, 0.58), "glow")
    add_box(world, middle, 0.5, 0.5, (ceiling - 0.04, ceiling), WHITE, "glow")
    walls = [(Pose(x, middle.y, math.pi / 2), along) for x in xs]
    skirting = furnishing_colour(rng)
    for wall, length in [*walls, (Pose(middle.x, ys[0], 0), across)]:
        add_box(world, wall, length, 0.02, (0, ceiling), paint, f"{name}_wall")
        add_box(world, wall, length, 0.05, (0, 0.09), skirting)
        for _ in range(rng.integers(2 + int(length / 1.5)) if length > 1.2 else 0):
            _add_hanging(world, wall.moved(rng.uniform(-1, 1) * (length / 2 - 0.6)), rng)


def _add_frame(
    world: mujoco.MjsBody,
    centre: Pose,
    width: float,
    height: float,
    thickness: float,
    colour: Colour,
    rng: np.random.Generator,
) -> None:
    wide, deep = rng.uniform(0.04, 0.13), thickness + rng.uniform(0.02, 0.06)
    add_box(world, centre, width + 2 * wide, deep, (height - 0.002, height + wide), colour, "paint")
    for side in (-1, 1):
        post = centre.moved(side * (width / 2 + wide / 2 - 0.002))
        add_box(world, post, wide, deep, (0, height), colour, "paint")


def _add_hanging(world: mujoco.MjsBody, place: Pose, rng: np.random.Generator) -> None:
    """A picture, a window, a curtain or shelves, on both faces of a wall."""
    wide, low, tall, deep, kind = rng.uniform((0.2, 0.8, 0.2, 0.06, 0), (0.9, 1.4, 0.9, 0.08, 1))
    if kind < 0.5:
        add_box(world, place, wide + 0.06, deep, (low - 0.03, low + tall + 0.03), any_colour(rng))
        picture = rng.choice(materials.PICTURES)
        add_box(world, place, wide, deep + 0.01, (low, low + tall), WHITE, picture)
    elif kind < 0.7:
        add_box(world, place, wide + 0.3, deep, (low, 2.1), WHITE, rng.choice(("glow", "outdoors")))
        add_box(world, place, 0.04, deep + 0.02, (low, 2.1), pale_colour(rng))
    elif kind < 0.85:
        add_box(
            world, place, wide, 2 * deep, (low - 0.7, 1.7 + tall / 2), any_colour(rng), "curtain"
        )
    else:
        add_box(world, place, wide, 4 * deep, (low - 0.6, low + tall), WHITE, "books")


def _add_clutter(world: mujoco.MjsBody, place: Pose, rng: np.random.Generator) -> None:
    """A piece of furniture, or a heap of things."""
    if rng.random() < 0.5:
        kind = str(rng.choice(list(plan.FURNITURE_SIZES)))
        add_furniture(world, plan.Furniture(kind, place, furnishing_colour(rng)))
    else:
        _add_heap(world, place, int(rng.integers(1, 6)), rng)


def _add_heap(world: mujoco.MjsBody, place: Pose, count: int, rng: np.random.Generator) -> None:
    top = 0.0
    for _ in range(count):
        (wide, deep, tall), colour = rng.uniform(0.08, 0.6, 3), furnishing_colour(rng)
        spot = place.moved(*rng.normal(0, 0.1, 3))
        if rng.random() < 0.6:
            add_box(
                world, spot, wide, deep, (top, top + tall), colour, rng.choice(materials.CLUTTER)
            )
        else:
            centre, size = (spot.x, spot.y, top + tall / 2), (wide / 3, tall / 2, tall / 2)
            add_round(world, rng.choice(("cylinder", "ellipsoid")), centre, size, colour)
        top += tall
