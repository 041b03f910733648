"""Robots that start from a door map alone, with `self_teach`: the table and curve of its page.

python -m benchmarks.navigation.self_teaching --starter starter.tcm
"""

from __future__ import annotations

import math
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path

import click
import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from benchmarks.navigation import messages
from benchmarks.navigation.incidents import KINDS, Incident
from benchmarks.navigation.learner import Label, Learner, LearningLookout
from benchmarks.navigation.report import BASELINE
from benchmarks.navigation.robot import drive, shortest_drive
from benchmarks.navigation.sonar_grid import NAV2_TRUST
from benchmarks.navigation.trips import Trip, trips_past_one_shut_door
from simulator import AJAR, GLASS_DOOR, Localiser, Office, Pose, approach, bags, write_door_map
from tc_perception.labels import CLOSED, OPEN
from tc_perception.pipeline.detector import Detector
from tc_perception.settings import DoorSettings

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "self_teaching.png"
WITHOUT, WITH = "Without the starter", "With the starter"
MEETINGS = 2
TESTS = {CLOSED: 6, AJAR: 2}  # Drives at each side of a door, once it has been met that often.
FLAG_METRES, WITHIN = 3.0, math.radians(30)
WINDOW = 20


@dataclass
class Record:
    """Of one robot. `flagged` has a result for each test drive, by the door's state."""

    wasted: list[float] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    met: Counter[tuple[str, int, str]] = field(default_factory=Counter)
    flagged: dict[tuple[str, int, str], list[bool]] = field(default_factory=dict)
    false_blocks: list[str] = field(default_factory=list)
    trainings: Counter[str] = field(default_factory=Counter)
    training_seconds: list[float] = field(default_factory=list)


def is_flagged(learner: Learner, door: str, side: int, state: str, seed: int) -> bool:
    """A test drive in a new light, with the model in use. The collector does not see it."""
    detector, localiser = Detector(learner.model, doors=learner.doors), Localiser(seed)
    messages.send_setup(detector, learner.office)
    path = {"start": 6.0, "stop": FLAG_METRES, "off_axis": WITHIN}
    for frame in approach(learner.office, door, state, light=seed, seed=seed, side=side, **path):
        believed = localiser.locate(frame.pose)
        messages.send_pose(detector, frame.time, frame.pose, believed, bags.AMCL_AHEAD)
        messages.send_scan(detector, frame.time, frame.ranges)
        messages.send_picture(detector, frame.time, frame.rgb)
        if detector.door_states.get(door) == CLOSED:
            return frame.distance >= FLAG_METRES
    return False


def learn_from(
    trip: Trip, learner: Learner, record: Record, pictures: dict[tuple[float, Pose], np.ndarray]
) -> tuple[float, bool]:
    """Drive, train, and test the sides that are due. Gives the distance, and whether it blocked."""
    lookout, incident = LearningLookout(trip, learner, pictures), Incident(trip)
    result = drive(trip, learner.office, NAV2_TRUST, lookout, incident)
    learner.end_trip(incident)
    record.false_blocks += [block.door for block in result.blocks if block.false]
    record.met.update(lookout.met)
    for (door, side, _), (state, drives) in product(sorted(lookout.met), TESTS.items()):
        due = min(record.met[door, side, each] for each in (OPEN, CLOSED)) >= MEETINGS
        if due and door != GLASS_DOOR and (door, side, state) not in record.flagged:
            seeds = range(trip.seed + 1, trip.seed + 1 + drives)
            results = [is_flagged(learner, door, side, state, seed) for seed in seeds]
            record.flagged[door, side, state] = results
    return result.distance, bool(result.blocks)


def run(seed: int, count: int, starters: dict[str, str]) -> dict[str, Record]:
    """One site's life, for each robot."""
    records = {arm: Record() for arm in (BASELINE, *starters)}
    with tempfile.TemporaryDirectory() as scratch, Office() as office:
        write_door_map(door_map := Path(scratch) / "doors.yaml")
        doors, learners = DoorSettings(str(door_map)), {}
        for arm, starter in starters.items():
            (folder := Path(scratch) / arm).mkdir()
            learners[arm] = Learner(folder, office, doors, starter)
        for trip in islice(trips_past_one_shut_door(seed), count):
            pictures: dict[tuple[float, Pose], np.ndarray] = {}
            distances = {}
            for arm, learner in learners.items():
                distances[arm], blocked = learn_from(trip, learner, records[arm], pictures)
                if not blocked:  # Every arm gets the same noise.
                    distances[BASELINE] = distances[arm]
            if BASELINE not in distances:
                distances[BASELINE] = drive(trip, office, NAV2_TRUST, None, Incident(trip)).distance
            shortest = shortest_drive(trip).distance
            for arm, distance in distances.items():
                records[arm].wasted.append(distance - shortest)
        for arm, learner in learners.items():
            records[arm].labels, records[arm].trainings = learner.labels, learner.trainings
            records[arm].training_seconds = learner.training_seconds
            learner.store.close()
    return records


