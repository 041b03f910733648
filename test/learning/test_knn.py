import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from tc_perception.learning import knn

CODES, WEIGHTS = np.repeat([0, 1], 6), np.ones(5, np.float32)


def fitted(features, codes, folds):
    model = knn.DiscriminantKNN(features, codes, WEIGHTS, 0, size=np.bincount(codes).min())
    return model, model.fit(features, 0.05, folds)


def test_the_scores_are_mean_distances_to_three_neighbours_under_the_stated_metric():
    X, queries = np.random.default_rng(0).random((2, 12, 5), np.float32)
    model, _ = fitted(X[:, None], CODES, [np.array([0])])
    ridge = KernelRidge(alpha=0.05 * (1 - rbf_kernel(X, gamma=1).mean()), kernel="rbf", gamma=1)
    z = ridge.fit(X, np.eye(2)[CODES] - 0.5).predict
    squares = euclidean_distances(z(queries), z(X), squared=True)
    squares += knn.KERNEL_DISTANCE_WEIGHT * (2 - 2 * rbf_kernel(queries, X, gamma=1))
    expected = -np.sort(squares.reshape(12, 2, 6))[..., :3].mean(2) / 2
    scores = model.scores(model.squared_distances(model.kernel(queries)))
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_closed_form_held_out_scores_equal_refitting():
    features, fold = np.random.default_rng(0).random((12, 2, 5), np.float32), np.array([2, 8])
    whole, held_out = fitted(features, CODES, [fold])
    rest, _ = fitted(np.delete(features, fold, 0), np.delete(CODES, fold), [np.array([0])])
    refitted = rest.scores(rest.squared_distances(rest.kernel(features[fold, 0])))
    np.testing.assert_allclose(whole.scores(held_out), refitted, atol=0.01)


def test_a_small_class_sets_the_reference_size_only_if_it_is_a_cluster():
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2], [40, 30, 4])
    features = (np.eye(20)[codes] + rng.normal(0, 0.05, (74, 20))).astype(np.float32)
    assert knn.reference_size(features, codes) == 4
    features[70:] = 2 * np.eye(20)[10:14]
    assert knn.reference_size(features, codes) == 30
