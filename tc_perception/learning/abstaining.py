"""A classifier that answers `unknown` in doubt, around any method that gives class scores."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tc_perception import reasons
from tc_perception.errors import LearningError
from tc_perception.labels import UNKNOWN
from tc_perception.layout import MAX_DEAD_SHARE, Layout
from tc_perception.learning.calibration import MIN_EXAMPLES, inseparable_pairs, separable_classes
from tc_perception.learning.distances import column_means
from tc_perception.learning.estimator import Classifier
from tc_perception.learning.examples import Examples, as_vectors, check_values
from tc_perception.learning.features import extractor_for
from tc_perception.learning.novelty import NoveltyDetector
from tc_perception.learning.rejection import RejectionRule
from tc_perception.learning.saved_state import damaged, stored
from tc_perception.learning.scorer import Fit, Scorer
from tc_perception.learning.splits import even_sample, group_folds, near_duplicate_folds

MAX_EXAMPLES = 1500
BATCH = 2048
LISTED_PAIRS = 10

Self = TypeVar("Self", bound="AbstainingClassifier")


class Assessment(NamedTuple):
    """One entry a query.

    `labels` is the guess or "unknown", `confidence` the guess's probability, `nearest` a row of
    the X given to `fit`, and `reasons` says why a label is "unknown", or is empty.
    """

    labels: np.ndarray
    guesses: np.ndarray
    confidence: np.ndarray
    nearest: np.ndarray
    reasons: np.ndarray


class AbstainingClassifier(Classifier):
    """A subclass stores `encoder`, and supplies a `Scorer`. That is given the examples in class
    order, and MAX_EXAMPLES at most."""

    encoder: str | Layout

    @abstractmethod
    def _fit_scorer(self, examples: Examples, folds: list[np.ndarray]) -> Fit:
        """A fold is an array of rows. Folds may overlap, and one may hold all of a class."""

    @abstractmethod
    def _load_scorer(self, examples: Examples, state: Mapping[str, np.ndarray]) -> Scorer: ...

    def fit(self: Self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn labels `y` for the rows of `X`. `groups` names each row's collection session."""
        given = Examples.of(X, y, groups)
        layout = Layout.resolve(self.encoder, given.X.shape[1])
        check_values(given.X, layout)
        rows = even_sample(MAX_EXAMPLES, given.codes, given.groups)
        rows = rows[np.argsort(given.codes[rows], kind="stable")]
        examples, count = given.take(rows), len(rows)
        self._set_examples(layout, examples, rows)

        sessions = group_folds(examples.codes, examples.groups)
        images = examples.X[:, : layout.image_width]
        folds = near_duplicate_folds(examples.codes, images, examples.groups) + sessions
        fit = self._fit_scorer(examples, folds)
        self._scorer, self.metric_summary_ = fit.scorer, fit.summary
        self.drew_on_ = list(fit.drew_on)

        codes, sizes = examples.codes[np.concatenate(folds)], np.bincount(examples.codes)
        similarity = self._novelty.held_out_similarity(examples.X, folds)
        limits = self._novelty.limits(similarity[:count], codes[:count])
        pairs = inseparable_pairs(fit.held_out[:count], codes[:count])
        separable = separable_classes(sizes, pairs)
        self._rule = RejectionRule.calibrate(fit, similarity, codes, *limits, sizes, separable)
        self.notes_ = _class_notes(examples.classes, sizes, pairs, separable)
        self.notes_ += _data_notes(given, count, bool(sessions))
        return self

    @property
    def decidable_(self) -> list[Any]:
        """The labels that `decide` can give."""
        return sorted(self._examples.classes[self._rule.separable].tolist())

    @property
    def can_decide_(self) -> bool:
        return bool(self.decidable_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. An unfamiliar query tends to equal shares."""
        return np.array(self._classify(X)[0])[:, np.argsort(self._examples.classes)]

    def predict(self, X: Any) -> np.ndarray:
        """A forced choice. A tie goes to the label that came first in `fit`."""
        return self.assess(X).guesses

    def decide(self, X: Any) -> np.ndarray:
        """The label where confident, else "unknown"."""
        _, codes, _, why = self._classify(X)
        return self._labels(codes, why)

    def assess(self, X: Any) -> Assessment:
        """`decide`, with its grounds."""
        probabilities, codes, nearest, why = self._classify(X)
        labels, guesses = self._labels(codes, why), self._examples.classes.take(codes)
        confidence = np.array([max(each) for each in probabilities])
        return Assessment(labels, guesses, confidence, self._rows.take(nearest), np.array(why))

    def column_weights(self) -> np.ndarray:
        """How much each input column matters, the largest being 1.

        It is the mean change in the class scores when a column moves by its standard deviation.
        """
        X = np.nan_to_num(self._examples.X)
        steps = np.vstack([np.zeros_like(X[0]), np.diag(X.std(0))])
        changes = np.zeros(X.shape[1])
        for x in X[even_sample(16, self._examples.codes)]:
            scores = self._scores(x + steps)
            changes += (scores[1:] - scores[0]).std(1)
        return changes / (changes.max() or 1)

    def state(self) -> dict[str, np.ndarray]:
        """Everything that `from_state` needs, as plain arrays."""
        self._check_fitted()
        return {
            "X": self._examples.X,
            "codes": self._examples.codes,
            "classes": self._examples.classes,
            "rows": self._rows,
            "notes": np.array(self.notes_, str),
            "metric_names": np.array(list(self.metric_summary_), str),
            "metric_shares": np.array(list(self.metric_summary_.values())),
            **({"drew_on": np.array(self.drew_on_)} if self.drew_on_ else {}),
            **self._rule.state(),
            **self._scorer.state(),
        }

    @classmethod
    def from_state(cls: type[Self], state: Mapping[str, np.ndarray], layout: Layout) -> Self:
        """The model that gave `state`, without fitting again."""
        X = as_vectors(stored(state, "X", "f", None, layout.width, nan=True))
        check_values(X, layout)
        classes, codes = (
            stored(state, "classes", "Uiubf", None),
            stored(state, "codes", "i", len(X)),
        )
        in_order = np.array_equal(np.unique(codes), np.arange(len(classes)))
        if len(classes) < 2 or not in_order or (np.diff(codes) < 0).any():
            raise damaged("codes")
        examples = Examples(X, codes, classes, np.zeros_like(codes))
        model = cls().set_params(encoder=layout)
        model._set_examples(layout, examples, stored(state, "rows", "i", len(X)))
        model._scorer = model._load_scorer(examples, state)
        model._rule = RejectionRule.from_state(state, len(classes))
        model.notes_ = stored(state, "notes", "U", None).tolist()
        names = stored(state, "metric_names", "U", None).tolist()
        shares = stored(state, "metric_shares", "f", len(names)).tolist()
        model.metric_summary_ = dict(zip(names, shares, strict=True))
        model.drew_on_ = stored(state, "drew_on", "U", None).tolist() if "drew_on" in state else []
        return model

    def _set_examples(self, layout: Layout, examples: Examples, rows: np.ndarray) -> None:
        X, codes, classes = examples.X, examples.codes, examples.classes
        self.layout_, self.classes_, self.n_features_in_ = layout, np.sort(classes), layout.width
        self._examples, self._rows, self._extractor = examples, rows, extractor_for(layout)
        self._novelty = NoveltyDetector(self._extractor, X, codes)
        self._class_means = [column_means(X[codes == code]) for code in range(len(classes))]
        self._taught_columns = ~np.isnan(X).all(0)
        kind = None if classes.dtype.kind == "U" else object
        self._answers = np.array([*classes.tolist(), UNKNOWN], kind)

    def _check_fitted(self) -> None:
        if not hasattr(self, "notes_"):
            raise LearningError("The classifier has learned nothing yet. Call fit first.")

    def _labels(self, codes: Sequence[int], why: Sequence[str]) -> np.ndarray:
        answers = [-1 if reason else code for code, reason in zip(codes, why, strict=True)]
        return self._answers.take(answers)

    def _classify(self, X: Any) -> tuple[Sequence[Any], ...]:
        """For each query: the probabilities, the best class, the nearest example and a reason."""
        self._check_fitted()
        X = as_vectors(X)
        if X.shape[1] != self.layout_.width or not len(X):
            raise LearningError(
                f"The model takes rows of {self.layout_.image_width} image values and "
                f"{self.layout_.beams} ranges, but X has the shape {X.shape}."
            )
        check_values(X, self.layout_)
        batches = (self._classify_batch(X[i : i + BATCH]) for i in range(0, len(X), BATCH))
        return tuple(zip(*chain(*batches), strict=True))

    def _classify_batch(self, X: np.ndarray) -> Iterator[tuple[list[float], int, int, str]]:
        features = self._extractor.transform(X)
        scores, novelty = self._scorer.score(features), self._novelty.measure(features)
        codes = scores.values.argmax(1)
        nearest = novelty.most_similar if scores.nearest is None else scores.nearest
        sonar_faulty = self._sonar_faulty(X, codes)
        for row in range(len(X)):
            probabilities, reason = self._rule.apply(
                scores.values[row].tolist(),
                novelty.similarity[row].tolist(),
                novelty.colour_similarity[row].tolist(),
                0.0 if scores.local_error is None else scores.local_error[row, codes[row]],
            )
            if sonar_faulty[row]:
                reason = reasons.FAULTY_SONARS
            elif novelty.too_dark[row]:
                reason = reasons.TOO_DARK
            yield probabilities, codes[row], nearest[row], reason

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._scorer.score(self._extractor.transform(X)).values

    def _sonar_faulty(self, X: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """Whether too many beams are NaN, or the guess depends on what they would have read.

        A beam that no example had, such as one behind a lidar, does not count.
        """
        dead = np.isnan(X) & self._taught_columns
        if not np.count_nonzero(dead):
            return np.zeros(len(X), bool)
        taught_beams = self._taught_columns[self.layout_.image_width :].sum()
        faulty = dead.sum(1) > MAX_DEAD_SHARE * taught_beams
        for means in self._class_means:
            faulty |= self._scores(np.where(dead, means, X)).argmax(1) != guesses
        return faulty


def _class_notes(
    classes: np.ndarray, sizes: np.ndarray, pairs: list[tuple[int, int]], separable: np.ndarray
) -> list[str]:
    notes, enough = [], sizes >= MIN_EXAMPLES
    for pair in map(list, pairs[:LISTED_PAIRS]):
        one, other = np.sort(classes[pair])
        blocked = classes[pair][~separable[pair]]
        notes.append(
            f"The model cannot tell {one} from {other} on held-out examples, so it abstains on "
            f"{'both' if len(blocked) > 1 else blocked[0]}. Check the labels, add varied examples "
            "or try another encoder."
        )
    if not enough.all():
        notes.append(
            f"There are too few examples of {', '.join(map(str, np.sort(classes[~enough])))} to "
            f"check, so the model abstains there. Teach {MIN_EXAMPLES} or more of each."
        )
    return notes


def _data_notes(given: Examples, kept: int, across_sessions: bool) -> list[str]:
    notes = []
    if not given.groups.any():
        notes.append(
            "All examples come from one collection session, so confidence could not be checked in "
            "other light. Collect again at another time."
        )
    elif not across_sessions:
        notes.append(
            "No collection session can be held out without losing a label, so the model may have "
            "learned the light. Collect every label in each session."
        )
    if kept < len(given.X):
        notes.append(
            f"The model keeps {kept} of the {len(given.X)} examples, spread evenly over the labels "
            "and collection sessions."
        )
    return notes
