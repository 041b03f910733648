"""The `demo` command."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from tc_perception.cli import summaries
from tc_perception.cli.options import PATH, json_option
from tc_perception.cli.output import counted, emit, needing_ros, progress_bar, say, wants_json


@click.command()
@click.option("--live", is_flag=True, help="Run it through the real nodes, over local DDS.")
@click.option("--keep", type=PATH, metavar="FOLDER", help="Keep door.db and door.tcm here.")
@json_option
def demo(live: bool, keep: Path | None, as_json: bool) -> None:
    """Teach a door and detect it, on a bundled recording of a simulated office."""
    from tc_perception.offline.demo import DRIVE, TRUTH, teach
    from tc_perception.offline.replay import replay

    def tell(text: str) -> None:
        if not wants_json():
            say(text, bold=True)

    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(TemporaryDirectory()))
        if keep and any((keep / name).exists() for name in ("door.db", "door.tcm")):
            raise click.ClickException(f"{keep} already has a door.db or door.tcm. Choose another.")
        tell("1. Teaching a door from a recording of a simulated office")
        with progress_bar() as progress:
            taught = teach(folder, progress)
        if not wants_json():
            say(f"   Learned {counted(taught['labels'])} in {taught['seconds']:.1f} s.")
        tell("2. Driving to it in other light: it is closed at first, and open later")
        result: dict[str, Any]
        if live:
            with needing_ros("--live"):
                from tc_perception.nodes.live_demo import play_live

            show = (lambda alert: None) if wants_json() else summaries.alert
            result = play_live(DRIVE, folder / "door.tcm", show)
        else:
            result = replay(DRIVE, folder / "door.tcm", truth=TRUTH)
    emit({**result, "training": taught}, summaries.totals if live else _summarise)


def _summarise(result: dict[str, Any]) -> None:
    for alert in result["alerts"]:
        summaries.alert(alert)
    summaries.totals(result)
    summaries.scored(result["score"])


COMMANDS = (demo,)
