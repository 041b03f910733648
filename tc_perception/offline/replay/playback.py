"""Plays a bag into a flow, as the node's subscriptions and timer would."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, Generic

from tc_perception.doors.poses import POSE_TYPES, frame_of
from tc_perception.errors import BagError
from tc_perception.fault import Fault
from tc_perception.offline.bags import Bag
from tc_perception.offline.inspection import topics
from tc_perception.pipeline.flow import Flow, Result
from tc_perception.progress import Progress

TICK = 0.25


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
            self._add_navigation(topic_options)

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

    def _add_navigation(self, topic_options: topics.TopicOptions) -> None:
        bag, flow = self._bag, self._flow
        map_topic = topics.choose_map(bag, topic_options.map_topic)
        frame = topics.map_frame(bag, map_topic)
        pose = topics.choose_pose(bag, topic_options.pose_topic, frame)
        if pose is None:
            names = [topic.name for topic in bag.topics if topic.type in POSE_TYPES]
            others = ", ".join(
                f"{name} is in {frame_of(message)!r}"
                for name in names
                for _, _, message in islice(bag.messages([name]), 1)
            )
            raise BagError(
                f"A door map needs poses, and {bag.path} has no PoseWithCovarianceStamped or "
                f"Odometry in the frame {frame!r} ({others or 'nor in any other'}). "
                "Record amcl_pose, or leave out --doors."
            )
        odometry = topics.choose_odometry(bag, topic_options.odometry_topic, pose)
        self.topics |= {"pose": pose, "odometry": odometry, "map": map_topic}
        for name, handler in (
            (pose, flow.on_pose),
            (odometry, flow.on_odometry),
            (map_topic, flow.on_map),
        ):
            if name:
                self._handlers[name] = handler

    def _note_faults(self, time: float) -> None:
        for fault in self._flow.faults(time):
            self.faults.setdefault((fault.part, fault.code), (time - self._bag.start, fault))
