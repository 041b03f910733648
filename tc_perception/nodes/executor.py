"""An executor for a node that takes its messages itself.

Waking rclpy's executor costs as much as a reading does, and a robot sends 300 messages a second.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import SingleThreadedExecutor

LONGEST_WAIT = 0.5


class PolledGroup(MutuallyExclusiveCallbackGroup):
    """The executor does not wait for a subscription in this group, or take its messages.

    It must not wait for that subscription's events either: with Fast DDS, a message that has not
    been taken would end every wait at once.
    """

    def can_execute(self, entity: Any) -> bool:
        return False


class PollingExecutor(SingleThreadedExecutor):
    """Calls `poll`, which gives the steady time of its next call, between the node's callbacks.

    A second thread waits for those callbacks. All of them run on the thread that spins.
    """

    poll: Callable[[], float] | None = None

    def spin_until(self, done: Callable[[], Any]) -> None:
        # Not a SimpleQueue, whose `get` can overrun its timeout and then wait for ever.
        ready = Event()
        with ThreadPoolExecutor(1) as waiter:
            try:
                while not done():
                    ready.clear()
                    found = waiter.submit(self.wait_for_ready_callbacks)
                    found.add_done_callback(lambda _: ready.set())
                    if self._poll_until(ready, done):
                        handler, _, _ = found.result()
                        handler()
                        handler.result()  # Raises what the callback raised.
            finally:
                self.create_task(lambda: None)  # Ends the wait.

    def _poll_until(self, ready: Event, done: Callable[[], Any]) -> bool:
        while not done():
            if ready.wait(self.poll() - time.monotonic() if self.poll else LONGEST_WAIT):
                return True
        return False
