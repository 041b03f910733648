"""The `replay` command."""

from pathlib import Path
from typing import Any

import click

from tc_perception import settings
from tc_perception.cli import replay_summary
from tc_perception.cli.data import span_times_option
from tc_perception.cli.options import (
    PATH,
    json_option,
    setting_options,
    timing_options,
    topic_flags,
    topic_options_of,
)
from tc_perception.cli.output import emit, progress_bar

LIMITS = ("max_false_alerts", "max_misses", "max_delay")


@click.command()
@click.argument("bags", nargs=-1, required=True, type=PATH, metavar="BAG...")
@click.option("--model", required=True, type=PATH, metavar="MODEL", help="The model file.")
@click.option(
    "--truth",
    multiple=True,
    type=PATH,
    metavar="CSV",
    help="Ground truth: start, end, label. One for each bag.",
)
@span_times_option
@click.option("--timeline", type=PATH, metavar="PICTURE", help="Draw a timeline, as PNG or SVG.")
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
def replay(bags: tuple[Path, ...], model: Path, truth: tuple[Path, ...], **values: Any) -> None:
    """Give the live node's alerts for one bag or many. Needs no ROS."""
    from tc_perception.offline import replay
    from tc_perception.offline.replay.scoring import exceeded

    limits = [values[name] for name in LIMITS]
    if len(truth) != len(bags) and (truth or any(limit is not None for limit in limits)):
        raise click.ClickException("Give --truth once for each bag, in the same order.")
    if values["timeline"] and len(bags) > 1:
        raise click.ClickException("--timeline draws one bag at a time.")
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
            result = replay.replay(
                bags[0], model, options, truth=only, timeline=values["timeline"], progress=progress
            )
            results = [result]
    emit(result, replay_summary.replayed)
    failures = [f"{one['bag']} was refused" for one in results if "error" in one]
    for one in (one for one in results if "score" in one):
        failures += [f"{one['bag']}: {text}" for text in exceeded(one["score"], *limits)]
    if failures:
        raise click.ClickException("; ".join(failures) + ".")


COMMANDS = (replay,)
