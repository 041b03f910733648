"""Prints the table of distance saved, and redraws its picture."""

from __future__ import annotations

import tempfile
from itertools import islice
from pathlib import Path

import click
from joblib import Parallel, delayed

from benchmarks.navigation.lookout import ModelLookout, PerfectLookout
from benchmarks.navigation.report import ALERTS, BASELINE, PERFECT, Outcome, draw, table
from benchmarks.navigation.robot import drive, shortest_drive
from benchmarks.navigation.sonar_grid import NAV2_TRUST
from benchmarks.navigation.teaching import teach
from benchmarks.navigation.trips import Trip, random_trips, trips_past_one_shut_door
from simulator import Office, write_door_map
from tc_perception.pipeline.model_io import load_model
from tc_perception.settings import DoorSettings

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "navigation.png"
BATCH = 5  # Trips that share an office, which is slow to build.


def run(trips: list[Trip], model_file: Path, doors: DoorSettings, trust: float) -> list[Outcome]:
    model, outcomes = load_model(model_file), []
    with Office() as office:
        for trip in trips:
            lookouts = {
                ALERTS: ModelLookout(trip, office, model, doors),
                PERFECT: PerfectLookout(trip, doors),
            }
            drives = {arm: drive(trip, office, trust, one) for arm, one in lookouts.items()}
            # Every arm gets the same noise, so a drive without a block is the baseline's too.
            unblocked = [one for one in drives.values() if not one.blocks]
            baseline = unblocked[0] if unblocked else drive(trip, office, trust)
            outcomes.append(Outcome(trip, shortest_drive(trip), {BASELINE: baseline, **drives}))
    return outcomes


@click.command(context_settings={"show_default": True})
@click.option("--trips", "count", default=100, type=click.IntRange(1))
@click.option("--seed", default=0, type=click.IntRange(0), help="Chooses trips and teaching.")
@click.option(
    "--random-doors", is_flag=True, help="Shut each door by chance, not one on the route."
)
@click.option("--door-distance", default=DoorSettings.door_distance)
@click.option("--sonar-trust", default=NAV2_TRUST, help="Metres at which an echo counts half.")
@click.option("--picture", default=PICTURE, type=click.Path(path_type=Path), show_default=False)
@click.option("--jobs", default=-1, help="Processes. -1 is one a core.")
def main(
    count: int,
    seed: int,
    random_doors: bool,
    sonar_trust: float,
    picture: Path,
    jobs: int,
    **settings: float,
) -> None:
    """Drive the same trips with and without door alerts."""
    source = random_trips if random_doors else trips_past_one_shut_door
    trips = list(islice(source(seed), count))
    with tempfile.TemporaryDirectory() as scratch:
        door_map = Path(scratch) / "doors.yaml"
        write_door_map(door_map)
        doors = DoorSettings.pick({"doors": str(door_map), **settings})
        with Office() as office:
            model_file = teach(office, Path(scratch), doors, seed)
        batches = Parallel(jobs)(
            delayed(run)(trips[first : first + BATCH], model_file, doors, sonar_trust)
            for first in range(0, count, BATCH)
        )
    outcomes = [outcome for batch in batches for outcome in batch]
    click.echo(table(outcomes))
    draw(outcomes, picture)


if __name__ == "__main__":
    main()
