"""python -m simulator: writes data sets, drives, the demo recording and the manual's pictures."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import click

from simulator import bags, datasets, demo, drives, pictures
from simulator.office import Office
from simulator.plan import DOORS
from simulator.snapshots import DEGREES
from tc_perception.labels import CLOSED

ROOT = Path(__file__).resolve().parents[1]
FOLDER = click.Path(file_okay=False, path_type=Path)
SEED = click.IntRange(min=0)
WALL = "wall"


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
def drive(folder: Path, door: str, raw: bool, **episode: Any) -> None:
    """Write one approach into FOLDER as drive.mcap, drive.csv and doors.yaml."""
    with Office() as office:
        frames = list(drives.approach(office, None if door == WALL else door, **episode))
    folder.mkdir(parents=True, exist_ok=True)
    bags.write_bag(folder / "drive.mcap", frames, raw=raw)
    bags.write_truth(folder / "drive.csv", frames)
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
