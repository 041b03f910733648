"""cluster_tasks beside scikit-learn's NCA for each task and KNN over the same splits."""

from itertools import combinations

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis

from benchmarks.speed import common
from simulator import Office, paper_data_sets
from tc_perception import cluster_tasks, encode

SPLITS, SHOTS = 100, 5


def main():
    tasks = _tasks(101)
    twelve, hundred = (dict(list(tasks.items())[:count]) for count in (12, 100))
    ours, paper, peer = common.interleaved(
        lambda: _hierarchy(twelve),
        lambda: _hierarchy(twelve, method="paper"),
        lambda: _peer(twelve),
        rounds=3,
    )
    common.header("`cluster_tasks`, whole hierarchy", "Ours", "Peer", "Speed-up")
    common.compare("12 tasks of 200 snapshots", ours, peer)
    common.compare("The same by the paper's method", paper, peer)

    previous = _hierarchy(hundred)
    full, added = common.interleaved(
        lambda: _hierarchy(hundred), lambda: _hierarchy(tasks, previous=previous), rounds=1
    )
    common.header("Growth", "Time", "Relative")
    quadratic = (100 / 12) ** 2
    common.row(
        "100 tasks",
        common.duration(full),
        f"{full / ours:.0f} times 12 tasks; quadratic is {quadratic:.0f}",
    )
    common.row("One more", common.duration(added), f"{added / full:.1%} of the full run")


def _tasks(count):
    """Pairs of the paper's nine data sets, and past those 36, the same in other offices' light."""
    tasks = {}
    with Office(160, 120) as office:
        for seed in range(3):
            sets = paper_data_sets(office, seed=seed)
            X = {name: list(map(encode, data.images, data.ranges)) for name, data in sets.items()}
            for one, other in combinations(X, 2):
                tasks[f"{one}/{other} {seed}"] = np.array(X[one] + X[other]), np.repeat([0, 1], 100)
    return dict(list(tasks.items())[:count])


def _hierarchy(tasks, **options):
    clusters = cluster_tasks(tasks, **options)
    for count in range(1, len(tasks) + 1):
        clusters.partition(count)
    return clusters


def _peer(tasks):
    rng = np.random.default_rng(0)
    metrics = [
        NeighborhoodComponentsAnalysis(max_iter=20, random_state=0).fit(*t) for t in tasks.values()
    ]
    for X, y in tasks.values():
        splits = [
            np.concatenate(
                [rng.choice(np.flatnonzero(y == c), SHOTS, replace=False) for c in (0, 1)]
            )
            for _ in range(SPLITS)
        ]
        for metric in metrics:
            mapped = metric.transform(X)
            for teach in splits:
                knn = KNeighborsClassifier(1).fit(mapped[teach], y[teach])
                np.mean(knn.predict(np.delete(mapped, teach, 0)) == np.delete(y, teach))
