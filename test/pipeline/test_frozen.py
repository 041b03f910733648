"""What a frozen camera caused is undone, and a simulator without noise is not taken for one."""

import pytest

from pipeline.scenes import Scene, collecting, detecting
from tc_perception.errors import SensorError
from world import picture, ranges


def buffers(label, count=1):
    return lambda number: picture(label, number % count)


def exact_sonar(label):
    return lambda number: ranges(label)


@pytest.mark.parametrize("encoding", ["rgb8", "jpeg"])
@pytest.mark.parametrize(("count", "fps"), [(1, 10), (2, 25), (3, 30), (4, 30), (4, 5), (8, 10)])
def test_a_block_from_frozen_frames_is_undone(camera_model, doors_file, count, fps, encoding):
    scene = detecting(camera_model, doors_file).show(1, "open")
    scene.show(3, buffers("closed", count), fps=fps, encoding=encoding)
    detector = scene.flow
    assert (scene.alerts, scene.faults) == (["open", "closed"], ["frozen"])
    assert (detector.state, detector.keepout.blocked) == ("unknown", [])
    assert detector.door_states == {"lab": "open"}
    assert scene.show(0.4, "closed").faults == []
    assert detector.keepout.blocked == ["lab"]


@pytest.mark.parametrize("frozen_on", ["closed", "open"])
def test_an_earlier_block_stays_and_expires_on_time(sonar_model, doors_file, frozen_on):
    scene = detecting(sonar_model, doors_file).show(1, "closed", "closed")
    keepout = scene.show(4, buffers(frozen_on), frozen_on).flow.keepout
    assert (scene.faults, keepout.blocked) == (["frozen"], ["lab"])
    scene.flow.tick(1121.05)
    assert keepout.blocked == []


def test_a_cleared_block_is_not_brought_back(camera_model, doors_file):
    scene = detecting(camera_model, doors_file).show(1, "closed").show(1, buffers("closed"))
    scene.flow.clear()
    assert scene.show(2, buffers("closed")).flow.keepout.blocked == []


def test_a_repeated_picture_does_not_count_while_the_robot_moves(camera_model, doors_file):
    scene = detecting(camera_model, doors_file)
    scene.show(1.9, buffers("open"), odometry=lambda n: (n / 50, 0, 0))
    assert len(scene.results) <= 7


def test_a_simulator_without_noise_works_while_parked(sonar_model, doors_file):
    scene = detecting(sonar_model, doors_file)
    for label, following in (("closed", "open"), ("open", "closed"), ("closed", "open")):
        scene.show(6, buffers(label), exact_sonar(label))
        scene.show(0.2, buffers(label), exact_sonar(following))  # The camera lags the sonar.
        assert (scene.flow.state, scene.faults) == (label, [])
    scene.show(0.4, buffers("closed"), exact_sonar("open"))
    assert scene.faults == ["frozen"]


def test_a_picture_that_stops_with_the_robot_has_no_noise(camera_model, doors_file):
    scene = detecting(camera_model, doors_file).show(1, "closed", odometry=lambda n: (n / 20, 0, 0))
    for label in ("closed", "open"):
        scene.show(6, buffers(label), odometry=lambda n: (0.5, 0, 0))
        assert (scene.flow.state, scene.faults) == (label, [])


def test_a_noisy_camera_that_stops_is_frozen_however_steady_the_sonar(sonar_model):
    scene = detecting(sonar_model).show(1, "closed", exact_sonar("closed"))
    assert scene.show(3, buffers("closed"), exact_sonar("closed")).faults == ["frozen"]


def test_the_check_can_be_turned_off(camera_model):
    scene = detecting(camera_model, frozen_after=0).show(6, buffers("closed"))
    assert (len(scene.results), scene.flow.state, scene.faults) == (60, "closed", [])


@pytest.mark.parametrize("frames", [3, 4, 15])
def test_two_photos_shown_in_turn_alert_every_time(camera_model, frames):
    scene = detecting(camera_model)
    for label in ["closed", "open"] * 6:
        scene.show(frames / 10, buffers(label))
    assert scene.alerts == ["closed", "open"] * 6


@pytest.mark.parametrize("count", [1, 4])
def test_snapshots_of_frozen_frames_are_set_aside(store, count):
    collection, scene = collecting(store, min_change=0)
    collection.set_label("open")
    collection.start(scene.show(0.1, "open").time)
    scene.show(1, "open").show(1, buffers("closed", count))
    collection.capture(scene.time)
    assert store.counts() == {"open": 21}
    scene.show(2, buffers("closed", count))
    assert store.counts() == {"open": 10}
    assert "11 to 3" in collection.faults[0].message
    with pytest.raises(SensorError, match="frozen"):
        collection.capture(scene.time)
    assert collection.stop(scene.time) == "Stopped after 10 snapshots."


def test_an_import_never_sees_snapshots_of_frozen_frames(store):
    recorder = collecting(store, min_change=0)[0].recorder
    scene, recorder.label = Scene(recorder), "open"

    def entries():
        for number in range(90):
            scene.show(
                0.1, (lambda _, n=number: picture("closed", n % 4)) if 20 <= number < 70 else "open"
            )
            yield from scene.results
            scene.results.clear()

    times = [
        round((snapshot.time - 1000.1) * 10) for snapshot, _ in recorder.without_frozen(entries())
    ]
    assert times == [*range(20), *range(70, 90)]


def test_experience_labels_of_frozen_frames_are_set_aside(store, doors_file):
    collection, scene = collecting(store, doors_file, experience=True)
    scene.show(1, buffers("open"))
    collection.blocked(scene.time)
    assert store.pending_count() == 1
    scene.show(2, buffers("open"))
    assert store.pending_count() == 0
    assert collection.recorder.experience.blocked(scene.time) == []
