"""Simulated drives at doors, through the three-reading gate.

    python -m benchmarks.accuracy.approaches

Six doors are taught with 20 snapshots a label each. The robot then drives at 0.5 m/s from 4 m to
1 m, in light and from poses that teaching did not have.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import click
import numpy as np

from benchmarks.photos import show_table
from simulator import AJAR, GLASS_DOOR, VISIBLE_DOORS, Office, approach, teaching_snapshots
from tc_perception import Layout, TCClassifier, encode
from tc_perception.doors.gate import Gate
from tc_perception.labels import CLOSED, NO_DOOR, OPEN
from tc_perception.layout import BUILT_IN_WIDTHS

LABELS = (OPEN, CLOSED, NO_DOOR)
SHOTS = 20
WALL = "wall"
IN_TIME = 2.0
# One round for each door: five that must not give `closed`, and two that must.
ROUND = (
    (OPEN, None),
    (OPEN, "standing"),
    (CLOSED, None),
    (OPEN, "crossing"),
    (WALL, None),
    (AJAR, None),
    (OPEN, None),
)
FIRST_TEST_LIGHT = 10_000
GRID, EDGES, RING = np.split(np.arange(924), [300, 900])
# Each choice of sensors: its encoder, and its columns of what `vectors` gives.
SENSORS = {
    "camera and sonar": ("grid", np.r_[GRID, RING]),
    "camera alone": ("grid", GRID),
    "sonar alone": (Layout("no camera", 1, len(RING)), np.r_[924, RING]),
    "edges and sonar": ("edges", np.r_[EDGES, RING]),
}
BOTH = next(iter(SENSORS))


class Lesson(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray


class Drive(NamedTuple):
    door: str
    state: str
    times: list[float]
    distances: list[float]
    X: np.ndarray


def vectors(views: Iterable) -> np.ndarray:
    """Grid, edges and ring side by side, then a blank column that stands for no camera."""
    rows = []
    for view in views:
        grid, ring = np.split(encode(view.rgb, view.ranges), [BUILT_IN_WIDTHS["grid"]])
        rows.append(np.concatenate([grid, encode(view.rgb, encoder="edges"), ring, [0]]))
    return np.array(rows, np.float32)


def teach(
    office: Office, door: str, lights: list[int], people: float = 0, shots: int = SHOTS
) -> Lesson:
    """Each light is a collection session with every label."""
    count = shots // len(lights)
    views = [
        view
        for light in lights
        for label in LABELS
        for view in teaching_snapshots(office, door, label, count, light=light, people=people)
    ]
    labels, sessions = np.array([view.label for view in views]), np.repeat(lights, 3 * count)
    return Lesson(vectors(views), labels, sessions)


def record(office: Office, plan: list[tuple[str, str, str | None]], seed: int) -> list[Drive]:
    drives = []
    for number, (door, state, person) in enumerate(plan):
        light = FIRST_TEST_LIGHT * (seed + 1) + number
        goal = (None, OPEN) if state == WALL else (door, state)
        frames = list(approach(office, *goal, light=light, person=person))
        times, distances = [f.time for f in frames], [f.distance for f in frames]
        drives.append(Drive(door, state, times, distances, vectors(frames)))
    return drives


def alerts(labels: np.ndarray, drive: Drive) -> dict[str, float]:
    """The distance at which each state was first confirmed."""
    gate, found = Gate(), dict[str, float]()
    for label, time, distance in zip(labels.tolist(), drive.times, drive.distances, strict=True):
        if gate.update(label, time):
            found.setdefault(gate.state, distance)
    return found


class Counts(NamedTuple):
    """Drives that gave each alert, then the drives that were not at a shut door, were, and were at
    an open one."""

    false_closed: int
    closed: int
    false_open: int
    opened: int
    not_shut: int
    shut: int
    open: int

    def cells(self) -> list[str]:
        totals = self.not_shut, self.shut, self.shut, self.open
        return [f"{count} of {total}" for count, total in zip(self, totals, strict=False)]


def all_doors(lesson: str, door: str) -> bool:
    return True


def count_alerts(
    lessons: dict[str, Lesson],
    drives: list[Drive],
    sensors: str = BOTH,
    taught: Callable[[str, str], bool] = all_doors,
    in_time: float = IN_TIME,
) -> Counts:
    """A drive's model has the lessons that `taught` allows its door."""
    encoder, columns = SENSORS[sensors]
    models, found = {}, []
    for drive in drives:
        doors = tuple(lesson for lesson in lessons if taught(lesson, drive.door))
        if doors not in models:
            X, y, groups = map(np.concatenate, zip(*map(lessons.get, doors), strict=True))
            models[doors] = TCClassifier(encoder).fit(X[:, columns], y, groups)
        found.append(alerts(models[doors].decide(drive.X[:, columns]), drive))
    closed_at, open_at = (
        np.array([each.get(state, -1) for each in found]) for state in (CLOSED, OPEN)
    )
    states = np.array([drive.state for drive in drives])
    shut, is_open = np.isin(states, (CLOSED, AJAR)), states == OPEN
    hits = (
        closed_at[~shut] >= 0,
        closed_at[shut] >= in_time,
        open_at[shut] >= 0,
        open_at[is_open] >= 0,
    )
    return Counts(*(int(each.sum()) for each in (*hits, ~shut, shut, is_open)))


