import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tc_perception.learning.clustering.partition import (
    best_partitions,
    local_partitions,
    partition_score,
)


def every_partition(count):
    partitions = [[0]]
    for _ in range(count - 1):
        partitions = [[*p, cluster] for p in partitions for cluster in range(max(p) + 2)]
    return np.array(partitions)


def equation_10(matrix, assignment):
    clusters = [np.flatnonzero(assignment == t) for t in set(assignment)]
    return sum(matrix[np.ix_(c, c)].sum() / len(c) for c in clusters) / len(matrix)


@settings(max_examples=25)
@given(st.integers(1, 7), st.integers(0, 1000))
def test_partitions_match_brute_force(count, seed):
    matrix = np.random.default_rng(seed).random((count, count))
    everything = every_partition(count)
    for T, found in enumerate(best_partitions(matrix), 1):
        best = max(equation_10(matrix, p) for p in everything if p.max() + 1 == T)
        assert set(found) == set(range(T))
        assert partition_score(matrix, found) == pytest.approx(best)


@pytest.mark.parametrize("count", [14, 40])
def test_planted_families_are_found(count):
    rng = np.random.default_rng(0)
    family = rng.permutation(count) % 4
    kin = family[:, None] == family
    partitions = best_partitions(0.6 + 0.2 * kin + rng.normal(0, 0.04, kin.shape))
    assert [len(set(p)) for p in partitions] == list(range(1, count + 1))
    assert np.array_equal(partitions[3][:, None] == partitions[3], kin)


def test_local_search_comes_close_to_the_optimum():
    matrix = np.random.default_rng(0).uniform(0.5, 1, (11, 11))
    for exact, local in zip(best_partitions(matrix), local_partitions(matrix), strict=True):
        assert -1e-12 <= partition_score(matrix, exact) - partition_score(matrix, local) < 0.01
