"""Whether a view adds anything: fifty frames from a parked robot are one example."""

from collections import defaultdict, deque
from collections.abc import Hashable

import numpy as np

from tc_perception.layout import BUILT_IN_WIDTHS

MEMORY = 200
PIXELS = BUILT_IN_WIDTHS["grid"]


class DuplicateFilter:
    """Remembers the last grid vectors kept under each key, such as a label.

    A view is new if, from every one of them, its grid differs by `min_change` (root mean square)
    or most of its beams do. Single beams flicker even on a parked robot, so they do not count.
    """

    def __init__(self, min_change: float) -> None:
        self._min_change = min_change
        self._kept: defaultdict[Hashable, deque[np.ndarray]] = defaultdict(
            lambda: deque(maxlen=MEMORY)
        )

    def is_new(self, key: Hashable, vector: np.ndarray) -> bool:
        if not self._kept[key]:
            return True
        change = np.abs(np.array(self._kept[key]) - vector)
        new = np.sqrt(np.mean(change[:, :PIXELS] ** 2, axis=1)) >= self._min_change
        if vector.size > PIXELS:
            new |= np.mean(change[:, PIXELS:] >= 2 * self._min_change, axis=1) > 0.5
        return bool(new.all())

    def keep(self, key: Hashable, vector: np.ndarray) -> None:
        self._kept[key].append(vector)

    def clear(self) -> None:
        self._kept.clear()
