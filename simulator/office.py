"""The office that a benchmark holds: set a scene, then look and listen from any pose."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import mujoco
import numpy as np

from simulator import camera, plan, sonar
from simulator.floor import room_indices
from simulator.lighting import SUN_PATCHES, Light
from simulator.model import UNSEEN_GROUP, build_model, yaw_quaternion
from simulator.plan import Pose

WIDE_OPEN = math.pi / 2
OFF_STAGE = Pose(-100.0, -100.0, 0.0)


@dataclass(frozen=True)
class Scene:
    """All that can change. `light` is a seed; `doors` has angles from shut, 90° if left out."""

    light: int = 0
    doors: Mapping[str, float] = field(default_factory=dict)
    people: Mapping[str, Pose] = field(default_factory=dict)
    bin: plan.Point | None = None

    def __post_init__(self) -> None:
        for given, known in ((self.doors, plan.DOORS), (self.people, plan.PEOPLE)):
            if strangers := set(given) - set(known):
                raise ValueError(f"There is no {min(strangers)!r}. Choose from {', '.join(known)}.")


class Observation(NamedTuple):
    rgb: np.ndarray
    ranges: np.ndarray


class Office:
    """The same calls after the same `reseed` give the same observations.

    Camera and sonar draw their noise apart, so the ranges do not depend on what was rendered.
    """

    def __init__(self, width: int = 320, height: int = 240, seed: int = 0) -> None:
        self.width, self.height = width, height
        self._model = build_model(width, height)
        self._data = mujoco.MjData(self._model)
        self._colours = self._model.geom_rgba[:, :3].copy()
        self._groups = self._model.geom_group.copy()
        self._camera = camera.Camera(width, height)
        self._renderer: mujoco.Renderer | None = None
        self.scene = Scene()
        self._light = Light.of(self.scene.light)
        self.set_scene(self.scene)
        self.reseed(seed)

    def __enter__(self) -> Office:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the OpenGL context, which is made by the first picture."""
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None

    def reseed(self, seed: int) -> None:
        """Restarts the sensors' noise and the camera's exposure."""
        self._camera_rng, self._sonar_rng = (np.random.default_rng([seed, i]) for i in (1, 2))
        self._camera.reset()

    def set_scene(self, scene: Scene) -> None:
        if scene.light != self.scene.light:
            self._light = Light.of(scene.light)
        self.scene = scene
        self._light.shine(self._model)
        for name in SUN_PATCHES:
            self._place(name, self._light.sun_patches.get(name, OFF_STAGE))
        for name, door in plan.DOORS.items():
            self._place(name, door.leaf(scene.doors.get(name, WIDE_OPEN)))
        for name in plan.PEOPLE:
            self._place(name, Pose(*scene.people.get(name, OFF_STAGE)))
        self._place("bin", OFF_STAGE if scene.bin is None else Pose(*scene.bin, 0.0))
        mujoco.mj_kinematics(self._model, self._data)
        self._model.geom_rgba[:, :3] = self._colours * self._light.rooms[self._lit_by()]

    def observe(self, pose: Pose, dt: float | None = None) -> Observation:
        return Observation(self.picture(pose, dt), self.sonar(pose))

    def sonar(self, pose: Pose) -> np.ndarray:
        """24 ranges from the robot's centre, beam 0 forward, counter-clockwise; +inf is no echo."""
        return sonar.listen(*sonar.cast(self._model, self._data, Pose(*pose)), self._sonar_rng)

    def picture(self, pose: Pose, dt: float | None = None) -> np.ndarray:
        """An RGB frame. Given the time `dt` since the last one, the exposure lags as in a video."""
        pose = Pose(*pose)
        if self._renderer is None:
            self._renderer = mujoco.Renderer(self._model, self.height, self.width, max_geom=1000)
        self._place("robot", pose)
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        self._model.geom_group[:] = np.where(self._in_view(pose), self._groups, UNSEEN_GROUP)
        self._renderer.update_scene(self._data, "camera")
        return self._camera.develop(self._renderer.render(), self._camera_rng, dt)

    def _place(self, body: str, pose: Pose) -> None:
        index = self._model.body(body).mocapid[0]
        self._data.mocap_pos[index] = pose.x, pose.y, 0.0
        self._data.mocap_quat[index] = yaw_quaternion(pose.yaw)

    def _lit_by(self) -> np.ndarray:
        """The room that lights each shape. The faces of a leaf that is ajar keep to their own."""
        places = self._data.geom_xpos.copy()
        for name, door in plan.DOORS.items():
            if self.scene.doors.get(name, WIDE_OPEN) < WIDE_OPEN / 2:
                for geom in np.flatnonzero(self._model.geom_bodyid == self._model.body(name).id):
                    places[geom, :2] = door.leaf(0.0).moved(*self._model.geom_pos[geom, :2])[:2]
        return room_indices(places)

    def _in_view(self, pose: Pose) -> np.ndarray:
        """Which shapes may show. MuJoCo would draw them all, and a software renderer pays."""
        half = math.atan(math.tan(camera.VERTICAL_FOV / 2) * self.width / self.height) + 0.1
        offsets = self._data.geom_xpos[:, :2] - pose[:2]
        local = (offsets[:, 0] + 1j * offsets[:, 1]) * np.exp(-1j * pose.yaw)
        outside = abs(local.imag) * math.cos(half) - local.real * math.sin(half)
        return (outside < self._model.geom_rbound + 0.2) & (abs(local) < 2 * plan.WIDTH)
