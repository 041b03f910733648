"""The doctor command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from tc_perception import settings
from tc_perception.cli.options import (
    PATH,
    json_option,
    setting_options,
    topic_flags,
    topic_options_of,
)
from tc_perception.cli.output import emit, needing_ros, say, say_all


@click.command()
@click.argument("bag", required=False, type=PATH)
@click.option("--seconds", default=3.0, type=click.FloatRange(0.5, 60), help="How long to listen.")
@setting_options(settings.SensorSettings, "beams")
@topic_flags
@json_option
def doctor(bag: Path | None, seconds: float, **values: Any) -> None:
    """Print the config that fits the live graph, or a bag.

    Exits with status 1 if the nodes cannot work with these sensors.
    """
    from tc_perception.offline.bags import Bag
    from tc_perception.offline.inspection.doctor import examine

    if bag:
        with Bag(bag) as recording:
            result = examine(recording, topic_options_of(values))
    else:
        with needing_ros("Looking at a live graph"):
            from tc_perception.nodes.client import GraphSample, connected

        with connected() as node:
            sample = GraphSample(node, seconds)
        result = examine(sample, topic_options_of(values), sample.best_effort)
    emit(result, examined)
    if result["errors"]:
        raise click.ClickException(f"The nodes cannot work yet. {result['errors'][0]}")


def examined(result: Mapping[str, Any]) -> None:
    """As a parameter file, so that it can be saved as it is."""
    problems = [
        f"{'Problem' if text in result['errors'] else 'Note'}: {text}"
        for text in result["problems"]
    ]
    for line in result["found"] + result["passed_over"]:
        say(f"# {line}")
    say_all("# ", [line for text in problems for line in text.splitlines()])
    say(f"# Save this as robot.yaml. To teach:\n#   {result['collector_command']}")
    say("#   tc-perception collect   (in a second terminal)")
    say(f"# To run:\n#   {result['command']}")
    say("# With a door map, add doors:=doors.yaml to both. `tc-perception doors` makes one.")
    say(result["config"], nl=False)


COMMANDS = (doctor,)
