"""Reads a bag's labelled spans as the collector would have recorded them."""

import hashlib
import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tc_perception.errors import BagError, SensorError, SettingsError
from tc_perception.labels import NO_DOOR
from tc_perception.offline.bags import Bag
from tc_perception.offline.ingest.merge import Outcome, compare
from tc_perception.offline.ingest.source import Source, labelled_again
from tc_perception.offline.ingest.spans import Span, read_spans, span_at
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


class BagSource(Source):
    def entries(self) -> Iterator[Entry]:
        with Bag(self.path) as bag:
            camera = topics.choose_camera(bag, self.options.topic_options.image_topic)
            spans = self._spans(bag)
            corrections = list(self._corrections(bag, camera, spans))
            if self.options.on_conflict == "keep":
                # New frames of such a span would contradict the snapshots that are kept.
                disputed = {
                    span_at(spans, snapshot.time - bag.start)
                    for snapshot, _ in corrections
                    if compare(self.stored[snapshot.key], snapshot) is Outcome.CONFLICT
                }
                spans = [span for span in spans if span not in disputed]
            yield from self._record(bag, camera, spans)
            yield from corrections

    def _spans(self, bag: Bag) -> list[Span]:
        options = self.options
        if bool(options.label) == bool(options.spans):
            raise SettingsError("A bag needs either --label LABEL or --spans FILE.csv.")
        if not options.spans:
            return [Span(0.0, math.inf, options.label, options.door)]
        spans = read_spans(options.spans, bag.start, bag.end, options.span_times, options.doors)
        return [span._replace(door=span.door or options.door) for span in spans]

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
                    key, source = _key(seen.time, seen.frame), f"{self.path.name} at {offset:.2f} s"
                    yield replace(entry[0], key=key, source=source), entry[1]

        yield from recorder.without_frozen(snapshots())
        if not recorder.sensors.latest:
            raise BagError(f"{self.path} gave no snapshot. {playback.why_nothing()}")
        self.skipped.update({f"frames ({why})": n for why, n in recorder.refused.items()})
        self.skipped["near-duplicates"] = recorder.skipped
        self.notes += bag.notes + [fault.message for _, fault in playback.faults.values()]

    def _corrections(self, bag: Bag, camera: str, spans: Sequence[Span]) -> Iterator[Entry]:
        """The stored snapshots of this recording that the spans label differently.

        An earlier import, or the collector, may have kept other frames than this import does.
        Simulated bags share their times, so each snapshot is also compared with the frames.
        """
        candidates: deque[Entry] = deque()
        for stored in sorted(self.stored.values(), key=lambda snapshot: snapshot.time):
            span = span_at(spans, stored.time - bag.start)
            if span and stored.time <= bag.end + 1 and not stored.deleted:
                entry = labelled_again(
                    stored, span.label, "" if span.label == NO_DOOR else span.door
                )
                if compare(stored, entry[0]) is not Outcome.SAME:
                    candidates.append(entry)
        frames: deque[Any] = deque(maxlen=FRAMES_SEARCHED)
        for _, time, frame in bag.messages([camera]):
            if not candidates:
                return
            frames.append(frame)
            while candidates and candidates[0][0].time < time:
                if self._is_among((entry := candidates.popleft())[0], frames):
                    yield entry
        yield from (entry for entry in candidates if self._is_among(entry[0], frames))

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
