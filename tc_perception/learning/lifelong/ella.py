"""The Efficient Lifelong Learning Algorithm (Ruvolo and Eaton, 2013)."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from tc_perception.errors import LearningError
from tc_perception.learning.lifelong.basis import BasisSums, LearnedTask, Population
from tc_perception.learning.lifelong.state import pack_tasks, stored_floats, unpack_tasks
from tc_perception.learning.lifelong.task_model import SMALLEST_PENALTY, TaskModel, fit_alone
from tc_perception.learning.lifelong.validation import Examples, as_features, task_key
from tc_perception.learning.saved_state import stored

STATE_VERSION = 1
MAX_K = 64
MAX_BASIS_ENTRIES = 8192  # d·k. The matrix A is then 512 MiB.
PENALTY_RANGE = (SMALLEST_PENALTY, 1e6)
TOLERATED_LOSS = 2.0
TRUE_SHARE_OF_CODE_SPREAD = 0.5  # The rest is taken to be the tasks' sampling noise.


class ELLA:
    """Linear tasks, learned one at a time, whose weights are sparse mixes Ls of a shared basis.

        minimise  (1/T) Σₜ minₛ { ‖θₜ - Ls‖²_Dₜ + μ‖s‖₁ } + λ‖L‖²

    `k` is the number of columns of L, `sparsity` is μ and `basis_penalty` is λ. `ridge` penalises
    each task's own θ; by default it is chosen for each task. Penalties are in units of the mean
    variance within a task, so features and targets need no scaling. Each task has its own
    unpenalised bias, outside the basis, so a column of ones is neither needed nor harmful.

    With `shrinkage`, a noisy task's code leans toward the other tasks', and a task that the basis
    does not fit keeps part of its own θ. Without it, the weights are Ls alone, as published.
    """

    def __init__(
        self,
        k: int = 3,
        *,
        regression: bool = False,
        sparsity: float = 1e-5,
        basis_penalty: float = 1e-6,
        ridge: float | None = None,
        shrinkage: bool = True,
    ) -> None:
        if not isinstance(k, int | np.integer) or not 1 <= k <= MAX_K:
            raise LearningError(f"k must be a whole number from 1 to {MAX_K}, not {k!r}.")
        self.k = int(k)
        self.regression = bool(regression)
        self.sparsity = 0.0 if sparsity == 0 else _penalty("sparsity", sparsity)
        self.basis_penalty = _penalty("basis_penalty", basis_penalty)
        self.ridge = None if ridge is None else _penalty("ridge", ridge)
        self.shrinkage = bool(shrinkage)
        self.basis = np.zeros((0, self.k))
        self._population = Population(np.zeros(0), np.zeros(self.k), np.zeros((self.k, self.k)))
        self._tasks: dict[str, LearnedTask] = {}
        self._sums: BasisSums | None = None

    @property
    def tasks(self) -> list[str]:
        """The names of the learned tasks, in order of first arrival."""
        return list(self._tasks)

    @property
    def width(self) -> int | None:
        """The number of features, once a task has been learned."""
        return len(self.basis) or None

    def fit_task(self, name: str | int, X: ArrayLike, y: ArrayLike) -> ELLA:
        """Learn a task. A name seen before is relearned: X and y replace its earlier data."""
        key = task_key(name)
        examples = Examples.of(X, y, self.regression, self.width)
        sums = self._sums_without(key, examples.X.shape[1])

        model = fit_alone(examples, sums.units(examples.variance), self.ridge)
        code = model.encode(self.basis, self.sparsity)[0] if sums.seeded else sums.seed_code(model)
        task = LearnedTask(model, code)
        sums.add(task)
        self.basis = sums.solve(self.basis_penalty)

        self._tasks[key], self._sums, self._population = task, sums, sums.population()
        return self

    def weights(self, name: str | int) -> tuple[np.ndarray, float]:
        """(w, b) such that `decision_function` is X @ w + b, on the features as they were given."""
        return self.transfer(self.task_model(name))

    def decision_function(self, name: str | int, X: ArrayLike) -> np.ndarray:
        """The log-odds of `classes(name)[1]`, or in regression the predicted value."""
        weights, bias = self.weights(name)
        return as_features(X, self.width) @ weights + bias

    def predict(self, name: str | int, X: ArrayLike) -> np.ndarray:
        """Labels as the task was given them (the first class on a tie), or predicted values."""
        scores = self.decision_function(name, X)
        return scores if self.regression else self.classes(name)[(scores > 0).astype(int)]

    def predict_proba(self, name: str | int, X: ArrayLike) -> np.ndarray:
        """One column for each of `classes(name)`."""
        if self.regression:
            raise LearningError("A regression has no class probabilities. Use predict.")
        return expit(np.outer(self.decision_function(name, X), [-1.0, 1.0]))

    def classes(self, name: str | int) -> np.ndarray:
        """A task's two labels, sorted. Empty in regression."""
        return self.task_model(name).classes.copy()

    def code(self, name: str | int) -> np.ndarray:
        """A task's code s in the present basis."""
        return self.task_model(name).encode(self.basis, self.sparsity)[0]

    def task_model(self, name: str | int) -> TaskModel:
        """A learned task's single-task model."""
        task = self._tasks.get(task_key(name))
        if task is None:
            raise LearningError(f"The task {name!r} has not been learned. Call fit_task first.")
        return task.model.in_units(self._population.units)

    def transfer(self, model: TaskModel) -> tuple[np.ndarray, float]:
        """The weights and bias that the present basis gives a task, learned or not.

        The task is encoded afresh, so an early task gains from later ones.
        """
        code = model.encode(self.basis, self.sparsity)[0]
        if self.shrinkage:
            weights = _toward_own_theta(model, self.basis @ self._toward_usual_code(model, code))
        else:
            weights = self.basis @ code
        return weights, model.bias(weights)

    def sums(self, width: int) -> BasisSums:
        """The running sums. A loaded model builds them only when it learns or ranks again."""
        if width * self.k > MAX_BASIS_ENTRIES:
            raise LearningError(
                f"{width} features times k = {self.k} exceeds the limit of {MAX_BASIS_ENTRIES}. "
                "Use a smaller k or fewer features."
            )
        if not self._tasks:
            return BasisSums(width, self.k)
        if self._sums is None:
            self._sums = BasisSums(width, self.k, self._tasks.values())
        return self._sums

    def state(self) -> dict[str, np.ndarray]:
        """Everything needed to predict and to go on learning, as arrays fit for `numpy.savez`."""
        return {
            "version": np.array(STATE_VERSION),
            "regression": np.array(self.regression),
            "sparsity": np.array(self.sparsity),
            "basis_penalty": np.array(self.basis_penalty),
            "fixed_ridge": np.array(self.ridge or 0.0),
            "shrinkage": np.array(self.shrinkage),
            "basis": self.basis.copy(),
            "common_variance": self._population.units.copy(),
            "code_mean": self._population.code_mean.copy(),
            "code_covariance": self._population.code_covariance.copy(),
            **pack_tasks(self._tasks),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> ELLA:
        if not isinstance(state, Mapping):
            raise LearningError("A saved ELLA is a mapping of names to arrays, as state() gives.")
        version = int(stored(state, "version", "i"))
        if version != STATE_VERSION:
            raise LearningError(
                f"The saved ELLA has version {version}, but this release reads version "
                f"{STATE_VERSION}. Train the model again."
            )
        basis = stored_floats(state, "basis", None, None)
        ella = cls(
            basis.shape[1],
            regression=bool(stored(state, "regression", "b")),
            sparsity=float(stored_floats(state, "sparsity")),
            basis_penalty=float(stored_floats(state, "basis_penalty")),
            ridge=float(stored_floats(state, "fixed_ridge")) or None,
            shrinkage=bool(stored(state, "shrinkage", "b")),
        )
        ella.basis = basis
        ella._tasks = unpack_tasks(state, len(basis), ella.k, ella.regression)
        ella._population = Population(
            stored_floats(state, "common_variance", len(basis), signed=False),
            stored_floats(state, "code_mean", ella.k),
            stored_floats(state, "code_covariance", ella.k, ella.k),
        )
        return ella

    def _sums_without(self, key: str, width: int) -> BasisSums:
        """Take the sums, less any old terms of a task. An interrupted update so loses only them."""
        sums, self._sums = self.sums(width), None
        if key in self._tasks and not sums.remove(self._tasks[key]):
            others = (task for name, task in self._tasks.items() if name != key)
            return BasisSums(width, self.k, others)
        return sums

    def _toward_usual_code(self, model: TaskModel, code: np.ndarray) -> np.ndarray:
        """The posterior mean of s, under a Gaussian prior fitted to the tasks' codes."""
        if len(self._tasks) <= self.k:
            return code
        prior = TRUE_SHARE_OF_CODE_SPREAD * self._population.code_covariance
        spread = prior @ self.basis.T @ model.times(self.basis) + model.noise * np.eye(self.k)
        pull = np.linalg.lstsq(spread, self._population.code_mean - code, rcond=None)[0]
        return code + model.noise * pull


def _toward_own_theta(model: TaskModel, weights: np.ndarray) -> np.ndarray:
    """James-Stein: move toward θ by the share of the excess loss that noise cannot explain."""
    loss, tolerated = model.excess_loss(weights), TOLERATED_LOSS * model.noise * model.freedom
    if loss <= tolerated:
        return weights
    return weights + (1 - tolerated / loss) * (model.theta - weights)


def _penalty(name: str, value: float) -> float:
    low, high = PENALTY_RANGE
    if not isinstance(value, int | float | np.floating | np.integer) or not low <= value <= high:
        raise LearningError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)
