import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from tc_perception.learning.lifelong.task_model import fit_alone
from tc_perception.learning.lifelong.validation import Examples


def fitted(n, d, regression, seed=0, ridge=0.01):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * rng.uniform(0.5, 4, d) + 2
    y = X[:, 0] + rng.normal(size=n) if regression else (np.arange(n) % 3 == 0) * 1.0
    examples = Examples.of(X, y, regression, None)
    return examples, fit_alone(examples, 2 * examples.variance, ridge)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(("n", "d"), [(60, 5), (8, 30), (6, 6)])
def test_theta_is_the_optimum_and_d_is_half_the_hessian(n, d, regression):
    examples, model = fitted(n, d, regression)
    Z, y = np.column_stack([examples.X, np.ones(n)]), examples.y
    point = np.append(model.theta, model.bias(model.theta))
    penalty = np.append(0.01 * model.units, 0)
    p = expit(Z @ point)
    slope, bend = (2 * (Z @ point - y), 2.0) if regression else (p - y, p * (1 - p))
    np.testing.assert_allclose(slope @ Z / n + 2 * penalty * point, 0, atol=1e-9)

    half_hessian = (Z.T * bend) @ Z / n / 2 + np.diag(penalty)
    without_bias = np.linalg.inv(np.linalg.inv(half_hessian)[:d, :d])
    np.testing.assert_allclose(model.times(np.eye(d)), without_bias, atol=1e-8)
    assert len(model.root) == min(n, d)


@pytest.mark.parametrize(("n", "d"), [(60, 5), (8, 30)])
def test_a_change_of_units_is_a_refit_in_regression(n, d):
    examples, model = fitted(n, d, regression=True)
    units = model.units * np.linspace(0.1, 30, d)
    np.testing.assert_allclose(
        model.in_units(units).theta, fit_alone(examples, units, 0.01).theta, atol=1e-9
    )


@given(st.integers(0, 9999), st.sampled_from([0, 1e-5, 1e-2, 1]), st.sampled_from([1, 1e-3, 0]))
def test_the_code_is_the_best_over_every_pattern_of_signs(seed, sparsity, distinctness):
    _, model = fitted(20, 5, regression=False, seed=seed)
    rng = np.random.default_rng(seed)
    basis = rng.normal(size=(5, 1)) + distinctness * rng.normal(size=(5, 3))
    basis *= rng.choice([0, 1e-9, 1, 1, 1, 100], 3)
    gram, moment = basis.T @ model.times(basis), model.theta @ model.times(basis)
    best = np.inf
    for signs in map(np.array, itertools.product([-1, 0, 1], repeat=3)):
        code = np.linalg.pinv(gram * np.outer(signs, signs) ** 2) @ (moment - sparsity * signs / 2)
        best = min(best, model.excess_loss(basis @ code) + sparsity * np.abs(code).sum())
    # The solver's jitter acts as a faint ridge, which shows on nearly parallel columns.
    assert model.encode(basis, sparsity)[1] <= best * (1 + 1e-3)


def test_a_large_penalty_gives_exact_zeros():
    _, model = fitted(60, 5, regression=True)
    code, _ = model.encode(np.eye(5), 0.3)
    assert np.flatnonzero(code).tolist() == [0]
