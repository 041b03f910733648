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

    node = None
    try:
        # With rclpy's own handlers, the context would be dead before a block could be lifted.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
        node.start()
    except Exception as error:
        failure: Exception | None = error
    else:
        failure = _spin(node, signals)
    finally:
        if node:
            node.stop()
            node.destroy_node()
        rclpy.try_shutdown()
    if failure:
        kind = "" if isinstance(failure, TCError) else f"{type(failure).__name__}: "
        print(f"{name}: {kind}{failure}", file=sys.stderr)
    return 1 if failure else 0


def _spin(node: Any, signals: list[int]) -> Exception | None:
    """Until a signal, or until a lifecycle transition has failed. Gives that failure."""
    executor = _executor()
    executor.add_node(node)
    try:
        while not (signals or node.failure):
            executor.spin_once(timeout_sec=0.5)
    except TCError as error:
        return error
    finally:
        executor.remove_node(node)
    return node.failure


def _executor() -> Any:
    """The events executor does not rebuild a wait set for every message. Humble lacks it."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        from rclpy.executors import SingleThreadedExecutor

        return SingleThreadedExecutor()
    return EventsExecutor()
