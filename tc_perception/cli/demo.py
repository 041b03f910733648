"""The `demo` command."""

import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import click

from tc_perception.cli import replay_summary
from tc_perception.cli.options import PATH, json_option
from tc_perception.cli.output import counted, emit, needing_ros, progress_bar, say, wants_json

EVENT_COLOURS = {"blocked": "red", "released": "green"}


@click.command()
@click.option("--live", is_flag=True, help="Run its last part through the real nodes, locally.")
@click.option(
    "--keep",
    type=PATH,
    metavar="FOLDER",
    help="Put the animation, the data files and the models here. [default: a temporary folder]",
)
@json_option
def demo(live: bool, keep: Path | None, as_json: bool) -> None:
    """See a robot learn its doors and route round a shut one, in simulated recordings."""
    from tc_perception.offline import demo as one_door
    from tc_perception.offline.demo import navigation

    names = one_door.DATA, one_door.MODEL, navigation.DATA, navigation.MODEL, navigation.ANIMATION
    if taken := [name for name in names if keep and (keep / name).exists()]:
        raise click.ClickException(f"{keep} already has a {taken[0]}. Choose another folder.")
    if live:
        with needing_ros("--live"):
            from tc_perception.nodes import live_demo

        live_demo.keep_dds_private()
    folder = keep or Path(mkdtemp(prefix="tc_perception_demo_"))
    trip = _with_door_map(folder)
    emit({**_without_map(folder, live), "navigation": trip}, partial(_summarise, folder))


def _with_door_map(folder: Path) -> dict[str, Any]:
    from tc_perception.offline.demo import navigation
    from tc_perception.offline.video.writer import writing_video

    _tell("1. Teaching two mapped doors of a simulated office", bold=True)
    with progress_bar() as progress:
        _tell_training(taught := navigation.teach(folder, progress))
    _tell("2. Replaying a drive in other light, with routes planned on the keepout mask", bold=True)
    animation = folder / navigation.ANIMATION
    with progress_bar() as progress, writing_video(animation) as video:
        result = navigation.drive(folder / navigation.MODEL, video, _show_event, progress)
    return {**result, "training": taught, "animation": str(animation)}


def _without_map(folder: Path, live: bool) -> dict[str, Any]:
    from tc_perception.offline.demo import DRIVE, MODEL, TRUTH, teach
    from tc_perception.offline.replay.run import replay

    if live:
        from tc_perception.nodes import live_demo
    how = ", through the real nodes" if live else ""
    _tell(f"3. No map is needed for alerts. Teaching one door from whole frames{how}", bold=True)
    with progress_bar() as progress:
        _tell_training(taught := (live_demo.teach if live else teach)(folder, progress))
    _tell("4. Driving up to it twice: it is closed at first, and open later", bold=True)
    with progress_bar() as progress:
        if live:
            result = live_demo.drive(folder, _show_alert, progress)
        else:
            result = replay(DRIVE, folder / MODEL, truth=TRUTH, progress=progress)
            for alert in result["alerts"]:
                _show_alert(alert)
    return {**result, "training": taught}


def _summarise(folder: Path, result: dict[str, Any]) -> None:
    from tc_perception.offline.demo.navigation import ANIMATION, DATA

    replay_summary.totals(result)
    if "score" in result:
        replay_summary.scored(result["score"])
    say(f"\nWatch the drive: {(folder / ANIMATION).absolute().as_uri()}", bold=True)
    say("Next, see what it was taught with:")
    paths = ["--data", str(folder / DATA), "--out", str(folder / "review.html")]
    say(f"  {_command()} review {shlex.join(paths)}")
    say("Or film a door of your own, shut and then open, and give the seconds of each:")
    for arguments in (
        "import door.mp4 --span 0 9 closed --span 10 15 open --data my.db",
        "train --data my.db --out my.tcm",
        "classify door.mp4 --model my.tcm --annotate seen.mp4",
    ):
        say(f"  {_command()} {arguments}")


def _command() -> str:
    """How this command was called, since `make demo` does not put it on the PATH."""
    if Path(sys.argv[0]).name != "tc-perception":
        return shlex.join([sys.executable, "-m", "tc_perception"])
    return "tc-perception" if shutil.which("tc-perception") else shlex.quote(sys.argv[0])


def _tell(text: str, **style: Any) -> None:
    if not wants_json():
        say(text, **style)


def _tell_training(taught: dict[str, Any]) -> None:
    _tell(f"   Learned from {counted(taught['labels'])} in {taught['seconds']:.1f} s.")


def _show_event(event: dict[str, Any]) -> None:
    _tell(f"{event['time']:8.2f} s  {event['text']}", fg=EVENT_COLOURS.get(event["event"]))


def _show_alert(alert: dict[str, Any]) -> None:
    if not wants_json():
        replay_summary.alert(alert)


COMMANDS = (demo,)
