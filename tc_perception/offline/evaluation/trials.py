"""The model and its baselines, each taught on one part of a fold and asked about the other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tc_perception.labels import CLOSED, OPEN, UNKNOWN
from tc_perception.learning.classifier import TCClassifier
from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.offline.evaluation.folds import Fold
from tc_perception.offline.training.dataset import Dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.pipeline.model import Model
from tc_perception.progress import Progress

SHOTS = (2, 5, 10, 20, 50)
DRAWS = 5
MODEL, PLAIN, SONAR = "this model", "plain KNN", "front-sonar threshold"
ANSWER = np.dtype(
    [
        ("row", int),
        ("truth", object),
        ("guess", object),
        ("label", object),
        ("confidence", float),
        ("nearest", int),
        ("reason", object),
    ]
)


@dataclass
class Trials:
    """Each method gives a table of `ANSWER`s, in which `row` and `nearest` index the data set."""

    dataset: Dataset
    learner: str = "knn"
    # The last clusters found. They only save recomputing a task whose examples are the same.
    _clusters: TaskClusters | None = None

    def fit(self, rows: np.ndarray) -> Model:
        model = fit_model(self.dataset.take(rows), self.learner, self._clusters)
        self._clusters = model.clusters or self._clusters
        return model

    def model(self, fold: Fold) -> np.ndarray:
        model = self.fit(np.union1d(fold.taught, fold.others))
        return answers_of(model, self.dataset, fold.test, fold.taught)

    def plain(self, fold: Fold) -> np.ndarray:
        """Equal weights on every column, and always an answer."""
        learner = TCClassifier(self.dataset.layout, method="plain")
        learner.fit(*self.dataset.take(fold.taught).arrays(self.dataset.task))
        answers = _blank(self.dataset, fold.test)
        answers["guess"] = answers["label"] = learner.predict(self.dataset.X[fold.test])
        return answers

    def sonar(self, fold: Fold, pair: Sequence[str]) -> np.ndarray:
        """One of `pair` if beam 0 is short and the other if it is long, cut where it errs least."""
        front = np.nan_to_num(self.dataset.X[:, self.dataset.layout.image_width], nan=1.0)
        y = self._truth(fold.taught)
        one, other = (np.sort(front[fold.taught[y == name]]) for name in pair)
        seen = np.union1d(one, other)
        cuts = (seen + np.append(seen[1:], seen[-1])) / 2
        lead = sum(
            sign * np.searchsorted(ranges, cuts, "right") / len(ranges)
            for sign, ranges in ((1, one), (-1, other))
        )
        best = np.abs(lead).argmax()
        near, far = pair if np.asarray(lead)[best] >= 0 else pair[::-1]
        answers = _blank(self.dataset, fold.test[np.isin(self._truth(fold.test), pair)])
        answers["guess"] = answers["label"] = np.where(
            front[answers["row"]] <= cuts[best], near, far
        )
        return answers

    def curves(self, folds: Sequence[Fold], progress: Progress) -> list[dict[str, Any]]:
        """Balanced error by snapshots a class, drawn from the taught part of each fold."""
        rng = np.random.default_rng(0)
        members = [
            [fold.taught[y == name] for name in np.unique(y)]
            for fold in folds
            for y in [self._truth(fold.taught)]
        ]
        fewest = min(len(rows) for classes in members for rows in classes)
        sizes, points = [shots for shots in SHOTS if shots <= fewest], []
        for done, shots in enumerate(sizes):
            progress("Learning curves", done, len(sizes))
            small = [
                fold._replace(
                    taught=np.sort(np.concatenate([rng.choice(r, shots, False) for r in classes]))
                )
                for fold, classes in zip(folds, members, strict=True)
                for _ in range(-(-DRAWS // len(folds)))
            ]
            errors = {
                name: balanced_error(np.concatenate([method(fold) for fold in small]))
                for name, method in (("model", self.model), ("plain", self.plain))
            }
            points.append({"shots": shots, **errors})
        return points

    def _truth(self, rows: np.ndarray) -> np.ndarray:
        return self.dataset.task.select([self.dataset.snapshots[row] for row in rows])[1]


def answers_of(
    model: Model, dataset: Dataset, rows: np.ndarray, taught: Iterable[int] = ()
) -> np.ndarray:
    """As deployed: a door that is a task of its own is judged by its own classifier.

    `taught` are the rows of the model's first examples. `nearest` is -1 for any other, such as a
    starter's.
    """
    answers, doors = _blank(dataset, rows), np.array([dataset.snapshots[r].door for r in rows])
    row_of = np.array([*taught, -1])
    for door in np.unique(doors):
        here = doors == door
        result = model.assess(dataset.X[rows[here]], door)
        answers["guess"][here], answers["label"][here] = result.guesses, result.labels
        answers["confidence"][here], answers["reason"][here] = result.confidence, result.reasons
        answers["nearest"][here] = row_of.take(result.nearest, mode="clip")
    return answers


def _blank(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    answers = np.zeros(len(rows), ANSWER)
    answers["row"] = rows
    answers["truth"] = dataset.task.select([dataset.snapshots[row] for row in rows])[1]
    return answers


def main_pair(classes: Sequence[str]) -> list[str]:
    """The two classes that one threshold could be asked to tell apart, if there are such."""
    if {OPEN, CLOSED} <= set(classes):
        return [CLOSED, OPEN]
    return list(classes) if len(classes) == 2 else []


def balanced_error(answers: np.ndarray) -> float:
    """The mean over classes of the share guessed wrongly, so that a rare class counts in full."""
    wrong, truth = answers["guess"] != answers["truth"], answers["truth"]
    return float(np.mean([wrong[truth == name].mean() for name in np.unique(truth)]))


def scores(answers: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """`error` is None for a method that was not asked about every class."""
    truth, label, pair = answers["truth"], answers["label"], main_pair(classes)
    answered = label != UNKNOWN
    return {
        "error": balanced_error(answers) if set(truth) == set(classes) else None,
        "pair_error": balanced_error(answers[np.isin(truth, pair)]) if pair else None,
        "answered": float(answered.mean()),
        "confident_wrong": float(np.mean(answered & (label != truth))),
        "false_closed": int(np.sum((label == CLOSED) & (truth != CLOSED))),
    }
