import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from range_messages import cloud, gazebo_sonar, lidar, old_cloud, points
from tc_perception.errors import SensorError, SettingsError
from tc_perception.sensing.ranges import normalise_ranges
from tc_perception.sensing.ring import Ring
from tc_perception.sensing.sonar import natural_order
from tc_perception.settings import SensorSettings
from world import Message, scan, sonar_array, sonar_range

RING = np.linspace(0.5, 4.5, 24, dtype=np.float32)
NAMES = tuple(f"sonar_{n}" for n in range(24))


def sweep(messages, **settings):
    ring = Ring(SensorSettings(**settings))
    for topic, message in messages:
        ring.receive(message, 0.0, topic)
    assert ring.has_sweep(0.0), ring.fault(0.0, 0.0)
    return ring.take_sweep(0.0)


def sweeps(messages, **settings):
    """The ring, and the ranges and the reach of each sweep, for messages at 10 Hz."""
    ring, taken = Ring(SensorSettings(**settings)), []
    for number, message in enumerate(messages):
        ring.receive(message, number / 10, "")
        if ring.has_sweep(number / 10):
            taken.append((ring.take_sweep(number / 10), ring.reach))
    return ring, [ranges for ranges, _ in taken], {reach for _, reach in taken}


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
        sweep([("", lidar(RING))]),
        sweep(zip(NAMES, map(gazebo_sonar, RING), strict=True), sonar_topics=NAMES),
        sweep(
            [(n, gazebo_sonar(r, 1)) for n, r in zip(NAMES, RING, strict=True)], sonar_topics=NAMES
        ),
        sweep([("", cloud(points(RING)))], sonar_type="cloud"),
        sweep([("", cloud(points(RING)[::-1], ">f8"))], sonar_type="cloud"),
        sweep([("", old_cloud(points(RING)))], sonar_type="cloud"),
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


@given(st.sets(st.integers(0, 359), max_size=7), st.sampled_from([0.001, 0.007, 0.019, 0.05]))
def test_a_few_error_codes_among_a_lidars_beams_change_nothing(beams, code):
    message = lidar(RING)
    message.ranges[list(beams)] = code
    np.testing.assert_array_equal(sweep([("", message)]), RING)


@pytest.mark.parametrize(
    ("sector", "range_min", "expected"),
    [
        ([0.007] * 14 + [2.0], 0.1, 2.0),
        ([0.007] * 14 + [2.0], 0.0, 2.0),
        ([0.007] * 14 + [math.inf], 0.1, math.inf),
        ([0.007] * 15, 0.1, math.nan),
        ([0.08] * 14 + [math.inf], 0.1, -math.inf),
        ([-math.inf] + [2.0] * 14, 0.1, -math.inf),
    ],
)
def test_a_lidars_sector_is_too_close_only_for_an_obstacle(sector, range_min, expected):
    message = lidar(RING, range_min=range_min)
    message.ranges[:15] = sector
    np.testing.assert_array_equal(sweep([("", message)])[0], expected)


def test_a_sonars_tiny_range_is_too_close():
    assert sweep([("", scan([0.007] * 24))]).tolist() == [-math.inf] * 24
    for message in (sonar_range(0.007), gazebo_sonar(0.007, 1), gazebo_sonar(-math.inf)):
        assert sweep([("a", message)], sonar_topics=("a",), beams=1).tolist() == [-math.inf]


def test_sectors_that_a_body_filter_blanks_are_left_out_and_no_fault():
    blanked = np.where(abs(np.arange(24) - 12) < 5, np.nan, RING)
    ring, taken, _ = sweeps([lidar(blanked)] * 3)
    np.testing.assert_array_equal(taken[-1], blanked)
    assert (ring.fault(0.2, 0.0), ring.too_many_dead) == (None, False)


@pytest.mark.parametrize(("last_sector", "expected"), [(1.0, math.inf), (math.inf, math.nan)])
def test_nan_is_no_echo_only_from_a_lidar_that_has_no_other_value_for_it(last_sector, expected):
    rings = [*RING[:23], last_sector], [*[math.nan] * 10, *RING[10:]]
    ring, taken, _ = sweeps(map(lidar, rings))
    np.testing.assert_array_equal(taken[-1][:10], [expected] * 10)
    assert ring.fault(0.1, 0.0) is None


