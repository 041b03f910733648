"""Labelled pictures of random doors, each with the crop that a robot or a user would give."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from simulator.model import yaw_quaternion
from simulator.office import OFF_STAGE
from simulator.plan import AJAR, Pose
from simulator.random_doors.photograph import develop, relight
from simulator.random_doors.rooms import NEAR_DEPTH, Site, random_site
from tc_perception.crop import Crop, Lens
from tc_perception.labels import CLOSED, NO_DOOR, OPEN

PIXELS = 280
DEGREES = {CLOSED: (0, 0), AJAR: (4, 30), OPEN: (62, 115)}
PEOPLE_SHARE = 0.15
# A doorway's crop is where the door map places it, or a box drawn round it. Other crops show a
# room with a small door somewhere, the wall beside the door, or no door at all.
MAPPED, BOX, ROOM, BESIDE, AWAY = "mapped", "box", "room", "beside", "away"
VIEWS = [*product((CLOSED, OPEN), (MAPPED, BOX, BOX)), *product((AJAR, OPEN), (MAPPED,))]
VIEWS += [(AJAR, BOX), (CLOSED, ROOM), (OPEN, ROOM), (CLOSED, BESIDE), (OPEN, AWAY)]


class DoorView(NamedTuple):
    """`state` is open, closed or ajar, or no_door if the crop is not that of a doorway."""

    rgb: np.ndarray
    crop: Crop
    state: str


class _Camera(NamedTuple):
    """`axes` has the optical frame's axes as columns. `focal` is in picture widths."""

    place: np.ndarray
    axes: np.ndarray
    focal: float

    def project(self, points: np.ndarray) -> np.ndarray:
        rays = (points - self.place) @ self.axes
        return 0.5 + self.focal * rays[:, :2] / np.maximum(rays[:, 2:], 0.05)


