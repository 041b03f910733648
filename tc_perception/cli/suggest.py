"""The `suggest` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from tc_perception.cli.options import data_option, json_option, setting_options, vector_options
from tc_perception.cli.output import counted, emit, say, say_all, table
from tc_perception.settings import TrainSettings


@click.command()
@data_option
@click.option("--target", metavar="TASK", help="Rank by what helps this task. [default: --task]")
@click.option(
    "--selector",
    metavar="NAME",
    help="targeted; or, to rank for all tasks alike, diversity, diversity++ or infomax. "
    "[default targeted]",
)
@click.option("--seed", default=0, type=click.IntRange(0), help="For the draw of diversity++.")
@setting_options(TrainSettings, "task", "tasks", "camera_only", "profile")
@vector_options
@json_option
def suggest(data: Path, **values: Any) -> None:
    """Rank what to collect next, from pilot snapshots."""
    from tc_perception.offline.training.suggest import suggest

    names = ("target", "selector", "seed", "encoder", "max_range")
    result = suggest(data, TrainSettings.pick(values), **{name: values[name] for name in names})
    emit(result, _summarise)


def _summarise(result: Mapping[str, Any]) -> None:
    rows = (
        (place, entry["task"], entry["reason"], counted(entry["snapshots"]))
        for place, entry in enumerate(result["suggestions"], 1)
    )
    table(("", "Task", "What and why", "Snapshots so far"), rows)
    say()
    say(f"Selector: {result['selector']}. Learned: {', '.join(result['learned']) or 'none'}.")
    say_all("Note: ", result["notes"])


COMMANDS = (suggest,)
