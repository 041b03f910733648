"""python -m simulator: writes data sets, drives, the demo recording and the manual's pictures."""

from __future__ import annotations

import math
import time
from itertools import product
from pathlib import Path
from typing import Any

import click

from simulator import bags, datasets, demo, drives, pictures
from simulator.office import Office
from simulator.plan import DOORS
from simulator.snapshots import DEGREES, FARTHEST, teaching_snapshots
from tc_perception.labels import CLOSED, OPEN

ROOT = Path(__file__).resolve().parents[1]
FOLDER = click.Path(file_okay=False, path_type=Path)
SEED = click.IntRange(min=0)
WALL = "wall"
SIDES = {"front": 1, "back": -1}
ANGLE = click.FloatRange(0, 85)
# Longer than map -> odom is dated ahead, and too short for the sensors to count as silent.
SECONDS_PER_VIEW = 1.25
AMCL_POSE = click.option("--amcl-pose/--no-amcl-pose", default=True, help="Write it beside TF.")


@click.group(context_settings={"show_default": True})
def main() -> None:
    """The simulated office."""


@main.command("datasets")
@click.argument("folder", type=FOLDER)
@click.option("--count", type=click.IntRange(min=1), default=100, help="Snapshots in each set.")
@click.option("--seed", type=SEED, default=0)
def write_datasets(folder: Path, count: int, seed: int) -> None:
    """Write the paper's nine data sets into a new FOLDER."""
    if folder.exists() and any(folder.iterdir()):
        raise click.ClickException(f"{folder} is not empty. Name a new folder.")
    with Office() as office:
        datasets.write_data_sets(datasets.paper_data_sets(office, count, seed=seed), folder)


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--door", type=click.Choice([*DOORS, WALL]), default="lab")
@click.option("--state", type=click.Choice(list(DEGREES)), default=CLOSED)
@click.option("--person", type=click.Choice([drives.STANDING, drives.CROSSING]))
@click.option("--light", type=SEED, default=0)
@click.option("--seed", type=SEED, default=0)
@click.option("--raw", is_flag=True, help="Write rgb8 frames instead of JPEG.")
@click.option("--side", type=click.Choice(list(SIDES)), default="front")
@click.option("--start", default=4.0, help="Metres from the door: to 4.2, or to 6 with --off-axis.")
@click.option("--off-axis", type=ANGLE, help="The most degrees off the door's axis.")
@AMCL_POSE
def drive(
    folder: Path,
    door: str,
    raw: bool,
    side: str,
    off_axis: float | None,
    amcl_pose: bool,
    **episode: Any,
) -> None:
    """Write one approach into FOLDER as drive.mcap, drive.csv and doors.yaml."""
    episode["side"] = SIDES[side]
    if off_axis is not None:
        episode["off_axis"] = math.radians(off_axis)
    with Office() as office:
        try:
            frames = list(drives.approach(office, None if door == WALL else door, **episode))
        except ValueError as error:
            raise click.UsageError(str(error)) from error
    _write(folder, "drive", frames, raw=raw, seed=episode["seed"], amcl_pose=amcl_pose)


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--door", "doors", type=click.Choice(list(DOORS)), multiple=True, default=list(DOORS))
@click.option("--views", type=click.IntRange(min=1), default=5, help="For each label and side.")
@click.option("--farthest", type=click.FloatRange(1.5, 6), default=FARTHEST, help="Metres.")
@click.option("--off-axis", type=ANGLE, default=25.0, help="The most degrees off the door's axis.")
@click.option("--light", type=SEED, default=1)
@click.option("--seed", type=SEED, default=0)
@AMCL_POSE
def teach(
    folder: Path, doors: list[str], views: int, off_axis: float, amcl_pose: bool, **episode: Any
) -> None:
    """Write views of doors, open and closed, into FOLDER as teach.mcap, teach.csv, doors.yaml."""
    episode["off_axis"] = math.radians(off_axis)
    frames: list[drives.Frame] = []
    with Office() as office:
        for door, side, label in product(doors, SIDES.values(), (OPEN, CLOSED)):
            doorway = DOORS[door].facing(side)
            snapshots = teaching_snapshots(office, door, label, views, side=side, **episode)
            for rgb, ranges, _, pose in snapshots:
                seconds = len(frames) * SECONDS_PER_VIEW
                distance, angle = pose.distance(doorway), pose.off_axis(doorway)
                frames.append(
                    drives.Frame(seconds, pose, rgb, ranges, distance, label, door, angle)
                )
    _write(folder, "teach", frames, seed=episode["seed"], amcl_pose=amcl_pose)


def _write(folder: Path, name: str, frames: list[drives.Frame], **options: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    bags.write_bag(folder / f"{name}.mcap", frames, **options)
    bags.write_truth(folder / f"{name}.csv", frames)
    bags.write_door_map(folder / "doors.yaml")


@main.command()
@click.argument("folder", type=FOLDER, default=ROOT / "tc_perception" / "recording")
def recording(folder: Path) -> None:
    """Rebuild the bundled demo recording."""
    demo.write_recording(folder)


@main.command("pictures")
@click.argument("folder", type=FOLDER, default=ROOT / "docs" / "images")
def draw_pictures(folder: Path) -> None:
    """Redraw the manual's contact sheet and floor plan."""
    folder.mkdir(parents=True, exist_ok=True)
    pictures.write_contact_sheet(folder / "office.jpg")
    pictures.write_floor_plan(folder / "office_plan.png")


@main.command()
def speed() -> None:
    """Measure frames (picture and scan) per second of CPU time, approaching every door."""
    for size in ((320, 240), demo.SIZE):
        with Office(*size) as office:
            office.picture(DOORS["lab"].centre)
            start = time.process_time()
            count = sum(1 for door in DOORS for _ in drives.approach(office, door, light=0))
            click.echo(f"{size[0]}x{size[1]}: {count / (time.process_time() - start):.0f} frames/s")


if __name__ == "__main__":
    main()
