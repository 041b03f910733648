"""Labelled time spans of a bag: what to import, or the ground truth of a replay."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tc_perception.errors import SettingsError
from tc_perception.labels import clean_label
from tc_perception.offline.ingest.csv_table import number, read_table

# Bag times are floats, good to about this many seconds.
PRECISION = 1e-6


class Span(NamedTuple):
    """From `start` until just before `end`, in seconds from the bag's first message."""

    start: float
    end: float
    label: str
    door: str = ""


def read_spans(path: str | Path, bag_start: float, bag_end: float) -> list[Span]:
    """A CSV with the columns start, end, label and, if wanted, door, in order of time."""
    rows = read_table(Path(path), ("start", "end", "label"))
    spans = sorted({_span(where, row) for where, row in rows})
    if not spans:
        raise SettingsError(f"{path} has a header but no spans.")
    for one, other in pairwise(spans):
        if other.start < one.end:
            raise SettingsError(
                f"{path}: {one.label} until {one.end:g} s overlaps {other.label} from "
                f"{other.start:g} s."
            )
    duration = bag_end - bag_start
    if spans[0].start > duration:  # Then they can only be the bag's own times.
        spans = [s._replace(start=s.start - bag_start, end=s.end - bag_start) for s in spans]
    for span in spans:
        if span.start > duration + PRECISION or span.end <= 0:
            raise SettingsError(
                f"{path}: a span of {span.label} lies outside the bag, which lasts "
                f"{duration:.1f} s. Give seconds from the start of the bag."
            )
    return spans


def span_at(spans: Sequence[Span], time: float) -> Span | None:
    index = bisect_right(spans, time + PRECISION, key=lambda span: span.start) - 1
    return spans[index] if index >= 0 and time + PRECISION < spans[index].end else None


def _span(where: str, row: dict[str, str]) -> Span:
    start, end = _seconds(row["start"], where), _seconds(row["end"], where)
    if end <= start:
        raise SettingsError(f"{where}: the end, {row['end']}, is not after the start.")
    try:
        return Span(start, end, clean_label(row["label"]), row.get("door", ""))
    except SettingsError as error:
        raise SettingsError(f"{where}: {error}") from error


def _seconds(text: str, where: str) -> float:
    """Seconds, or minutes:seconds, or hours:minutes:seconds."""
    parts = reversed(text.removesuffix("s").split(":", 2))
    return sum(number(part, where) * 60**power for power, part in enumerate(parts))
