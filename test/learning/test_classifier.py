import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tc_perception import Layout, TCClassifier, cluster_tasks
from tc_perception.errors import LearningError
from tc_perception.learning.abstaining import AbstainingClassifier
from tc_perception.learning.ella_classifier import ELLAClassifier
from tc_perception.learning.saved_state import stored
from tc_perception.learning.scorer import Fit, Scores

METHODS = pytest.mark.parametrize("method", ["views", "paper", "plain"])
DOORS = ("open", "closed")


def scenes(labels=DOORS, count=10, seed=0, width=324):
    """Noisy copies of one fixed vector a label."""
    codes = np.arange(count * len(labels)) % len(labels)
    centres = np.random.default_rng(99).uniform(0.2, 0.8, (len(labels), width))
    noise = np.random.default_rng(seed).normal(0, 0.03, (len(codes), width))
    return centres[codes] + noise, np.array(labels)[codes]


def glass_door(count, seed):
    """One picture throughout, and a ring of noise but for the beams ahead."""
    X, y = scenes(count=count, seed=seed)
    rng = np.random.default_rng(seed)
    X[:, :300] = scenes(["door"], 2 * count, seed)[0][:, :300]
    X[:, 300:] = rng.random((len(X), 24))
    X[:, [323, 300, 301]] = np.where(y == "open", 0.9, 0.3)[:, None] + rng.normal(
        0, 0.01, (len(X), 3)
    )
    return X, y


@pytest.mark.parametrize(("k", "classes"), [(1, 2), (1, 5), (5, 2)])
@pytest.mark.parametrize("method", ["plain", "paper"])
def test_neighbours_match_scikit_learn(method, k, classes):
    rng = np.random.default_rng(k)
    X, y, queries = rng.random((60, 324)), rng.integers(classes, size=60), rng.random((200, 324))
    clusters = cluster_tasks({"support": (rng.random((60, 324)), y)}, method="paper")
    model = TCClassifier(clusters=clusters, method=method, k=k).fit(X, y)
    roots = np.sqrt(model.column_weights())
    peer = KNeighborsClassifier(k).fit(X * roots, y)
    assert (roots.min() < 1) == (method == "paper")
    assert np.array_equal(model.predict(queries), peer.predict(queries * roots))
    assert np.array_equal(model.assess(queries).nearest, peer.kneighbors(queries * roots)[1][:, 0])


def test_it_works_in_scikit_learn():
    X, y = scenes()
    model = clone(TCClassifier(method="plain", k=3))
    assert is_classifier(model) and (model.method, model.k) == ("plain", 3)
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), TCClassifier())
    for scoring in (None, "roc_auc"):
        assert cross_val_score(pipeline, X, y, scoring=scoring, error_score="raise").min() == 1
    search = GridSearchCV(TCClassifier(), {"method": ["views", "plain"]}, cv=2).fit(X, y)
    assert np.array_equal(search.predict(X), y)


