"""ELLA beside single-task learning, one pooled model, and batch optimisation of its objective."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from benchmarks.lifelong.tables import Table, Task, interval
from tc_perception.learning.lifelong.ella import ELLA

FOLDS = 3
Linear = tuple[np.ndarray, float]
Learner = Callable[[list[Task]], list[Linear]]


def report(table: Table, splits: int) -> Iterator[str]:
    regression = table.regression
    ridges = (0.01, 0.1) if regression else (3e-4, 3e-3)
    penalties = (1, 10, 30, 100) if regression else (0.1, 1, 3, 10)
    ella, alone = partial(_ella, regression=regression), partial(_alone, regression=regression)
    batch, small = partial(_batch_from_scratch, regression=regression), 1 if regression else 2
    choices: dict[str, Sequence[Learner]] = {
        "`ELLA()`": [ella],
        "ELLA, k and ridge tuned": [partial(ella, k=k, ridge=r) for k in (1, 2, 3) for r in ridges],
        "ELLA, `shrinkage=False`": [partial(ella, shrinkage=False)],
        "Batch, same objective": [batch],
        f"Batch, k = {small}": [partial(batch, k=small)],
        "Single task, default penalty": [alone],
        "Single task, penalty tuned": [partial(alone, penalty=p) for p in penalties],
        "One pooled model": [lambda tasks: alone([_pool(tasks)]) * len(tasks)],
    }
    scores = np.zeros((len(choices), splits))
    for seed in range(splits):
        train, test = table.split(seed)
        for row, learners in enumerate(choices.values()):
            models = _tune(table, learners, train)(train)
            predictions = [X @ w + b for (X, _), (w, b) in zip(test, models, strict=True)]
            scores[row, seed] = table.score([y for _, y in test], predictions)

    measure, digits = ("RMSE", 2) if regression else ("Mean AUC", 4)
    reference = scores[list(choices).index("Batch, same objective")]
    yield f"| {table.title}, {splits} splits | {measure} | `ELLA()` less this | % of batch |"
    yield "|---|---|---|---|"
    for name, row_scores in zip(choices, scores, strict=True):
        gap = interval(scores[0] - row_scores, digits, "+")
        share = interval(100 * (row_scores / reference) ** table.sign, 1)
        yield f"| {name} | {interval(row_scores, digits)} | {gap} | {share} |"


def new_task_and_refit_seconds(table: Table, seed: int) -> tuple[float, float]:
    """The CPU time to add the last task, and to refit all tasks in batch."""
    train, _ = table.split(seed)
    before = learn(train[:-1], regression=table.regression)
    copies = [copy.deepcopy(before) for _ in range(5)]
    start = time.process_time()
    for ella in copies:
        ella.fit_task(len(train) - 1, *train[-1]).weights(len(train) - 1)
    middle = time.process_time()
    _batch(train, copies[0])
    return (middle - start) / len(copies), time.process_time() - middle


def learn(tasks: list[Task], **settings) -> ELLA:
    ella = ELLA(**settings)
    for number, task in enumerate(tasks):
        ella.fit_task(number, *task)
    return ella


def _ella(tasks: list[Task], **settings) -> list[Linear]:
    ella = learn(tasks, **settings)
    return [ella.weights(name) for name in ella.tasks]


def _batch_from_scratch(tasks: list[Task], **settings) -> list[Linear]:
    return _batch(tasks, learn(tasks, **settings))


def _alone(tasks: list[Task], regression: bool, penalty: float = 1.0) -> list[Linear]:
    """scikit-learn on each task, with the features scaled by their spread over all tasks."""
    spread = _pool(tasks)[0].std(axis=0)
    spread[spread == 0] = 1.0
    model = Ridge(penalty) if regression else LogisticRegression(C=1 / penalty, max_iter=1000)
    fits = (model.fit(X / spread, y) for X, y in tasks)
    return [(fit.coef_.ravel() / spread, np.ravel(fit.intercept_)[0]) for fit in fits]


def _pool(tasks: list[Task]) -> Task:
    return np.vstack([X for X, _ in tasks]), np.concatenate([y for _, y in tasks])


def _tune(table: Table, learners: Sequence[Learner], train: list[Task]) -> Learner:
    """The learner that scores best in stratified cross-validation within the training halves."""
    if len(learners) == 1:
        return learners[0]
    folds = [y.argsort(kind="stable").argsort() % FOLDS for _, y in train]

    def validate(learner: Learner) -> float:
        scores = []
        for held in range(FOLDS):
            parts = [(X, y, fold == held) for (X, y), fold in zip(train, folds, strict=True)]
            models = learner([(X[~out], y[~out]) for X, y, out in parts])
            pairs = [
                (y[out], X[out] @ w + b)
                for (X, y, out), (w, b) in zip(parts, models, strict=True)
                if np.ptp(y[out]) > 0
            ]
            scores.append(table.score([y for y, _ in pairs], [guess for _, guess in pairs]))
        return table.sign * float(np.mean(scores))

    return max(learners, key=validate)


def _batch(tasks: list[Task], ella: ELLA) -> list[Linear]:
    """Minimise the true losses, with `ella`'s penalties, over L, every s and every bias at once.

    L-BFGS-B with SciPy's tolerances, on s = s⁺ - s⁻, from the SVD of the single-task models.
    """
    alone = [ella.task_model(name) for name in ella.tasks]
    count, width, k = len(tasks), len(ella.basis), ella.k
    spread = np.sqrt(np.where(alone[0].units > 0, alone[0].units, 1.0))
    ridge = np.array([[model.ridge] for model in alone])
    sparsity = ella.sparsity * np.array([[model.loss_unit] for model in alone])
    inputs = [(X - X.mean(axis=0)) / spread for X, _ in tasks]
    sizes = np.array([len(y) for _, y in tasks])
    targets, starts, share = _pool(tasks)[1], sizes.cumsum() - sizes, np.repeat(1 / sizes, sizes)

    def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        parts, basis, biases = np.split(point, [2 * count * k, -count])
        return parts.reshape(2, count, k), basis.reshape(k, width), biases

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        parts, basis, biases = unpack(point)
        codes = parts[0] - parts[1]
        weights = codes @ basis
        scores = np.concatenate([X @ w for X, w in zip(inputs, weights, strict=True)])
        scores += np.repeat(biases, sizes)
        if ella.regression:
            loss, slope = (scores - targets) ** 2, 2 * (scores - targets) * share
        else:
            loss, slope = (
                np.logaddexp(0, scores) - targets * scores,
                (expit(scores) - targets) * share,
            )
        by_weights = np.array(
            [slope[at : at + len(X)] @ X for at, X in zip(starts, inputs, strict=True)]
        )
        by_weights += 2 * ridge * weights
        by_codes, penalty = by_weights @ basis.T, count * ella.basis_penalty
        value = loss @ share + (ridge * weights**2).sum() + (sparsity * parts).sum()
        gradient = [
            sparsity + by_codes,
            sparsity - by_codes,
            codes.T @ by_weights + 2 * penalty * basis,
            np.add.reduceat(slope, starts),
        ]
        return value + penalty * (basis**2).sum(), np.concatenate(gradient, axis=None)

    left, singular, right = np.linalg.svd([m.theta * spread for m in alone], full_matrices=False)
    codes, basis = left[:, :k] * singular[:k] ** 0.5, singular[:k, None] ** 0.5 * right[:k]
    biases = [
        m.bias(m.theta) + X.mean(axis=0) @ m.theta for m, (X, _) in zip(alone, tasks, strict=True)
    ]
    start = np.concatenate([codes.clip(0), (-codes).clip(0), basis, biases], axis=None)
    bounds = [(0, None)] * (2 * codes.size) + [(None, None)] * (basis.size + count)
    parts, basis, biases = unpack(minimize(objective, start, jac=True, bounds=bounds).x)
    weights = (parts[0] - parts[1]) @ basis / spread
    return [
        (w, b - X.mean(axis=0) @ w) for w, b, (X, _) in zip(weights, biases, tasks, strict=True)
    ]
