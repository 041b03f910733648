"""Labelled time spans of a bag or a video: what to import, or the ground truth of a replay."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tc_perception.doors.door_map import load_doors
from tc_perception.errors import SettingsError
from tc_perception.labels import clean_label, name_key
from tc_perception.offline.ingest.csv_table import number, read_table
from tc_perception.settings import DoorSettings

# Bag times are floats, good to about this many seconds.
PRECISION = 1e-6
# People round the first and the last time by up to this many seconds.
ROUNDING = 1.0
# If a bag's clock starts this near 0, relative and absolute times differ by less than a reading.
NEGLIGIBLE_OFFSET = 0.05
COLUMNS = ("start", "end", "label")

# The path of a CSV, or rows of COLUMNS as they were typed.
SpanTable = str | Path | Sequence[Sequence[str]]


class Span(NamedTuple):
    """From `start` until just before `end`, in seconds from the bag's first message."""

    start: float
    end: float
    label: str
    door: str = ""


def read_spans(
    table: SpanTable,
    bag_start: float,
    bag_end: float,
    times: str | None = None,
    doors: DoorSettings | None = None,
    kind: str = "bag",
) -> list[Span]:
    """A CSV with the columns start, end, label and, if wanted, door, in order of time.

    `times` is `relative` or `absolute`, or None to tell from the spans. `kind` is the word for
    the recording in messages.
    """
    if isinstance(table, str | Path):
        path, rows = table, read_table(Path(table), COLUMNS)
    else:
        path, rows = "--span", [("--span", dict(zip(COLUMNS, row, strict=True))) for row in table]
    mapped = door_namer(doors or DoorSettings())
    spans = sorted({_span(where, row, mapped) for where, row in rows})
    if not spans:
        raise SettingsError(f"{path} has a header but no spans.")
    for one, other in pairwise(spans):
        if other.start < one.end:
            raise SettingsError(
                f"{path}: {one.label} until {one.end:g} s overlaps {other.label} from "
                f"{other.start:g} s."
            )
    duration = bag_end - bag_start
    shifted = [s._replace(start=s.start - bag_start, end=s.end - bag_start) for s in spans]
    times = times or _kind_of_times(spans, shifted, duration)
    clock = f"The {kind} lasts {duration:.1f} s, and its clock starts at {bag_start:.2f} s."
    if times is None:
        raise SettingsError(
            f"{path}: the times could count from the bag's first message or on its clock. {clock} "
            "Say which, with `--span-times relative` or `--span-times absolute`."
        )
    spans = shifted if times == "absolute" else spans
    if outside := [span for span in spans if not _overlaps(span, duration)]:
        label = outside[0].label
        raise SettingsError(
            f"{path}: as {times} times, a span of {label} lies outside the {kind}. {clock}"
        )
    return spans


def door_namer(doors: DoorSettings) -> Callable[[str], str]:
    """A function from a door's name to its spelling in the door map, which refuses other names."""
    names = {name_key(d.name): d.name for d in load_doors(doors.doors)} if doors.doors else {}

    def mapped(name: str) -> str:
        if name and names and name_key(name) not in names:
            raise SettingsError(
                f"{doors.doors} has no door {name!r}. Its doors are: {', '.join(names.values())}."
            )
        return names.get(name_key(name), name)

    return mapped


def span_at(spans: Sequence[Span], time: float) -> Span | None:
    index = bisect_right(spans, time + PRECISION, key=lambda span: span.start) - 1
    return spans[index] if index >= 0 and time + PRECISION < spans[index].end else None


def _kind_of_times(relative: list[Span], absolute: list[Span], duration: float) -> str | None:
    """`relative` or `absolute`, given the spans read both ways. None if either could be meant."""
    offset = relative[0].start - absolute[0].start
    whole_bag = relative[0].start <= 0 and absolute[0].end >= duration
    if offset < NEGLIGIBLE_OFFSET or whole_bag or not any(_overlaps(s, duration) for s in absolute):
        return "relative"
    # A relative span often runs past the bag's end, so only one that starts there rules them out.
    fits = absolute[0].start >= -ROUNDING and absolute[-1].end <= duration + ROUNDING
    if relative[0].start > duration or (relative[-1].start > duration and fits):
        return "absolute"
    return None


def _overlaps(span: Span, duration: float) -> bool:
    return span.end > 0 and span.start <= duration + PRECISION


def _span(where: str, row: dict[str, str], mapped: Callable[[str], str]) -> Span:
    start, end = _seconds(row["start"], where), _seconds(row["end"], where)
    if end <= start:
        raise SettingsError(f"{where}: the end, {row['end']}, is not after the start.")
    try:
        return Span(start, end, clean_label(row["label"]), mapped(row.get("door", "")))
    except SettingsError as error:
        raise SettingsError(f"{where}: {error}") from error


def _seconds(text: str, where: str) -> float:
    """Seconds, or minutes:seconds, or hours:minutes:seconds."""
    parts = reversed(text.removesuffix("s").split(":", 2))
    return sum(number(part, where) * 60**power for power, part in enumerate(parts))
