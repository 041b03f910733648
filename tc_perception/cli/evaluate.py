"""The `evaluate` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from tc_perception.cli.options import PATH, data_option, json_option, setting_options
from tc_perception.cli.output import emit, progress_bar, say, say_all, table
from tc_perception.settings import TrainSettings

COLOURS = {"good": "green", "risky": "red", "poor": "red"}


@click.command()
@data_option
@click.option(
    "--out", default="report.html", show_default=True, type=PATH, metavar="HTML", help="The report."
)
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
def evaluate(data: Path, out: Path, **values: Any) -> None:
    """Measure a model on held-out sessions, and write an HTML report."""
    from tc_perception.offline.evaluation.evaluate import evaluate

    choices = {name: values[name] for name in ("encoders", "max_range")}
    with progress_bar() as progress:
        result = evaluate(data, out, TrainSettings.pick(values), **choices, progress=progress)
    emit(result, _summarise)


def _summarise(result: Mapping[str, Any]) -> None:
    from tc_perception.offline.rendering.html_page import percent

    verdict = result["verdict"]
    say(verdict["headline"], bold=True, fg=COLOURS.get(verdict["grade"], "yellow"))
    for line in [*verdict["details"], result["held_out"]["text"], ""]:
        say(line)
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
    say_all("Note: ", result["notes"])
    say_all("To do: ", result["advice"])
    say(f"Wrote {result['report']} in {result['seconds']:.1f} s.", bold=True)


COMMANDS = (evaluate,)
