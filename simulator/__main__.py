"""python -m simulator: writes data sets, drives, the demo recording and the manual's pictures."""

from __future__ import annotations

import math
import time
from itertools import product
from pathlib import Path
from typing import Any

import click

from simulator import bags, datasets, demo, drives, floor, pictures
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
VIEWS = 5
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
@click.option("--views", type=click.IntRange(min=1), default=VIEWS, help="For each label and side.")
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
    with Office() as office:
        frames = _teaching_frames(office, doors, views, **episode)
    _write(folder, "teach", frames, seed=episode["seed"], amcl_pose=amcl_pose)


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--door", "doors", type=click.Choice(list(DOORS)), multiple=True, default=list(DOORS))
@click.option("--seed", type=SEED, default=0)
def site(folder: Path, doors: list[str], seed: int) -> None:
    """Write what a new site has into FOLDER: map.yaml, and teach and drive as .mcap and .csv.

    The drive approaches each door shut, and then open. There is no door map, and no span names
    a door.
    """
    folder.mkdir(parents=True, exist_ok=True)
    floor.write_map(folder / "map.yaml", floor.occupancy_map())
    with Office() as office:
        teaching = _teaching_frames(office, doors, VIEWS, light=seed + 1, seed=seed)
        driving: list[drives.Frame] = []
        for door, state in product(doors, (CLOSED, OPEN)):
            start = len(driving) / drives.RATE
            frames = drives.approach(office, door, state, light=seed, seed=seed)
            driving += [frame._replace(time=start + frame.time) for frame in frames]
    for name, recorded in (("teach", teaching), ("drive", driving)):
        bags.write_bag(folder / f"{name}.mcap", recorded, seed=seed)
        bags.write_truth(folder / f"{name}.csv", [frame._replace(door=None) for frame in recorded])


def _teaching_frames(
    office: Office, doors: list[str], views: int, **episode: Any
) -> list[drives.Frame]:
    frames: list[drives.Frame] = []
    for door, side, label in product(doors, SIDES.values(), (OPEN, CLOSED)):
        doorway = DOORS[door].facing(side)
        snapshots = teaching_snapshots(office, door, label, views, side=side, **episode)
        for rgb, ranges, _, pose in snapshots:
            seconds = len(frames) * SECONDS_PER_VIEW
            distance, angle = pose.distance(doorway), pose.off_axis(doorway)
            frames.append(drives.Frame(seconds, pose, rgb, ranges, distance, label, door, angle))
    return frames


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
