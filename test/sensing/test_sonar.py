import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tc_perception.errors import SensorError, SettingsError
from tc_perception.sensing.ranges import normalise_ranges
from tc_perception.sensing.ring import Ring
from tc_perception.sensing.sonar import natural_order
from tc_perception.settings import SensorSettings
from world import scan, sonar_array, sonar_range

RING = np.linspace(0.5, 4.5, 24, dtype=np.float32)
NAMES = tuple(f"sonar_{n}" for n in range(24))


def sweep(messages, **settings):
    ring = Ring(SensorSettings(**settings))
    for topic, message in messages:
        ring.receive(message, 0.0, topic)
    assert ring.has_sweep(0.0), ring.fault(0.0, 0.0)
    return ring.take_sweep(0.0)


def test_every_layout_gives_the_same_ring():
    ranges = [(name, sonar_range(r, name)) for name, r in zip(NAMES, RING, strict=True)]
    layouts = [
        sweep([("", scan(RING))]),
        sweep([("", scan(np.roll(RING, 12), angle_min=-math.pi))]),
        sweep([("", scan(np.roll(RING[::-1], 1), angle_increment=-math.tau / 24))]),
        sweep(ranges[::-1], sonar_topics=NAMES),
        sweep(ranges[::-1], sonar_frames=NAMES),
        sweep(ranges[::-1] * 2, sonar_type="range"),
        sweep([("", sonar_array(RING * 100))], sonar_type="array", sonar_unit="cm"),
        sweep([("", sonar_array([7, *RING * 1000], 1))], sonar_type="array", sonar_unit="mm"),
    ]
    for layout in layouts:
        np.testing.assert_allclose(layout, RING, rtol=1e-6)


@given(st.integers(24, 1500), st.floats(-math.pi, math.pi), st.booleans(), st.integers(0, 23))
def test_a_lidar_puts_an_obstacle_in_its_own_sector(count, first, clockwise, sector):
    step = (-1 if clockwise else 1) * math.tau / count
    offset = np.angle(np.exp(1j * (first + step * np.arange(count) - sector * math.tau / 24)))
    metres = np.full(count, 4.0)
    metres[np.abs(offset).argmin()] = 1.0
    ring = sweep([("", scan(metres, angle_min=first, angle_increment=step))])
    assert not np.isnan(ring).any()
    assert ring[sector] == 1.0 or np.abs(offset).min() > 0.99 * math.pi / 24
    assert (np.delete(ring, [sector - 1, sector, (sector + 1) % 24]) == 4.0).all()


def test_sectors_behind_a_half_circle_lidar_are_unmeasured_and_no_fault():
    ring = Ring(SensorSettings())
    ring.receive(scan(np.ones(181), angle_min=-math.pi / 2, angle_increment=math.pi / 180), 0.0, "")
    assert np.flatnonzero(np.isnan(ring.take_sweep(0.0))).tolist() == list(range(7, 18))
    assert ring.fault(0.0, 0.0) is None


def test_no_echo_too_close_and_faulty_stay_distinct():
    said = [math.inf, 3.4e38, 5.01, 5.0, 0.0, -math.inf, 0.05, math.nan, -1.0, 2.5]
    vector = normalise_ranges(sweep([("", scan(said + [1.0] * 14))]), 5.0)
    np.testing.assert_array_equal(vector[:10], [1, 1, 1, 1, 1, 0, 0, math.nan, math.nan, 0.5])


def test_limits_of_zero_mean_none():
    message = sonar_range(1.5, min_range=0.0, max_range=0.0)
    assert sweep([("", message)] * 2, sonar_type="range", beams=1).tolist() == [1.5]


@pytest.mark.parametrize(
    ("message", "settings", "words"),
    [
        (scan([]), {}, "0 ranges"),
        (scan(np.ones(30_000)), {}, "30000 ranges"),
        (scan(RING, angle_increment=15.0), {}, "radians"),
        (scan(RING, angle_increment=0.0), {}, "radians"),
        (scan(RING, angle_min=math.nan), {}, "radians"),
        (sonar_array(RING[:16]), {"sonar_type": "array", "sonar_unit": "m"}, "16 values"),
        (sonar_array(RING * 100), {"sonar_type": "array", "sonar_unit": "m"}, "sonar_unit"),
        (sonar_array(RING), {"sonar_type": "array", "sonar_unit": "cm"}, "sonar_unit"),
        (sonar_range(1, "cliff"), {"sonar_frames": NAMES}, "'cliff'"),
        (sonar_range(1, "sonar_0"), {"sonar_type": "range"}, "Only 1 of 24"),
    ],
)
def test_what_cannot_be_read_is_named_and_gives_no_sweep(message, settings, words):
    ring = Ring(SensorSettings(**settings))
    for _ in range(5):
        ring.receive(message, 0.0, "")
    assert not ring.has_sweep(0.0)
    assert words in ring.fault(0.0, 0.0).message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"sonar_type": "array"}, "sonar_unit"),
        ({"sonar_topics": NAMES[:16]}, "set beams to 16"),
        ({"sonar_topics": ("a", "a"), "beams": 2}, "twice"),
        ({"beams": 10**6}, "1 to 360"),
        ({"beams": 24.5}, "whole number"),
        ({"reading_period": math.nan}, "reading_period"),
        ({"sonar_type": "lidar"}, "one of scan"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(SettingsError, match=words):
        SensorSettings(**settings)


def test_ranges_must_be_a_flat_list_of_numbers():
    for bad in ([], [[1.0]], ["far"]):
        with pytest.raises(SensorError):
            normalise_ranges(bad, 5.0)


def test_sonar_2_sorts_before_sonar_10():
    assert sorted(set(NAMES), key=natural_order) == list(NAMES)
