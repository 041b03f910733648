"""When a recording starts and ends, without the stray times that lie far from all the others."""

EDGE_TIMES = 20  # How many of its earliest, and of its latest, distinct times a part must give.
MIN_GAP = 30.0  # Seconds. A recorder may well start this long before the drivers do.
MIN_GAP_AFTER_ZERO = 1.0


def time_range(times: list[float]) -> tuple[float, float]:
    """The start and the end, from sorted distinct times. Those in the middle may be missing."""
    if not times:
        return 0.0, 0.0
    # Set a few times aside at each end, then take back those that are near enough to the rest.
    few = min(len(times), 2 * EDGE_TIMES) // 4
    first, last = few, len(times) - 1 - few
    max_gap = max(MIN_GAP, times[last] - times[first])
    while first > 0 and times[first] - times[first - 1] <= max_gap:
        first -= 1
    while last < len(times) - 1 and times[last + 1] - times[last] <= max_gap:
        last += 1
    # ROS time is 0 until /clock starts. In a bag that really starts at 0, messages follow at once.
    following = times[first + 1 : last + 1][: EDGE_TIMES // 2]
    late = following and following[0] > max(MIN_GAP_AFTER_ZERO, following[-1] - following[0])
    if times[first] == 0 and late:
        first += 1
    return times[first], times[last]
