"""door_classifier: the detector as a lifecycle node."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_srvs.srv import Trigger

from tc_perception import settings
from tc_perception.errors import SettingsError
from tc_perception.nodes.diagnostics import Diagnostics
from tc_perception.nodes.door_map_watcher import DoorMapWatcher
from tc_perception.nodes.door_states import STATES_TYPE, confirmations_in
from tc_perception.nodes.doubtful import DoubtfulQueue
from tc_perception.nodes.flow_clock import time_source
from tc_perception.nodes.inputs import Inputs
from tc_perception.nodes.model_watcher import ModelWatcher
from tc_perception.nodes.outputs import Outputs
from tc_perception.nodes.parameters import Parameters, overriding_arguments
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.pipeline.standby import Standby


class DoorClassifier(LifecycleNode):
    """Configuring loads the model and the doors. Only an active node listens or blocks a door."""

    def __init__(self) -> None:
        super().__init__("door_classifier", cli_args=overriding_arguments())
        self._configured = False
        self._inputs: Inputs[Reading] | None = None
        self._standby: Standby | None = None
        self.failure: Exception | None = None
        self._settings = Parameters(self, settings.CLASSIFIER_GROUPS, self._change)
        self._diagnostics = Diagnostics(self)
        self._doubtful = DoubtfulQueue()
        self.create_service(Trigger, "door/clear", self._clear)
        change_state: Any = next(s for s in self.services if s.srv_name.endswith("change_state"))
        change_state.callback = partial(self._change_state, change_state.callback)

    def start(self) -> None:
        """Configure and activate, with no lifecycle manager."""
        self.trigger_configure()
        if not self.failure:
            self.trigger_activate()

    def stop(self) -> None:
        self._shut_down()
        self._doubtful.close()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self._configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self._activate)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self._deactivate)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        return self._transition(self._shut_down)

    on_shutdown = on_cleanup

    def _transition(self, action: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            action()
        except Exception as error:  # rclpy would catch it, and log nothing.
            self.failure = error
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _change_state(self, handler: Callable[..., Any], request: Any, response: Any) -> Any:
        try:
            return handler(request, response)
        except RuntimeError as error:  # Some rclpy versions raise for a request out of order.
            self.get_logger().error(f"The lifecycle request was refused. {error}")
            return response

    def _configure(self) -> None:
        given = self._settings
        if not given.values["model"]:
            raise SettingsError("The parameter `model` is required: --ros-args -p model:=door.tcm")
        if given.values["other_cameras"] and not given.values["doors"]:
            raise SettingsError("`other_cameras` needs a door map: set `doors`.")
        self._detector = Detector(
            None,
            given[settings.SensorSettings],
            given[settings.GateSettings],
            given[settings.DoorSettings],
            given[settings.KeepoutSettings],
        )
        self._models = ModelWatcher(self._detector.set_model, self.get_logger().info)
        self._doors = DoorMapWatcher(self._detector, given.values["doors"], self.get_logger().info)
        path = Path(given.values["model"]).expanduser()
        # The collector may be about to write the file. And with a door map, a node that has just
        # been respawned must stay up to lift its predecessor's blocks, model or no model.
        if self._detector.locator or (path.parent.is_dir() and not path.exists()):
            self._models.wait_for(path)
        else:
            self._models.load(path)
        self._outputs = Outputs(self, self._detector, time_source(self))
        self._configured = True

    def _activate(self) -> None:
        qos = self._settings[settings.LinkSettings]
        self._inputs = Inputs(self, self._detector, qos, self._on_reading, self._on_tick)
        if (navigation := self._inputs.navigation) and (locator := self._detector.locator):
            self._standby = Standby(locator, self._settings.values["door_distance"])
            for namespace in self._settings.values["other_cameras"]:
                topic = f"{namespace.rstrip('/')}/door/states"
                navigation.follow(
                    topic, topic, (STATES_TYPE,), partial(self._on_other_camera, topic)
                )

    def _deactivate(self) -> None:
        if self._inputs:
            self._inputs.close()
            self._inputs = self._standby = None
            self._detector.reset()
            if self._detector.locator:
                self._detector.locator.tracker.reset()
            self._outputs.sync()

    def _shut_down(self) -> None:
        self._deactivate()
        if self._configured:
            self._configured = False
            self._outputs.close()

    def _change(self, changes: dict[str, Any]) -> None:
        if "model" in changes and self._configured:
            self._models.load(changes["model"])
        if "doors" in changes and self._configured:
            self._doors.load(changes["doors"])
            self._outputs.sync()

    def _on_other_camera(self, topic: str, message: Any, time: float) -> None:
        if self._inputs:
            self._detector.tick(time)
            reported = confirmations_in(message, topic, self._inputs.epoch)
            self._detector.on_other_camera(topic, reported)

    def _on_reading(self, reading: Reading) -> None:
        self._outputs.publish(reading)
        doubtful = next((each for each in reading.each if each.doubtful), None)
        if doubtful and self._settings.values["doubtful_data"] and self._inputs:
            files = self._settings[settings.ClassifierSettings]
            self._doubtful.offer(doubtful, self._detector, files, self._inputs.epoch)

    def _on_tick(self, check: bool) -> None:
        inputs, detector = self._inputs, self._detector
        self._outputs.sync()
        if inputs and self._standby and (check or inputs.paused):
            inputs.pause(
                self._standby.update(inputs.now()) and not self._outputs.subscribed("debug")
            )
        if not (check and inputs):
            return
        self._models.poll()
        self._doors.poll()
        door = {
            "state": detector.state,
            "blocked": ", ".join(detector.keepout.blocked),
            "last doubt": detector.reason,
            "standby": inputs.paused,
        }
        self._diagnostics.update(
            detector.sensors,
            inputs.now(),
            inputs.faults() + self._models.faults + self._doors.faults + self._doubtful.faults,
            inputs.latencies,
            {"model": self._models.in_use, "door": door},
        )

    def _clear(self, request: Any, response: Any) -> Any:
        blocked = self._detector.keepout.blocked if self._configured else []
        if self._configured:
            self._detector.clear()
            self._outputs.sync()
        response.success = True
        response.message = f"Lifted: {', '.join(blocked)}." if blocked else "Nothing was blocked."
        return response
