"""The `replay` command."""

from pathlib import Path
from typing import Any

import click

from tc_perception import settings
from tc_perception.cli import replay_summary
from tc_perception.cli.data import span_times_option
from tc_perception.cli.options import (
    PATH,
    annotate_option,
    json_option,
    new_file,
    setting_options,
    timing_options,
    topic_flags,
    topic_options_of,
)
from tc_perception.cli.output import emit, progress_bar

LIMITS = ("max_false_alerts", "max_misses", "max_delay")
FILES = ("timeline", "annotate", "mcap")


@click.command()
@click.argument("bags", nargs=-1, required=True, type=PATH, metavar="BAG...")
@click.option("--model", type=PATH, metavar="MODEL", help="The model file. [default: the config's]")
@click.option(
    "--config", type=PATH, metavar="YAML", help="The node's parameter file. Options override it."
)
@click.option("--node", metavar="NAME", help="The classifier, if the config has several.")
@click.option(
    "--truth",
    multiple=True,
    type=PATH,
    metavar="CSV",
    help="Ground truth: start, end, label. One for each bag.",
)
@span_times_option
@click.option("--timeline", type=PATH, metavar="PICTURE", help="Draw a timeline, as PNG or SVG.")
@annotate_option
@click.option(
    "--mcap",
    type=PATH,
    callback=new_file,
    metavar="FILE",
    help="Write the readings, the mask and the debug images to a new MCAP file.",
)
@click.option("--max-false-alerts", type=click.IntRange(0), help="Fail if a bag has more.")
@click.option("--max-misses", type=click.IntRange(0), help="Fail if a bag has more.")
@click.option(
    "--max-delay",
    type=click.FloatRange(0),
    help="Fail if an alert takes more seconds, or never comes.",
)
@click.option(
    "--jobs", type=click.IntRange(1), help="Bags to replay at once. [default: one a core]"
)
@topic_flags
@timing_options
@setting_options(settings.GateSettings)
@setting_options(settings.DoorSettings)
@setting_options(settings.KeepoutSettings)
@json_option
def replay(bags: tuple[Path, ...], truth: tuple[Path, ...], **values: Any) -> None:
    """Give the live node's alerts for one bag or many. Needs no ROS."""
    from tc_perception.offline import replay
    from tc_perception.offline.replay.config import read_config
    from tc_perception.offline.replay.scoring import exceeded

    if values["config"]:
        given = {name: value for name, value in values.items() if value is not None}
        values |= read_config(values["config"], values["node"]) | given
    if not (model := values["model"]):
        raise click.UsageError("Give --model, or a --config that names the model.")
    files = {name: values[name] for name in FILES}
    limits = [values[name] for name in LIMITS]
    if len(truth) != len(bags) and (truth or any(limit is not None for limit in limits)):
        raise click.ClickException("Give --truth once for each bag, in the same order.")
    if len(bags) > 1 and (wanted := [name for name in FILES if files[name]]):
        raise click.ClickException(f"--{wanted[0]} is for one bag at a time.")
    options = replay.ReplayOptions(
        topic_options_of(values),
        settings.GateSettings.pick(values),
        settings.DoorSettings.pick(values),
        settings.KeepoutSettings.pick(values),
        values["span_times"],
    )
    with progress_bar() as progress:
        if len(bags) > 1:
            jobs = values["jobs"] or -1
            results = replay.replay_many(
                bags, model, options, truths=truth, jobs=jobs, progress=progress
            )
            result = replay.combine(results)
        else:
            only = truth[0] if truth else None
            result = replay.replay(bags[0], model, options, truth=only, progress=progress, **files)
            results = [result]
    emit(result, replay_summary.replayed)
    replay_summary.written(*files.values())
    failures = [f"{one['bag']} was refused" for one in results if "error" in one]
    for one in (one for one in results if "score" in one):
        failures += [f"{one['bag']}: {text}" for text in exceeded(one["score"], *limits)]
    if failures:
        raise click.ClickException("; ".join(failures) + ".")


COMMANDS = (replay,)
