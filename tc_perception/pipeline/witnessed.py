"""Approaches to mapped doorways, labelled by the passage, the sonar and the starter together."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tc_perception.doors import witnesses
from tc_perception.doors.appearance import appearance_of
from tc_perception.doors.approach import MAX_GAP, Approach, Look
from tc_perception.doors.door_map import Door
from tc_perception.doors.doorway import MIN_DISTANCE
from tc_perception.doors.echo import Echo, door_echoes
from tc_perception.doors.experience import MAX_STEP, MEMORY_SECONDS, Passages
from tc_perception.doors.poses import Pose
from tc_perception.errors import SettingsError
from tc_perception.labels import CLOSED, OPEN
from tc_perception.pipeline.doorways import sweep_of
from tc_perception.pipeline.experience import Experience
from tc_perception.pipeline.recorder import Recorder
from tc_perception.pipeline.snapshots import Entry
from tc_perception.sensing.pairing import Observation
from tc_perception.storage.snapshot import Session

# Further off its axis, a leaf reflects the sonar away.
MAX_ECHO_ANGLE = 0.6
# A robot that has moved less is parked, and would store the same view again and again.
MIN_TRAVEL = 0.4
# A pose that moves by this many metres more than the robot can drive was wrong, or is now.
JUMP, MAX_SPEED = 0.25, 1.5


class WitnessedExperience(Experience):
    """Each approach is a collection session of its own, so that it can be held out whole.

    `ask_starter` gives the starter's answers for some of the views, or none without a starter.
    """

    def __init__(
        self,
        recorder: Recorder,
        keep: Callable[[list[Entry]], None],
        ask_starter: Callable[[Sequence[Entry]], list[str]],
    ) -> None:
        super().__init__(recorder, keep)
        self._ask_starter = ask_starter
        self._current: dict[Door, Approach[Entry]] = {}
        self._passages = Passages()
        self._moved: tuple[float, Pose | None] = -math.inf, None
        self._seen_last: Door | None = None
        self._why_none = ""
        self._labelled: tuple[float, list[Entry]] = -math.inf, []  # Of the door seen last.

    def see(self, observation: Observation) -> None:
        recorder, time = self._recorder, observation.time
        if recorder.finder is None or (pose := recorder.pose) is None:
            self._lose_pose()
            return
        for doorway in reversed(recorder.finder.find(observation)[0]):
            if doorway.refusal:
                continue
            approach = self._approach_to(doorway.door, time)
            if approach.wants_look(time, doorway.distance):
                crop = recorder.finder.measure(observation, doorway).seen.crop
                approach.looks.append(Look(time, appearance_of(observation.picture, crop)))
                if approach.wants_view(pose):
                    approach.add_view(recorder.entry(observation, "", doorway), pose)
        for door, approach in self._current.items():
            if not approach.ended and (heard := self._hear(observation, pose, door)):
                approach.add_sweep(heard)

    def move(self, time: float) -> None:
        pose, (then, before) = self._recorder.pose, self._moved
        if pose != before:
            self._moved = time, pose
        max_step = min(MAX_STEP, JUMP + MAX_SPEED * (time - then))
        passed = self._passages.move(pose, self._current, max_step)
        if passed is None:
            self._lose_pose()
        for door in passed or ():
            self._settle(door, {witnesses.PASSAGE: OPEN})

    def tick(self, time: float) -> None:
        """An approach that no witnesses agree on is kept a while, for a passage or a failure."""
        for door, approach in list(self._current.items()):
            unseen = time - approach.last_seen
            if unseen > MEMORY_SECONDS or approach.last_seen - approach.began > MEMORY_SECONDS:
                self._settle(door, {})
            elif unseen > MAX_GAP and not approach.ended:
                approach.ended = True
                if witnesses.sonar_says(approach.sweeps).get(witnesses.SONAR) == CLOSED:
                    self._settle(door, {}, only_if_agreed=True)

    def blocked(self, time: float) -> list[Entry]:
        self._recorder.tick(time)
        if self._seen_last in self._current:
            door = self._seen_last
            if entries := self._settle(door, {witnesses.BLOCKED: CLOSED}):
                return entries
            raise SettingsError(f"No view of {door.name} was labelled, since {self._why_none}.")
        seen, entries = self._labelled
        recent = entries and time - seen <= MEMORY_SECONDS
        return entries if recent and entries[0][0].label == CLOSED else []

    def forget(self, since: float) -> None:
        self._current = {door: a for door, a in self._current.items() if a.last_seen < since}

    def clear(self) -> None:
        self._current, self._passages, self._labelled = {}, Passages(), (-math.inf, [])

    def _approach_to(self, door: Door, time: float) -> Approach[Entry]:
        if door in self._current and self._current[door].ended:
            self._settle(door, {})
        approach = self._current.setdefault(door, Approach(time))
        approach.last_seen, self._seen_last, self._labelled = time, door, (time, [])
        return approach

    def _lose_pose(self) -> None:
        for approach in self._current.values():
            approach.lost = True

    def _hear(self, observation: Observation, pose: Pose, door: Door) -> Echo | None:
        ring, locator = self._recorder.sensors.ring, self._recorder.locator
        along, out = map(abs, door.offsets(pose.x, pose.y))
        near = out > MIN_DISTANCE and math.hypot(along, out) <= witnesses.SONAR_METRES
        facing = math.atan2(along, out) <= MAX_ECHO_ANGLE
        if observation.ranges is None or not (ring and locator and near and facing):
            return None
        sweep = sweep_of(observation.ranges, ring)
        return witnesses.hear(sweep, door_echoes(sweep, pose, door, locator.map).excess, pose, door)

    def _settle(
        self, door: Door, outcome: dict[str, str], only_if_agreed: bool = False
    ) -> list[Entry]:
        """End the approach to a door, and store the views that get a label."""
        approach = self._current[door]
        entries, self._why_none = self._label_views(approach, outcome)
        if only_if_agreed and entries and entries[0][0].pending:
            return []
        del self._current[door]
        if entries:
            self._keep(entries)
        elif self._why_none in (witnesses.LOST, witnesses.IN_THE_WAY, witnesses.MOVED):
            self.unlabelled[self._why_none] += 1
        if door == self._seen_last:
            self._labelled = approach.last_seen, entries
        return entries

    def _label_views(
        self, approach: Approach[Entry], outcome: dict[str, str]
    ) -> tuple[list[Entry], str]:
        """The labelled views, or none and why."""
        said = outcome | witnesses.sonar_says(approach.sweeps)
        travel = max((math.dist(p[:2], approach.poses[0][:2]) for p in approach.poses), default=0)
        if not outcome and (not said or travel < MIN_TRAVEL):
            return [], "there was no witness"
        if approach.lost:
            return [], witnesses.LOST
        if witnesses.in_the_way(approach.sweeps):
            return [], witnesses.IN_THE_WAY
        label, *others = set(said.values())
        if others or (label == OPEN and witnesses.opened_late(approach.sweeps)):
            return [], witnesses.MOVED
        views = approach.steady_views(label == CLOSED)
        if not views:
            return [], witnesses.MOVED if views is None else "it was seen too briefly"
        if said.get(witnesses.SONAR) == CLOSED and approach.looks_plain():
            said[witnesses.PLAIN] = CLOSED
        said |= witnesses.starter_says(self._ask_starter(views))
        verdict = witnesses.verdict_of(label, said)
        details: dict[str, Any] = {
            "label": verdict.label,
            "pending": not verdict.agreed,
            "source": f"labelled by {' and '.join(verdict.witnesses)}",
            "session": Session.begin(f"approach to {views[0][0].door}"),
        }
        return [(replace(view, self_labelled=True, **details), jpeg) for view, jpeg in views], ""
