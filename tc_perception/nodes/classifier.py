"""door_classifier: the pipeline as a lifecycle node."""

from pathlib import Path
from typing import Any

from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_srvs.srv import Trigger

from tc_perception import settings
from tc_perception.errors import SettingsError, TCError
from tc_perception.nodes.diagnostics import Diagnostics
from tc_perception.nodes.doubtful import DoubtfulQueue
from tc_perception.nodes.feed import Feed
from tc_perception.nodes.model_watcher import ModelWatcher
from tc_perception.nodes.outputs import Outputs
from tc_perception.nodes.parameters import Parameters
from tc_perception.pipeline.detector import Detector, Reading

SUCCESS = TransitionCallbackReturn.SUCCESS


class DoorClassifier(LifecycleNode):
    """Configuring loads the model and the doors. Only an active node listens or blocks a door."""

    def __init__(self) -> None:
        super().__init__("door_classifier")
        self._configured = False
        self._feed: Feed[Reading] | None = None
        self._failure: TCError | None = None
        self._settings = Parameters(self, settings.CLASSIFIER_GROUPS, self._change)
        self._diagnostics = Diagnostics(self)
        self._doubtful = DoubtfulQueue()
        self.create_service(Trigger, "door/clear", self._clear)

    def start(self) -> None:
        """Configure and activate, with no lifecycle manager."""
        self.trigger_configure()
        if self._failure:
            raise self._failure
        self.trigger_activate()

    def stop(self) -> None:
        self.on_shutdown(None)
        self._doubtful.close()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        try:
            self._configure()
        except TCError as error:
            if self.executor:  # At start-up, the process reports it as it exits.
                self.get_logger().error(str(error))
            self._failure = error
            return TransitionCallbackReturn.FAILURE
        return SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        link = self._settings[settings.LinkSettings]
        self._feed = Feed(self, self._pipeline, link, self._on_reading, self._on_tick)
        return SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        if self._feed:
            self._feed.close()
            self._feed = None
            self._pipeline.reset()
            if self._pipeline.locator:
                self._pipeline.locator.tracker.reset()
            self._outputs.sync()
        return SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        if self._configured:
            self._configured = False
            self._outputs.close()
        return SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _configure(self) -> None:
        given = self._settings
        if not given.values["model"]:
            raise SettingsError("The parameter `model` is required: --ros-args -p model:=door.tcm")
        self._pipeline = Detector(
            None,
            given[settings.SensorSettings],
            given[settings.GateSettings],
            given[settings.DoorSettings],
            given[settings.KeepoutSettings],
        )
        self._models = ModelWatcher(self._pipeline.set_model, self.get_logger().info)
        path = Path(given.values["model"]).expanduser()
        # The collector may be about to write the file. And with a door map, a node that has just
        # been respawned must stay up to lift its predecessor's blocks, model or no model.
        if self._pipeline.locator or (path.parent.is_dir() and not path.exists()):
            self._models.wait_for(path)
        else:
            self._models.load(path)
        self._outputs = Outputs(self, self._pipeline)
        self._configured = True

    def _change(self, changes: dict[str, Any]) -> None:
        if "model" in changes and self._configured:
            self._models.load(changes["model"])

    def _on_reading(self, reading: Reading) -> None:
        self._outputs.publish(reading)
        if reading.doubtful and self._settings.values["doubtful_data"] and self._feed:
            files = self._settings[settings.ClassifierSettings]
            self._doubtful.offer(reading, self._pipeline, files, self._feed.epoch)

    def _on_tick(self, check: bool) -> None:
        self._outputs.sync()
        if not (check and self._feed):
            return
        self._models.poll()
        feed, pipeline = self._feed, self._pipeline
        door = {"state": pipeline.state, "blocked": ", ".join(pipeline.keepout.blocked)}
        self._diagnostics.update(
            pipeline.sensors,
            feed.now(),
            feed.faults() + self._models.faults + self._doubtful.faults,
            feed.latencies,
            {"model": self._models.in_use, "door": {**door, "last doubt": pipeline.reason}},
        )

    def _clear(self, request: Any, response: Any) -> Any:
        blocked = self._pipeline.keepout.blocked if self._configured else []
        if self._configured:
            self._pipeline.clear()
            self._outputs.sync()
        response.success = True
        response.message = f"Lifted: {', '.join(blocked)}." if blocked else "Nothing was blocked."
        return response
