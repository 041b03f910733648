import numpy as np
import pytest

from tc_perception import TCClassifier, cluster_tasks
from tc_perception.errors import LearningError
from tc_perception.learning.clustering import clusters as module
from tc_perception.learning.clustering.clusters import TaskClusters

METHODS = pytest.mark.parametrize("method", ["views", "paper"])


def task(family, seed, width=324, count=60):
    """Noise, but for the colour of one corner of the picture."""
    y = np.arange(count) % 2
    X = np.random.default_rng([family, seed]).uniform(0.2, 0.6, (count, width))
    start = family * (width // 2)
    X[:, start : start + 18 : 3] += 0.35 * y[:, None]
    return X, y


def two_families(width=324):
    return {f"{'ab'[f]}{seed}": task(f, seed, width) for seed in range(3) for f in (0, 1)}


@METHODS
@pytest.mark.parametrize("width", [40, 300, 324])
def test_families_are_found_and_a_new_task_joins_its_own(method, width):
    clusters = cluster_tasks(two_families(width), method=method)
    assert clusters.partition(2) == [("a0", "a1", "a2"), ("b0", "b1", "b2")]
    assert clusters.score(2) > clusters.score(1)
    joined = clusters.place("new", *task(1, 9, width))
    assert {name[0] for name in joined} == {"b"}
    assert clusters.placed == {"new": joined}


@METHODS
def test_only_changed_tasks_are_computed_again(method, monkeypatch):
    tasks = two_families()
    before = TaskClusters.from_state(cluster_tasks(tasks, method=method).state())
    tasks["a1"] = task(0, 7)
    tasks = {"renamed": tasks.pop("b2"), **tasks}
    afresh = cluster_tasks(tasks, method=method)

    entries, measure = [], module.transfer_accuracies

    def counted(features, codes, metrics):
        entries.append(len(metrics))
        return measure(features, codes, metrics)

    monkeypatch.setattr(module, "transfer_accuracies", counted)
    after = cluster_tasks(tasks, method=method, previous=before)
    assert after.recomputed == ("a1",)
    assert sum(entries) == 11
    np.testing.assert_allclose(after.transfer_matrix, afresh.transfer_matrix)
    np.testing.assert_allclose(after.cluster_metrics, afresh.cluster_metrics, atol=1e-3)


def test_another_method_reuses_nothing():
    tasks = two_families(40)
    assert cluster_tasks(tasks, previous=cluster_tasks(tasks, method="paper")).recomputed == (
        *tasks,
    )


@METHODS
def test_related_tasks_help_and_unrelated_ones_are_passed_over(method):
    X, y = task(0, 9, count=400)

    def error(support):
        model = TCClassifier(clusters=cluster_tasks(support, method=method), method=method)
        starts = range(0, 100, 10)
        guesses = [model.fit(X[s : s + 10], y[s : s + 10]).predict(X[100:]) for s in starts]
        return np.mean(np.array(guesses) != y[100:])

    assert error(two_families()) < error({}) / 2
    if method == "views":
        assert error({f"b{seed}": task(1, seed) for seed in range(3)}) <= error({}) + 0.01


def test_support_made_of_the_same_snapshots_cannot_vouch_for_noise():
    X, y = np.random.default_rng(0).random((20, 300)), np.arange(20) % 2
    clusters = cluster_tasks({"same": (X, y), "half": (X[:10], y[:10])})
    assert not TCClassifier(clusters=clusters).fit(X, y).can_decide_


@pytest.mark.parametrize("count", [0, 1, 3])
def test_state_survives_a_file(count, tmp_path):
    clusters = cluster_tasks({f"t{n}": task(n % 2, n) for n in range(count)})
    clusters.place("new", *task(0, 9))
    np.savez(tmp_path / "state.npz", **clusters.state())
    with np.load(tmp_path / "state.npz") as state:
        loaded = TaskClusters.from_state(state)
    assert (loaded.names, loaded.placed) == (clusters.names, clusters.placed)
    assert all(loaded.partition(T) == clusters.partition(T) for T in range(1, count + 1))
    assert TCClassifier(clusters=loaded).fit(*task(0, 9)).can_decide_


def test_damaged_state_is_refused():
    state = cluster_tasks(two_families(40)).state()
    for key, array in state.items():
        with pytest.raises(LearningError):
            TaskClusters.from_state({**state, key: array[None]})
    with pytest.raises(LearningError):
        TaskClusters.from_state({**state, "assignments": state["assignments"] * 0})


def test_progress_reaches_the_end_of_each_stage():
    last = {}
    cluster_tasks(two_families(40), progress=lambda stage, *counts: last.update({stage: counts}))
    assert len(last) == 3
    assert all(done == total for done, total in last.values())


def test_refusals_name_the_cause():
    with pytest.raises(LearningError, match=r"'b'.*columns"):
        cluster_tasks({"a": task(0, 0), "b": task(0, 0, 300)})
    with pytest.raises(LearningError, match=r"'a'.*two labels"):
        cluster_tasks({"a": (np.ones((4, 3)), [1, 1, 1, 1])})
    clusters = cluster_tasks({"a": task(0, 0)})
    with pytest.raises(LearningError, match="2 clusters"):
        clusters.partition(2)
    with pytest.raises(LearningError, match="same method"):
        TCClassifier(clusters=clusters, method="paper").fit(*task(0, 1))
    with pytest.raises(LearningError, match="same encoder"):
        TCClassifier(clusters=clusters).fit(*task(0, 1, 300))
