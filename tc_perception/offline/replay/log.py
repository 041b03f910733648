"""The record of a detector's run: its alerts, states and blocks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tc_perception.errors import StorageError
from tc_perception.labels import UNKNOWN
from tc_perception.offline.ingest.spans import Span, span_at
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.sensing.camera import stamp_of


class Log:
    """What changed, and when. It grows with the changes, not with the recording."""

    def __init__(self, detector: Detector, spans: Sequence[Span], keep_readings: bool) -> None:
        self._detector, self._spans, self._keep_readings = detector, spans, keep_readings
        self.readings = self.judged = self.doubtful = 0
        self.alerts: list[dict[str, Any]] = []
        self.states: list[dict[str, Any]] = []
        self.blocks: list[dict[str, Any]] = []
        self.trace: list[tuple[float, str, str, float]] = []
        self._state, self._version = UNKNOWN, 0
        self._blocked: list[str] = []
        self._reasons: Counter[str] = Counter()

    @property
    def reasons(self) -> dict[str, int]:
        """The readings that were `unknown`, by reason, the commonest first."""
        return dict(self._reasons.most_common())

    def add(self, time: float, reading: Reading | None) -> None:
        detector = self._detector
        if detector.sensor_mismatch:
            raise StorageError(detector.sensor_mismatch)
        if reading:
            self._add_reading(round(time, 6), reading)
        if detector.state != self._state or (reading and reading.alert):
            self._state = detector.state
            door = detector.gate.door if self._state != UNKNOWN else ""
            self.states.append({"time": round(time, 6), "state": self._state, "door": door})
        if detector.keepout.version != self._version:
            self._version = detector.keepout.version
            if detector.keepout.blocked != self._blocked:
                self._blocked = detector.keepout.blocked
                self.blocks.append({"time": round(time, 6), "blocked": self._blocked})

    def _add_reading(self, time: float, reading: Reading) -> None:
        self.readings += 1
        self.judged += span_at(self._spans, time) is not None
        self.doubtful += reading.doubtful
        if reading.reason:
            self._reasons[reading.reason] += 1
        if self._keep_readings:
            self.trace.append((time, reading.label, reading.guess, reading.confidence))
        self.alerts += [
            {
                "time": time,
                "state": each.label,
                "confidence": round(each.confidence, 4),
                "door": each.door,
                "stamp": stamp_of(each.observation.frame),
            }
            for each in reading.each
            if each.alert
        ]
