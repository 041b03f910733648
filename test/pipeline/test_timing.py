"""Pacing, pairing and the gate together, on cameras and rings of several speeds."""

from itertools import pairwise

import numpy as np
import pytest

from tc_perception.errors import SensorError
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model_io import load_model
from tc_perception.pipeline.recorder import Recorder
from tc_perception.settings import DoorSettings, RecordSettings, SensorSettings, VectorSettings
from tc_perception.storage.snapshot import Session
from world import FACING_LAB, drive, floor, frame, pose, ranges, scan, sonar_range

NAMES = tuple(f"sonar_{n}" for n in range(24))


def play(detector, events):
    readings = []
    for topic, time, message in sorted(events, key=lambda event: event[1]):
        image = topic == "/image"
        reading = (
            detector.on_image(message, time) if image else detector.on_sonar(message, time, topic)
        )
        readings += [reading] if reading else []
    return readings


def alerts(readings):
    return [(round(r.observation.time % 1000, 1), r.label) for r in readings if r.alert]


def camera(fps, seconds=10, jitter=0.0, stamp=lambda time: time, label="closed"):
    rng = np.random.default_rng(fps)
    times = 1000 + np.arange(fps * seconds) / fps + rng.uniform(-jitter, jitter, fps * seconds)
    return [
        ("/image", t + rng.uniform(0, jitter), frame(label, n, stamp(t)))
        for n, t in enumerate(times)
    ]


def staggered_ring(hertz, seconds=10, alive=lambda beam, time: True):
    for sweep in range(hertz * seconds):
        for beam, metres in enumerate(ranges("closed", sweep)):
            time = (sweep + beam / 24) / hertz
            if alive(beam, time):
                yield NAMES[beam], 1000 + time, sonar_range(metres)


@pytest.mark.parametrize("staggered", [False, True])
@pytest.mark.parametrize("hertz", [1, 2, 10])
@pytest.mark.parametrize(("fps", "jitter"), [(10, 0.015), (30, 0.005)])
def test_each_reading_has_a_new_sweep_and_the_rate_is_kept(
    sonar_model, fps, jitter, hertz, staggered
):
    scans = [("/sonar", 1000.04 + n / hertz, scan(ranges("closed", n))) for n in range(10 * hertz)]
    sonar = list(staggered_ring(hertz)) if staggered else scans
    detector = Detector(
        load_model(sonar_model), SensorSettings(sonar_topics=NAMES if staggered else ())
    )
    readings = play(detector, camera(fps, jitter=jitter) + sonar)

    assert 0.8 * 10 * hertz <= len(readings) <= 10 * hertz
    assert [reading.alert for reading in readings] == [n == 2 for n in range(len(readings))]
    for one, other in pairwise(reading.observation for reading in readings):
        assert other.time - one.time > 0.04
        heard = {topic for topic, time, _ in sonar if one.time < time <= other.time}
        assert len(heard) == (24 if staggered else 1)
    assert detector.faults(1010.0) == []


STAMPS = {
    "zero": lambda t: 0.0,
    "zero at times": lambda t: t * (round(t * 7) % 3 > 0),
    "hours ahead": lambda t: t + 7200,
    "behind": lambda t: t - 999,
    "ahead once": lambda t: t + 3600 * (1003.95 < t < 1004.01),
    "late once": lambda t: t - 2 * (1003.95 < t < 1004.01),
    "steps forward": lambda t: t + 60 * (t > 1004),
    "steps back": lambda t: t - 2 * (t > 1004),
    "steps back a little": lambda t: t - 0.73 * (t > 1004),
    "runs backwards": lambda t: 3000 - t,
    "jitters": lambda t: t + np.sin(t * 977),
    "milliseconds": lambda t: t * 1e3,
    "nanoseconds, wrapped": lambda t: t * 1e9 % 2**31,
    "slow": lambda t: t / 1e3,
    "microseconds as nanoseconds": lambda t: t // 1 + t % 1 / 1e3,
}


@pytest.mark.parametrize("fps", [2, 10, 25, 30])
@pytest.mark.parametrize("stamps", STAMPS)
def test_wrong_stamps_lose_no_reading_and_lift_no_block(camera_model, doors_file, fps, stamps):
    def outcome(stamp):
        detector = Detector(load_model(camera_model), doors=DoorSettings(str(doors_file)))
        detector.on_map(floor(), 1000.0)
        detector.on_pose(pose(*FACING_LAB), 1000.0)
        readings = play(detector, camera(fps, 6, stamp=stamp))
        return len(readings), alerts(readings), detector.keepout.version, detector.faults(1006.0)

    right = outcome(lambda t: t)
    assert 0.8 * min(fps, 10) <= right[0] / 6 <= min(fps, 10)
    assert outcome(STAMPS[stamps]) == right


def test_stamps_in_whole_seconds_count_once_they_have_advanced(camera_model):
    assert len(play(Detector(load_model(camera_model)), camera(10, stamp=np.floor))) == 91


def test_a_message_that_is_sent_again_is_not_new(camera_model):
    events = camera(10, 1)
    again = [("/image", 1001 + n / 10, events[-1][2]) for n in range(9)]
    assert len(play(Detector(load_model(camera_model)), events + again)) == 10


