"""The running sums from which ELLA's basis follows, at a cost that ignores the number of tasks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tc_perception.learning.lifelong.task_model import TaskModel

DIAGONAL_JITTER = 1e-12
CANCELLATION = 1e-3


@dataclass(frozen=True)
class LearnedTask:
    """A task's own model, and the code with which it entered the sums."""

    model: TaskModel
    code: np.ndarray


@dataclass(frozen=True)
class Population:
    """What is typical of the tasks so far: their features' variance, and their codes' moments."""

    units: np.ndarray
    code_mean: np.ndarray
    code_covariance: np.ndarray


class BasisSums:
    """A = Σ ssᵀ ⊗ D and b = Σ s ⊗ Dθ, for the column-major vec(L).

    A is kept as `quadratic` + `ridges` ⊗ V, where the diagonal V is the features' common variance,
    so the sums stay valid while V moves.
    """

    def __init__(self, width: int, k: int, tasks: Iterable[LearnedTask] = ()) -> None:
        self.quadratic = np.zeros((k, width, k, width))
        self.linear = np.zeros((k, width))
        self.ridges = np.zeros((k, k))
        self.variance = np.zeros(width)
        self.codes = np.zeros(k)
        self.code_products = np.zeros((k, k))
        self.users = np.zeros(k, dtype=int)
        self.count = 0
        for task in tasks:
            self.add(task)

    def add(self, task: LearnedTask, sign: int = 1) -> None:
        model, code = task.model, task.code
        hessian, used = model.root.T @ model.root, np.flatnonzero(code)
        for i in used:
            for j in used:
                self.quadratic[i, :, j] += sign * code[i] * code[j] * hessian
        self.linear += sign * np.outer(code, model.times(model.theta))
        self.ridges += sign * model.ridge * np.outer(code, code)
        self.variance += sign * model.variance
        self.codes += sign * code
        self.code_products += sign * np.outer(code, code)
        self.users[used] += sign
        self.count += sign

    def remove(self, task: LearnedTask) -> bool:
        """Subtract a task. False if it so dominated a sum that rounding has spoilt the rest."""
        before = self._sizes()
        self.add(task, -1)
        return bool((self._sizes() >= CANCELLATION * before).all())

    @property
    def seeded(self) -> bool:
        """Whether every column of the basis is used by some task."""
        return bool(self.users.all())

    def seed_code(self, model: TaskModel) -> np.ndarray:
        """The code that makes a task's θ the first unused column, unless θ is zero."""
        return np.eye(len(self.users))[self.users.argmin()] * model.theta.any()

    def units(self, *others: np.ndarray) -> np.ndarray:
        """The mean variance within a task, over the tasks summed and any others."""
        return sum(others, self.variance) / (self.count + len(others))

    def population(self) -> Population:
        mean = self.codes / self.count
        return Population(
            self.units(), mean, self.code_products / self.count - np.outer(mean, mean)
        )

    def precision(self, penalty: float, units: np.ndarray) -> np.ndarray:
        """A + penalty·I ⊗ V. A feature that has never varied has b = 0, so any unit serves it."""
        blocks = self.quadratic.copy()
        ridges = self.ridges + penalty * np.eye(len(self.ridges))
        np.einsum("iaja->ija", blocks)[:] += ridges[:, :, None] * np.where(units > 0, units, 1.0)
        np.einsum("iaia->ia", blocks)[:] *= 1 + DIAGONAL_JITTER
        return blocks.reshape(self.linear.size, -1)

    def solve(self, basis_penalty: float) -> np.ndarray:
        """L from vec(L) = (A/T + λI ⊗ V)⁻¹ b/T."""
        matrix = self.precision(self.count * basis_penalty, self.units())
        factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        stacked = cho_solve(factor, self.linear.ravel(), check_finite=False)
        return np.ascontiguousarray(stacked.reshape(self.linear.shape).T)

    def _sizes(self) -> np.ndarray:
        diagonals = np.einsum("iaia->ia", self.quadratic)
        return np.hstack([*diagonals, np.diag(self.code_products), self.variance])
