"""The office as data: rooms, doors, furniture and clothes. Metres and radians, in the map frame."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

Point = tuple[float, float]
Colour = tuple[float, float, float]

EAST, NORTH, WEST, SOUTH = 0.0, math.pi / 2, math.pi, -math.pi / 2
WIDTH, DEPTH, CEILING = 22.0, 13.2, 2.6
WALL_SKIN = 0.06  # Each room lines its own outline, so a shared wall is twice this.
DOOR_HEIGHT = 2.05
ROBOT_RADIUS = 0.25
AJAR = "ajar"  # A state of a door whose label is `closed`.


class Pose(NamedTuple):
    x: float
    y: float
    yaw: float

    def moved(self, ahead: float, left: float = 0.0, turn: float = 0.0) -> Pose:
        """The pose reached by a step in this pose's own frame, then a turn."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y = self.x + ahead * cos - left * sin, self.y + ahead * sin + left * cos
        return Pose(x, y, math.remainder(self.yaw + turn, math.tau))

    def distance(self, other: Pose) -> float:
        return math.hypot(other.x - self.x, other.y - self.y)

    def bearing(self, other: Pose) -> float:
        """The turn that would face `other`, in [-pi, pi]."""
        return math.remainder(math.atan2(other.y - self.y, other.x - self.x) - self.yaw, math.tau)

    def relative_to(self, origin: Pose) -> Pose:
        """This pose in the frame of `origin`, so that `origin.moved(*result)` is this pose."""
        return Pose(0.0, 0.0, -origin.yaw).moved(self.x - origin.x, self.y - origin.y, self.yaw)

    def off_axis(self, target: Pose) -> float:
        """The angle, from 0 to pi, between the line to `target` and the heading of `target`."""
        return math.pi - abs(target.bearing(self))


class Room(NamedTuple):
    west: float
    south: float
    east: float
    north: float
    paint: Colour
    floor: str

    @property
    def sides(self) -> list[tuple[Pose, float]]:
        """Each wall's start and length, counter-clockwise, so the room is on the left."""
        across, along = self.east - self.west, self.north - self.south
        return [
            (Pose(self.west, self.south, EAST), across),
            (Pose(self.east, self.south, NORTH), along),
            (Pose(self.east, self.north, WEST), across),
            (Pose(self.west, self.north, SOUTH), along),
        ]


@dataclass(frozen=True)
class Opening:
    """A gap in a wall. `centre` faces through it, from its front to its back."""

    centre: Pose
    width: float

    @property
    def jambs(self) -> tuple[Point, Point]:
        left, right = (self.centre.moved(0, sign * self.width / 2) for sign in (1, -1))
        return (left.x, left.y), (right.x, right.y)

    def facing(self, side: int) -> Pose:
        """The centre, heading as a robot that comes from the front (1) or the back (-1)."""
        return self.centre if side > 0 else self.centre.moved(0, turn=math.pi)


@dataclass(frozen=True)
class Door(Opening):
    """The leaf swings toward the back. `hinge` is 1 for the left jamb, seen from the front."""

    hinge: int
    finish: str
    colour: Colour
    frame: Colour | None
    window: bool = False

    @property
    def height(self) -> float:
        return DOOR_HEIGHT

    def leaf(self, angle: float) -> Pose:
        """The hinge, heading along the leaf when that is `angle` from shut."""
        turn = self.hinge * (angle - math.pi / 2)
        return self.centre.moved(0, self.hinge * self.width / 2, turn)


class Furniture(NamedTuple):
    kind: str
    pose: Pose
    colour: Colour

    @property
    def size(self) -> tuple[float, float, float]:
        """Depth, width and height."""
        return FURNITURE_SIZES[self.kind]


class Clothes(NamedTuple):
    top: Colour
    trousers: Colour
    skin: Colour
    height: float


ROOMS = {
    "lobby": Room(0.0, 0.0, 5.5, DEPTH, (0.86, 0.80, 0.68), "stone"),
    "hallway": Room(5.5, 5.4, 16.5, 7.8, (0.84, 0.82, 0.74), "lino"),
    "lab": Room(5.5, 7.8, 11.0, DEPTH, (0.82, 0.84, 0.83), "tiles"),
    "office": Room(11.0, 7.8, 16.5, DEPTH, (0.83, 0.83, 0.79), "blue_carpet"),
    "lounge": Room(5.5, 0.0, 11.0, 5.4, (0.72, 0.79, 0.66), "parquet"),
    "meeting": Room(11.0, 0.0, 16.5, 5.4, (0.78, 0.72, 0.66), "brown_carpet"),
    "workshop": Room(16.5, 0.0, WIDTH, DEPTH, (0.70, 0.73, 0.76), "concrete"),
}

WHITE, GREY, BLACK = (0.88, 0.88, 0.85), (0.52, 0.54, 0.56), (0.13, 0.13, 0.15)
OAK, WALNUT, CREAM = (0.76, 0.54, 0.30), (0.36, 0.22, 0.14), (0.82, 0.82, 0.79)
NAVY, RED, GREEN = (0.18, 0.30, 0.52), (0.66, 0.17, 0.14), (0.22, 0.45, 0.22)

