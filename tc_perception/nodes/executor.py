"""An executor for a node that takes its messages itself.

Waking rclpy's executor costs as much as a reading does, and a robot sends 300 messages a second.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import SingleThreadedExecutor

LONGEST_WAIT = 0.5


class PolledGroup(MutuallyExclusiveCallbackGroup):
    """The executor does not wait for a subscription in this group, or take its messages."""

    def can_execute(self, entity: Any) -> bool:
        return False


class PollingExecutor(SingleThreadedExecutor):
    """Calls `poll`, which gives the steady time of its next call, between the node's callbacks.

    A second thread waits for those callbacks. All of them run on the thread that spins.
    """

    poll: Callable[[], float] | None = None

    def spin_until(self, done: Callable[[], Any]) -> None:
        ready: SimpleQueue[Future[Any]] = SimpleQueue()
        with ThreadPoolExecutor(1) as waiter:
            try:
                while not done():
                    waiter.submit(self.wait_for_ready_callbacks).add_done_callback(ready.put)
                    if found := self._poll_until(ready, done):
                        handler, _, _ = found.result()
                        handler()
                        handler.result()  # Raises what the callback raised.
            finally:
                self.create_task(lambda: None)  # Ends the wait.

    def _poll_until(self, ready: "SimpleQueue[Future[Any]]", done: Callable[[], Any]) -> Any:
        while not done():
            wait = self.poll() - time.monotonic() if self.poll else LONGEST_WAIT
            try:
                return ready.get(timeout=max(wait, 0))
            except Empty:
                continue
        return None
