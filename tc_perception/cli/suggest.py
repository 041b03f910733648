"""The `suggest` command."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from tc_perception.cli.evaluate import doors_option, say_sides
from tc_perception.cli.options import data_option, json_option, setting_options, vector_options
from tc_perception.cli.output import counted, emit, progress_bar, say, say_all, table
from tc_perception.settings import TrainSettings


@click.command()
@data_option
@doors_option
@click.option("--target", metavar="TASK", help="Rank by what helps this task. [default: --task]")
@click.option(
    "--selector",
    metavar="NAME",
    help="targeted; or, to rank for all tasks alike, diversity, diversity++ or infomax. "
    "[default targeted]",
)
@click.option("--seed", default=0, type=click.IntRange(0), help="For the draw of diversity++.")
@setting_options(
    TrainSettings, "task", "tasks", "learner", "view", "region", "starter", "camera_only", "profile"
)
@vector_options
@json_option
def suggest(data: Path, **values: Any) -> None:
    """Say which doors need snapshots and from which side, and rank the tasks to collect."""
    from tc_perception.offline.evaluation.next_steps import next_steps

    names = ("doors", "target", "selector", "seed", "encoder", "max_range")
    choices = {name: values[name] for name in names}
    with progress_bar() as progress:
        result = next_steps(data, TrainSettings.pick(values), **choices, progress=progress)
    emit(result, _summarise)


def _summarise(result: Mapping[str, Any]) -> None:
    from tc_perception.offline.training.advice import listed

    if doors := result["doors"]:
        _say_doors(doors)
        if not click.get_current_context().params["doors"]:
            say("To list the mapped doors that have no snapshots too, give --doors.")
        say()
    rows = (
        (place, entry["task"], entry["reason"], counted(entry["snapshots"]))
        for place, entry in enumerate(result["suggestions"], 1)
    )
    table(("", "Task", "What and why", "Snapshots so far"), rows)
    say()
    say(f"Selector: {result['selector']}. Learned: {listed(result['learned'] or ['none'])}.")
    say_all("Note: ", result["notes"])


def _say_doors(doors: Sequence[Mapping[str, Any]]) -> None:
    from tc_perception.offline.training.advice import listed

    ready = [door for door in doors if not any(side["todo"] for side in door["sides"])]
    say(f"Doors that need more teaching: {len(doors) - len(ready)} of {len(doors)}.", bold=True)
    say_sides(doors)
    if ready:
        say(f"Nothing to do at {listed((door['door'] for door in ready), len(ready))}.")


COMMANDS = (suggest,)