@pytest.mark.parametrize("spacing", [0.0, 0.1])
def test_a_burst_of_frames_is_one_reading(camera_model, spacing):
    burst = [("/image", 1000 + n / 1000, frame("closed", n, n * spacing)) for n in range(50)]
    assert len(play(Detector(load_model(camera_model)), burst)) == 1


def test_a_repeated_stamp_is_not_new(camera_model):
    detector = Detector(load_model(camera_model))
    assert len(play(detector, camera(10, 3, stamp=lambda time: 77.0))) == 1
    assert "frozen" in detector.faults(1003.0)[0].message


@pytest.mark.parametrize("speed", [1e6, 10, 2])
def test_frames_held_up_in_a_queue_are_dropped(camera_model, speed):
    events = camera(10, 5)
    stalled = [
        (topic, max(t, 1003 + (t - 1001) / speed) if t > 1001 else t, m) for topic, t, m in events
    ]
    detector = Detector(load_model(camera_model))
    for reading in play(detector, stalled):
        stamp = reading.observation.frame.header.stamp
        assert reading.observation.time - stamp.sec - stamp.nanosec / 1e9 <= 0.51
    assert detector.sensors.camera.dropped["late"] >= 14


def test_one_stray_old_frame_resets_nothing(camera_model):
    events = [*camera(10, 5), ("/image", 1003.05, frame("closed", 0, 1001.0))]
    readings = play(Detector(load_model(camera_model)), events)
    assert (len(readings), alerts(readings)) == (50, [(0.2, "closed")])


def test_readings_resume_after_a_bag_is_paused(camera_model):
    events = [(topic, time + 20 * (time > 1002), m) for topic, time, m in camera(10, 6)]
    assert [label for _, label in alerts(play(Detector(load_model(camera_model)), events))] == [
        "closed"
    ] * 2


@pytest.mark.parametrize("clock_rewinds", [False, True])
def test_a_looping_bag_gives_the_same_alerts_on_every_lap(sonar_model, clock_rewinds):
    lap = list(drive(("closed", 1), ("open", 2)))
    detector, laps = Detector(load_model(sonar_model)), []
    for number in range(4):
        shift = 0 if clock_rewinds else 3 * number
        readings = play(detector, [(topic, time + shift, m) for topic, time, m in lap])
        laps.append([(r.observation.frame.header.stamp, r.label) for r in readings if r.alert])
    assert [label for _, label in laps[0]] == ["closed", "open"]
    assert laps == [laps[0]] * 4


def test_a_few_dead_sonars_are_left_out_and_too_many_give_unknown(sonar_model):
    def outcome(dead):
        detector = Detector(load_model(sonar_model), SensorSettings(sonar_topics=NAMES))
        ring = staggered_ring(10, alive=lambda beam, time: beam not in dead or time < 2)
        last = play(detector, [*camera(30), *ring])[-1]
        assert np.flatnonzero(np.isnan(last.observation.ranges)).tolist() == list(dead)
        return detector.state, detector.faults(1010.0)[0].serious

    assert outcome((5, 9, 17)) == ("closed", False)
    assert outcome(range(4, 16)) == ("unknown", True)


def test_a_sonar_that_is_dead_from_the_start_does_not_hold_up_the_rest(sonar_model):
    detector = Detector(load_model(sonar_model), SensorSettings(sonar_topics=NAMES))
    ring = staggered_ring(10, alive=lambda beam, time: beam != 7)
    assert alerts(play(detector, [*camera(30), *ring]))[0][0] < 1.0


def test_a_dead_sonar_is_named_although_messages_are_taken_in_batches(sonar_model):
    detector = Detector(load_model(sonar_model), SensorSettings(sonar_topics=NAMES))
    ring = staggered_ring(30, 4, lambda beam, time: beam != 7 or time < 2)
    batches = [(topic, np.ceil(time * 10) / 10, message) for topic, time, message in ring]
    play(detector, camera(10, 4) + batches)
    assert [fault.code for fault in detector.faults(1004.0)] == ["dead"]


def test_without_its_sonar_a_model_gives_no_reading(sonar_model):
    detector = Detector(load_model(sonar_model))
    assert (
        len(play(detector, [*camera(10), *(e for e in drive(("closed", 2)) if e[0] == "/sonar")]))
        <= 21
    )
    assert (detector.state, detector.faults(1010.0)[0][:2]) == ("unknown", ("sonar", "silent"))


@pytest.mark.parametrize(("topic", "name"), [("/image", "camera"), ("/sonar", "sonar")])
def test_a_capture_is_refused_before_a_stale_sensor_counts_as_silent(topic, name):
    settings = SensorSettings(), VectorSettings(), RecordSettings(), DoorSettings()
    recorder = Recorder(Session.begin("test"), *settings)
    scans = [("/sonar", 1000 + n / 10, scan(ranges("closed", n))) for n in range(22)]
    events = scans + camera(10, 3)[:22]
    play(recorder, [event for event in events if event[0] != topic or event[1] < 1001])
    with pytest.raises(SensorError, match=f"no fresh data from the {name}[.]"):
        recorder.capture("closed", 1002.2)


def test_a_new_model_restarts_the_count(camera_model):
    detector, events = Detector(load_model(camera_model)), camera(10, 1)
    play(detector, events[:2])
    detector.set_model(load_model(camera_model))
    assert alerts(play(detector, events[2:])) == [(0.4, "closed")]
