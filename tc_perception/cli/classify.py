"""The `classify` command."""

from pathlib import Path
from typing import Any

import click

from tc_perception import settings
from tc_perception.cli import replay_summary
from tc_perception.cli.options import PATH, annotate_option, json_option, setting_options
from tc_perception.cli.output import counted, emit, progress_bar, say, say_all
from tc_perception.cli.summaries import Result


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@click.option("--model", required=True, type=PATH, metavar="MODEL", help="The model file.")
@click.option(
    "--region",
    metavar="X0,Y0,X1,Y1",
    help="The doorway's box, in shares of the picture's width and height. [default: the model's]",
)
@annotate_option
@setting_options(settings.SensorSettings, "reading_period")
@setting_options(settings.GateSettings)
@json_option
def classify(paths: tuple[Path, ...], model: Path, **values: Any) -> None:
    """Run a model on photos, folders and videos. A video gives alerts, as the node does."""
    from tc_perception.offline.classify import classify

    choices = {name: values[name] for name in ("region", "reading_period", "annotate")}
    gate = settings.GateSettings.pick(values)
    with progress_bar() as progress:
        result = classify(paths, model, gate=gate, progress=progress, **choices)
    emit(result, _summarise)
    replay_summary.written(values["annotate"])
    if result["failed"]:
        raise click.ClickException(f"No photo or video was read at {', '.join(result['failed'])}.")


def _summarise(result: Result) -> None:
    photos = [row for row in result["results"] if "time" not in row]
    for row in photos:
        _photo(row)
    for video in result["videos"]:
        say(replay_summary.printable(video["source"]), bold=True)
        for entry in video["alerts"]:
            replay_summary.alert(entry)
        replay_summary.totals(video)
        if video["readings"] < len(result["results"]):  # Else the totals below say the same.
            replay_summary.doubts(video)
        say_all("", map(replay_summary.printable, video["notes"]))
    if len(result["results"]) > 1:
        say(f"In all: {counted(result['labels'])}.")
        replay_summary.doubts(result)


def _photo(row: Result) -> None:
    if "error" in row:
        line = f"{row['label']:<13}  {row['error']}"
    else:
        doubt = f"  (looks {row['guess']}; {row['reason']})" if row["reason"] else ""
        line = f"{row['label']:<8} {row['confidence']:4.0%}  {row['source']}{doubt}"
    say(replay_summary.printable(line), fg="yellow" if row["reason"] else None)


COMMANDS = (classify,)
