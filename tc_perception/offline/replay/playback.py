"""Plays a bag into a flow, as the node's subscriptions and timer would."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic

from tc_perception.doors.camera_model import is_rectified
from tc_perception.doors.keepout import FOOTPRINT_TOPIC, FOOTPRINT_TYPE
from tc_perception.doors.locator import Locator
from tc_perception.errors import BagError
from tc_perception.fault import Fault
from tc_perception.offline.bags import Bag
from tc_perception.offline.inspection import topics
from tc_perception.offline.inspection.recording import sample
from tc_perception.pipeline.flow import Flow, Result
from tc_perception.progress import Progress

TICK = 0.25
STATIC_MESSAGES = 100


class Playback(Generic[Result]):
    """Finds the topics, and keeps the first appearance of each fault."""

    def __init__(
        self,
        bag: Bag,
        flow: Flow[Result],
        topic_options: topics.TopicOptions,
        camera: str,
        sonar: topics.Sonar | None,
    ) -> None:
        self._bag, self._flow = bag, flow
        self.faults: dict[tuple[str, str], tuple[float, Fault]] = {}
        self.topics: dict[str, Any] = {
            "image": camera,
            "sonar": list(sonar.topics) if sonar else [],
        }
        self._handlers: dict[str, Callable[[Any, float], Result | None]] = {camera: flow.on_image}
        recorded = {topic.name for topic in bag.topics}
        for name in recorded.intersection(self.topics["sonar"]):
            self._handlers[name] = partial(flow.on_sonar, topic=name)
        if flow.locator:
            self._add_navigation(flow.locator, topic_options)

    def run(
        self, progress: Progress, before: Callable[[float], None] | None = None
    ) -> Iterator[tuple[float, Result | None]]:
        """After every message and tick: seconds from the bag's start, and what came of it."""
        start, stage = self._bag.start, self._bag.path.name
        total, next_tick = round((self._bag.end - start) / TICK) + 1, start
        for topic, time, message in self._bag.messages(self._handlers):
            while next_tick < time:
                self._flow.tick(next_tick)
                self._note_faults(next_tick)
                progress(stage, round((next_tick - start) / TICK), total)
                yield next_tick - start, None
                next_tick += max(TICK, (time - next_tick) / 100)  # Larger steps in a long pause.
            if before:
                before(time - start)
            yield time - start, self._handlers[topic](message, time)
        self._note_faults(self._bag.end if next_tick > self._bag.end else next_tick)
        progress(stage, total, total)

    def why_nothing(self) -> str:
        """The likeliest reason that no observation came of the bag."""
        messages = [fault.message for _, fault in self.faults.values()]
        return " ".join(messages) or "No frame came close enough in time to a whole sonar sweep."

    def _add_navigation(self, locator: Locator, options: topics.TopicOptions) -> None:
        bag, flow = self._bag, self._flow
        chosen = topics.choose_navigation(bag, options, self.topics["image"])
        frame = topics.map_frame(bag, chosen.get("map"))
        if "pose" not in chosen and not topics.tf_has_frame(bag, chosen, frame):
            raise BagError(
                f"A door map needs poses, and {bag.path} has no TF from the frame {frame!r}, and "
                "no PoseWithCovarianceStamped or Odometry. Record /tf and /tf_static, or "
                "amcl_pose, or leave out --doors."
            )
        locator.rectified = is_rectified(self.topics["image"])
        locator.tracker.prefer_topic = bool(options.pose_topic)
        handlers: dict[str, Callable[[Any, float], None]] = {
            "pose": flow.on_pose,
            "odom": flow.on_odometry,
            "map": flow.on_map,
            "camera_info": flow.on_camera_info,
            "tf": flow.on_tf,
            "tf_static": partial(flow.on_tf, static=True),
        }
        self._handlers |= {topic: handlers[name] for name, topic in chosen.items()}
        self.topics |= {
            "odometry" if name == "odom" else name: chosen.get(name) for name in handlers
        }
        for topic in bag.topics:
            if topic.type == FOOTPRINT_TYPE and topic.name.endswith(FOOTPRINT_TOPIC):
                self._handlers[topic.name] = flow.on_footprint
        # A recorder may hear these only after the first frames, although they held before.
        for name, count in (("tf_static", STATIC_MESSAGES), ("camera_info", 1)):
            for message in sample(bag, chosen[name], count) if name in chosen else ():
                handlers[name](message, bag.start)

    def _note_faults(self, time: float) -> None:
        for fault in self._flow.faults(time):
            self.faults.setdefault((fault.part, fault.code), (time - self._bag.start, fault))
