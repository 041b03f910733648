"""The `demo` command."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from tc_perception.cli import replay_summary
from tc_perception.cli.options import PATH, json_option
from tc_perception.cli.output import counted, emit, needing_ros, progress_bar, say, wants_json


@click.command()
@click.option("--live", is_flag=True, help="Run it through the real nodes, over local DDS.")
@click.option("--keep", type=PATH, metavar="FOLDER", help="Keep door.db and door.tcm here.")
@json_option
def demo(live: bool, keep: Path | None, as_json: bool) -> None:
    """Teach a door and detect it, in a bundled simulated recording."""
    from tc_perception.offline.demo import DATA, DRIVE, MODEL, TRUTH, teach
    from tc_perception.offline.replay.run import replay

    if keep and any((keep / name).exists() for name in (DATA, MODEL)):
        raise click.ClickException(
            f"{keep} already has a {DATA} or {MODEL}. Choose another folder."
        )
    if live:
        with needing_ros("--live"):
            from tc_perception.nodes import live_demo

        live_demo.keep_dds_private()
    with TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        _tell("1. Teaching a door from a recording of a simulated office", bold=True)
        with progress_bar() as progress:
            taught = (live_demo.teach if live else teach)(folder, progress)
        _tell(f"   Learned from {counted(taught['labels'])} in {taught['seconds']:.1f} s.")
        _tell("2. Driving to it in other light: it is closed at first, and open later", bold=True)
        if live:
            result = live_demo.drive(folder, _show)
        else:
            result = replay(DRIVE, folder / MODEL, truth=TRUTH)
            for alert in result["alerts"]:
                _show(alert)
    emit({**result, "training": taught}, _summarise)


def _tell(text: str, **style: Any) -> None:
    if not wants_json():
        say(text, **style)


def _show(alert: dict[str, Any]) -> None:
    if not wants_json():
        replay_summary.alert(alert)


def _summarise(result: dict[str, Any]) -> None:
    replay_summary.totals(result)
    if "score" in result:
        replay_summary.scored(result["score"])


COMMANDS = (demo,)
