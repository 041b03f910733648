"""Reads a bag's labelled spans as the collector would have recorded them."""

import hashlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from tc_perception.errors import BagError, SensorError
from tc_perception.offline.bags import Bag
from tc_perception.offline.ingest.span_source import SpanSource, Timed
from tc_perception.offline.ingest.spans import Span, span_at
from tc_perception.offline.inspection import topics
from tc_perception.offline.replay.playback import Playback
from tc_perception.pipeline.recorder import Recorder
from tc_perception.pipeline.snapshots import Entry
from tc_perception.sensing.images import decode_rgb
from tc_perception.sensing.pictures import keep_picture
from tc_perception.settings import SensorSettings
from tc_perception.storage.snapshot import Snapshot

# A snapshot's frame is the last before its time or, from a live collector, a few frames earlier.
FRAMES_SEARCHED = 5


class BagSource(SpanSource):
    def entries(self) -> Iterator[Entry]:
        with Bag(self.path) as bag:
            camera = topics.choose_camera(bag, self.options.topic_options.image_topic)
            spans = self._spans("bag", bag.start, bag.end)
            record = partial(self._record, bag, camera)
            corrections = list(self._corrections(bag, camera, spans))
            yield from self._with_corrections(record, spans, corrections)

    def _record(self, bag: Bag, camera: str, spans: Sequence[Span]) -> Iterator[Entry]:
        options = self.options
        beams = options.topic_options.sensors.get("beams") or SensorSettings.beams
        placed = bool(options.doors.doors) and topics.places_camera(
            bag, options.topic_options, camera, options.doors.camera_fov
        )
        sensors, sonar = topics.sensor_settings(
            bag, options.topic_options, 0 if options.camera_only else beams, placed
        )
        self.notes.append(f"Camera: {camera}. Sonar: {sonar or 'none'}.")
        recorder = Recorder(self.session, sensors, options.vectors, options.record, options.doors)
        if placed:
            recorder.use_doorways()

        def set_label(time: float) -> None:
            span = span_at(spans, time)
            recorder.label, recorder.door = (span.label, span.door) if span else ("", "")

        playback = Playback(bag, recorder, options.topic_options, camera, sonar)

        def snapshots() -> Iterator[Entry]:
            for offset, entry in playback.run(self.progress, before=set_label):
                if entry and (seen := recorder.sensors.latest):
                    key, source = _key(seen.time, seen.frame), f"{self.name} at {offset:.2f} s"
                    yield replace(entry[0], key=key, source=source), entry[1]

        yield from recorder.without_frozen(snapshots())
        if not recorder.sensors.latest:
            raise BagError(f"{self.path} gave no snapshot. {playback.why_nothing()}")
        self.skipped.update({f"frames ({why})": n for why, n in recorder.refused.items()})
        self.skipped["near-duplicates"] = recorder.skipped
        self.notes += bag.notes + [fault.message for _, fault in playback.faults.values()]

    def _corrections(self, bag: Bag, camera: str, spans: Sequence[Span]) -> Iterator[Timed]:
        """The stored snapshots of this recording that the spans label differently.

        Simulated bags share their times, so each snapshot is also compared with the frames.
        """
        by_time = sorted(self.stored.values(), key=lambda snapshot: snapshot.time)
        stored = ((s.time - bag.start, s) for s in by_time if s.time <= bag.end + 1)
        candidates = deque(self._relabelled(stored, spans))
        frames: deque[Any] = deque(maxlen=FRAMES_SEARCHED)
        for _, time, frame in bag.messages([camera]):
            if not candidates:
                return
            frames.append(frame)
            while candidates and candidates[0][1].time < time:
                if self._is_among((timed := candidates.popleft())[1], frames):
                    yield timed
        yield from (timed for timed in candidates if self._is_among(timed[1], frames))

    def _is_among(self, snapshot: Snapshot, frames: Sequence[Any]) -> bool:
        if any(_key(snapshot.time, frame) == snapshot.key for frame in frames):
            return True
        for frame in frames:
            with suppress(SensorError):
                if self.store and keep_picture(decode_rgb(frame)) == self.store.picture(
                    snapshot.id
                ):
                    return True
        return False


def _key(time: float, frame: Any) -> str:
    content = hashlib.sha256(f"{time:.6f}".encode())
    content.update(frame.data)
    return content.hexdigest()[:32]
