"""Options that several commands share, most of them made from the settings."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tc_perception.settings import SensorSettings, Settings, allowed

if TYPE_CHECKING:
    from tc_perception.offline.inspection.topics import TopicOptions

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
data_option = click.option(
    "--data", required=True, type=PATH, metavar="FILE", help="The data file."
)


def new_file(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Refuses a file that exists, since a slip in the arguments could name a recording."""
    if path and os.path.lexists(path):
        raise click.BadParameter(f"{path} already exists. Delete it, or choose another name.")
    return path


annotate_option = click.option(
    "--annotate",
    type=PATH,
    callback=new_file,
    metavar="VIDEO",
    help="Write what the model saw to a new .mp4, .webm, .avi or .gif.",
)


def _combine(options: list[Decorator]) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def setting_options(group: type[Settings], *names: str) -> Decorator:
    """An option for each named setting of the group, or for all. One not given is None."""
    options = []
    for spec in fields(group):
        if names and spec.name not in names:
            continue
        kind, default = type(spec.default), spec.default
        hints = [allowed(spec), f"default {default}" if default else ""]
        hint = "; ".join(filter(None, hints))
        form: dict[str, Any] = {"type": kind}
        if kind is bool:
            form = {"is_flag": True}
        elif kind is tuple:
            form = {"metavar": "A,B,...", "callback": _split}
        text = spec.metadata["description"] + (f" [{hint}]" if hint else "")
        options.append(click.option(f"--{spec.name.replace('_', '-')}", help=text, **form))
    return _combine(options)


def _split(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    return tuple(name.strip() for name in text.split(",")) if text else None


topic_flags = _combine(
    [
        click.option("--image-topic", metavar="TOPIC", help="The camera, if there are several."),
        click.option("--camera-info-topic", metavar="TOPIC", help="The camera's CameraInfo."),
        click.option(
            "--sonar-topic",
            metavar="TOPIC",
            multiple=True,
            help="The sonar. For one topic a sensor, give a pattern such as '/sonar_*', or "
            "repeat the option counter-clockwise from the front.",
        ),
        click.option("--pose-topic", metavar="TOPIC", help="The pose in the map frame."),
        click.option("--odometry-topic", metavar="TOPIC", help="Odometry, to update the pose."),
        click.option("--map-topic", metavar="TOPIC", help="The occupancy grid."),
        setting_options(SensorSettings, "sonar_frames", "sonar_unit"),
    ]
)
vector_options = _combine(
    [
        click.option("--encoder", help="grid, edges or onnx:FILE. [default: as collected]"),
        click.option(
            "--max-range", type=float, help="Metres that count as 1. [default: as collected]"
        ),
    ]
)
timing_options = setting_options(SensorSettings, "reading_period", "max_lateness", "frozen_after")


def topic_options_of(values: Mapping[str, Any]) -> TopicOptions:
    from tc_perception.offline.inspection.topics import TopicOptions

    names = ("image_topic", "sonar_topic", "pose_topic", "odometry_topic", "map_topic")
    chosen = {name: values[name] for name in (*names, "camera_info_topic")}
    sensors = {spec.name: values.get(spec.name) for spec in fields(SensorSettings)}
    return TopicOptions(**chosen, sensors=sensors)
