"""When to say `unknown`, written once for every learner that gives class scores."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tc_perception.errors import LearningError
from tc_perception.labels import UNKNOWN
from tc_perception.layout import DEFAULT_ENCODER, MAX_DEAD_SHARE, Layout
from tc_perception.learning.examples import Examples, as_vectors, check_values, stored
from tc_perception.learning.familiarity import Familiarity
from tc_perception.learning.folds import near_copy_folds, session_folds
from tc_perception.learning.metric import column_means
from tc_perception.learning.verdict import Evidence, Standard, Verdict
from tc_perception.learning.views import Seen, views_of

MAX_EXAMPLES = 1500
BATCH = 2048

Learner = TypeVar("Learner", bound="DoubtingClassifier")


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


class DoubtingClassifier(ABC):
    """Turns a learner's class scores into calibrated answers. A learner supplies four methods.

    Scores may have any scale, and the highest wins. The examples that a learner is handed are in
    class order, and are `MAX_EXAMPLES` at most, spread over the labels and collection sessions.
    """

    def __init__(self, encoder: str | Layout = DEFAULT_ENCODER) -> None:
        self.encoder = encoder
        self.notes_: list[str]

    @abstractmethod
    def _learn(self, examples: Examples, folds: Sequence[np.ndarray]) -> np.ndarray:
        """Learn from all the examples, and return the held-out scores of the folds, stacked.

        A fold is an array of rows, to be scored as if it had not been taught. Folds may overlap,
        and one may hold all of a class that has a single example.
        """

    @abstractmethod
    def _scores(self, X: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Queries by classes; and each query's nearest example, or None for the likest picture.

        `features` is `self._views.see(X).features`.
        """

    @abstractmethod
    def _learned_state(self) -> dict[str, np.ndarray]:
        """What `_learn` found."""

    @abstractmethod
    def _restore(self, examples: Examples, state: Mapping[str, np.ndarray]) -> None:
        """Take back what `_learned_state` gave, checking it with `stored`."""

    def _least_margins(self) -> np.ndarray:
        """For each class, a lead in the scores below which the learner is never to be believed."""
        return np.zeros(len(self.classes_))

    def _evidence(self, X: np.ndarray, seen: Seen) -> Evidence:
        """The scores, with whatever else the learner knows against them."""
        return Evidence(*self._scores(X, seen.features), [1.0] * len(X), [0.0] * len(X))

    def fit(self: Learner, X: Any, y: Any, groups: Any = None) -> Learner:
        """Learn labels `y` for the rows of `X`. `groups` names each row's collection session."""
        given = Examples.of(X, y, groups)
        layout = Layout.resolve(self.encoder, given.X.shape[1])
        check_values(given.X, layout)
        rows = given.sample(MAX_EXAMPLES)
        rows = rows[np.argsort(given.codes[rows], kind="stable")]
        examples = given.take(rows)
        self._remember(layout, examples, rows)

        likeness = self._familiarity.likeness(self._familiarity.appearance)
        folds, sessions = near_copy_folds(examples.codes, likeness), session_folds(examples)
        limits = self._familiarity.limits(likeness, folds)
        folds += sessions
        self._standard, self.notes_ = Standard.calibrated(
            examples.classes,
            limits,
            self._learn(examples, folds).astype(np.float64),
            self._familiarity.held_out(likeness, folds),
            examples.codes[np.concatenate(folds)],
            len(rows),
            self._least_margins(),
        )
        self.notes_ += _data_notes(given, len(rows), bool(sessions))
        return self

    @property
    def can_decide_(self) -> bool:
        """Whether `decide` can ever give a label."""
        return any(self._standard.trusted)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's calibrated probability. An unfamiliar query tends to equal shares."""
        odds = np.array([verdict.odds for verdict in self._judge(X)])
        return odds / odds.sum(1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """A forced choice. A tie goes to the first label in `classes_`."""
        codes = [verdict.code for verdict in self._judge(X)]
        return self.classes_.take(codes)

    def decide(self, X: Any) -> np.ndarray:
        """The label where confident, else "unknown"."""
        codes = [verdict.answer for verdict in self._judge(X)]
        return self._answers.take(codes)

    def assess(self, X: Any) -> Assessment:
        """`decide`, with its grounds."""
        answers, codes, _, confidence, nearest, reasons = zip(*self._judge(X), strict=True)
        labels, guesses = self._answers.take(answers), self.classes_.take(codes)
        return Assessment(labels, guesses, *map(np.array, (confidence, nearest, reasons)))

    def column_weights(self) -> np.ndarray:
        """How much each input column matters, the largest being 1.

        It is the mean change in the class scores when a column moves by its own spread.
        """
        X = self._examples.X
        probes = np.nan_to_num(X[np.linspace(0, len(X) - 1, min(len(X), 16)).astype(int)])
        nudges = np.vstack([np.zeros_like(X[0]), np.diag(np.nan_to_num(X).std(0))])
        changes = np.zeros(X.shape[1])
        for probe in probes:
            scores = self._scores(probe + nudges, self._views.see(probe + nudges).features)[0]
            changes += (scores[1:] - scores[0]).std(1)
        return changes / (changes.max() or 1)

    def state(self) -> dict[str, np.ndarray]:
        """Everything that `from_state` needs, as plain arrays."""
        self._check_fitted()
        return {
            "X": self._examples.X,
            "codes": self._examples.codes,
            "classes": self.classes_,
            "rows": self._rows,
            **self._standard.state(),
            "notes": np.array(self.notes_, str),
            **self._learned_state(),
        }

    @classmethod
    def from_state(cls: type[Learner], state: Mapping[str, np.ndarray], layout: Layout) -> Learner:
        """The model that gave `state`, without fitting again."""
        X = as_vectors(stored(state, "X", "f", None, layout.width, gaps=True))
        check_values(X, layout)
        classes = stored(state, "classes", "Uiubf", None)
        codes = stored(state, "codes", "i", len(X))
        in_order = np.array_equal(np.unique(codes), np.arange(len(classes)))
        if len(classes) < 2 or not in_order or (np.diff(codes) < 0).any():
            raise LearningError(
                "The saved examples do not fit their labels. Train the model again."
            )
        examples = Examples(X, codes, classes, np.zeros_like(codes))
        model = cls(layout)
        model._remember(layout, examples, stored(state, "rows", "i", len(X)))
        model._standard = Standard.from_state(state, len(classes))
        model.notes_ = stored(state, "notes", "U", None).tolist()
        model._restore(examples, state)
        return model

    def _remember(self, layout: Layout, examples: Examples, rows: np.ndarray) -> None:
        self.layout_, self.classes_ = layout, examples.classes
        self._examples, self._rows = examples, rows
        self._views = views_of(layout)
        self._familiarity = Familiarity(self._views, examples.X, examples.codes)
        classes = (examples.X[examples.codes == code] for code in range(len(self.classes_)))
        self._class_means = [column_means(rows) for rows in classes]
        self._heard = ~np.isnan(examples.X).all(0)
        kind = None if self.classes_.dtype.kind == "U" else object
        self._answers = np.array([*self.classes_.tolist(), UNKNOWN], kind)

    def _check_fitted(self) -> None:
        if not hasattr(self, "notes_"):
            raise LearningError("The classifier has learned nothing yet. Call fit first.")

    def _judge(self, X: Any) -> list[Verdict]:
        self._check_fitted()
        queries = as_vectors(X)
        if queries.shape[1] != self.layout_.width or not len(queries):
            raise LearningError(
                f"The model takes rows of {self.layout_.image_width} image values and "
                f"{self.layout_.beams} ranges, but X has the shape {queries.shape}."
            )
        check_values(queries, self.layout_)
        verdicts = []
        for start in range(0, len(queries), BATCH):
            verdicts += self._verdicts(queries[start : start + BATCH])
        return verdicts

    def _verdicts(self, X: np.ndarray) -> list[Verdict]:
        seen = self._views.see(X)
        scores, nearest, support, mistakes = self._evidence(X, seen)
        likeness = self._familiarity.likeness(seen.appearance)
        rows = self._rows[likeness.argmax(1) if nearest is None else nearest]
        by_class, dark = self._familiarity.by_class(likeness), self._familiarity.too_dark(X)
        deaf = self._lacks_sonar(X, scores)
        columns = scores.tolist(), by_class.tolist(), rows.tolist(), dark.tolist(), deaf
        return list(map(self._standard.verdict, *columns, support, mistakes))

    def _lacks_sonar(self, X: np.ndarray, scores: np.ndarray) -> list[bool]:
        """Whether too many beams are faulty, or the answer hangs on what those would have read.

        A beam that no example had, such as one behind a lidar, is not missed.
        """
        dead = np.isnan(X)
        dead &= self._heard
        if not np.count_nonzero(dead):
            return [False] * len(X)
        lacking = dead.sum(1) > MAX_DEAD_SHARE * self._heard[self.layout_.image_width :].sum()
        for typical in self._class_means:
            filled = np.where(dead, typical, X)
            supposed = self._scores(filled, self._views.see(filled).features)[0]
            lacking |= supposed.argmax(1) != scores.argmax(1)
        return lacking.tolist()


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