def test_a_lidar_that_measures_nothing_is_dead():
    ring, taken, _ = sweeps([lidar(RING), lidar(RING * np.nan)])
    assert np.isnan(taken[-1]).all() and ring.too_many_dead and ring.fault(0.1, 0.0).serious


@pytest.mark.parametrize("margin", [0.0, 0.013])
@pytest.mark.parametrize("farthest", [(3.217, 2.5, 4.9), (3.0, 3.0, 2.0, 2.0, 4.0)])
def test_a_range_max_that_follows_the_farthest_echo_is_no_limit(farthest, margin):
    rings = [np.float32([0, metres, *[1.0] * 22]) for metres in farthest]
    _, taken, reaches = sweeps(lidar(ring, range_max=float(ring[1]) + margin) for ring in rings)
    assert reaches == {0.0}
    assert [ring[:2].tolist() for ring in taken[-2:]] == [[math.inf, r[1]] for r in rings[-2:]]


def test_a_fixed_range_max_is_the_reach_and_means_no_echo():
    _, taken, reaches = sweeps([lidar([3.5] + [1.0] * 23, range_max=3.5)] * 5)
    assert ([ring[0] for ring in taken], reaches) == ([math.inf] * 3, {3.5})
    assert len(sweeps([scan([5.0] * 24)] * 5)[1]) == 5
    assert sweeps(lidar(RING / 3, range_max=limit) for limit in (5.0, 2.0))[2] == {5.0, 2.0}


def test_a_cloud_without_a_point_in_a_direction_has_no_echo_there():
    xy = points(RING)
    xy[:3] = (math.nan, math.nan), (0, 0), (math.inf, math.inf)
    ring = sweep([("", cloud(xy[:-1]))], sonar_type="cloud")
    assert np.flatnonzero(ring == math.inf).tolist() == [0, 1, 2, 23]
    assert (sweep([("", cloud(xy[:0]))], sonar_type="cloud") == math.inf).all()


def test_a_pioneers_two_front_sonars_cover_the_front_sector():
    bearings = np.radians([90, 50, 30, 10, -10, -30, -50, -90])
    ring = sweep([("", cloud(2 * np.c_[np.cos(bearings), np.sin(bearings)]))], sonar_type="cloud")
    assert ring[[-1, 0, 1]] == pytest.approx(2.0)


@pytest.mark.parametrize(
    "stamp",
    [
        lambda n: 7200 + n / 10,
        lambda n: 100 + n / 10 - 2 * (n > 9),
        lambda n: 5.0,
        lambda n: 100 + n // 10,
        lambda n: 100 + n / 1e4,
    ],
    ids=["ahead", "stepped back", "constant", "whole seconds", "wrong unit"],
)
def test_the_sonars_stamps_are_not_the_clock(stamp):
    ring, taken, _ = sweeps(scan(RING + min(n, 15) / 100, stamp(n)) for n in range(30))
    assert (len(taken), ring.fault(2.9, 0.0)) == (30, None)
    assert ring.period == pytest.approx(0.1)


def test_a_message_that_is_sent_again_and_again_is_no_new_sweep():
    ring, taken, _ = sweeps(scan(RING, 100 + min(n, 4)) for n in range(30))
    assert len(taken) == 5 and ring.fault(2.9, 0.0).serious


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
        (cloud(np.ones((5000, 2))), {"sonar_type": "cloud"}, "lidar"),
        (cloud(np.ones((64, 2)), rows=8), {"sonar_type": "cloud"}, "depth camera"),
        (cloud(points(RING), frame_id="r1/odom"), {"sonar_type": "cloud"}, "'r1/odom'"),
        *(
            (Message(**vars(cloud(points(RING))) | damage), {"sonar_type": "cloud"}, "x and y")
            for damage in (
                {"fields": []},
                {"width": 25},
                {"point_step": 0},
                {"point_step": 2**32 - 1},
            )
        ),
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
