"""Every setting and its default, once. ROS parameters, options and config files follow from it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from tc_perception.errors import SettingsError
from tc_perception.labels import DOOR_TASK
from tc_perception.layout import (
    DEFAULT_BEAMS,
    DEFAULT_ENCODER,
    DEFAULT_MAX_RANGE,
    MAX_BEAMS,
    onnx_path,
)

S = TypeVar("S", bound="Settings")

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001}


def setting(
    default: Any,
    description: str,
    *,
    within: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
) -> Any:
    """A field whose type is that of its default. A `live` one may change while a node runs."""
    rules = {"description": description, "within": within, "choices": choices, "live": live}
    return field(default=default, metadata=rules)


def allowed(spec: Field[Any]) -> str:
    """A setting's limits in words, or ""."""
    if within := spec.metadata["within"]:
        return f"{within[0]:g} to {within[1]:g}"
    choices = ", ".join(filter(None, spec.metadata["choices"]))
    return choices and f"one of {choices}"


def checked(spec: Field[Any], value: Any) -> Any:
    """`value` as the setting's own type, or a SettingsError that says what is allowed."""
    kind: Any = type(spec.default)
    within, choices = spec.metadata["within"], spec.metadata["choices"]
    if (kind, type(value)) in ((float, int), (str, int), (tuple, list)):
        value = kind(value)
    if type(value) is not kind or (kind is tuple and not all(type(v) is str for v in value)):
        wanted = {
            bool: "true or false",
            int: "a whole number",
            float: "a number",
            str: "text (put it in quotes)",
            tuple: "a list of names",
        }[kind]
        raise SettingsError(f"{spec.name} must be {wanted}, not {value!r}.")
    if (within and not within[0] <= value <= within[1]) or (choices and value not in choices):
        raise SettingsError(f"{spec.name} must be {allowed(spec)}, not {value!r}.")
    return value


