"""Builds the MuJoCo model from the plan. Whatever moves is a mocap body; nothing is stepped."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

import mujoco
import numpy as np

from simulator import camera, lighting, plan, textures
from simulator.floor import room_indices
from simulator.plan import BLACK, CEILING, DOOR_HEIGHT, WALL_SKIN, WHITE, Colour, Pose

DECOR_SEED = 1995
UNSEEN_GROUP = 3  # MuJoCo does not draw this group, but rays hit it.
ORIGIN = Pose(0.0, 0.0, 0.0)
LEAF_THICKNESS = 0.04
BIN_BLUE = (0.10, 0.25, 0.75)
Span = tuple[float, float]


def yaw_quaternion(yaw: float) -> tuple[float, float, float, float]:
    """A turn about the vertical, as (w, x, y, z)."""
    return math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)


def build_model(width: int, height: int) -> mujoco.MjModel:
    """The whole office, with an off-screen buffer of the given size."""
    rng = np.random.default_rng(DECOR_SEED)
    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.visual.quality.numslices, spec.visual.quality.numstacks = 10, 4
    spec.visual.quality.numquads = 2
    spec.stat.extent = 10.0
    _add_materials(spec, rng)
    for room in plan.ROOMS.values():
        _add_room(spec.worldbody, room, rng)
    for opening in plan.OPENINGS:
        _add_surround(spec.worldbody, opening)
    for item in plan.FURNITURE:
        add_furniture(spec.worldbody, item)

    def movable(name: str) -> mujoco.MjsBody:
        return spec.worldbody.add_body(name=name, mocap=True)

    for name, door in plan.DOORS.items():
        _add_leaf(movable(name), door)
    for name, clothes in plan.PEOPLE.items():
        add_person(movable(name), clothes)
    add_round(movable("bin"), "cylinder", (0, 0, 0.35), (0.22, 0.35, 0), BIN_BLUE)
    for name in lighting.SUN_PATCHES:
        add_box(movable(name), ORIGIN, 1.7, 0.9, (0.0, 0.004), (1.0, 0.95, 0.8), "glow", alpha=0.4)
    movable("robot").add_camera(
        name="camera",
        pos=(0, 0, camera.HEIGHT),
        xyaxes=(0, -1, 0, math.sin(camera.TILT), 0, math.cos(camera.TILT)),
        fovy=math.degrees(camera.VERTICAL_FOV),
    )
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=False)
    for _ in range(lighting.LAMPS):
        spec.worldbody.add_light(cutoff=90, exponent=0, attenuation=(1, 0, 0.08), castshadow=False)
    return spec.compile()


def _add_materials(spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
    floors = textures.floor_textures(rng)
    for name, image in {**floors, **textures.panel_textures(rng)}.items():
        add_material(spec, name, image, texuniform=name in floors, specular=0)
    spec.add_material(name="glow", emission=0.8, specular=0)


def add_material(spec: mujoco.MjSpec, name: str, image: np.ndarray, **properties: Any) -> None:
    """A material that wears a texture of RGB in [0, 1]."""
    texture = spec.add_texture(
        name=name,
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        width=textures.SIZE,
        height=textures.SIZE,
        nchannel=3,
    )
    texture.data = (image.clip(0, 1) * 255).astype(np.uint8).tobytes()
    material = spec.add_material(name=name, **properties)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def add_box(
    body: mujoco.MjsBody,
    pose: Pose,
    length: float,
    thickness: float,
    heights: Span,
    colour: Colour,
    material: str = "",
    alpha: float = 1.0,
) -> mujoco.MjsGeom:
    """An upright slab along the pose's heading, turned so that a texture lies on its sides."""
    low, high = heights
    return body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=(pose.x, pose.y, (low + high) / 2),
        xyaxes=(math.cos(pose.yaw), math.sin(pose.yaw), 0, 0, 0, 1),
        size=(length / 2, (high - low) / 2, thickness / 2),
        rgba=(*colour, alpha),
        material=material,
    )


def add_round(
    body: mujoco.MjsBody, shape: str, centre: Sequence[float], size: Sequence[float], colour: Colour
) -> None:
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.upper()}")
    body.add_geom(type=kind, pos=centre, size=size, rgba=(*colour, 1))


def _add_room(world: mujoco.MjsBody, room: plan.Room, rng: np.random.Generator) -> None:
    middle = Pose((room.west + room.east) / 2, (room.south + room.north) / 2, 0.0)
    across, along = room.east - room.west, room.north - room.south
    world.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=(middle.x, middle.y, -0.01),
        size=(across / 2, along / 2, 0.01),
        rgba=(1, 1, 1, 1),
        material=room.floor,
    )
    add_box(world, middle, across, along, (CEILING, CEILING + 0.02), (0.6, 0.6, 0.58), "glow")
    for start, length in room.sides:
        for near, far in plan.wall_spans(start, length):
            wall, span = start.moved((near + far) / 2, WALL_SKIN / 2), far - near
            add_box(world, wall, span, WALL_SKIN, (0, CEILING), room.paint, "plaster")
            face = wall.moved(0, WALL_SKIN / 2)
            add_box(world, face, span, 0.02, (0, 0.1), (0.3, 0.28, 0.26))
            for _ in range(rng.binomial(int(span / 2), 0.55)):
                spot = face.moved(rng.uniform(-1, 1) * (span / 2 - 0.7))
                wide, low, tall = rng.uniform((0.4, 1.0, 0.4), (1.0, 1.3, 0.8))
                poster = f"poster{rng.integers(textures.POSTERS)}"
                add_box(
                    world, spot, wide, rng.uniform(0.01, 0.05), (low, low + tall), WHITE, poster
                )


