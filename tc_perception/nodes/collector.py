"""snapshot_collector: a collection session as a node."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from tc_perception import settings
from tc_perception.errors import SettingsError, StorageError, TCError
from tc_perception.fault import Fault
from tc_perception.nodes.collector_status import CollectorStatus
from tc_perception.nodes.diagnostics import Diagnostics
from tc_perception.nodes.door_map_watcher import DoorMapWatcher
from tc_perception.nodes.inputs import Inputs
from tc_perception.nodes.job import Job
from tc_perception.nodes.model_watcher import ModelWatcher
from tc_perception.nodes.parameters import Parameters, overriding_arguments
from tc_perception.pipeline.collection import Collection
from tc_perception.pipeline.model import Model
from tc_perception.pipeline.self_teacher import SelfTeaching
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import load_tasks, target_task


class SnapshotCollector(Node):
    failure = None  # It has no lifecycle transitions that could fail.

    def __init__(self) -> None:
        super().__init__("snapshot_collector", cli_args=overriding_arguments())
        self._settings = given = Parameters(self, settings.COLLECTOR_GROUPS, self._change)
        if not given.values["data"]:
            raise SettingsError("The parameter `data` is required: --ros-args -p data:=door.db")
        groups = (
            given[settings.SensorSettings],
            given[settings.VectorSettings],
            given[settings.RecordSettings],
            given[settings.DoorSettings],
        )
        teaching = None
        if given.values["self_teach"]:
            teaching = SelfTeaching(given.values["self_teach_limit"], given.values["starter"])
        self._store = SnapshotStore(given.values["data"], create=True)
        self._collection = Collection(self._store, *groups, given.values["experience"], teaching)
        self._teacher = self._collection.teacher
        self._recorder = self._collection.recorder
        self._models = ModelWatcher(self._use_model, self.get_logger().info)
        self._doors = DoorMapWatcher(self._recorder, given.values["doors"], self.get_logger().info)
        self._training = Job("train")
        self._announced = self._training.status
        self._status = CollectorStatus(self, given, self._collection, self._training)
        self._change(given.values)

    def start(self) -> None:
        self._diagnostics = Diagnostics(self)
        qos = self._settings[settings.LinkSettings]
        self._inputs = Inputs(self, self._recorder, qos, self._collection.keep, self._on_tick)
        self._recorder.epoch = self._inputs.epoch
        names = ("capture", "start", "stop", "undo", "blocked")
        actions = {name: getattr(self._collection, name) for name in names}
        for name, action in {**actions, "recluster": self._recluster}.items():
            self.create_service(Trigger, f"snapshot/{name}", partial(self._serve, action))
        self.get_logger().info(f"Collecting into {self._store.path}.")

    def stop(self) -> None:
        self._training.stop()
        self._status.stop()
        self._store.close()

    def _change(self, changes: dict[str, Any]) -> None:
        values = self._settings.values | changes
        defined = load_tasks(values["tasks"]) if values["tasks"] else {}
        target_task(values["task"], defined, [])
        if self._teacher and not values["model"]:
            raise SettingsError("`self_teach` needs `model`, to say where the model is written.")
        if self._teacher and values["starter"] != self._settings.values["starter"]:
            self._teacher.use_starter(values["starter"])
        self._collection.set_label(values["label"])
        if "doors" in changes:
            self._doors.load(changes["doors"])
        self._status.defined_tasks, self._recorder.door = defined, values["door"].strip()
        if changes.get("model"):
            self._models.wait_for(changes["model"])

    def _serve(self, action: Callable[[float], str], request: Any, response: Any) -> Any:
        try:
            response.message, response.success = action(self._inputs.now()), True
        except TCError as error:
            response.message = str(error)
        return response

    def _recluster(self, time: float) -> str:
        if not self._settings.values["model"]:
            raise SettingsError("Set the parameter `model` to say where the model is written.")
        if self._training.running:
            raise SettingsError("Re-clustering is already running.")
        self._training.start(self._settings.values)
        return "Re-clustering has started."

    def _use_model(self, model: Model) -> None:
        sensors = self._recorder.sensors
        if mismatch := model.sensor_mismatch(sensors.beams_with(model.mounted), sensors.reach):
            raise StorageError(mismatch)
        self._status.model = model
        if self._teacher:
            self._teacher.model = model

    def _on_tick(self, check: bool) -> None:
        if not check:
            return
        self._recorder.epoch = self._inputs.epoch
        self._models.poll()
        self._doors.poll()
        faults = self._inputs.faults() + self._collection.faults + self._training_faults()
        faults += self._doors.faults
        try:
            if self._teacher and not self._training.running and self._teacher.take_news():
                self._training.start(self._settings.values)
            self._status.publish(faults, self._diagnostics.sensors, self._inputs.now())
        except StorageError as error:
            faults.append(Fault("data", "unreadable", str(error)))
        parts = {
            "data": {
                "file": self._store.path,
                "label": self._collection.label,
                **self._status.counts,
            },
            "model": self._models.in_use,
            "recluster": {k: v for k, v in self._training.status.items() if k != "result"},
        }
        now = self._inputs.now()
        self._diagnostics.update(self._recorder.sensors, now, faults, self._inputs.latencies, parts)

    def _training_faults(self) -> list[Fault]:
        status = self._training.status
        if status["state"] == "done" and status is not self._announced:
            self._announced = status
            result = status["result"]
            self.get_logger().info(result.get("kept") or f"Re-clustering wrote {result['model']}.")
        if status["state"] == "failed":
            return [Fault("recluster", "failed", f"Re-clustering failed. {status['error']}", False)]
        return []