@dataclass(frozen=True)
class Settings:
    """A group of settings, checked when it is made."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, checked(spec, getattr(self, spec.name)))

    @classmethod
    def pick(cls: type[S], values: Mapping[str, Any]) -> S:
        """The group made from those of `values` that belong to it and are set."""
        own = (spec.name for spec in fields(cls))
        return cls(**{name: values[name] for name in own if values.get(name) is not None})


@dataclass(frozen=True)
class SensorSettings(Settings):
    """How the camera and the sonar ring are read."""

    sonar_type: str = setting(
        "scan",
        "What the ring sends: scan (LaserScan), range (Range), array (Float32MultiArray), "
        "cloud (PointCloud2), or none for a robot with only a camera.",
        choices=("scan", "range", "array", "cloud", "none"),
    )
    sonar_topics: tuple[str, ...] = setting(
        (),
        "One Range or LaserScan topic a sensor, counter-clockwise from the front, in place of "
        "`sonar`.",
    )
    sonar_frames: tuple[str, ...] = setting(
        (),
        "The frame ids on a single Range topic, counter-clockwise from the front. Without them, "
        "the ids are sorted by number once every sensor has been heard.",
    )
    sonar_unit: str = setting(
        "", "The unit of a Float32MultiArray.", choices=("", *METRES_PER_UNIT)
    )
    beams: int = setting(
        DEFAULT_BEAMS,
        "Sensors in the ring, or sectors that a LaserScan is reduced to.",
        within=(1, MAX_BEAMS),
    )
    reading_period: float = setting(0.1, "Seconds between readings.", within=(0.05, 0.5))
    max_lateness: float = setting(
        0.5, "Frames held up by more than this many seconds are dropped.", within=(0.05, 60)
    )
    frozen_after: float = setting(
        2.0,
        "Seconds of repeated frames that mean a frozen camera. 0 turns the check off, for a "
        "simulated camera without noise.",
        within=(0, 600),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sonar_topics and self.sonar_frames:
            raise SettingsError("Give sonar_topics or sonar_frames, not both.")
        names = self.sonar_topics or self.sonar_frames
        if names and self.sonar_type == "scan":
            object.__setattr__(self, "sonar_type", "range")
        if names and self.sonar_type in ("array", "cloud"):
            raise SettingsError(
                f"sonar_topics and sonar_frames need sonar_type range, not {self.sonar_type}."
            )
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise SettingsError(f"The sonar {twice!r} is listed twice.")
        if names and len(names) != self.beams:
            raise SettingsError(
                f"{len(names)} sonars are listed, but beams is {self.beams}. "
                f"If the ring has {len(names)}, set beams to {len(names)}."
            )
        if self.sonar_type == "array" and not self.sonar_unit:
            raise SettingsError("A Float32MultiArray has no unit: set sonar_unit to m, cm or mm.")


@dataclass(frozen=True)
class LinkSettings(Settings):
    """How a node subscribes."""

    image_qos: str = setting(
        "auto",
        "Reliability of the camera subscription. auto follows what the camera offers.",
        choices=("auto", "reliable", "best_effort"),
    )


@dataclass(frozen=True)
class GateSettings(Settings):
    """When readings become a state."""

    max_gap: float = setting(
        1.0,
        "Seconds between readings that restart the count. A slow ring gets two sweeps.",
        within=(0.2, 10),
    )
    hold: float = setting(
        3.0, "Seconds without a confirmation until the state is unknown.", within=(0.5, 600)
    )


@dataclass(frozen=True)
class DoorSettings(Settings):
    """Which mapped door the robot is looking at."""

    doors: str = setting(
        "", "YAML file of named doors. Without it, no map or pose is needed.", live=True
    )
    base_frame: str = setting(
        "", "The robot's frame in TF. Without it, base_footprint or base_link."
    )
    camera_yaw: float = setting(
        0.0,
        "Radians from the robot's heading to the camera's, counter-clockwise. At 0, the camera's "
        "mount in TF gives it.",
        within=(-2 * math.pi, 2 * math.pi),
    )
    camera_fov: float = setting(
        0.0,
        "The camera's horizontal field of view in radians, which stands in for a camera_info of "
        "zeros. 0 means not given.",
        within=(0, 3.0),
    )
    max_view_angle: float = setting(
        0.6,
        "Radians off a door's axis past which a doorway is too slanted to judge.",
        within=(0.05, 1.5),
    )
    door_distance: float = setting(
        6.0, "Metres within which a door counts as near.", within=(0.5, 20)
    )
    door_bearing: float = setting(
        0.45, "Radians off the camera's axis within which a door is faced.", within=(0.05, 1.5)
    )
    head_on_distance: float = setting(
        3.5,
        "Metres within which a whole-frame model judges a door where it was not taught.",
        within=(0, 20),
    )
    head_on_angle: float = setting(
        0.52,
        "Radians off a door's axis within which such a model judges it where it was not taught.",
        within=(0, 1.2),
    )
    closed_confidence: float = setting(
        0.99,
        "Such a model's least confidence for `closed` from further off or aside than that, and at "
        "a door that training took for closed while it was open.",
        within=(0, 1),
    )
    max_position_sigma: float = setting(
        1.0, "Metres of standard deviation from which a pose is not used.", within=(0.01, 10)
    )
    max_yaw_sigma: float = setting(
        0.6, "Radians of standard deviation from which a pose is not used.", within=(0.01, 3.2)
    )


@dataclass(frozen=True)
class KeepoutSettings(Settings):
    """When a closed door is painted into the keepout mask."""

    block_duration: float = setting(
        120.0, "Seconds that a block outlives its last confirmation.", within=(0.5, 86400)
    )
    robot_radius: float = setting(
        0.3, "The robot's radius in metres, unless Nav2's footprint is larger.", within=(0, 5)
    )
    stopping_margin: float = setting(
        0.5,
        "Metres beyond the radius within which no block is painted, and a stuck robot is freed.",
        within=(0, 10),
    )


@dataclass(frozen=True)
class VectorSettings(Settings):
    """How a snapshot becomes a vector."""

    encoder: str = setting(DEFAULT_ENCODER, "The image encoder: grid, edges or onnx:FILE.")
    max_range: float = setting(
        DEFAULT_MAX_RANGE, "Metres that count as 1 in the vector.", within=(0.1, 100)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        onnx_path(self.encoder)


@dataclass(frozen=True)
class RecordSettings(Settings):
    """Which frames of a stream are worth keeping."""

    min_change: float = setting(
        0.01,
        "Recording skips a view that differs less than this, as a share of full scale, from one "
        "already kept. 0 keeps every reading.",
        within=(0, 1),
    )


@dataclass(frozen=True)
class TrainSettings(Settings):
    """What is learned, and how."""

    task: str = setting(DOOR_TASK, "The task that the model is for.", live=True)
    tasks: str = setting(
        "", "YAML file of task definitions. Without it they are derived from the data.", live=True
    )
    learner: str = setting(
        "knn",
        "knn: KNN under a cluster-selected metric. paper: Thrun and O'Sullivan's exact method. "
        "ella: ELLA's linear models.",
        choices=("knn", "paper", "ella"),
        live=True,
    )
    view: str = setting(
        "",
        "What the grid covers: the whole frame, or each mapped doorway. Without it, doorway if "
        "the snapshots record where theirs is.",
        choices=("", "frame", "doorway"),
        live=True,
    )
    region: str = setting(
        "",
        "The doorway's box in a fixed view, as X0,Y0,X1,Y1 in shares of the picture's width and "
        "height.",
        live=True,
    )
    starter: str = setting(
        "", "A model from `starter` to build on, so that untaught doors are judged too.", live=True
    )
    camera_only: bool = setting(
        False, "Leave the sonar out, so that snapshots with and without it can mix.", live=True
    )
    profile: int = setting(
        0,
        "Use only this sensor profile, as `inspect` numbers them. 0 means all.",
        within=(0, 10000),
        live=True,
    )


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """The classifier's files, and the other classifiers that it hears."""

    model: str = setting(
        "", "The model file. Required. Reloaded when the file or this changes.", live=True
    )
    doubtful_data: str = setting(
        "",
        "Data file that doubtful frames are queued in. Without it no image is stored.",
        live=True,
    )
    doubtful_limit: int = setting(
        50, "The most doubtful frames that may wait for review.", within=(1, 10000), live=True
    )
    other_cameras: tuple[str, ...] = setting(
        (),
        "The namespaces of the classifiers of this robot's other cameras. What they confirm counts "
        "in this one's mask and door/states. Needs `doors`.",
    )


