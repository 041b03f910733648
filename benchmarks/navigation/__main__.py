"""Prints the table of docs/nav2.md, and redraws its picture."""

from __future__ import annotations

import tempfile
from itertools import islice
from pathlib import Path

import click
from joblib import Parallel, delayed

from benchmarks.navigation.lookout import Lookout, PerfectLookout
from benchmarks.navigation.report import ALERTS, BASELINE, PERFECT, Outcome, draw, table
from benchmarks.navigation.robot import drive, shortest_drive
from benchmarks.navigation.sonar_grid import NAV2_TRUST
from benchmarks.navigation.teaching import teach
from benchmarks.navigation.trips import Trip, random_trips
from simulator import Office, write_door_map
from simulator.demo import SIZE
from tc_perception.pipeline.model import Model
from tc_perception.settings import DoorSettings

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "navigation.png"
BATCH = 10  # Trips that share an office, which is slow to build.


def run(trips: list[Trip], model: Model, doors: DoorSettings, trust: float) -> list[Outcome]:
    outcomes = []
    with Office(*SIZE) as office:
        for trip in trips:
            lookouts = {
                ALERTS: Lookout(trip, office, model, doors),
                PERFECT: PerfectLookout(trip, office, model, doors),
            }
            drives = {arm: drive(trip, office, trust, one) for arm, one in lookouts.items()}
            # Every arm gets the same noise, so a drive without a block is the baseline's too.
            unblocked = [one for one in drives.values() if not one.blocks]
            baseline = unblocked[0] if unblocked else drive(trip, office, trust)
            outcomes.append(Outcome(trip, shortest_drive(trip), {BASELINE: baseline, **drives}))
    return outcomes


@click.command(context_settings={"show_default": True})
@click.option("--trips", "count", default=100, type=click.IntRange(1))
@click.option("--seed", default=0, type=click.IntRange(0), help="Chooses the trips.")
@click.option("--door-distance", default=DoorSettings.door_distance)
@click.option("--door-bearing", default=DoorSettings.door_bearing)
@click.option("--closed-confidence", default=DoorSettings.closed_confidence)
@click.option("--sonar-trust", default=NAV2_TRUST, help="Metres at which an echo counts half.")
@click.option("--picture", default=PICTURE, type=click.Path(path_type=Path), show_default=False)
@click.option("--jobs", default=-1, help="Processes. -1 is one a core.")
def main(
    count: int, seed: int, sonar_trust: float, picture: Path, jobs: int, **settings: float
) -> None:
    """Drive the same trips with and without door alerts."""
    trips = list(islice(random_trips(seed), count))
    with tempfile.TemporaryDirectory() as scratch:
        door_map = Path(scratch) / "doors.yaml"
        write_door_map(door_map)
        doors = DoorSettings.pick({"doors": str(door_map), **settings})
        with Office(*SIZE) as office:
            model = teach(office, Path(scratch), doors)
        batches = Parallel(jobs)(
            delayed(run)(trips[first : first + BATCH], model, doors, sonar_trust)
            for first in range(0, count, BATCH)
        )
    outcomes = [outcome for batch in batches for outcome in batch]
    click.echo(table(outcomes))
    draw(outcomes, picture)


if __name__ == "__main__":
    main()