class Site(NamedTuple):
    """Each door's lesson under each way of teaching, and the glass door's small and large ones."""

    teachings: dict[str, dict[str, Lesson]]
    drives: list[Drive]
    glass: list[Lesson]
    glass_drives: list[Drive]

    def count_glass_alerts(self, lesson: Lesson, sensors: str = BOTH) -> Counts:
        return count_alerts({GLASS_DOOR: lesson}, self.glass_drives, sensors, in_time=0)


def simulate(seed: int, rounds: int = 10) -> Site:
    lights = (1000 + 100 * seed + np.arange(28)).reshape(7, 4).tolist()
    doors = list(zip(VISIBLE_DOORS, lights, strict=False))
    with Office() as office:
        teachings = {
            "four lights, people": {door: teach(office, door, own, 0.2) for door, own in doors},
            "one light, nobody": {door: teach(office, door, own[:1]) for door, own in doors},
        }
        glass = [teach(office, GLASS_DOOR, lights[-1], shots=n) for n in (SHOTS, 3 * SHOTS)]
        plan = [(door, *drive) for drive in ROUND * rounds for door in VISIBLE_DOORS]
        glass_plan = [(GLASS_DOOR, state, None) for state in (OPEN, CLOSED, OPEN, AJAR) * rounds]
        return Site(teachings, record(office, plan, seed), glass, record(office, glass_plan, seed))


@click.command()
@click.option("--rounds", default=10, type=click.IntRange(1), help="Rounds of drives a door.")
@click.option("--seed", default=10, type=click.IntRange(0), help="Other lights, poses and people.")
def main(rounds: int, seed: int) -> None:
    """Count the drives that gave each alert."""
    site, rows = simulate(seed, rounds), []
    models = {sensors: (sensors, all_doors) for sensors in SENSORS}
    models |= {
        "a model for each door": (BOTH, str.__eq__),
        "this door untaught": (BOTH, str.__ne__),
    }
    for name, lessons in site.teachings.items():
        for model, choices in models.items():
            rows.append([name, model, *count_alerts(lessons, site.drives, *choices).cells()])
    header = ["False `closed`", "`closed` by 2 m", "False `open`", "`open` confirmed"]
    show_table(["Teaching", "Model", *header], rows)
    header[1] = "`closed` by 1 m"
    rows = [
        [
            f"{len(lesson.y) // 3} a label",
            sensors,
            *site.count_glass_alerts(lesson, sensors).cells(),
        ]
        for lesson in site.glass
        for sensors in list(SENSORS)[:2]
    ]
    show_table(["Teaching the glass door", "Model", *header], rows)


if __name__ == "__main__":
    main()
