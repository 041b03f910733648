"""Saves some of the classifier's doubtful frames for review, without holding up its readings."""

from concurrent.futures import Future, ThreadPoolExecutor

from tc_perception.errors import TCError
from tc_perception.fault import Fault
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.pipeline.snapshots import Entry, snapshot_of
from tc_perception.pipeline.vectors import Vectoriser
from tc_perception.sensing.duplicates import DuplicateFilter
from tc_perception.settings import ClassifierSettings
from tc_perception.storage.snapshot import Session
from tc_perception.storage.store import SnapshotStore

SECONDS_APART = 1.0
MIN_CHANGE = 0.03


class DoubtfulQueue:
    """At most one a second, none like an earlier one, and none while the queue is full."""

    def __init__(self) -> None:
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._session = Session.begin("doubtful frames")
        self._duplicates = DuplicateFilter(MIN_CHANGE)
        self._last = 0.0
        self.faults: list[Fault] = []

    def offer(
        self, reading: Reading, detector: Detector, settings: ClassifierSettings, epoch: float
    ) -> None:
        observation, model = reading.observation, detector.model
        busy = self._writing and not self._writing.done()
        if model is None or busy or abs(observation.time - self._last) < SECONDS_APART:
            return
        self._last = observation.time
        with detector.reading(observation):
            pose, reach = detector.pose, detector.sensors.reach

        def entry() -> Entry:
            return snapshot_of(
                observation,
                Vectoriser(model.layout),
                self._session,
                reach=reach,
                mounted=model.mounted,
                doorway=reading.doorway,
                pose=pose,
                label="",
                door=reading.door,
                time=epoch + observation.time,
                pending=True,
                source=f"looked {reading.guess}, but {reading.reason}",
            )

        def save() -> None:
            try:
                if self._duplicates.is_new(settings.doubtful_data, observation.grid):
                    with SnapshotStore(settings.doubtful_data, create=True) as store:
                        if store.pending_count("") < settings.doubtful_limit:
                            store.add([entry()])
                            self._duplicates.keep(settings.doubtful_data, observation.grid)
                self.faults = []
            except TCError as error:
                self.faults = [Fault("review queue", "unwritable", str(error), serious=False)]

        self._writing = self._writer.submit(save)

    def close(self) -> None:
        self._writer.shutdown()