def column(records: list[Record], baseline: list[Record]) -> dict[str, str]:
    labels = [label for record in records for label in record.labels]
    used = [label for label in labels if label.used]
    false = Counter(door for record in records for door in record.false_blocks)
    trainings = sum((record.trainings for record in records), Counter[str]())
    wasted, alone = (np.array([each.wasted for each in arm]) for arm in (records, baseline))
    late = slice(wasted.shape[1] // 2, None)

    def share(results: list[bool]) -> str:
        return f"{np.mean(results):.1%} of {len(results)}" if results else "none"

    def flagged(state: str) -> str:
        tests = (each for r in records for key, each in r.flagged.items() if key[2] == state)
        return share([result for each in tests for result in each])

    return {
        "Labels used that are right": share([label.right for label in used]),
        **{
            f"Those of `{name}`": share([label.right for label in used if label.label == name])
            for name in (OPEN, CLOSED)
        },
        **{
            f"Those where: {kind}": share([label.right for label in used if label.incident == kind])
            for kind in KINDS
        },
        "Labels for review that are right": share([a.right for a in labels if not a.used]),
        "Shut doors flagged by 3 m": flagged(CLOSED),
        "Ajar doors flagged by 3 m": flagged(AJAR),
        "False blocks": f"{false.total()} in {wasted.size} trips {dict(false) or ''}".strip(),
        "Metres wasted a trip, second half": (
            f"{wasted[:, late].mean():.1f} (sonar alone: {alone[:, late].mean():.1f})"
        ),
        "Trainings put to use": f"{trainings['']} of {trainings.total()}",
        "Longest training": f"{max(s for r in records for s in [0, *r.training_seconds]):.0f} s",
    }


def draw(arms: dict[str, list[Record]], path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    wasted = {arm: np.mean([r.wasted for r in records], 0) for arm, records in arms.items()}
    trips = np.arange(1, len(wasted[BASELINE]) + 1)
    window = min(WINDOW, len(trips))
    for (arm, metres), style in zip(wasted.items(), ("k:", "C0-", "C1--"), strict=False):
        recent = np.convolve(metres, np.ones(window) / window, "valid")
        left.plot(trips[window - 1 :], recent, style, label=arm)
        right.plot(trips, np.cumsum(wasted[BASELINE] - metres), style)
    left.set(ylabel=f"Metres wasted a trip, over the last {window}", ylim=(0, None))
    right.set(ylabel="Metres saved so far")
    for axes in (left, right):
        axes.set(xlabel="Trips driven", xlim=(0, len(trips)))
        axes.grid(alpha=0.3)
    left.legend(frameon=False, loc="lower left")
    figure.savefig(path, dpi=90)


@click.command(context_settings={"show_default": True})
@click.option("--starter", type=click.Path(exists=True), help="Adds a robot with this witness.")
@click.option("--seed", default=2000, type=click.IntRange(0), help="The first. Tune below 1000.")
@click.option("--runs", default=3, type=click.IntRange(1), help="Each starts with no data.")
@click.option("--trips", "count", default=100, type=click.IntRange(1), help="In each run.")
@click.option("--picture", default=PICTURE, type=click.Path(path_type=Path), show_default=False)
@click.option("--jobs", default=-1, help="Processes. -1 is one a core.")
def main(starter: str | None, seed: int, runs: int, count: int, picture: Path, jobs: int) -> None:
    """Drive the same trips with sonar alone and with `self_teach`."""
    starters = {WITHOUT: "", **({WITH: starter} if starter else {})}
    lives = Parallel(jobs)(delayed(run)(seed + n, count, starters) for n in range(runs))
    arms = {arm: [life[arm] for life in lives] for arm in lives[0]}
    columns = [column(arms[arm], arms[BASELINE]) for arm in starters]
    rows = [["", *starters], ["---"] * (len(starters) + 1)]
    rows += [[name, *(cells[name] for cells in columns)] for name in columns[0]]
    click.echo("\n".join(f"| {' | '.join(row)} |" for row in rows))
    draw(arms, picture)


if __name__ == "__main__":
    main()
