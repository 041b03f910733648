"""snapshot/status: all that a front end needs of the collector, as one JSON object."""

import json
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from tc_perception.errors import TCError
from tc_perception.fault import Fault
from tc_perception.labels import NO_DOOR
from tc_perception.nodes.job import Job
from tc_perception.nodes.parameters import Parameters
from tc_perception.nodes.subscriptions import LATCHED
from tc_perception.offline.training.advice import advise
from tc_perception.offline.training.coverage import Coverage
from tc_perception.offline.training.live_coverage import LiveCoverage
from tc_perception.pipeline.collection import Collection
from tc_perception.pipeline.model import Model
from tc_perception.storage.tasks import Task, target_task


class CollectorStatus:
    """The collector keeps `model` and `defined_tasks` up to date."""

    def __init__(
        self, node: Node, settings: Parameters, collection: Collection, training: Job
    ) -> None:
        self._node, self._settings, self._training = node, settings, training
        self._collection = collection
        self._store, self._recorder = collection.store, collection.recorder
        self._publisher = node.create_publisher(String, "snapshot/status", LATCHED)
        self._suggesting = Job("suggest")
        self._suggested_for: Any = None
        self._suggestion: Any = None
        self._coverage = LiveCoverage(self._store)
        self.model: Model | None = None
        self.defined_tasks: dict[str, Task] = {}
        self.counts: dict[str, int] = {}

    def publish(self, faults: list[Fault], sensors: Any, time: float) -> None:
        self._publisher.publish(String(data=json.dumps(self._describe(faults, sensors, time))))

    def stop(self) -> None:
        self._suggesting.stop()

    def _describe(self, faults: list[Fault], sensors: Any, time: float) -> dict[str, Any]:
        counts, self.counts = self.counts, self._store.counts()
        watched = self._publisher.get_subscription_count() > 0
        if watched and counts == self.counts:
            self._refresh_suggestion()
        task = target_task(self._settings.values["task"], self.defined_tasks, self.counts)
        if self._recorder.by_doorway:
            task = task.without(NO_DOOR)
        locator = self._recorder.locator
        coverage = self._coverage.update(
            locator.doors if locator else [], self._recorder.by_doorway
        )
        doors = coverage.doors(task)
        return {
            "node": f"{self._node.get_namespace().rstrip('/')}/{self._node.get_name()}",
            "data": str(self._store.path),
            "task": task.name,
            "labels": list(dict.fromkeys([*task.wanted_labels, *self.counts])),
            "label": self._collection.label,
            "door": self._recorder.door,
            "doors": [door.summary() for door in doors],
            "in_view": self._in_view(coverage, time) if watched else None,
            "recording": self._collection.recording,
            "counts": self.counts,
            "pending": self._store.pending_count(),
            "self_teach": self._collection.self_teaching,
            "skipped": self._recorder.skipped,
            "sensors": sensors,
            "faults": [fault.message for fault in faults],
            "advice": advise(self._store.tallies(), task),
            "opinion": self._opinion(time) if watched else None,
            "recluster": self._training.status,
            "suggestion": self._suggestion,
        }

    def _refresh_suggestion(self) -> None:
        """Rank the tasks again after the counts have changed, once collecting pauses."""
        if self._suggesting.running or self._training.running or self._collection.recording:
            return
        ranked = self._suggesting.status.get("result", {}).get("suggestions")
        self._suggestion = ranked[0] if ranked else None
        if self.counts != self._suggested_for and len(self.counts) > 1:
            self._suggested_for = self.counts
            self._suggesting.start(self._settings.values)

    def _in_view(self, coverage: Coverage, time: float) -> dict[str, Any] | None:
        """The door and the side that a snapshot would be of, and why one would be refused."""
        recorder, refusal = self._recorder, ""
        try:
            observation = recorder.current(time)
        except TCError:
            return None
        with recorder.reading(observation):
            door = recorder.door_in_view()
            if recorder.finder and recorder.by_doorway:
                doorway, refusal = recorder.finder.find_one(observation, recorder.door)
                door = doorway.door.name if doorway else door
            side = coverage.side_name(door, recorder.pose)
        return {"door": door, "side": side, "refusal": refusal}

    def _opinion(self, time: float) -> dict[str, Any] | None:
        if self.model is None:
            return None
        try:
            return self._recorder.opinion(self.model, time)._asdict()
        except TCError:
            return None
