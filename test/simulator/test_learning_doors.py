"""Teaching and driving in the simulated office, through the three-reading gate."""

from benchmarks.accuracy.approaches import BOTH, outcome, record, teach
from simulator import GLASS_DOOR


def counts(*arguments, **options):
    """Drives with a false `closed`, a true `closed`, a false `open` and a true `open`."""
    return [int(cell.split()[0]) for cell in outcome(*arguments, **options)]


def test_the_sonar_decides_the_glass_door_with_no_wrong_alert(office):
    lessons = {GLASS_DOOR: teach(office, GLASS_DOOR, [1, 2, 3, 4], shots=60)}
    drives = record(office, [(GLASS_DOOR, state, None) for state in ("open", "closed") * 5], 7)
    false_closed, closed, false_open, opened = counts(lessons, drives, BOTH, in_time=0)
    assert (false_closed, false_open) == (0, 0)
    assert min(closed, opened) >= 4
    assert counts(lessons, drives, "camera alone", in_time=0) == [0, 0, 0, 0]


def test_a_person_in_the_doorway_is_no_shut_door(office):
    lessons = {"fire": teach(office, "fire", [1, 2, 3, 4], people=0.2)}
    cases = ("open", "standing"), ("open", "crossing"), ("closed", None)
    drives = record(office, [("fire", *case) for case in cases * 3], 7)
    assert counts(lessons, drives, BOTH)[:3] == [0, 3, 0]
