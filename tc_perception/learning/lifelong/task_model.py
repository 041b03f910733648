"""A task learned alone, kept as the quadratic model of its loss: ELLA's θ and D."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from tc_perception.learning.lifelong.validation import Examples

SMALLEST_PENALTY = 1e-10
LOGISTIC_RIDGE_PER_FEATURE = 0.015
# Alone, a noisy task may prefer more than 0.1, but its ridge also shrinks what it shares.
REGRESSION_RIDGES = np.logspace(-7, -1, 25)
MAX_NEWTON_STEPS = 100
NEWTON_TOLERANCE = 1e-9  # On the last step's decrease. That step squares the error once more.
SMALLEST_CURVATURE = 1e-12
LASSO_JITTER = 1e-10


@dataclass(frozen=True)
class TaskModel:
    """Weights w cost ‖θ - w‖²_D more than the task's own θ, in the features' own units.

    D = rootᵀroot + ridge·diag(units) is half the Hessian of the penalised mean loss, where `units`
    is the features' common variance. `root` has at most min(n, d) rows, so a task of few examples
    is small. The bias is minimised out of D: whatever the weights, the best bias gives the point
    `centre` the score `level`.

    Sampling alone gives the true weights an excess loss of about `noise` for each of `freedom`
    effective parameters. `variance` is that of the task's own features. `loss_unit` is that of y
    in regression and 1 in classification, and is the unit of μ.
    """

    theta: np.ndarray
    root: np.ndarray
    ridge: float
    units: np.ndarray
    centre: np.ndarray
    level: float
    noise: float
    freedom: float
    variance: np.ndarray
    loss_unit: float
    classes: np.ndarray

    def in_units(self, units: np.ndarray) -> TaskModel:
        """The same data under a later common variance: Dθ stays, while D and θ follow the ridge.

        Without this, a feature that had not yet varied would be left unpenalised for good.
        """
        slack = np.divide(1.0, self.ridge * units, out=np.zeros_like(units), where=units > 0)
        free_step = slack * self.ridge * (self.units - units) * self.theta
        scaled = self.root * slack
        inner = np.eye(len(scaled)) + scaled @ self.root.T
        step = free_step - np.linalg.solve(inner, self.root @ free_step) @ scaled
        return replace(self, theta=self.theta + step, units=units)

    def times(self, columns: np.ndarray) -> np.ndarray:
        """D times a vector or a matrix, without forming D."""
        return self.root.T @ (self.root @ columns) + (self.ridge * self.units * columns.T).T

    def excess_loss(self, weights: np.ndarray | float) -> float:
        """‖θ - weights‖²_D."""
        error = self.theta - weights
        return float(error @ self.times(error))

    def bias(self, weights: np.ndarray) -> float:
        return float(self.level - self.centre @ weights)

    def encode(self, basis: np.ndarray, sparsity: float) -> tuple[np.ndarray, float]:
        """The code s that minimises ‖θ - Ls‖²_D + μ‖s‖₁, and that minimum."""
        weighted, sparsity = self.times(basis), sparsity * self.loss_unit
        code = _lasso(basis.T @ weighted, self.theta @ weighted, sparsity)
        return code, self.excess_loss(basis @ code) + sparsity * float(np.abs(code).sum())


def fit_alone(examples: Examples, units: np.ndarray, ridge: float | None) -> TaskModel:
    """Minimise mean loss + ridge·Σⱼ unitsⱼ·θⱼ², with the bias unpenalised.

    `units` is the variance of each feature, averaged over the tasks. It makes the fit
    independent of each feature's scale and offset. With no `ridge`, one is chosen for the task.
    """
    X, y = examples.X, examples.y
    count, mean, spread = len(X), X.mean(axis=0), np.sqrt(units)
    varies = examples.variance > 0
    standard = (X - mean)[:, varies] / spread[varies]
    # θ lies in the span of the examples, so few examples make a small problem at any d.
    span = np.linalg.qr(standard.T)[0] if count < varies.sum() else np.eye(varies.sum())
    inputs = standard @ span

    if len(examples.classes):
        ridge = ridge or LOGISTIC_RIDGE_PER_FEATURE * max(varies.sum(), 1) / count
        weights, offset = _logistic(inputs, y, ridge)
        probability = expit(inputs @ weights + offset)
        curvature = np.maximum(probability * (1 - probability), SMALLEST_CURVATURE) / 2
        residual = (y - probability) / (2 * curvature)
    else:
        offset = y.mean()
        weights, ridge = _least_squares(inputs, y - offset, ridge)
        curvature = np.ones(count)
        residual = y - offset - inputs @ weights

    middle = curvature @ inputs / curvature.sum()
    rows = np.sqrt(curvature / count)[:, None] * (inputs - middle)
    strengths, axes = np.linalg.eigh(rows.T @ rows)
    strengths = np.maximum(strengths, 0.0)
    freedom = (strengths / (strengths + ridge)).sum()
    dispersion = curvature @ residual**2 / max(count - freedom - 1, 1)

    theta, root = np.zeros(len(mean)), np.zeros((len(strengths), len(mean)))
    theta[varies] = span @ weights / spread[varies]
    root[:, varies] = (span @ (axes * np.sqrt(strengths))).T * spread[varies]
    return TaskModel(
        theta=theta,
        root=root,
        ridge=float(ridge),
        units=units,
        centre=mean + curvature @ (X - mean) / curvature.sum(),
        level=float(offset + middle @ weights),
        noise=float(dispersion / count),
        freedom=float(freedom),
        variance=examples.variance,
        loss_unit=1.0 if len(examples.classes) else float(y.var()),
        classes=examples.classes,
    )


def _logistic(inputs: np.ndarray, y: np.ndarray, ridge: float) -> tuple[np.ndarray, float]:
    """Newton's method, halving any step that does not descend."""
    count, width = inputs.shape
    signed = np.column_stack([inputs, np.ones(count)]) * (2 * y - 1)[:, None]
    penalty = np.append(np.full(width, ridge), 0.0)
    penalty_hessian = np.diag(2 * penalty)

    def objective(point: np.ndarray) -> float:
        return np.logaddexp(0.0, -(signed @ point)).sum() / count + penalty @ point**2

    point = np.append(np.zeros(width), np.log(y.sum() / (count - y.sum())))
    loss = objective(point)
    for _ in range(MAX_NEWTON_STEPS):
        wrong = expit(-(signed @ point))
        gradient = 2 * penalty * point - wrong @ signed / count
        curvature = np.maximum(wrong * (1 - wrong), SMALLEST_CURVATURE) / count
        step = np.linalg.solve((signed.T * curvature) @ signed + penalty_hessian, gradient)
        if gradient @ step < NEWTON_TOLERANCE:
            point = point - step
            break
        while (lower := objective(point - step)) > loss:
            step /= 2
        point, loss = point - step, lower
    return point[:-1], point[-1]


