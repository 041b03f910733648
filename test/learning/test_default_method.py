"""Each part of the default method, by a result that is lost without it."""

import numpy as np
import pytest

from tc_perception import TCClassifier, encode
from world import picture

DOORS = ("open", "closed")


def grids(label, seeds):
    return np.array([encode(picture(label, seed)) for seed in seeds])


def taught(count=20):
    X = np.vstack([grids(label, range(count)) for label in DOORS])
    return TCClassifier().fit(X, np.repeat(DOORS, count))


def noisy(cells, count, seed=0, noise=0.01):
    """Copies of a 10x10x3 grid."""
    rng = np.random.default_rng(seed)
    return (cells.ravel() + rng.normal(0, noise, (count, 300))).astype(np.float32)


def test_a_view_halfway_between_two_labels_is_unknown():
    line = np.linspace(grids("closed", [50])[0], grids("open", [50])[0], 101)
    assert np.sum(taught().decide(line) == "unknown") >= 8


def test_a_grey_camera_is_not_doubted_for_its_lack_of_colour():
    def grey(label, seeds):
        return grids(label, seeds).reshape(-1, 100, 3).mean(2).repeat(3, 1)

    model = TCClassifier().fit(np.vstack([grey(x, range(20)) for x in DOORS]), np.repeat(DOORS, 20))
    assert set(model.decide(grey("closed", range(50, 60)))) == {"closed"}


def test_another_scene_is_unfamiliar():
    scenes = np.random.default_rng(0).random((20, 300))
    assert set(taught().assess(scenes).reasons) == {"unlike anything taught"}


def test_absolute_colour_tells_apart_two_states_that_differ_only_in_it():
    scene = np.random.default_rng(0).uniform(0.3, 0.6, (10, 10, 3))
    X = np.vstack([noisy(scene, 25), noisy(scene * (1.3, 1.2, 1.1), 25, seed=1)])
    y, first = np.repeat(DOORS, 25), np.arange(50) % 5 == 0
    assert np.array_equal(TCClassifier().fit(X[first], y[first]).decide(X[~first]), y[~first])


def test_absolute_colour_does_not_mislead_in_other_light():
    def views(gains, seed):
        pairs = zip(DOORS, gains, strict=True)
        return np.vstack([noisy(gain * grids(label, [0]), 5, seed) for label, gain in pairs])

    y = np.repeat(DOORS, 5)
    model = TCClassifier().fit(views((1.0, 0.7), 0), y)
    assert np.array_equal(model.decide(views((0.7, 1.0), 1)), y)


def test_a_door_is_known_in_its_mirror_image():
    sides = {
        label: np.roll(grids(label, range(10)).reshape(10, 10, 10, 3), 2, 2) for label in DOORS
    }
    X, y = np.vstack(list(sides.values())), np.repeat(DOORS, 10)
    model = TCClassifier().fit(X.reshape(20, 300), y)
    mirrored = model.predict_proba(X[:, :, ::-1].reshape(20, 300))
    assert np.array_equal(model.classes_[mirrored.argmax(1)], y) and mirrored.max(1).min() > 0.6


def test_three_unrelated_views_of_a_third_label_cost_the_other_two_nothing():
    X = np.vstack(
        [*(grids(label, range(40)) for label in DOORS), noisy(np.full(300, 0.5), 3, 0, 0.2)]
    )
    model = TCClassifier().fit(X, np.repeat([*DOORS, "no_door"], [40, 40, 3]))
    for label in DOORS:
        assert set(model.decide(grids(label, range(50, 60)))) == {label}


@pytest.mark.parametrize(
    ("beams", "name"), [([23, 0, 1], "front sonar"), ([9, 10, 11], "sonar ring")]
)
def test_the_beams_that_tell_the_labels_apart_are_used(beams, name):
    X, y = (
        np.hstack([grids("closed", range(60)), noisy(np.full(300, 0.5), 60)[:, :24]]),
        np.arange(60) % 2,
    )
    if name == "front sonar":
        X[:, 302:323] = np.random.default_rng(0).random((60, 21))
    X[:, np.add(beams, 300)] += 0.4 * y[:, None]
    model = TCClassifier().fit(X[:40], y[:40])
    assert list(model.metric_summary_) == [name]
    assert np.array_equal(model.predict(X[40:]), y[40:])


@pytest.mark.parametrize("change", ["colour", "appearance"])
def test_confidence_falls_as_a_view_becomes_less_similar(change):
    """The same scores give less confidence when either similarity alone is low."""
    rule = taught()._rule
    similar, dissimilar = [1.0, 1.0], [0.35, 0.35]
    inputs = (similar, dissimilar) if change == "colour" else (dissimilar, similar)
    assert rule.apply([0.7, 0.0], similar, similar, 0.0)[1] == ""
    assert rule.apply([0.7, 0.0], *inputs, 0.0)[1] == "low confidence"