GLASS_DOOR = "glass"
DOORS = {
    "lab": Door(Pose(8.2, 7.8, NORTH), 0.95, 1, "wood", OAK, WALNUT),
    "lobby": Door(Pose(5.5, 6.6, WEST), 1.0, -1, "paint", NAVY, WHITE, window=True),
    "workshop": Door(Pose(16.5, 6.6, EAST), 1.05, 1, "steel", GREY, BLACK),
    "office": Door(Pose(11.0, 10.6, EAST), 0.95, -1, "paint", CREAM, CREAM),
    "fire": Door(Pose(16.5, 10.9, EAST), 1.0, 1, "paint", RED, GREY),
    "meeting": Door(Pose(11.0, 2.6, EAST), 0.95, -1, "panels", WALNUT, WHITE),
    GLASS_DOOR: Door(Pose(16.5, 2.4, EAST), 1.1, 1, "glass", WHITE, None),
}
VISIBLE_DOORS = tuple(name for name in DOORS if name != GLASS_DOOR)
ARCHWAYS = (Opening(Pose(8.2, 5.4, NORTH), 2.6), Opening(Pose(5.5, 10.6, EAST), 1.6))
OPENINGS = (*DOORS.values(), *ARCHWAYS)

FURNITURE_SIZES = {
    "desk": (0.7, 1.4, 0.74),
    "table": (0.9, 2.0, 0.74),
    "chair": (0.45, 0.45, 0.9),
    "shelf": (0.35, 1.1, 1.9),
    "cabinet": (0.45, 0.9, 1.9),
    "sofa": (0.8, 1.8, 0.8),
    "plant": (0.45, 0.45, 1.3),
    "crate": (0.6, 0.7, 0.65),
}
FURNITURE = (
    Furniture("sofa", Pose(0.5, 3.5, EAST), RED),
    Furniture("desk", Pose(2.6, 0.9, NORTH), WALNUT),
    Furniture("plant", Pose(0.4, 7.6, EAST), WALNUT),
    Furniture("plant", Pose(5.1, 4.9, WEST), WHITE),
    Furniture("shelf", Pose(0.25, 11.2, EAST), OAK),
    Furniture("chair", Pose(4.4, 12.8, SOUTH), NAVY),
    Furniture("crate", Pose(13.6, 7.43, SOUTH), WHITE),
    Furniture("plant", Pose(11.3, 5.7, NORTH), GREY),
    Furniture("desk", Pose(6.5, 12.75, SOUTH), WHITE),
    Furniture("chair", Pose(6.6, 12.1, 1.2), BLACK),
    Furniture("desk", Pose(9.8, 12.75, SOUTH), OAK),
    Furniture("shelf", Pose(10.2, 8.05, NORTH), GREY),
    Furniture("cabinet", Pose(6.1, 8.1, NORTH), NAVY),
    Furniture("desk", Pose(12.4, 12.75, SOUTH), OAK),
    Furniture("chair", Pose(12.6, 12.1, 1.9), RED),
    Furniture("desk", Pose(15.3, 8.25, NORTH), OAK),
    Furniture("chair", Pose(15.1, 8.9, -1.3), BLACK),
    Furniture("shelf", Pose(11.25, 8.7, EAST), WALNUT),
    Furniture("plant", Pose(16.1, 12.7, WEST), WHITE),
    Furniture("sofa", Pose(6.0, 1.6, EAST), NAVY),
    Furniture("plant", Pose(10.6, 4.3, WEST), RED),
    Furniture("shelf", Pose(9.9, 0.25, NORTH), WHITE),
    Furniture("table", Pose(14.6, 4.75, SOUTH), WALNUT),
    Furniture("chair", Pose(14.1, 4.05, 1.4), GREEN),
    Furniture("chair", Pose(15.1, 4.05, 1.8), GREEN),
    Furniture("cabinet", Pose(11.9, 0.3, NORTH), OAK),
    Furniture("table", Pose(21.45, 6.0, WEST), GREY),
    Furniture("crate", Pose(21.5, 2.9, 2.9), OAK),
    Furniture("crate", Pose(17.0, 4.6, 0.1), OAK),
    Furniture("shelf", Pose(21.75, 10.4, WEST), GREY),
    Furniture("cabinet", Pose(18.0, 12.9, SOUTH), GREEN),
    Furniture("cabinet", Pose(20.6, 0.3, NORTH), GREY),
)

PEOPLE = {
    "red_jumper": Clothes((0.72, 0.14, 0.14), (0.17, 0.22, 0.38), (0.85, 0.65, 0.52), 1.80),
    "green_shirt": Clothes((0.20, 0.52, 0.30), (0.62, 0.54, 0.38), (0.42, 0.28, 0.20), 1.74),
    "white_coat": Clothes((0.90, 0.90, 0.88), (0.36, 0.36, 0.40), (0.76, 0.57, 0.40), 1.64),
    "dark_suit": Clothes((0.14, 0.15, 0.22), (0.13, 0.13, 0.17), (0.62, 0.43, 0.30), 1.86),
}


def wall_spans(start: Pose, length: float) -> list[tuple[float, float]]:
    """The solid stretches of a room's side, as distances from its start."""
    edges = [0.0, length]
    for opening in OPENINGS:
        along = start.distance(opening.centre)
        if abs(start.bearing(opening.centre)) < 1e-6 and along < length:
            edges += [along - opening.width / 2, along + opening.width / 2]
    edges.sort()
    return list(zip(edges[::2], edges[1::2], strict=True))
