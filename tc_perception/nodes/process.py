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

        from tc_perception.nodes.executor import PollingExecutor
    except ImportError:
        print(f"{name} needs ROS 2. Source your ROS installation first.", file=sys.stderr)
        return 1

    node = None
    try:
        # With rclpy's own handlers, the context would be dead before a block could be lifted.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node, executor = make_node(), PollingExecutor()
        executor.add_node(node)
        node.start()
    except Exception as error:
        failure: Exception | None = error
    else:
        failure = _spin(executor, node, signals)
    finally:
        if node:
            node.stop()
            node.destroy_node()
        rclpy.try_shutdown()
    if failure:
        kind = "" if isinstance(failure, TCError) else f"{type(failure).__name__}: "
        print(f"{name}: {kind}{failure}", file=sys.stderr)
    return 1 if failure else 0


def _spin(executor: Any, node: Any, signals: list[int]) -> Exception | None:
    """Until a signal, or until a lifecycle transition has failed. Gives that failure."""
    try:
        executor.spin_until(lambda: signals or node.failure)
    except TCError as error:
        return error
    return node.failure
