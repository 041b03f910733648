"""The timer against cameras of several rates, on a made-up clock."""

from typing import NamedTuple

import numpy as np
import pytest

from image_messages import image_message
from tc_perception.nodes.frame_timer import FrameTimer
from tc_perception.sensing.pairing import Sensors
from tc_perception.settings import SensorSettings
from world import picture

SECONDS = 20


class Run(NamedTuple):
    looks: int
    taken: int
    waits: list[float]  # From a frame's arrival to its reading.
    faults: list[str]


def follow(arrivals, numbered=True, period=0.1, pictures=97):
    """As the node does, through a queue of one frame. Humble's DDS does not number its frames."""
    sensors = Sensors(SensorSettings(sonar_type="none", reading_period=period))
    timer, now, last, looks, waits = FrameTimer(period), 0.0, -1, 0, []
    frames = [picture("open", seed, (20, 20)) for seed in range(pictures)]
    while (now := max(timer.due, now) + 0.0003) < SECONDS:
        looks += 1
        newest = int(np.searchsorted(arrivals, now)) - 1
        if newest == last:
            timer.missed(now)
            continue
        age, every_frame = now - arrivals[newest], sensors.freeze.frames_to_check > 0
        timer.took(now, age, newest - last if numbered else 0, every_frame)
        last = newest
        if sensors.on_image(image_message(frames[newest % pictures], stamp=1 + now - age), now):
            waits.append(age)
    return Run(looks, sensors.camera.received, waits, [f.code for f in sensors.faults(SECONDS)])


def camera(fps, start=0.0, end=SECONDS):
    times = np.arange(start, end, 1 / fps)
    return times + np.random.default_rng(0).uniform(0, 0.003, len(times))


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(
    ("fps", "period", "rate"),
    [(60, 0.1, 10), (30, 0.1, 10), (15, 0.1, 7.5), (10, 0.1, 10), (30, 0.5, 2), (60, 0.05, 20)],
)
def test_only_the_frames_that_are_read_are_taken_and_soon(fps, period, rate, numbered):
    run = follow(camera(fps), numbered, period)
    assert len(run.waits) == pytest.approx(rate * SECONDS, rel=0.05)
    assert run.taken <= len(run.waits) + 6
    assert run.looks < 1.3 * len(run.waits) + 40
    assert np.percentile(run.waits, 95) < 0.01
    assert run.faults == []


@pytest.mark.parametrize("fps", [1, 5])
def test_every_frame_of_a_slow_camera_is_read(fps):
    run = follow(camera(fps))
    assert len(run.waits) == fps * SECONDS
    assert max(run.waits) < 0.021


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(("before", "after"), [(30, 10), (10, 30), (5, 30), (30, 5)])
def test_a_camera_may_change_its_rate(before, after, numbered):
    run = follow(np.concatenate([camera(before, end=10), camera(after, 10.013)]), numbered)
    assert len(run.waits) == pytest.approx(10 * (min(before, 10) + min(after, 10)), rel=0.05)


def test_a_frame_waits_once_for_its_sweep_and_then_gives_way_to_the_next():
    timer = FrameTimer(0.1)
    for arrival in np.arange(10) / 30:
        timer.took(arrival, 0.0, 1, False)
    first, waits = timer.due, []
    for _ in range(3):
        timer.postpone(timer.due)
        waits.append(timer.due - first)
    assert 0 < waits[0] < 0.01 and waits[1:] == pytest.approx([1 / 30, 2 / 30])


@pytest.mark.parametrize(
    ("pictures", "faults"), [(2, ["frozen"]), (3, ["frozen"]), (8, ["frozen"]), (12, []), (24, [])]
)
def test_skipping_frames_neither_hides_a_short_cycle_nor_makes_one(pictures, faults):
    assert follow(camera(30), pictures=pictures).faults == faults
