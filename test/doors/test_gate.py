import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tc_perception.doors.gate import Gate


def feed(gate, labels, start=0.0, step=0.1, **details):
    return [gate.update(label, start + n * step, **details) for n, label in enumerate(labels)]


def test_the_third_reading_confirms_and_later_ones_only_renew():
    gate = Gate()
    assert feed(gate, ["closed"] * 5) == [False, False, True, False, False]
    assert (gate.state, gate.confirmed) == ("closed", True)


@pytest.mark.parametrize("interruption", ["unknown", "no_door", "open"])
def test_any_other_reading_restarts_the_count(interruption):
    labels = ["closed", "closed", interruption, "closed", "closed", "closed"]
    assert feed(Gate(), labels) == [False] * 5 + [True]


def test_no_door_is_never_a_state():
    gate = Gate()
    assert not any(feed(gate, ["no_door"] * 9))
    assert gate.state == "unknown"


@pytest.mark.parametrize(
    ("step", "sweep", "alerts"), [(1.0, 0, True), (1.1, 0, False), (1.9, 1, True), (2.1, 1, False)]
)
def test_a_gap_is_over_a_second_or_two_sweeps(step, sweep, alerts):
    assert any(feed(Gate(), ["open"] * 9, step=step, sweep_period=sweep)) == alerts


def test_a_pause_is_not_excused_by_a_first_guess_at_the_rings_period():
    gate = Gate()
    readings = [(0.0, 0.0), (1.9, 1.9), (2.0, 0.1)]
    assert not any(gate.update("open", time, sweep_period=sweep) for time, sweep in readings)


def test_the_state_expires_and_then_alerts_again():
    gate = Gate()
    feed(gate, ["closed"] * 3)
    gate.tick(3.1)
    assert gate.state == "closed"
    gate.tick(3.3)
    assert gate.state == "unknown"
    assert feed(gate, ["closed"] * 3, start=3.4)[-1]


def test_another_door_has_its_own_count_and_state():
    gate = Gate()
    feed(gate, ["closed"] * 3, door="lab")
    assert feed(gate, ["closed"] * 2, start=0.3, door="hall") == [False, False]
    assert gate.state == "unknown"
    assert gate.update("closed", 0.5, door="hall")


READINGS = st.tuples(
    st.sampled_from(["open"] * 3 + ["closed"] * 6 + ["unknown", "no_door"]),
    st.sampled_from([0.1] * 8 + [0.9, 1.2, 4.0, -2.0]),
    st.sampled_from(["lab"] * 8 + ["hall"]),
    st.sampled_from([False] * 15 + [True]),
)


@settings(max_examples=400)
@given(st.lists(READINGS, min_size=3, max_size=40))
def test_no_alert_without_three_consecutive_confident_agreeing_fresh_readings(readings):
    gate, time = Gate(), 100.0
    for index, (label, step, door, new_model) in enumerate(readings):
        time += step
        if new_model:
            gate.restart()
        alert = gate.update(label, time, door=door)
        run = readings[max(index - 2, 0) : index + 1]
        earned = (
            len(run) == 3
            and label in ("open", "closed")
            and all((r[0], r[2]) == (label, door) for r in run)
            and all(0 < r[1] <= 1 and not r[3] for r in run[1:])
        )
        assert gate.confirmed == earned
        assert earned or not alert
        assert gate.state == label or not earned
