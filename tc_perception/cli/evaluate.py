"""The `evaluate` command."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from tc_perception.cli.options import PATH, data_option, json_option, setting_options
from tc_perception.cli.output import emit, progress_bar, say, say_all, table
from tc_perception.settings import TrainSettings

COLOURS = {"good": "green", "risky": "red", "poor": "red"}
# What a saved model has already settled.
TRAINING_OPTIONS = ("task", "learner", "view", "starter", "camera_only", "max_range")
doors_option = click.option(
    "--doors", type=PATH, metavar="YAML", help="The door map, to list untaught doors too."
)


@click.command()
@data_option
@click.option(
    "--out", default="report.html", show_default=True, type=PATH, metavar="HTML", help="The report."
)
@click.option(
    "--model", type=PATH, metavar="MODEL", help="Measure this model, on the snapshots new to it."
)
@doors_option
@setting_options(TrainSettings)
@click.option(
    "--encoder",
    "encoders",
    multiple=True,
    help="grid, edges or onnx:FILE; may be repeated. The first is reported in full, and the "
    "others, with grid and edges, are compared. [default: as collected]",
)
@click.option("--max-range", type=float, help="Metres that count as 1. [default: as collected]")
@json_option
def evaluate(data: Path, out: Path, model: Path | None, doors: Path | None, **values: Any) -> None:
    """Measure a model on held-out snapshots, door by door, and write an HTML report."""
    from tc_perception.offline.evaluation.evaluate import evaluate
    from tc_perception.offline.evaluation.saved_model import evaluate_model

    settings = TrainSettings.pick(values)
    choices = {name: values[name] for name in ("encoders", "max_range")}
    given = [name for name in (*TRAINING_OPTIONS, "encoders") if values[name]]
    if model and given:
        option = given[0].replace("_", "-").removesuffix("s")
        raise click.ClickException(f"--{option} is for training, so leave it out with --model.")
    with progress_bar() as progress:
        if model:
            result = evaluate_model(data, model, out, settings, doors=doors, progress=progress)
        else:
            result = evaluate(data, out, settings, **choices, doors=doors, progress=progress)
    emit(result, _summarise)


def _say_doors(doors: Sequence[Mapping[str, Any]]) -> None:
    from tc_perception.offline.rendering.html_page import percent

    shares = "answered", "confident_wrong"
    table(
        ("Door", "Verdict", "Tested", "Answered", "Confidently wrong"),
        ((d["door"], d["verdict"], d["tested"], *(percent(d[s]) for s in shares)) for d in doors),
    )
    say()
    say_sides(doors)


def say_sides(doors: Sequence[Mapping[str, Any]]) -> None:
    """A line for each side of a door that needs work."""
    for door in doors:
        sides = (side for side in door["sides"] if side["todo"])
        say_all(f"At {door['door']}, ", (f"from {s['side']}: {s['todo']}." for s in sides))


def _summarise(result: Mapping[str, Any]) -> None:
    verdict = result["verdict"]
    say(verdict["headline"], bold=True, fg=COLOURS.get(verdict["grade"], "yellow"))
    for line in [*verdict["details"], result["held_out"]["text"], ""]:
        say(line)
    if not result["model"]:
        _say_comparison(result)
    if result["doors"]:
        _say_doors(result["doors"])
    say_all("Note: ", result["notes"])
    say_all("To do: ", result["advice"])
    say(f"Wrote {result['report']} in {result['seconds']:.1f} s.", bold=True)


def _say_comparison(result: Mapping[str, Any]) -> None:
    from tc_perception.offline.rendering.html_page import percent

    columns = {"error": "Error", "answered": "Answered", "confident_wrong": "Confidently wrong"}
    if result["pair"] and len(result["labels"]) > 2:
        columns["pair_error"] = f"Error on {' and '.join(result['pair'])}"
    rows = {f"model with {name}": row for name, row in result["encoders"].items()}
    rows |= dict(list(result["methods"].items())[1:])
    table(
        ("", *columns.values()),
        ((name, *(percent(row[key]) for key in columns)) for name, row in rows.items()),
    )
    say()


COMMANDS = (evaluate,)
