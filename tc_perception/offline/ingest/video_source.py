"""Reads a video's labelled spans as snapshots."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from tc_perception.errors import SensorError
from tc_perception.offline.ingest.span_source import SpanSource
from tc_perception.offline.ingest.spans import Span, span_at
from tc_perception.offline.video.reader import Video, video_sensors
from tc_perception.pipeline.recorder import Recorder
from tc_perception.pipeline.snapshots import Entry
from tc_perception.settings import DoorSettings

# Every frame from a tripod is a near-duplicate of the first, and one example teaches nothing.
MIN_SNAPSHOTS_A_SPAN = 10
# A snapshot's key is the file's hash, and then the frame's milliseconds, in hexadecimal.
HASH_DIGITS = 24


class VideoSource(SpanSource):
    def entries(self) -> Iterator[Entry]:
        video, prefix = Video(self.path), _hash(self.path)
        spans = self._spans("video", 0.0, video.duration)
        stored = (
            (int(key[HASH_DIGITS:], 16) / 1000, snapshot)
            for key, snapshot in self.stored.items()
            if key.startswith(prefix)
        )
        corrections = list(self._relabelled(stored, spans))
        yield from self._with_corrections(partial(self._record, video, prefix), spans, corrections)

    def _record(self, video: Video, prefix: str, spans: Sequence[Span]) -> Iterator[Entry]:
        options = self.options
        sensors = video_sensors(options.topic_options.sensors.get("reading_period"))
        recorder = Recorder(self.session, sensors, options.vectors, options.record, DoorSettings())
        recorder.epoch = self.path.stat().st_mtime
        last_kept: dict[Span, float] = {}
        end = max((span.end for span in spans), default=0.0)
        for time, frame in video.frames(sensors.reading_period, self.progress, end):
            milliseconds = round(time * 1000)
            if not (span := span_at(spans, milliseconds / 1000)):
                continue
            recorder.label, recorder.door = span.label, span.door
            duplicates = recorder.skipped
            entry, duplicate = recorder.on_image(frame, time), recorder.skipped > duplicates
            max_gap = (min(span.end, video.duration) - span.start) / MIN_SNAPSHOTS_A_SPAN
            if duplicate and time - last_kept.get(span, -math.inf) >= max_gap:
                with suppress(SensorError):
                    entry = recorder.capture(span.label, time)
            if entry:
                last_kept[span] = time
                key, source = f"{prefix}{milliseconds:08x}", f"{self.name} at {time:.2f} s"
                yield replace(entry[0], key=key, source=source), entry[1]
            else:
                why = "near-duplicates" if duplicate else "frames (dark, blank or turned grey)"
                self.skipped[why] += 1
        self.notes += video.notes


def _hash(path: Path) -> str:
    content = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            content.update(block)
    return content.hexdigest()[:HASH_DIGITS]