def _least_squares(
    inputs: np.ndarray, y: np.ndarray, ridge: float | None
) -> tuple[np.ndarray, float]:
    """Ridge regression on centred data. The default ridge maximises the marginal likelihood."""
    count = len(y)
    left, singular, right = np.linalg.svd(inputs, full_matrices=False)
    strengths, along = singular**2 / count, left.T @ y
    if ridge is None:
        left_over = REGRESSION_RIDGES[:, None] / (strengths + REGRESSION_RIDGES[:, None])
        error = left_over @ along**2 + ((y - left @ along) ** 2).sum() + np.finfo(float).tiny
        deviance = (count - 1) * np.log(error) - np.log(left_over).sum(axis=1)
        ridge = float(REGRESSION_RIDGES[deviance.argmin()])
    return right.T @ (along * singular / count / (strengths + ridge)), ridge


def _lasso(gram: np.ndarray, moment: np.ndarray, sparsity: float) -> np.ndarray:
    """argmin sᵀ·gram·s - 2·momentᵀs + μ‖s‖₁, by non-negative least squares on s = s⁺ - s⁻.

    An active set is exact where coordinate descent crawls: on the nearly parallel columns that
    related tasks give.
    """
    code = np.zeros(len(moment))
    used = gram.diagonal() > 0
    if not (np.abs(moment[used]) > sparsity / 2).any():
        return code
    length = np.sqrt(gram.diagonal()[used])
    split = np.diag(1 / length)
    split = np.concatenate([split, -split], axis=1)
    quadratic = split.T @ gram[used][:, used] @ split + LASSO_JITTER * np.eye(split.shape[1])
    linear = moment[used] @ split - sparsity / 2 * np.abs(split).sum(axis=0)
    size = linear.max()
    factor = np.linalg.cholesky(quadratic)
    # A column too short to be worth its penalty must not swamp the others' right-hand side.
    linear = np.maximum(linear / size, -1 / np.sqrt(LASSO_JITTER))
    parts, _ = nnls(factor.T, np.linalg.solve(factor, linear), maxiter=30 * len(linear))
    code[used] = size * split @ parts
    return code
