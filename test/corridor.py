"""A wall with two doors at x = 5, drawn through any camera, and the robot's messages there."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from image_messages import header, image_message
from tf_messages import OPTICAL, link, tf
from world import Message, floor, run, sonar_range, write_bag

JAMBS = {"lab": (2.0, 3.0), "store": (0.5, 1.4)}
DOORS = "doors: {lab: {jambs: [[5, 2], [5, 3]]}, store: {jambs: [[5, 1.4], [5, 0.5]]}}"
SONARS = (0, 14, 50, 90, 180, -90, -50, -14)  # Degrees, on a ring of 0.2 m.
CONE = math.radians(15)


@dataclass(frozen=True)
class Rig:
    """A camera that is off-centre and tilted, and eight sonars at uneven angles."""

    roll: float = 0.0
    distortion: tuple = (-0.2, 0.03, 0.0, 0.0, 0.0)
    fisheye: bool = False
    sonar: bool = True
    glass: bool = False
    K = np.array([[190.0, 0, 165], [0, 190, 115], [0, 0, 1]])
    PLACE = (0.15, -0.1, 0.6)

    @cached_property
    def _rays(self):
        """Each pixel's ray in the robot's frame."""
        pixels = np.dstack(np.meshgrid(np.arange(320.0), np.arange(240.0))).reshape(1, -1, 2)
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        x, y = undistort(pixels, self.K, np.array(self.distortion)).reshape(-1, 2).T
        mount = Rotation.from_euler("xyz", [self.roll, -8, 0], degrees=True)
        return mount.apply(np.column_stack([np.ones_like(x), -x, -y]))

    def picture(self, pose, states, seed=0):
        rng, turn = np.random.default_rng(seed), Rotation.from_euler("z", pose[2])
        rays, origin = turn.apply(self._rays), turn.apply(self.PLACE) + np.array([*pose[:2], 0])
        _, y, z = (origin + rays * (5 - origin[0]) / np.maximum(rays[:, :1], 1e-3)).T
        rgb = np.where(z[:, None] < 0, (110, 100, 90), (190, 185, 170))
        for name, (low, high) in JAMBS.items():
            rgb[(y > low - 0.08) & (y < high + 0.08) & (z > 0) & (z < 2.13)] = (240, 240, 240)
            inside, shut = (y > low) & (y < high) & (z > 0) & (z < 2.05), states[name] == "closed"
            if shut and not self.glass:
                rgb[inside] = (150, 85, 40)
            else:
                rgb[inside] = (35, 40, 60)
                rgb[inside & (z < 0.4)] = (110, 100, 90)
                rgb[inside & (z > 1.1) & (z < 1.7) & (y > low + 0.3)] = (200, 215, 245)
        noisy = rgb * rng.uniform(0.85, 1.05) + rng.normal(0, 3, rgb.shape)
        return noisy.clip(0, 255).astype(np.uint8).reshape(240, 320, 3)

    def ranges(self, pose, states, person=False):
        """The nearest echo in each cone. A person stands half a metre before the lab's door."""
        for degrees in SONARS:
            headings = pose[2] + math.radians(degrees) + np.linspace(-CONE / 2, CONE / 2, 9)
            metres = (5 - pose[0]) / np.maximum(np.cos(headings), 1e-3)
            y = pose[1] + metres * np.sin(headings)
            for name, (low, high) in JAMBS.items():
                metres[(y > low) & (y < high) & (states[name] == "open")] += 2
            if person and (abs(y - 2.5) < 0.3).any():
                metres[:] = 4.5 - pose[0]
            yield metres.min() - 0.2 if metres.min() < 5 else math.inf

    def mounts(self):
        sonars = [
            link("base_link", f"sonar{n}", 0.2 * math.cos(a), 0.2 * math.sin(a), 0.3, yaw=degrees)
            for n, degrees in enumerate(SONARS)
            for a in [math.radians(degrees)]
        ]
        camera = link("base_link", "head", *self.PLACE, roll=self.roll, pitch=-8)
        return tf(camera, link("head", "camera", **OPTICAL), *sonars)

    def camera_info(self, scale=1.0):
        k = self.K * [[scale], [scale], [1]] + [[0, 0, (scale - 1) / 2]] * np.array([[1], [1], [0]])
        return Message(
            header=header(0),
            width=round(320 * scale),
            height=round(240 * scale),
            distortion_model="equidistant" if self.fisheye else "plumb_bob",
            d=np.array(self.distortion),
            k=k.ravel() * bool(scale),
            p=np.zeros(12),
            roi=Message(x_offset=0, y_offset=0, width=0, height=0),
        )

    def messages(self, time, pose, lab, store="open", error=(0, 0, 0), person=False):
        """(topic, message) for one moment. TF has the pose plus `error`."""
        states, (x, y, yaw) = {"lab": lab, "store": store}, np.add(pose, error)
        yield "tf", tf(link("map", "base_link", x, y, yaw=math.degrees(yaw), stamp=time))
        for n, metres in enumerate(self.ranges(pose, states, person) if self.sonar else ()):
            message = sonar_range(metres, f"sonar{n}", time)
            message.field_of_view = CONE
            yield f"sonar{n}", message
        yield "image", image_message(self.picture(pose, states, round(time * 10)), stamp=time)

    def write_bag(self, path, moments, info=None):
        """`moments` are arguments of `messages`, at 10 Hz."""
        latched = {"map": floor(), "tf_static": self.mounts()}
        latched["camera_info"] = info or self.camera_info()
        events = [(f"/{topic}", 1e9, message) for topic, message in latched.items()]
        for number, moment in enumerate(moments):
            time = 1e9 + number / 10
            sent = enumerate(self.messages(time, *moment), 1)
            events += [(f"/{topic}", time + n / 1e4, message) for n, (topic, message) in sent]
        return write_bag(path, events)

    def teach(self, folder):
        """Imports seven views of the lab's door in each state, and gives `train`'s summary."""
        (folder / "doors.yaml").write_text(DOORS)
        views = [(2.0 + 0.25 * n, 2.5 + 0.3 * (-1) ** n, -0.1 * (-1) ** n) for n in range(7)]
        bag = self.write_bag(
            folder / "teach", [(view, state) for state in ("open", "closed") for view in views]
        )
        (folder / "spans.csv").write_text("start,end,label\n0,0.7,open\n0.7,2,closed")
        data = "--data", folder / "door.db"
        run("import", bag, "--spans", folder / "spans.csv", "--doors", folder / "doors.yaml", *data)
        return run("train", *data, "--out", folder / "door.tcm")
