"""What the other doors teach a new one."""

import numpy as np
import pytest

from tc_perception import Layout, TCClassifier, cluster_tasks
from tc_perception.errors import LearningError
from tc_perception.learning.clustering.clusters import TaskClusters

LABELS = np.array(["open", "closed"])


def door(seed, count=40):
    """Grids of a doorway in its own colours, which has more detail when open. The light varies."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    cells = np.tile(rng.uniform(0.4, 0.6, 3), (count, 10, 10, 1))
    cells[:, :, 2:8] *= rng.uniform(0.85, 1.15, 3)
    cells[:, 5:, 2:8] *= 1 + 0.1 * (y == 0)[:, None, None, None]
    cells *= np.exp(rng.normal(0, 0.06, (count, 10, 10, 1)))
    return cells.reshape(count, 300).astype(np.float32), LABELS[y]


def swapped(X, y):
    return X, np.where(y == "open", "closed", "open")


OTHERS = {f"door {seed}": door(seed) for seed in range(1, 6)}
X, Y = door(0, 300)


def fitted(support, count=10):
    return TCClassifier(clusters=cluster_tasks(support)).fit(X[:count], Y[:count])


def error(support, shots):
    model = TCClassifier(clusters=cluster_tasks(support))
    lessons = [slice(start, start + 2 * shots) for start in range(0, 100, 10)]
    return np.mean([model.fit(X[rows], Y[rows]).predict(X[100:]) != Y[100:] for rows in lessons])


@pytest.mark.parametrize("shots", [1, 2, 5])
def test_the_other_doors_cut_the_error(shots):
    assert error(OTHERS, shots) < error({}, shots) / 2


@pytest.mark.parametrize("shots", [1, 5])
def test_the_same_door_with_swapped_labels_does_no_harm(shots):
    assert error({"swapped": swapped(X[200:], Y[200:])}, shots) <= error({}, shots)


def test_one_task_that_agrees_among_many_that_do_not_gives_no_prior():
    support = {name: swapped(*task) for name, task in OTHERS.items()} | {"lucky": door(9)}
    assert "prior_share" not in fitted(support).state()


def test_another_kind_of_scene_gives_no_prior_whatever_its_labels():
    for seed in range(6):
        noise = np.random.default_rng(seed).random(300) + 0.3 * (door(seed)[0] - 0.5)
        assert "prior_share" not in fitted({"noise": (noise, Y[:40])}).state()


def test_one_example_a_label_is_too_few_to_select_a_metric_by():
    unnamed = {name: (X, y == "open") for name, (X, y) in OTHERS.items()}
    assert fitted(unnamed, 2).drew_on_ == [] != fitted(unnamed, 40).drew_on_


def test_the_prior_counts_less_with_more_examples_and_with_less_agreement():
    def share(X, y):
        return TCClassifier(clusters=cluster_tasks(OTHERS)).fit(X, y).state()["prior_share"]

    nearly_alike = np.array([0.55 * X[0] + 0.45 * X[1], 0.45 * X[0] + 0.55 * X[1]])
    assert share(X[:60], Y[:60]) < share(X[:2], Y[:2]) > 1.3 * share(nearly_alike, Y[:2])


def test_the_boundary_moves_toward_a_door_that_looks_more_open_than_the_others():
    cells = X.reshape(-1, 10, 10, 3).copy()
    cells[:, 5:, 2:8] *= 1.06
    brighter = cells.reshape(X.shape)
    offsets = [
        TCClassifier(clusters=cluster_tasks(OTHERS)).fit(Z[:10], Y[:10]).state()["prior_offsets"]
        for Z in (X, brighter)
    ]
    assert offsets[1][0] < offsets[0][0] - 0.04


def test_the_prior_does_not_inflate_the_scores():
    helped, alone = (np.ptp(fitted(tasks)._scores(X[:10]), axis=1) for tasks in (OTHERS, {}))
    assert helped.mean() < 1.1 * alone.mean()


def test_a_label_that_the_others_lack_is_still_given():
    walls = np.random.default_rng(0).normal(0.5, 0.005, (20, 300))
    model = TCClassifier(clusters=cluster_tasks(OTHERS))
    model.fit(np.vstack([X[:10], walls[:5]]), [*Y[:10], *["wall"] * 5])
    assert model.drew_on_ and set(model.predict(walls[5:])) == {"wall"}


def test_a_door_names_the_others_that_it_drew_on_and_never_itself():
    faint = door(7)[0] * 0.3 + 0.35, Y[:40]
    model = fitted({"itself": (X[:10], Y[:10]), "faint": faint, **OTHERS})
    assert set(OTHERS) <= set(model.drew_on_) and "itself" not in model.drew_on_
    assert model.drew_on_[0] != "faint"
    assert list(model.metric_summary_) == ["camera", "tasks " + ", ".join(model.drew_on_)]
    assert fitted({}).drew_on_ == fitted({"itself": (X[:10], Y[:10])}).drew_on_ == []


def test_doors_that_share_their_views_of_walls_still_help_each_other():
    walls = np.random.default_rng(0).normal(0.5, 0.005, (5, 300))

    def with_walls(X, y):
        return np.vstack([X, walls]), [*y, *["wall"] * 5]

    clusters = cluster_tasks({name: with_walls(*task) for name, task in OTHERS.items()})
    model = TCClassifier(clusters=clusters).fit(*with_walls(X[:10], Y[:10]))
    assert set(model.drew_on_) == set(OTHERS) and "prior_share" in model.state()


def test_no_prior_is_used_where_the_sonar_decides():
    def with_ring(X, y):
        return np.hstack([X, np.full((len(X), 24), 0.3) + 0.5 * (y == "open")[:, None]]), y

    clusters = cluster_tasks({name: with_ring(*task) for name, task in OTHERS.items()})
    glass = X[1:81:2] + 0.05 * (X[:40] - X[:40].mean(0))
    model = TCClassifier(clusters=clusters).fit(*with_ring(glass, Y[:40]))
    assert "camera" not in model.metric_summary_ and "prior_share" not in model.state()


def test_renaming_the_labels_everywhere_changes_no_answer():
    clusters = cluster_tasks({name: swapped(*task) for name, task in OTHERS.items()})
    renamed = TCClassifier(clusters=clusters).fit(*swapped(X[:10], Y[:10]))
    expected = fitted(OTHERS).predict_proba(X)
    np.testing.assert_allclose(renamed.predict_proba(X)[:, ::-1], expected, atol=1e-4)


def test_the_prior_survives_saving_and_damage_is_refused():
    clusters = TaskClusters.from_state(cluster_tasks(OTHERS).state())
    model = TCClassifier(clusters=clusters).fit(X[:10], Y[:10])
    state = model.state()
    loaded = TCClassifier.from_state(state, Layout())
    assert loaded.drew_on_ == model.drew_on_ == fitted(OTHERS).drew_on_
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    for key in ("prior_slopes", "prior_offsets", "prior_share", "drew_on"):
        with pytest.raises(LearningError):
            TCClassifier.from_state(state | {key: state[key][None]}, Layout())
