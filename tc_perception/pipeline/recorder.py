"""The collecting flow: messages to labelled snapshots, for the collector and for bag import."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tc_perception.doors.experience import Approaches
from tc_perception.errors import SensorError
from tc_perception.labels import CLOSED, NO_DOOR, OPEN
from tc_perception.layout import Layout
from tc_perception.pipeline.flow import Flow
from tc_perception.pipeline.snapshots import Entry, snapshot_of
from tc_perception.pipeline.vectors import Vectoriser
from tc_perception.sensing.duplicates import DuplicateFilter
from tc_perception.sensing.pairing import Observation
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from tc_perception.storage.snapshot import Session

# An older observation may show a view that the operator has since turned away from.
FRESH_SECONDS = 1.0


class Recorder(Flow[Entry]):
    """While `label` is set, each observation that adds something comes back as a snapshot.

    `epoch` turns the flow's time into the time that is stored. With `on_experience`, approaches
    to mapped doors are labelled by their outcome and handed to it, marked as pending review.
    """

    def __init__(
        self,
        session: Session,
        sensors: SensorSettings,
        vectors: VectorSettings,
        record: RecordSettings,
        doors: DoorSettings,
        on_experience: Callable[[list[Entry]], None] | None = None,
    ) -> None:
        super().__init__(sensors, doors)
        self.session = session
        self.label = self.door = ""
        self.epoch = 0.0
        self.skipped = 0
        self.duplicates = DuplicateFilter(record.min_change)
        beams = sensors.beams if self.sensors.ring else 0
        self._vectoriser = Vectoriser(Layout.of(vectors.encoder, beams, vectors.max_range))
        self._grid = Vectoriser(Layout.of("grid", beams, vectors.max_range))
        self._on_experience = on_experience
        self._approaches: Approaches[Entry] = Approaches()

    def current(self, time: float) -> Observation:
        """The latest observation, or a SensorError that names the sensors that are not well."""
        self.tick(time)
        latest = self.sensors.latest
        problems = [fault.message for fault in self.sensors.faults(time) if fault.serious]
        if problems:
            raise SensorError(" ".join(problems))
        if latest and time - latest.time <= max(FRESH_SECONDS, 1.2 * self.sensors.sweep_period):
            return latest
        feeds = {"camera": self.sensors.camera, "sonar": self.sensors.ring}
        heard = {name: feed.heard for name, feed in feeds.items() if feed}
        stale = [name for name, t in heard.items() if t is None or time - t > FRESH_SECONDS / 2]
        raise SensorError(f"There is no fresh data from the {' or the '.join(stale or heard)}.")

    def capture(self, label: str, time: float) -> Entry:
        """The present view, however like an earlier one."""
        observation = self.current(time)
        entry = self._entry(observation, label)
        grid = self._grid.from_message(observation.frame, observation.ranges)
        self.duplicates.keep((label, self.door), grid)
        return entry

    def door_in_view(self) -> str:
        """The name that the operator gave or, failing that, the door map's."""
        seen = self.locator.door_in_view()[0] if self.locator else None
        return self.door or (seen.name if seen else "")

    def on_pose(self, message: Any, time: float) -> None:
        super().on_pose(message, time)
        self._learn(self._approaches.move(self.pose, time), OPEN, "drove through")

    def blocked(self, time: float) -> list[Entry]:
        """Label the last approach `closed`, since the robot has failed at the door."""
        return self._learn(self._approaches.fail(time), CLOSED, "was blocked")

    def _use(self, observation: Observation) -> Entry | None:
        # Also while idle, so that frames that cannot be decoded are reported before a capture.
        grid = self._grid.from_message(observation.frame, observation.ranges)
        if self.sensors.ring and self.sensors.ring.too_many_dead:
            return None
        if self._on_experience and self.locator and (pose := self.locator.pose):
            door, _ = self.locator.door_in_view()
            if door:
                view = observation
                self._approaches.see(
                    door, pose, view.time, lambda: self._entry(view, "", door.name)
                )
        if not self.label:
            return None
        if not self.duplicates.is_new((self.label, self.door), grid):
            self.skipped += 1
            return None
        self.duplicates.keep((self.label, self.door), grid)
        return self._entry(observation, self.label)

    def _entry(self, observation: Observation, label: str, door: str = "") -> Entry:
        return snapshot_of(
            observation,
            self._vectoriser,
            self.session,
            reach=self.sensors.reach,
            pose=self.pose,
            label=label,
            door="" if label == NO_DOOR else door or self.door_in_view(),
            time=self.epoch + observation.time,
        )

    def _learn(self, views: list[Entry], label: str, outcome: str) -> list[Entry]:
        source = f"the robot {outcome}"
        entries = [(replace(s, label=label, pending=True, source=source), p) for s, p in views]
        if entries and self._on_experience:
            self._on_experience(entries)
        return entries

    def _rewind(self) -> None:
        self._approaches.clear()
