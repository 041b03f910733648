"""The `train` command."""

from pathlib import Path
from typing import Any

import click

from tc_perception.cli import summaries
from tc_perception.cli.options import (
    PATH,
    data_option,
    json_option,
    setting_options,
    vector_options,
)
from tc_perception.cli.output import emit, progress_bar
from tc_perception.settings import TrainSettings


@click.command()
@data_option
@click.option("--out", required=True, type=PATH, metavar="MODEL", help="The model file to write.")
@setting_options(TrainSettings)
@vector_options
@click.option(
    "--place-in",
    type=PATH,
    metavar="MODEL",
    help="Do not re-cluster: place the task among this model's clusters.",
)
@json_option
def train(data: Path, out: Path, **values: Any) -> None:
    """Re-cluster the tasks and write a model."""
    from tc_perception.offline.training.train import train

    if values["starter"] and (values["encoder"] or values["place_in"]):
        raise click.UsageError(
            "A starter has its own encoder and examples. Leave out --encoder and --place-in."
        )
    choices = {name: values[name] for name in ("encoder", "max_range", "place_in")}
    with progress_bar() as progress:
        result = train(data, out, TrainSettings.pick(values), **choices, progress=progress)
    emit(result, summaries.trained)


COMMANDS = (train,)