@dataclass(frozen=True)
class CollectorSettings(Settings):
    """The collector's files and labels."""

    data: str = setting("", "The data file. Required. Created if it does not exist.")
    label: str = setting("", "The label of the next snapshots.", live=True)
    door: str = setting(
        "", "The name of the door in view. Without it, the door map names it.", live=True
    )
    model: str = setting("", "Where re-clustering writes the model.", live=True)
    experience: bool = setting(
        False,
        "Label approaches to mapped doors by their outcome, for review. Needs `doors`.",
    )
    self_teach: bool = setting(
        False,
        "Use a label from experience at once if two witnesses agree on it, and train again. "
        "`starter` is then one more witness. Needs `doors` and `model`.",
    )
    self_teach_limit: int = setting(
        2000, "The most self-labelled snapshots that the data file keeps.", within=(20, 100000)
    )


CLASSIFIER_GROUPS: tuple[type[Settings], ...] = (
    ClassifierSettings,
    SensorSettings,
    LinkSettings,
    GateSettings,
    DoorSettings,
    KeepoutSettings,
)
COLLECTOR_GROUPS: tuple[type[Settings], ...] = (
    CollectorSettings,
    SensorSettings,
    LinkSettings,
    VectorSettings,
    RecordSettings,
    TrainSettings,
    DoorSettings,
)
