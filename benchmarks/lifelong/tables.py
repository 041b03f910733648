"""The two public tables, their splits and their scores."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

Task = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Table:
    title: str
    regression: bool
    tasks: list[Task]

    def split(self, seed: int) -> tuple[list[Task], list[Task]]:
        """The tasks in a random order, each cut at random into a training and a test half."""
        rng = np.random.default_rng(seed)
        train, test = [], []
        for index in rng.permutation(len(self.tasks)):
            X, y = self.tasks[index]
            first, second = np.split(rng.permutation(len(y)), [len(y) // 2])
            train.append((X[first], y[first]))
            test.append((X[second], y[second]))
        return train, test

    def score(self, truths: list[np.ndarray], predictions: list[np.ndarray]) -> float:
        """The RMSE over all examples, or the mean of the tasks' AUCs."""
        if self.regression:
            errors = np.concatenate(truths) - np.concatenate(predictions)
            return float(np.sqrt(np.mean(errors**2)))
        return float(np.mean([_auc(*pair) for pair in zip(truths, predictions, strict=True)]))

    @property
    def sign(self) -> int:
        """The factor that makes a higher score better."""
        return -1 if self.regression else 1


def load_tables(folder: Path) -> list[Table]:
    tables = []
    for title, file, regression in [
        ("Land Mine", "landmine.npz", False),
        ("London Schools", "london_schools.npz", True),
    ]:
        with np.load(folder / file) as arrays:
            X, y, task = arrays["X"], arrays["y"].astype(float), arrays["task"]
        tasks = [(X[task == number], y[task == number]) for number in np.unique(task)]
        tables.append(Table(title, regression, tasks))
    return tables


def interval(values: np.ndarray, digits: int, sign: str = "") -> str:
    """The mean and its 95% Student's t interval."""
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):{sign}.{digits}f} ± {half:.{digits}f}"


def _auc(truth: np.ndarray, scores: np.ndarray) -> float:
    positive, negative = scores[truth > 0, None], scores[truth <= 0]
    return float(np.mean(np.sign(positive - negative)) + 1) / 2
