"""Commands for snapshots: collect, import, export and inspect."""

from pathlib import Path
from typing import Any

import click

from tc_perception import settings
from tc_perception.cli import summaries
from tc_perception.cli.options import (
    PATH,
    data_option,
    json_option,
    setting_options,
    timing_options,
    topic_flags,
    topic_options_of,
)
from tc_perception.cli.output import emit, needing_ros, progress_bar, say

span_times_option = click.option(
    "--span-times",
    type=click.Choice(["relative", "absolute"]),
    help="Whether the CSV's times count from the bag's first message, or on the bag's clock.",
)


@click.command()
@click.option("--namespace", default="", help="The collector's namespace.")
@click.option(
    "--labels", metavar="A,B,...", help="The labels for keys 1 to 9. [default: the task's]"
)
@json_option
def collect(namespace: str, labels: str | None, as_json: bool) -> None:
    """Take snapshots from the keyboard. Needs snapshot_collector."""
    with needing_ros("collect"):
        from tc_perception.cli.keyboard import run_keyboard
        from tc_perception.nodes.client import CollectorClient, connected

    with connected(namespace) as node:
        status = run_keyboard(CollectorClient(node), labels.split(",") if labels else [])
    emit(status, lambda done: say(f"{done['data']} has {sum(done['counts'].values())} snapshots."))


@click.command("import")
@click.argument("source", type=PATH)
@data_option
@click.option("--label", default="", help="One label for the whole source.")
@click.option(
    "--span",
    nargs=3,
    multiple=True,
    metavar="START END LABEL",
    help="A labelled part of a video or a bag, in seconds or M:SS. Repeat it.",
)
@click.option("--spans", type=PATH, metavar="CSV", help="The same as a table: start, end, label.")
@span_times_option
@click.option("--door", default="", help="The name of the door in the source.")
@click.option(
    "--on-conflict",
    type=click.Choice(["refuse", "replace", "keep"]),
    default="refuse",
    show_default=True,
    help="For snapshots that the data file has with another label or door.",
)
@click.option("--camera-only", is_flag=True, help="Leave a bag's sonar out.")
@setting_options(settings.VectorSettings)
@setting_options(settings.RecordSettings)
@setting_options(settings.SensorSettings, "beams")
@topic_flags
@timing_options
@setting_options(
    settings.DoorSettings, "doors", "base_frame", "camera_yaw", "camera_fov", "max_view_angle"
)
@json_option
def import_(source: Path, data: Path, **values: Any) -> None:
    """Add snapshots from image folders, a video, a bag or another data file.

    Image folders have a subfolder for each label. A video or a bag needs --label or spans.
    """
    from tc_perception.offline.ingest.importing import ImportOptions, import_source

    if values["span"] and values["spans"]:
        raise click.ClickException("Give --span or --spans, not both.")
    values["spans"] = values["spans"] or values["span"]
    names = "label", "spans", "span_times", "door", "on_conflict", "camera_only"
    options = ImportOptions(
        **{name: values[name] for name in names},
        topic_options=topic_options_of(values),
        vectors=settings.VectorSettings.pick(values),
        record=settings.RecordSettings.pick(values),
        doors=settings.DoorSettings.pick(values),
    )
    with progress_bar() as progress:
        result = import_source(source, data, options, progress)
    emit(result, summaries.imported)


@click.command()
@data_option
@click.option("--out", required=True, type=PATH, metavar="FOLDER", help="A new or empty folder.")
@json_option
def export(data: Path, out: Path, as_json: bool) -> None:
    """Write the snapshots as image folders and a CSV."""
    from tc_perception.offline.ingest import export

    with progress_bar() as progress:
        result = export.export(data, out, progress)
    emit(result, lambda done: say(f"Wrote {done['snapshots']} images and {done['table']}."))


@click.command()
@click.argument("path", type=PATH)
@json_option
def inspect(path: Path, as_json: bool) -> None:
    """Describe a bag, a data file or a model."""
    from tc_perception.offline.inspection.describe import describe

    emit(describe(path), summaries.inspected)


COMMANDS = (collect, import_, export, inspect)
