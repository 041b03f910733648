"""Runs a node as a process: one thread, little CPU, and a quiet end on SIGINT and SIGTERM."""

import signal
import sys
from collections.abc import Callable
from typing import Any

from tc_perception.errors import TCError
from tc_perception.nodes.memory import reuse_frame_memory
from tc_perception.threads import use_one_thread


def run(name: str, make_node: Callable[[], Any]) -> int:
    """The exit status. `make_node` does its own imports, once the threads have been limited."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: signals.append(number))
    use_one_thread()
    reuse_frame_memory()
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError:
        print(f"{name} needs ROS 2. Source your ROS installation first.", file=sys.stderr)
        return 1

    # With rclpy's own handlers, the context would be dead before a block could be lifted.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        _spin(make_node(), signals)
    except TCError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


def _spin(node: Any, signals: list[int]) -> None:
    executor = _executor()
    try:
        node.start()
        executor.add_node(node)
        while not signals:
            executor.spin_once(timeout_sec=0.5)
    finally:
        node.stop()
        executor.remove_node(node)
        node.destroy_node()


def _executor() -> Any:
    """The events executor does not rebuild a wait set for every message. Humble lacks it."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        from rclpy.executors import SingleThreadedExecutor

        return SingleThreadedExecutor()
    return EventsExecutor()