class Studio:
    """Holds the OpenGL context. A door's views depend on its seed alone."""

    def __enter__(self) -> Studio:
        self._gl = mujoco.GLContext(PIXELS, PIXELS)
        return self

    def __exit__(self, *_: object) -> None:
        self._gl.free()

    def views(self, seed: int) -> Iterator[DoorView]:
        """One door in each of VIEWS, each time in another light and from another place."""
        rng = np.random.default_rng(seed)
        site = random_site(rng, PIXELS)
        data, scene = mujoco.MjData(site.model), mujoco.MjvScene(site.model, site.model.ngeom)
        self._gl.make_current()
        context = mujoco.MjrContext(site.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        try:
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
            for state, framing in VIEWS:
                tips = _set_scene(site, data, state, rng)
                camera = _camera(site, framing, rng)
                rgb, points = _render(site.model, data, scene, context, camera)
                beyond = np.clip((points[..., 1] - site.thickness - 0.03) / 0.5, 0, 1)
                gain = math.exp(rng.uniform(0, 1.5) if site.outdoors else rng.normal(-0.4, 1.1))
                rgb = develop(relight(rgb, points, beyond, gain, rng), rng)
                if framing in (MAPPED, BOX):
                    yield DoorView(rgb, _framed(site, tips, camera, framing, rng), state)
                else:
                    box = rng.uniform((0, 0, 0.75, 0.9), (0.25, 0.1, 1, 1)).tolist()
                    yield DoorView(rgb, Crop.of_region(box), NO_DOOR)
        finally:
            context.free()


def _set_scene(site: Site, data: mujoco.MjData, state: str, rng: np.random.Generator) -> np.ndarray:
    """Places the leaves, the person and the lights, and gives the corners of the leaves' edges."""
    model, tips, reach = site.model, [], site.width / len(site.hinges)

    def place(name: str, pose: Pose) -> None:
        index = model.body(name).mocapid[0]
        data.mocap_pos[index], data.mocap_quat[index] = (*pose[:2], 0), yaw_quaternion(pose.yaw)

    for number, side in enumerate(site.hinges):
        angle = math.radians(rng.uniform(*DEGREES[state]))
        if state == OPEN and rng.random() < 0.2:
            angle = math.radians(rng.uniform(115, 172))
        y = {1: site.thickness - 0.02, -1: 0.0, 0: site.thickness / 2}[site.swing]
        hinge = Pose(side * site.width / 2, y, math.pi * (side > 0))
        slide = 0 if site.swing else reach * min(angle / (math.pi / 2), 1)
        hinge = hinge.moved(-slide, turn=-side * site.swing * angle)
        place(f"leaf{number}", hinge)
        tips += [(*hinge.moved(reach)[:2], z) for z in (0, site.height)]
    person = OFF_STAGE
    if rng.random() < PEOPLE_SHARE * (1.5 if state == OPEN else 0.5):
        y = rng.uniform(-0.8, 1.0) if state == OPEN else -rng.uniform(0.4, 0.8)
        person = Pose(rng.uniform(-0.6, 0.6) * site.width, y, rng.uniform(0, math.tau))
    place("person", person)

    model.vis.headlight.active = 0
    model.light_dir[0] = rng.uniform((-1, -0.3, -1), (1, 1, -0.2))
    model.light_pos[1:] = rng.uniform((-1.5, 0.5, 1.2), (1.5, 2.5, 2.3), (2, 3))
    model.light_pos[1, 1] *= -1
    model.light_diffuse[:] = model.light_specular[:] = rng.uniform(0.05, 0.45, (3, 1))
    model.light_ambient[0] = rng.uniform(0.25, 0.5)
    return np.array(tips)


def _aimed(place: np.ndarray, target: np.ndarray, roll: float, focal: float) -> _Camera:
    ahead = (target - place) / np.linalg.norm(target - place)
    right = np.cross(ahead, (0, 0, 1))
    right = Rotation.from_rotvec(roll * ahead).apply(right / np.linalg.norm(right))
    return _Camera(place, np.column_stack([right, np.cross(ahead, right), ahead]), focal)


def _camera(site: Site, framing: str, rng: np.random.Generator) -> _Camera:
    if framing == AWAY:
        return _facing_away(site, rng)
    distance, bearing = 1.2 + 4.3 * rng.random() ** 1.7, rng.uniform(-0.65, 0.65)
    target = np.array([0, 0, 1.05]) + rng.normal(0, (0.15, 0, 0.2))
    span = max(rng.uniform(1.7, 3.6), 1.3 * site.width)
    if framing == MAPPED:  # A robot's low camera often misses the doorway's top.
        target[2] -= rng.uniform(0, 0.7)
    elif framing == ROOM:
        distance, span = rng.uniform(2.5, 6), rng.uniform(3.4, 6) * math.sqrt(site.width)
        target += rng.uniform(-span, span, 3) * (0.25, 0, 0.15)
    elif framing == BESIDE:
        target[0] = math.copysign(
            site.width / 2 + span * rng.uniform(0.3, 0.6), sum(site.walls) * rng.uniform(-1, 5)
        )
    x = np.clip(distance * math.sin(bearing), site.walls[0] + 0.25, site.walls[1] - 0.25)
    place = np.array([x, -distance * math.cos(bearing), rng.uniform(0.25, 1.7)])
    return _aimed(place, target, rng.normal(0, 0.05), max(distance / span, 0.6))


def _facing_away(site: Site, rng: np.random.Generator) -> _Camera:
    """In either room with the doorway behind the camera, or with the camera far from upright."""
    if rng.random() < 0.5:
        place = rng.uniform((-0.4, -2.5, 1), (0.4, min(site.depth, 2), 2.3))
        ahead = rng.uniform((-1, -1, -2), (1, 1, 0.5))
        return _aimed(place, place + ahead, rng.uniform(1, math.tau - 1), rng.uniform(0.3, 0.8))
    way = 1 if site.depth > 2 and not site.second_door and rng.random() < 0.85 else -1
    place = np.array(
        [0, 0.5 if way > 0 else -rng.uniform(1, NEAR_DEPTH - 1), rng.uniform(0.3, 1.7)]
    )
    ahead = rng.uniform((-1.5, 0.6, -0.6), (1.5, 1, 0.3)) * (1, way, 1)
    return _aimed(place, place + ahead, rng.normal(0, 0.05), rng.uniform(0.8, 2.5))


def _render(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    scene: mujoco.MjvScene,
    context: mujoco.MjrContext,
    camera: _Camera,
) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and each pixel's place."""
    index = model.body("camera").mocapid[0]
    data.mocap_pos[index] = camera.place
    mujoco.mju_mat2Quat(data.mocap_quat[index], (camera.axes * (1, -1, -1)).ravel())
    model.cam_fovy[0] = math.degrees(2 * math.atan(0.5 / camera.focal))
    for step in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
        step(model, data)
    view, viewport = mujoco.MjvCamera(), mujoco.MjrRect(0, 0, PIXELS, PIXELS)
    view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    everything = mujoco.mjtCatBit.mjCAT_ALL
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, view, everything, scene)
    mujoco.mjr_render(viewport, scene, context)
    rgb, depth = np.empty((PIXELS, PIXELS, 3), np.uint8), np.empty((PIXELS, PIXELS), np.float32)
    mujoco.mjr_readPixels(rgb, depth, viewport, context)
    near, far = scene.camera[0].frustum_near, scene.camera[0].frustum_far
    depth = near / (1 - depth[::-1] * (1 - near / far))
    slopes = ((np.arange(PIXELS) + 0.5) / PIXELS - 0.5) / camera.focal
    rays = np.dstack([*np.meshgrid(slopes, slopes), np.ones_like(depth)]) @ camera.axes.T
    return rgb[::-1], (camera.place + rays * depth[..., None]).astype(np.float32)


def _framed(
    site: Site,
    tips: np.ndarray,
    camera: _Camera,
    framing: str,
    rng: np.random.Generator,
) -> Crop:
    if framing == MAPPED:
        width, height = np.exp(rng.normal(0, 0.05, 2)) * (site.width, site.height)
        corner = np.array([rng.normal(0, 0.09) - width / 2, 0, height + rng.normal(0, 0.04)])
        columns = np.column_stack([(width, 0, 0), (0, 0, -height), corner - camera.place])
        lens = Lens(camera.focal, camera.focal, 0.5, 0.5)
        return Crop(tuple((camera.axes.T @ columns).flat), lens)
    corners = _corners(site)
    points = camera.project(np.vstack([corners, tips]) if rng.random() < 0.7 else corners)
    low, high = points.min(0).clip(0, 0.6), points.max(0).clip(0.4, 1)
    loosest = (0.45, 0.15) if rng.random() < 0.25 else (0.2, 0.08)
    margins = rng.uniform((-0.03, -0.02), loosest, (2, 2)) * (high - low)
    return Crop.of_region(np.concatenate([low - margins[0], high + margins[1]]).clip(0, 1).tolist())


def _corners(site: Site) -> np.ndarray:
    return np.array([(-0.5, 0, 0), (-0.5, 0, 1), (0.5, 0, 1), (0.5, 0, 0)]) * (
        site.width,
        0,
        site.height,
    )
