"""Labels from approaches to mapped doors. The simplest come from the outcome alone."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tc_perception.doors.experience import Approaches
from tc_perception.labels import CLOSED, OPEN
from tc_perception.pipeline.recorder import Recorder
from tc_perception.pipeline.snapshots import Entry
from tc_perception.sensing.pairing import Observation


class Experience(ABC):
    """`keep` is given the labelled views of each approach. `unlabelled` counts the others."""

    def __init__(self, recorder: Recorder, keep: Callable[[list[Entry]], None]) -> None:
        self._recorder, self._keep = recorder, keep
        self.unlabelled: Counter[str] = Counter()

    @abstractmethod
    def see(self, observation: Observation) -> None:
        """Called within `Flow.reading`, for each observation with a sound picture."""

    @abstractmethod
    def move(self, time: float) -> None:
        """The robot's pose may have changed."""

    @abstractmethod
    def tick(self, time: float) -> None: ...

    @abstractmethod
    def blocked(self, time: float) -> list[Entry]:
        """Label the last approach `closed`, since the robot has failed at the door."""

    @abstractmethod
    def forget(self, since: float) -> None:
        """Drop what was seen from that time on."""

    @abstractmethod
    def clear(self) -> None: ...


class OutcomeExperience(Experience):
    """The passage or the failure is the only witness, so every label waits for review."""

    def __init__(self, recorder: Recorder, keep: Callable[[list[Entry]], None]) -> None:
        super().__init__(recorder, keep)
        self._approaches: Approaches[Entry] = Approaches()

    def see(self, observation: Observation) -> None:
        recorder, doorway = self._recorder, None
        door = recorder.locator.door_in_view()[0] if recorder.locator else None
        if not (door and (pose := recorder.pose)):
            return
        if recorder.finder and recorder.by_doorway:
            doorway, refusal = recorder.finder.find_one(observation, door.name)
            if refusal:
                return
        make_entry = partial(recorder.entry, observation, "", doorway, door.name)
        self._approaches.see(door, pose, observation.time, make_entry)

    def move(self, time: float) -> None:
        self._label(self._approaches.move(self._recorder.pose, time), OPEN, "drove through")

    def tick(self, time: float) -> None:
        """Time alone gives no outcome."""

    def blocked(self, time: float) -> list[Entry]:
        return self._label(self._approaches.fail(time), CLOSED, "was blocked")

    def forget(self, since: float) -> None:
        self._approaches.forget(since)

    def clear(self) -> None:
        self._approaches.clear()

    def _label(self, views: list[Entry], label: str, outcome: str) -> list[Entry]:
        source = f"the robot {outcome}"
        entries = [
            (replace(view, label=label, pending=True, self_labelled=True, source=source), picture)
            for view, picture in views
        ]
        if entries:
            self._keep(entries)
        return entries
