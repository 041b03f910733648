"""How many fewer tasks each selector needs than a random order, for the same accuracy."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from sklearn.isotonic import isotonic_regression

from benchmarks.lifelong.tables import Table, Task, interval
from tc_perception.learning.lifelong.ella import ELLA
from tc_perception.learning.lifelong.task_model import TaskModel
from tc_perception.learning.lifelong.task_selection import fit_pilots, rank_models

GENERAL_SELECTORS = ("infomax", "diversity", "diversity++")
MOST_TASKS = 20
RANDOM_ORDERS = 4
TARGETS = 3
RESAMPLES = 1000


def report(table: Table, splits: int, shrinkage: bool) -> Iterator[str]:
    runs = [_Trial(table, seed, shrinkage).curves() for seed in range(splits)]
    yield f"| {table.title}, {splits} splits, `shrinkage={shrinkage}` | Reduction, % | Mean gain |"
    yield "|---|---|---|"
    for goal, selector in runs[0]:
        if selector == "random":
            continue
        chosen, random = (np.array([run[goal, s] for run in runs]) for s in (selector, "random"))
        draws = np.random.default_rng(0).integers(splits, size=(RESAMPLES, splits))
        resampled = [task_reduction(chosen[rows], random[rows]) for rows in draws]
        low, high = np.percentile(resampled, [2.5, 97.5])
        reduction = f"{task_reduction(chosen, random):.0f} ({low:.0f} to {high:.0f})"
        gain = interval((chosen - random).mean(axis=1), 3 if table.regression else 4, "+")
        yield f"| {goal}: {selector} | {reduction} | {gain} |"


def task_reduction(chosen: np.ndarray, random: np.ndarray) -> float:
    """The % of tasks saved in reaching each accuracy that the random order reaches, averaged.

    Rows are splits, and column i is the accuracy after k + i tasks. The mean curves are made
    monotone. An accuracy that is never reached counts as taking the whole run.
    """
    counts = ELLA().k + np.arange(random.shape[1])
    curve, baseline = (isotonic_regression(c.mean(axis=0)) for c in (chosen, random))
    tie_break = 1e-12 * counts
    levels = baseline[1:]
    needed = np.interp(levels, curve + tie_break, counts)
    usual = np.interp(levels, baseline + tie_break, counts)
    return float(100 * np.mean(1 - needed / usual))


class _Trial:
    """Half of the tasks are candidates. The others are never learned, and measure the basis."""

    def __init__(self, table: Table, seed: int, shrinkage: bool) -> None:
        self.table, self.rng = table, np.random.default_rng(seed)
        self.settings = {"regression": table.regression, "shrinkage": shrinkage}
        self.train, self.test = table.split(seed)
        self.pilots = fit_pilots(ELLA(**self.settings), [("A task", task) for task in self.train])
        self.pool = (len(self.train) + 1) // 2

    def curves(self) -> dict[tuple[str, str], np.ndarray]:
        """Accuracy (AUC or -RMSE) after each task, by goal and selector."""
        unseen = list(range(self.pool, len(self.train)))
        targets = unseen[:TARGETS]
        goals = [unseen, *([target] for target in targets)]
        runs = {"random": np.mean([self._run("random", goals) for _ in range(RANDOM_ORDERS)], 0)}
        runs |= {selector: self._run(selector, goals) for selector in GENERAL_SELECTORS}
        curves = {("General", selector): run[0] for selector, run in runs.items()}
        aimed = [self._run("targeted", [[target]], self.pilots[target])[0] for target in targets]
        curves["Target", "targeted"] = np.mean(aimed, axis=0)
        return curves | {("Target", selector): run[1:].mean(0) for selector, run in runs.items()}

    def _run(
        self, selector: str, goals: list[list[int]], target: TaskModel | None = None
    ) -> np.ndarray:
        """One row for each goal. Every run of a split is seeded with the same k random tasks."""
        ella = ELLA(**self.settings)
        left = {str(number): self.pilots[number] for number in range(self.pool)}
        accuracies = []
        for step in range(min(self.pool, MOST_TASKS)):
            if step < ella.k:
                name = str(step)
            elif selector == "random":
                name = str(self.rng.choice(list(left)))
            else:
                name = rank_models(ella, left, selector, target=target, seed=self.rng)[0].name
            del left[name]
            ella.fit_task(name, *self.train[int(name)])
            if step >= ella.k - 1:
                accuracies.append([self._accuracy(ella, goal) for goal in goals])
        return np.transpose(accuracies)

    def _accuracy(self, ella: ELLA, numbers: list[int]) -> float:
        tests: list[Task] = [self.test[number] for number in numbers]
        models = [ella.transfer(self.pilots[number]) for number in numbers]
        predictions = [X @ w + b for (X, _), (w, b) in zip(tests, models, strict=True)]
        return self.table.sign * self.table.score([y for _, y in tests], predictions)