def _add_surround(world: mujoco.MjsBody, opening: plan.Opening) -> None:
    """On each side of the wall, the lintel and, for a framed door, the frame."""
    frame = opening.frame if isinstance(opening, plan.Door) else None
    for side in (1, -1):
        face = opening.facing(side).moved(-WALL_SKIN / 2, turn=math.pi / 2)
        room = list(plan.ROOMS.values())[room_indices(np.array([face]))[0]]
        add_box(
            world, face, opening.width, WALL_SKIN, (DOOR_HEIGHT, CEILING), room.paint, "plaster"
        )
        if frame is not None:
            trim, top = face.moved(0, 0.012), DOOR_HEIGHT - 0.005
            add_box(world, trim, opening.width + 0.15, 0.08, (top, top + 0.08), frame)
            for sign in (1, -1):
                post = trim.moved(sign * (opening.width / 2 + 0.035))
                add_box(world, post, 0.08, 0.08, (0, top), frame)


def _add_leaf(body: mujoco.MjsBody, door: plan.Door) -> None:
    """The leaf runs along x from its hinge. Each face is a slab, lit by the room that it is in."""
    full, pane = (0.01, DOOR_HEIGHT), (1.0, 1.8)
    if door.finish == "glass":
        add_box(
            body, Pose(door.width / 2, 0, 0), door.width, 0.012, full, WHITE
        ).group = UNSEEN_GROUP
        return
    parts = [((0.0, door.width), full)]
    if door.window:
        left, glazed, right = pairwise((0.0, 0.22, door.width - 0.22, door.width))
        below, above = (full[0], pane[0]), (pane[1], full[1])
        parts = [(left, full), (right, full), (glazed, below), (glazed, above)]
        glass = Pose(door.width / 2, 0, 0)
        add_box(body, glass, glazed[1] - glazed[0], 0.01, pane, (0.7, 0.8, 0.8), alpha=0.2)
    for ((near, far), heights), side in product(parts, (1, -1)):
        face = Pose((near + far) / 2, side * LEAF_THICKNESS / 4, 0)
        add_box(body, face, far - near, LEAF_THICKNESS / 2, heights, door.colour, door.finish)
    add_box(body, Pose(door.width - 0.12, 0, 0), 0.13, 0.17, (1.0, 1.03), (0.7, 0.7, 0.68))


def add_furniture(world: mujoco.MjsBody, item: plan.Furniture) -> None:
    depth, width, height = item.size
    centre = item.pose.moved(0, turn=math.pi / 2)
    back = item.pose.moved(-0.4 * depth, turn=math.pi / 2)
    if item.kind == "plant":
        add_round(world, "cylinder", (*centre[:2], 0.25), (0.17, 0.25, 0), item.colour)
        add_round(world, "ellipsoid", (*centre[:2], height - 0.42), (0.24, 0.24, 0.45), plan.GREEN)
    elif item.kind in ("desk", "table"):
        add_box(world, centre, width, depth, (height - 0.04, height), item.colour)
        for sign in (1, -1):
            end = centre.moved(sign * (width / 2 - 0.05))
            add_box(world, end, 0.05, depth - 0.1, (0, height - 0.04), item.colour)
        if item.kind == "desk":
            add_box(world, back, 0.55, 0.04, (height + 0.06, height + 0.42), BLACK)
    elif item.kind in ("chair", "sofa"):
        add_box(
            world, centre, width, depth, (0.4 if item.kind == "chair" else 0, 0.47), item.colour
        )
        add_box(world, back, width, 0.2 * depth, (0.47, height), item.colour)
        add_box(world, centre, 0.07, 0.07, (0, 0.4), BLACK)
    else:
        add_box(world, centre, width, depth, (0, height), item.colour, "cupboard")
        if item.kind == "shelf":
            front = centre.moved(0, -depth / 2)
            add_box(world, front, width - 0.08, 0.01, (0.08, height - 0.05), WHITE, "books")


def add_person(body: mujoco.MjsBody, clothes: plan.Clothes) -> None:
    """Legs in mid-stride, arms, torso, head and hair, facing along x."""
    parts: list[tuple[str, Sequence[float], Sequence[float], Colour]] = [
        ("ellipsoid", (0, 0, 1.16), (0.14, 0.21, 0.38), clothes.top),
        ("ellipsoid", (0, 0, 1.38), (0.11, 0.25, 0.11), clothes.top),
        ("ellipsoid", (0.01, 0, 1.62), (0.095, 0.085, 0.12), clothes.skin),
        ("ellipsoid", (-0.02, 0, 1.66), (0.1, 0.092, 0.1), (0.16, 0.11, 0.08)),
    ]
    for side in (1, -1):
        parts += [
            ("capsule", (0.05 * side, 0.1 * side, 0.48), (0.085, 0.4, 0), clothes.trousers),
            ("capsule", (-0.03 * side, 0.25 * side, 1.12), (0.05, 0.26, 0), clothes.top),
        ]
    scale = clothes.height / 1.76
    for shape, centre, size, colour in parts:
        add_round(body, shape, [scale * v for v in centre], [scale * v for v in size], colour)
