"""What the node would publish, as an MCAP file on the bag's clock, for Foxglove or RViz."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from tc_perception.labels import CLOSED
from tc_perception.pipeline.debug_image import draw_reading
from tc_perception.pipeline.detector import Detector, Reading
from tc_perception.storage.atomic import replacing

OK, WARN = 0, 1  # Levels of a DiagnosticStatus.
# Transient local and reliable, so that `ros2 bag play` latches the topic as the node does.
LATCHED = """- {history: 1, depth: 1, reliability: 1, durability: 1, liveliness: 1,
  deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0},
  liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions: false}"""
LATCHED_TOPICS = ("/door/state", "/door/keepout_mask")


class McapOutput:
    """`start` is the bag time from which the times given to `add` count."""

    def __init__(self, writer: Writer, start: float) -> None:
        self._writer, self._start = writer, start
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        self._channels: dict[str, int] = {}
        self._state, self._mask_version = "", 0

    def add(self, detector: Detector, time: float, reading: Reading | None) -> None:
        now = round((self._start + time) * 1e6) * 1000
        if reading:
            self._add_reading(detector, now, reading)
        if detector.state != self._state:
            self._state = detector.state
            self._write("/door/state", now, self._message("std_msgs/String", data=self._state))
        if detector.keepout.version != self._mask_version:
            self._mask_version = detector.keepout.version
            self._add_mask(detector, now)

    def _add_reading(self, detector: Detector, now: int, reading: Reading) -> None:
        header = reading.observation.frame.header
        for each in reading.each:
            for name in ("door/alert", "door/reading") if each.alert else ("door/reading",):
                status = [self._status(name, each)]
                array = self._message(
                    "diagnostic_msgs/DiagnosticArray", header=header, status=status
                )
                self._write(f"/{name}", now, array)
        if detector.model:
            rgb = draw_reading(reading, detector.model, detector.state)
            jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].ravel()
            image = self._message(
                "sensor_msgs/CompressedImage", header=header, format="jpeg", data=jpeg
            )
            self._write("/door/debug_image/compressed", now, image)

    def _status(self, name: str, reading: Reading) -> Any:
        pairs = [
            self._message("diagnostic_msgs/KeyValue", key=key, value=value)
            for key, value in reading.key_values.items()
        ]
        return self._message(
            "diagnostic_msgs/DiagnosticStatus",
            level=WARN if reading.label == CLOSED else OK,
            name=name,
            message=reading.label,
            hardware_id="",
            values=pairs,
        )

    def _add_mask(self, detector: Detector, now: int) -> None:
        site_map, mask = detector.locator and detector.locator.map, detector.keepout.mask()
        if site_map and mask is not None:
            sec, nanosec = divmod(now, 10**9)
            stamp = self._message("builtin_interfaces/Time", sec=sec, nanosec=nanosec)
            header = self._message("std_msgs/Header", stamp=stamp, frame_id=site_map.frame_id)
            grid = self._message(
                "nav_msgs/OccupancyGrid", header=header, info=site_map.info, data=mask.ravel()
            )
            self._write("/door/keepout_mask", now, grid)

    def _message(self, kind: str, **fields: Any) -> Any:
        return self._store.types[kind.replace("/", "/msg/")](**fields)

    def _write(self, topic: str, now: int, message: Any) -> None:
        kind, writer = message.__msgtype__, self._writer
        if topic not in self._channels:
            definition, _ = self._store.generate_msgdef(kind, ros_version=2)
            schema = writer.register_schema(kind, "ros2msg", definition.encode())
            qos = {"offered_qos_profiles": LATCHED if topic in LATCHED_TOPICS else ""}
            self._channels[topic] = writer.register_channel(topic, "cdr", schema, qos)
        data = bytes(self._store.serialize_cdr(message, kind))
        writer.add_message(self._channels[topic], now, data, now)


@contextmanager
def writing_mcap(path: Path, start: float) -> Iterator[McapOutput]:
    """The file appears only if the block ends well."""
    with replacing(path) as file:
        writer = Writer(file)
        writer.start(profile="ros2")
        yield McapOutput(writer, start)
        writer.finish()
