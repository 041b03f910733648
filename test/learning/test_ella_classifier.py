import io

import numpy as np
import pytest

from tc_perception import Layout, encode
from tc_perception.errors import LearningError
from tc_perception.learning.ella_classifier import ELLAClassifier, _batches, _held_out
from tc_perception.learning.lifelong.ella import ELLA
from world import picture, ranges

LABELS = ("closed", "no_door", "open")
WIDE = Layout("columns", 3000)


def views(seeds, labels=LABELS, encoder="grid", looks=None):
    pairs = [(label, seed) for label in labels for seed in seeds]
    X = [encode(picture(looks or label, s), ranges(label, s), encoder) for label, s in pairs]
    return np.array(X), np.array([label for label, _ in pairs])


@pytest.mark.parametrize("encoder", ["grid", "edges"])
@pytest.mark.parametrize("labels", [LABELS, LABELS[::2]])
def test_it_learns_doors_and_is_the_same_after_an_npz(encoder, labels):
    model = ELLAClassifier(encoder).fit(*views(range(15), labels, encoder))
    X, y = views(range(50, 56), labels, encoder)
    assert (model.predict(X) == y).all() and (model.decide(X) == y).mean() > 0.8
    file = io.BytesIO()
    np.savez(file, **model.state())
    file.seek(0)
    loaded = ELLAClassifier.from_state(np.load(file), model.layout_)
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()


def test_it_takes_many_labels_and_more_columns_than_ella_does():
    rng = np.random.default_rng(0)
    y = np.tile(np.arange(7), 8)
    X = (rng.normal(size=(7, WIDE.width))[y] + rng.normal(0, 0.5, (56, WIDE.width))) / 60
    assert (ELLAClassifier(WIDE).fit(X[:28], y[:28]).predict(X[28:]) == y[28:]).all()


def test_a_related_task_helps_and_an_unrelated_one_does_little_harm():
    layout, rng = Layout("columns", 40), np.random.default_rng(0)

    def task(count, column):
        X, y = rng.normal(0, 0.1, (count, 40)), np.arange(count) % 2
        X[:, column] += 0.35 * (y - 0.5)
        return X, y

    lessons, (X, y) = [task(6, 0) for _ in range(6)], task(300, 0)
    alone, related, unrelated = (
        np.mean([ELLAClassifier(layout, support).fit(*t).predict(X) == y for t in lessons])
        for support in ({}, {"same": task(100, 0)}, {"other": task(100, 1)})
    )
    assert related > alone + 0.05 and unrelated > alone - 0.1


def test_support_made_of_the_examples_themselves_cannot_vouch_for_meaningless_labels():
    X = views(range(60), ["closed"])[0]
    y = np.random.default_rng(0).choice(["a", "b"], 60)
    support = {str(start): (X[start::2], y[start::2]) for start in range(2)} | {"all": (X, y)}
    model = ELLAClassifier(support=support).fit(X, y)
    assert not model.can_decide_ and (model.decide(X) == "unknown").all()


def test_a_held_out_score_does_not_depend_on_that_folds_labels():
    rng = np.random.default_rng(0)
    features, codes = rng.normal(size=(30, 2, 8)), np.arange(30) % 3
    folds = [*np.split(rng.permutation(30), 10), *np.split(np.arange(30), 2)]
    assert sorted(np.concatenate(_batches(folds, 30))) == list(range(12))
    scores = np.split(_held_out(ELLA(), features, codes, folds), np.cumsum([*map(len, folds)]))
    for number in (0, 7, 11):
        changed = codes.copy()
        changed[folds[number]] = (changed[folds[number]] + 1) % 3
        start = sum(map(len, folds[:number]))
        again = _held_out(ELLA(), features, changed, folds)[start : start + len(folds[number])]
        np.testing.assert_allclose(again, scores[number])


def test_dead_beams_are_neither_near_nor_far():
    X, y = views(range(20), LABELS[::2], looks="closed")
    X[::5, 310] = np.nan
    model = ELLAClassifier().fit(X, y)
    queries, truth = views(range(50, 55), LABELS[::2], looks="closed")
    queries[:, 312] = np.nan
    assert (model.decide(queries) == truth).all()
    queries[:, [300, 301, 323]] = np.nan
    assert set(model.assess(queries).reasons) == {"faulty sonars"}


def test_mirror_images_are_left_out_where_the_labels_are_left_and_right():
    def sides(seeds):
        left = [picture("no_door", seed) for seed in seeds]
        X = [encode(np.ascontiguousarray(rgb[:, ::step])) for step in (1, -1) for rgb in left]
        return np.array(X), np.repeat(["left", "right"], len(left))

    X, y = sides(range(50, 55))
    assert (ELLAClassifier().fit(*sides(range(5))).decide(X) == y).all()


@pytest.mark.parametrize("blank", [False, True])
def test_one_example_a_label_gives_a_model_that_abstains(blank):
    X, y = views([0])
    model = ELLAClassifier().fit(X * (not blank), y)
    assert np.isfinite(model.predict_proba(X)).all() and not model.can_decide_


@pytest.mark.parametrize(
    "support", [[1], {"t": 3}, {"t": (np.ones((4, 5)), [0, 1, 0, 1])}, {"t": (np.ones(324), [0])}]
)
def test_bad_support_is_refused(support):
    with pytest.raises(LearningError, match="support task"):
        ELLAClassifier(support=support).fit(*views(range(3)))


@pytest.mark.parametrize("key", ["landmarks", "weights", "coefficients", "biases"])
def test_a_damaged_state_is_refused(key):
    model = ELLAClassifier().fit(*views(range(3)))
    state = model.state()
    for spoilt in (state[key][1:], state[key] * np.nan):
        with pytest.raises(LearningError):
            ELLAClassifier.from_state(state | {key: spoilt}, model.layout_)
