"""/diagnostics at 1 Hz and on every change, and each fault once in the log."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from tc_perception.fault import Fault
from tc_perception.sensing.pairing import Sensors

PERIOD = 0.9


def status(
    name: str, message: str, values: Mapping[str, Any], level: bytes = DiagnosticStatus.OK
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(level=level, name=name, message=message, values=pairs)


class Diagnostics:
    """`sensors` holds the rates, ages and drops that were last published."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._name = f"{node.get_namespace()}/{node.get_name()}".lstrip("/")
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._known: set[tuple[str, str]] = set()
        self._published = time.monotonic()
        self._counts: dict[str, int] = {}
        self.sensors: dict[str, dict[str, Any]] = {}

    def update(
        self,
        sensors: Sensors,
        now: float,
        faults: Sequence[Fault],
        latencies: Sequence[float],
        parts: Mapping[str, Mapping[str, Any]],
    ) -> None:
        changed = self._log_changes(faults)
        elapsed = time.monotonic() - self._published
        if elapsed < PERIOD and not changed:
            return
        self._published += elapsed
        self.sensors = self._measure(sensors, now, elapsed, latencies)
        values = {**self.sensors, **parts}
        array = DiagnosticArray()
        array.header.stamp = self._node.get_clock().now().to_msg()
        for part in dict.fromkeys([*values, *(fault.part for fault in faults)]):
            own = [fault for fault in faults if fault.part == part]
            level = DiagnosticStatus.WARN if own else DiagnosticStatus.OK
            if any(fault.serious for fault in own):
                level = DiagnosticStatus.ERROR
            message = " ".join(fault.message for fault in own) or "OK"
            array.status.append(
                status(f"{self._name}: {part}", message, values.get(part, {}), level)
            )
            array.status[-1].hardware_id = self._name
        self._publisher.publish(array)

    def _log_changes(self, faults: Sequence[Fault]) -> bool:
        known, self._known = self._known, {(fault.part, fault.code) for fault in faults}
        logger = self._node.get_logger()
        for fault in faults:
            if (fault.part, fault.code) in known:
                continue
            if fault.serious:
                logger.error(fault.message)
            else:
                logger.warning(fault.message)
        for part in {part for part, _ in known} - {fault.part for fault in faults}:
            logger.info(f"The {part} has recovered.")
        return known != self._known

    def _measure(
        self, sensors: Sensors, now: float, elapsed: float, latencies: Sequence[float]
    ) -> dict[str, dict[str, Any]]:
        def rate(part: str, count: int) -> float:
            before, self._counts[part] = self._counts.get(part, 0), count
            return round(max(count - before, 0) / elapsed, 1)

        def traffic(part: str, source: Any) -> dict[str, Any]:
            age = "never heard" if source.heard is None else round(now - source.heard, 2)
            return {"rate (Hz)": rate(part, source.received), "age (s)": age}

        drops = {f"dropped as {why}": n for why, n in (+sensors.camera.dropped).items()}
        measured = {
            "camera": {**traffic("camera", sensors.camera), "dropped": sum(drops.values()), **drops}
        }
        if ring := sensors.ring_in_use:
            measured["sonar"] = {**traffic("sonar", ring), "dropped": ring.rejected}
        measured["readings"] = {
            "rate (Hz)": rate("readings", sensors.observations),
            "worst latency (ms)": round(1000 * max(latencies, default=0), 2),
        }
        return measured
