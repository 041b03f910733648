import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tc_perception.learning.clustering import metric
from tc_perception.learning.distances import squared_distances


def task_decided_by(column, seed=0, counts=(30, 30)):
    codes = np.repeat([0, 1], counts)
    X = np.random.default_rng(seed).random((len(codes), 8), np.float32)
    X[:, column] = 0.1 * X[:, column] + 0.9 * codes
    return X, codes


def test_distances_match_scipy():
    rng = np.random.default_rng(0)
    A, B, weights = rng.random((5, 7)), rng.random((6, 7)), rng.random(7)
    expected = cdist(A, B, "sqeuclidean", w=weights)
    np.testing.assert_allclose(squared_distances(A, B, weights), expected)


def test_a_missing_column_drops_out_and_the_rest_stand_in():
    A, B = np.array([[0.0, np.nan, 1.0]]), np.array([[1.0, 9.0, 1.0], [np.nan, 9.0, 3.0]])
    np.testing.assert_allclose(squared_distances(A, B, np.ones(3)), [[1.5, 12.0]])


@pytest.mark.parametrize("seed", range(5))
def test_gradient_matches_finite_differences(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.random((15, 6)), rng.uniform(0.1, 1, 6)
    X[1] = X[0]
    signs = metric.pair_signs(rng.permutation(15) % 3).astype(float)

    def by_definition(d):
        return (signs * cdist(X, X, w=d)).sum()

    value, gradient = metric.energy(X, signs, weights)
    slopes = [
        (by_definition(weights + h) - by_definition(weights - h)) / 2e-6 for h in 1e-6 * np.eye(6)
    ]
    assert value == pytest.approx(by_definition(weights), abs=1e-7)
    np.testing.assert_allclose(gradient, slopes, atol=1e-6)


@pytest.mark.parametrize("counts", [(30, 30), (55, 5)])
def test_weights_single_out_the_telling_column(counts):
    weights = metric.learn_weights([task_decided_by(3, counts=counts)])
    assert weights[3] == 1
    assert weights.min() >= np.float32(metric.LOWEST_WEIGHT)
    assert np.delete(weights, 3).max() < 0.2


def test_a_cluster_metric_serves_each_of_its_tasks():
    weights = metric.learn_weights([task_decided_by(1), task_decided_by(6, seed=1)])
    assert set(np.argsort(weights)[-2:]) == {1, 6}


def test_identical_points_leave_the_weights_alone():
    weights = metric.learn_weights([(np.ones((4, 3), np.float32), np.array([0, 0, 1, 1]))])
    assert weights.tolist() == [1, 1, 1]


def test_separation_is_between_over_within():
    X, codes = np.array([[0.0], [1.0], [4.0], [5.0]]), np.array([0, 0, 1, 1])
    assert metric.separation(X, codes, np.ones(1)) == pytest.approx(4.0)
