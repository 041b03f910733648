"""ELLA as a classifier of any number of labels, with the same doubt as the other learner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.layout import DEFAULT_ENCODER, Layout
from tc_perception.learning import candidates
from tc_perception.learning.doubt import DoubtingClassifier
from tc_perception.learning.examples import Examples, as_vectors, check_values, stored
from tc_perception.learning.folds import near_copy_folds
from tc_perception.learning.lifelong.ella import ELLA
from tc_perception.learning.lifelong.kernel_features import (
    MAX_TASK_ROWS,
    KernelFeatures,
    Landmarks,
    against_the_rest,
    spread_rows,
)

BASIS_COLUMNS = 3
MAX_REFITS = 6
MIRROR_ROWS = 400
TRIAL_ROWS = 120


class ELLAClassifier(DoubtingClassifier):
    """Learns each label against the rest as one ELLA task, after the `support` tasks.

    A support task is (X, y) or (X, y, groups). ELLA sees kernel features of the light-invariant
    views, and its final weights fold into one coefficient for each landmark and label, which is
    all that a saved model needs. `metric_summary_` names the senses that the kernel uses.
    """

    def __init__(
        self,
        encoder: str | Layout = DEFAULT_ENCODER,
        support: Mapping[str, tuple[Any, ...]] | None = None,
    ) -> None:
        super().__init__(encoder)
        self.support = support
        self.metric_summary_: dict[str, float]
        self._landmarks: Landmarks

    def _learn(self, examples: Examples, folds: Sequence[np.ndarray]) -> np.ndarray:
        support = self._separate_support(examples)
        senses, mirrored = self._choose_views(examples)
        kernel, features = self._features(examples, senses, mirrored, support)
        halves = [(kernel.of(t.X), y) for t in support for _, y in against_the_rest(t.codes)]
        ella = ELLA(min(BASIS_COLUMNS, len(halves)) or BASIS_COLUMNS)
        for number, half in enumerate(halves):
            ella.fit_task(f"support {number}", *half)

        planes = _planes(ella, features, examples.codes, len(examples.classes))
        self._landmarks, self._biases = kernel, planes[-1]
        self._coefficients = (kernel.projection @ planes[:-1]).astype(np.float32)
        self.metric_summary_ = {senses.name: 1.0}
        return _held_out(ella, features, examples.codes, folds)

    def _separate_support(self, examples: Examples) -> list[Examples]:
        """The support tasks, less each class that has a snapshot in common with the examples.

        Such a class, and its near copies of that snapshot, would tell the basis the answers that
        the held-out scores are meant to test.
        """
        if not isinstance(self.support, Mapping | None):
            raise LearningError("The support tasks must be a dictionary of name: (X, y).")
        tasks, taught = [], examples.fingerprints()
        for name, arrays in (self.support or {}).items():
            task = self._checked(name, arrays)
            shared = task.codes[np.isin(task.fingerprints(), taught)]
            task = task.take(np.flatnonzero(~np.isin(task.codes, shared)))
            if len(np.unique(task.codes)) > 1:
                task = Examples.of(task.X, task.codes, task.groups)
                tasks.append(task.take(task.sample(MAX_TASK_ROWS)))
        return tasks

    def _checked(self, name: str, arrays: tuple[Any, ...]) -> Examples:
        try:
            if not isinstance(arrays, tuple | list) or len(arrays) not in (2, 3):
                raise LearningError("It must be (X, y) or (X, y, groups).")
            task = Examples.of(*arrays)
            check_values(task.X, Layout.resolve(self.layout_, task.X.shape[1]))
        except LearningError as error:
            raise LearningError(f"The support task {name!r} cannot be used. {error}") from error
        return task

    def _choose_views(self, examples: Examples) -> tuple[candidates.Senses, bool]:
        """The balance of camera and sonar, and whether mirror images may stand as examples."""
        rows = examples.sample(TRIAL_ROWS)
        trial = examples.take(rows)
        likeness = self._familiarity.likeness(self._familiarity.appearance[rows])[:, rows]
        folds = near_copy_folds(trial.codes, likeness)

        def loss(senses: candidates.Senses, mirrored: bool = False) -> float:
            scores = _held_out(
                ELLA(), self._features(trial, senses, mirrored)[1], trial.codes, folds
            )
            return candidates.held_out_loss(scores, trial.codes[np.concatenate(folds)])

        beams = self.layout_.beams
        senses = candidates.choose_senses(loss, len(rows)) if beams else candidates.CAMERA
        if len(examples.X) > MIRROR_ROWS or not self._views.variants(trial.X[:1]):
            return senses, False
        return senses, candidates.first_unless_beaten((True, False), lambda m: loss(senses, m))

    def _features(
        self,
        examples: Examples,
        senses: candidates.Senses,
        mirrored: bool,
        support: Sequence[Examples] = (),
    ) -> tuple[KernelFeatures, np.ndarray]:
        """The kernel, and examples x variants x features, where variant 0 is the real example."""
        variants = [examples.X, *self._views.variants(examples.X)[: int(mirrored)]]
        landmarks = spread_rows(variants, [task.X for task in support])
        kernel = KernelFeatures(self._views, landmarks, senses, len(examples.X))
        return kernel, np.stack([kernel.of(X) for X in variants], axis=1)

    def _scores(self, X: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, None]:
        return self._landmarks.nearness(features) @ self._coefficients + self._biases, None

    def _learned_state(self) -> dict[str, np.ndarray]:
        return {
            "landmarks": self._landmarks.vectors,
            "weights": self._landmarks.weights,
            "coefficients": self._coefficients,
            "biases": self._biases,
            "senses": np.array(next(iter(self.metric_summary_))),
        }

    def _restore(self, examples: Examples, state: Mapping[str, np.ndarray]) -> None:
        vectors = as_vectors(stored(state, "landmarks", "f", None, self.layout_.width, gaps=True))
        check_values(vectors, self.layout_)
        weights = stored(state, "weights", "f", self._views.see(examples.X[:1]).features.shape[1])
        if not len(vectors) or (weights < 0).any():
            raise LearningError("The saved landmarks are damaged. Train the model again.")
        self._landmarks = Landmarks(self._views, vectors, weights)
        self._coefficients = stored(state, "coefficients", "f", len(vectors), len(self.classes_))
        self._biases = stored(state, "biases", "f", len(self.classes_))
        self.metric_summary_ = {stored(state, "senses", "U").item(): 1.0}


def _planes(ella: ELLA, features: np.ndarray, codes: np.ndarray, classes: int) -> np.ndarray:
    """A column for each class: its weights, then its bias. `ella` is left as it was.

    Each plane scores its class's mean 1/2 and the rest's -1/2, so that a rare class has the same
    say as a common one. A class with no examples scores -1.
    """
    X, codes = features.reshape(-1, features.shape[2]), np.repeat(codes, features.shape[1])
    ella, tasks = deepcopy(ella), dict(against_the_rest(codes))
    for code, y in tasks.items():
        ella.fit_task(code, X, y)
    planes = np.zeros((X.shape[1] + 1, classes))
    planes[-1] = -1.0 * (np.bincount(codes, minlength=classes) == 0)
    for code, y in tasks.items():
        weights = ella.weights(code)[0]
        own, rest = X[y].mean(0) @ weights, X[~y].mean(0) @ weights
        planes[:, code] = np.append(weights, -(own + rest) / 2) / max(abs(own - rest), 1e-6)
        if len(tasks) == 1:
            planes[:, codes.min()] = -planes[:, code]
    return planes


def _held_out(
    ella: ELLA, features: np.ndarray, codes: np.ndarray, folds: Sequence[np.ndarray]
) -> np.ndarray:
    """Each fold's scores from planes that never saw it. Several folds may share one refit."""
    scores: dict[int, np.ndarray] = {}
    for batch in _batches(folds, len(codes)):
        rest = np.delete(np.arange(len(codes)), np.concatenate([folds[f] for f in batch]))
        planes = _planes(ella, features[rest], codes[rest], codes.max() + 1)
        scores |= {f: features[folds[f], 0] @ planes[:-1] + planes[-1] for f in batch}
    return np.vstack([scores[f] for f in range(len(folds))])


def _batches(folds: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """The folds' numbers, dealt into `MAX_REFITS` batches for each pass through the rows."""
    passes = (np.cumsum([len(fold) for fold in folds]) - 1) // count
    batch = passes * MAX_REFITS + np.arange(len(folds)) % MAX_REFITS
    return [np.flatnonzero(batch == number) for number in np.unique(batch)]