def test_fitting_imports_no_scikit_learn():
    program = (
        "import sys, numpy; from tc_perception import TCClassifier; X = numpy.eye(300)[:6]; "
        "TCClassifier().fit(X, [0, 1] * 3).decide(X); assert 'sklearn' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("model", [TCClassifier(), TCClassifier(method="plain"), ELLAClassifier()])
def test_renaming_the_labels_changes_no_answer(model):
    X, y = scenes((*DOORS, "no_door"), count=25)
    names = {"open": "closed", "closed": "zebra", "no_door": "open", "unknown": "unknown"}
    queries = np.vstack([np.linspace(X[0], X[1], 30), np.linspace(X[1], X[2], 30)])
    groups = np.arange(len(y)) // 30
    before = model.fit(X, y, groups).assess(queries)
    after = model.fit(X, [names[label] for label in y], -groups).assess(queries)
    assert [names[label] for label in before.labels] == after.labels.tolist()
    assert np.array_equal(before.confidence, after.confidence)


@METHODS
@pytest.mark.parametrize("labels", [DOORS, (*DOORS, "no_door"), (7, 3, -1, 40)])
def test_any_labels_are_learned(method, labels):
    X, y = scenes(labels)
    queries, truth = scenes(labels, seed=1)
    model = TCClassifier(method=method).fit(X, y)
    found, shares = model.assess(queries), model.predict_proba(queries)
    assert found.labels.tolist() == model.decide(queries).tolist() == truth.tolist()
    assert np.array_equal(model.classes_[shares.argmax(1)], truth)
    assert np.array_equal(y[found.nearest], truth)
    np.testing.assert_allclose(shares.sum(1), 1)
    np.testing.assert_allclose(shares.max(1), found.confidence)
    assert set(found.reasons) == {""}


@METHODS
@pytest.mark.parametrize("layout", [Layout.of("grid"), Layout.of("edges", 8), Layout("net", 50, 1)])
def test_state_survives_a_file(method, layout, tmp_path):
    model = TCClassifier(layout, method=method).fit(*scenes(width=layout.width))
    np.savez(tmp_path / "state.npz", **model.state())
    with np.load(tmp_path / "state.npz") as state:
        loaded = TCClassifier.from_state(state, layout)
    queries = np.linspace(*scenes(seed=1, width=layout.width)[0][:2], 20)
    for ours, theirs in zip(model.assess(queries), loaded.assess(queries), strict=True):
        assert np.array_equal(ours, theirs)
    assert (loaded.notes_, loaded.metric_summary_) == (model.notes_, model.metric_summary_)
    assert np.array_equal(loaded.column_weights(), model.column_weights())


def test_damaged_state_is_refused():
    model = TCClassifier().fit(*scenes())
    state = model.state()
    damaged = [{k: v for k, v in state.items() if k != key} for key in state]
    damaged += [{**state, key: array[None]} for key, array in state.items()]
    damaged += [{**state, key: state[key][::-1] - 5} for key in ("codes", "weights")]
    for each in damaged:
        with pytest.raises(LearningError):
            TCClassifier.from_state(each, model.layout_)
    with pytest.raises(LearningError):
        TCClassifier.from_state(state, Layout.of("grid"))


def test_the_sonar_decides_where_the_camera_cannot():
    model = TCClassifier().fit(*glass_door(10, seed=0))
    X, y = glass_door(50, seed=1)
    assert np.mean(model.decide(X) == y) > 0.95
    assert model.column_weights().argmax() in (323, 300, 301)
    X[:, [310, 315]] = np.nan
    assert np.mean(model.decide(X) == y) > 0.95
    X[:, [323, 300, 301]] = np.nan
    assert set(model.assess(X).reasons) == {"faulty sonars"}


@METHODS
def test_a_few_dead_beams_drop_out_and_many_give_unknown(method):
    (X, y), (queries, truth) = scenes(count=20), scenes(seed=1)
    X[:, 305] = X[::3, 300] = queries[:, 310:314] = np.nan
    model = TCClassifier(method=method).fit(X, y)
    assert np.array_equal(model.decide(queries), truth)
    queries[:, 310:317] = np.nan
    assert set(model.decide(queries)) == {"unknown"}


@METHODS
def test_beams_that_were_never_taught_are_not_faulty(method):
    (X, y), (queries, truth) = scenes(), scenes(seed=1)
    X[:, 307:318] = np.nan
    model = TCClassifier(method=method).fit(X, y)
    with_rear = model.predict_proba(queries)
    queries[:, 307:318] = np.nan
    assert np.array_equal(model.decide(queries), truth)
    np.testing.assert_allclose(model.predict_proba(queries), with_rear, atol=0.01)
    queries[:, 303:307] = np.nan
    assert set(model.assess(queries).reasons) == {"faulty sonars"}


def test_a_shut_door_stays_closed_from_nearer_than_it_was_taught():
    X, y = scenes(count=40)
    X[:, [323, 300, 301]] = np.random.default_rng(0).uniform(0.4, 0.6, (len(X), 1))
    model, shut = TCClassifier().fit(X, y), X[y == "closed"]
    shut[:, [323, 300, 301]] = 0.2
    assert set(model.decide(shut)) == {"closed"}


def test_confidence_is_low_only_where_the_labels_are_mixed():
    X, y = scenes((*DOORS, "either"), count=40)
    mixed = y == "either"
    y[mixed] = np.random.default_rng(0).choice(DOORS, mixed.sum(), p=(0.25, 0.75))
    queries, truth = scenes((*DOORS, "unknown"), seed=1)
    assert np.array_equal(TCClassifier().fit(X, y).decide(queries), truth)


def test_left_is_told_from_right_in_spite_of_the_mirrored_variants():
    X, y = scenes(("left", "right"))
    mirrored = scenes(("left", "right"), seed=1)[0][::2, :300].reshape(-1, 10, 10, 3)[:, :, ::-1]
    X[1::2, :300] = mirrored.reshape(-1, 300)
    model = TCClassifier().fit(X[:10, :300], y[:10])
    assert np.array_equal(model.decide(X[10:, :300]), y[10:])


def test_a_label_with_too_few_examples_is_never_answered():
    X, y = scenes((*DOORS, "no_door"))
    taught = (y != "no_door") | (np.arange(len(y)) < 3)
    model = TCClassifier().fit(X[taught], y[taught])
    assert np.array_equal(model.predict(X), y)
    assert np.array_equal(model.decide(X), np.where(y == "no_door", "unknown", y))
    assert "too few examples of no_door" in " ".join(model.notes_)


def test_notes_say_how_far_sessions_could_be_checked():
    X, y = scenes()
    assert "one collection session" in TCClassifier().fit(X, y).notes_[0]
    assert "learned the light" in TCClassifier().fit(X, y, groups=y).notes_[0]
    assert TCClassifier().fit(X, y, groups=np.arange(20) // 10).notes_ == []


def test_a_large_collection_is_thinned_but_keeps_a_small_session():
    X, y = scenes(count=2000)
    groups = np.arange(len(y)) >= len(y) - 10
    found = TCClassifier().fit(X, y, groups).assess(X[-10:])
    assert found.nearest.tolist() == list(range(len(y) - 10, len(y)))


@settings(max_examples=60)
@given(st.integers(1, 4), st.sampled_from([300, 301, 324]), st.sampled_from([0, 1, 1e4]), st.data())
def test_degenerate_examples_give_sound_probabilities(count, width, scale, data):
    rng = np.random.default_rng(count)
    X = scale * rng.normal(size=(2 * count, width))
    X[:, 300:][rng.random((2 * count, width - 300)) < data.draw(st.sampled_from([0, 0.5, 1]))] = (
        np.nan
    )
    model = TCClassifier(method=data.draw(st.sampled_from(["views", "plain"])))
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        shares = model.fit(X, np.arange(2 * count) % 2).predict_proba(X)
    np.testing.assert_allclose(shares.sum(1), 1)
    assert not model.can_decide_ or (count > 2 and scale)


def test_bad_input_is_refused():
    X, y = scenes()
    for arguments in [
        (X, y[1:]),
        (X, ["open"] * 20),
        (X, ["open", "unknown"] * 10),
        (X, [None, "open"] * 10),
        (X, y, [1, 2]),
        (X[:, :200], y),
        (X * np.nan, y),
        (X * np.inf, y),
        ([["a"]] * 20, y),
    ]:
        with pytest.raises(LearningError):
            TCClassifier().fit(*arguments)
    with pytest.raises(LearningError, match="fit first"):
        TCClassifier().decide(X)
    with pytest.raises(LearningError, match="24 ranges"):
        TCClassifier().fit(X, y).decide(X[:, :300])


class MeanScorer:
    def __init__(self, means):
        self.means = means

    def score(self, features):
        return Scores(self.scores(features.vectors))

    def scores(self, X):
        return -1000 * ((X[:, None] - self.means) ** 2).sum(2)

    def state(self):
        return {"means": self.means}


class NearestMean(AbstainingClassifier):
    def __init__(self, encoder="grid"):
        self.encoder = encoder

    def _fit_scorer(self, examples, folds):
        def without(rows):
            X, codes = np.delete(examples.X, rows, 0), np.delete(examples.codes, rows)
            return MeanScorer(np.array([X[codes == code].mean(0) for code in (0, 1)]))

        held_out = [without(rows).scores(examples.X[rows]) for rows in folds]
        return Fit(without([]), np.vstack(held_out), {})

    def _load_scorer(self, examples, state):
        return MeanScorer(stored(state, "means", "f", 2, self.layout_.width))


def test_another_learner_gets_doubt_from_its_scores_alone():
    model = NearestMean().fit(*scenes())
    model = NearestMean.from_state(model.state(), model.layout_)
    X, y = scenes((*DOORS, "unknown"), seed=1)
    assert np.array_equal(model.decide(X), y)
