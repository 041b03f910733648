"""What a learner makes of each snapshot when it has seen neither it nor its near-duplicates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tc_perception.labels import DOOR_LABELS, NO_DOOR
from tc_perception.layout import BUILT_IN_WIDTHS, DEFAULT_ENCODER, Layout
from tc_perception.learning.classifier import TCClassifier
from tc_perception.learning.splits import consecutive_folds, even_sample
from tc_perception.offline.evaluation.folds import sessions_of, without_duplicates
from tc_perception.offline.training.dataset import Dataset, vectors_of
from tc_perception.pipeline.model import Model
from tc_perception.progress import Progress
from tc_perception.storage.snapshot import Snapshot
from tc_perception.storage.store import SnapshotStore
from tc_perception.storage.tasks import DOOR, with_close
from tc_perception.view import DOORWAY, WHOLE_FRAME, View

FOLDS = 5
MAX_TAUGHT = 600
# Past this many snapshots, decoding every picture for a second encoder takes too long.
MAX_DECODED = 10_000


class Opinion(NamedTuple):
    """`suspicion` runs from -1, sure that the label is right, to 1, sure that it is wrong."""

    guess: str
    confidence: float
    suspicion: float


def opinions(
    store: SnapshotStore, snapshots: Sequence[Snapshot], progress: Progress
) -> dict[int, Opinion]:
    """By id, for those that can be judged. Only usable snapshots teach.

    Each built-in encoder votes with its confidence, since they seldom err on the same view. A
    wrong label also makes its neighbours look wrong, so a second round is taught without the
    first round's suspects. A confirmed label is never one.
    """
    class_of = with_close(DOOR, {s.label for s in snapshots}).classes
    y = np.array([class_of.get(s.label, s.label) for s in snapshots], str)
    usable = np.array([not (s.pending or s.deleted) for s in snapshots], bool)
    classes, counts = np.unique(y[usable], return_counts=True)
    if len(classes) < 2:
        return {}
    datasets = _datasets(store, snapshots, progress)
    fold = np.full(len(y), FOLDS)
    fold[usable] = consecutive_folds(FOLDS, np.char.add(sessions_of(datasets[0]), y)[usable])
    # The only snapshot of its label cannot be held out, and is not judged.
    fold[usable & np.isin(y, classes[counts == 1])] = -1
    own, confirmed = y[:, None] == classes, np.array([s.confirmed for s in snapshots], bool)
    trusted = usable
    for stage in ("Looking for wrong labels", "Looking again without them"):
        votes = np.zeros(own.shape)
        for number in range(FOLDS + 1):
            progress(stage, number, FOLDS + 1)
            test, taught = (
                np.flatnonzero(fold == number),
                np.flatnonzero(trusted & (fold != number)),
            )
            taught = taught[even_sample(MAX_TAUGHT, y[taught])]
            if len(test) and len(set(y[taught])) > 1:
                if number < FOLDS:
                    taught, _ = without_duplicates(datasets[0], taught, y[taught], test)
                votes[test] = np.mean([_votes(d, y, classes, taught, test) for d in datasets], 0)
                # Nor can a label be judged by a learner that was not taught it.
                votes[test[usable[test] & ~np.isin(y[test], y[taught])]] = 0
        suspicion = np.where(own, 0, votes).max(1) - (votes * own).sum(1)
        suspicion[confirmed] = -1
        trusted = usable & ~_most_suspect(suspicion, own & usable[:, None])
    return {
        snapshot.id: Opinion(str(classes[row.argmax()]), float(row.max()), float(doubt))
        for snapshot, row, doubt in zip(snapshots, votes, suspicion, strict=True)
        if row.any()
    }


def model_opinion(store: SnapshotStore, snapshot: Snapshot, model: Model) -> Opinion | None:
    """A trained model's view of a snapshot, if their sensors fit."""
    mismatch = model.sensor_mismatch(snapshot.profile.layout.beams, snapshot.profile.reach)
    if mismatch or (model.view.kind == DOORWAY and not snapshot.doorway):
        return None
    vector = vectors_of(store, [snapshot], model.layout, model.view)[0]
    answer = model.classify_vector(vector, snapshot.door)
    agrees = answer.guess == DOOR_LABELS.get(snapshot.label, snapshot.label)
    return Opinion(
        answer.guess, answer.confidence, -answer.confidence if agrees else answer.confidence
    )


def _datasets(
    store: SnapshotStore, snapshots: Sequence[Snapshot], progress: Progress
) -> list[Dataset]:
    """One for each encoder, with the sonar if every snapshot has the same ring."""
    rings = {(s.profile.layout.beams, s.profile.layout.max_range) for s in snapshots}
    ring = rings.pop() if len(rings) == 1 else ()
    encoders = BUILT_IN_WIDTHS if len(snapshots) <= MAX_DECODED else [DEFAULT_ENCODER]
    layouts = [Layout.of(encoder, *ring) for encoder in encoders]
    cropped = all(s.doorway or s.label == NO_DOOR for s in snapshots)
    view = View(DOORWAY) if cropped else WHOLE_FRAME
    tables = [vectors_of(store, snapshots, layout, view, progress) for layout in layouts]
    grids = np.rint(tables[0][:, : layouts[0].image_width] * 255).astype(np.uint8)
    return [Dataset(snapshots, X, grids, layout) for X, layout in zip(tables, layouts, strict=True)]


def _votes(
    dataset: Dataset, y: np.ndarray, classes: np.ndarray, taught: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """For each of `test`, the confidence in the column of the class that was guessed."""
    learner = TCClassifier(dataset.layout)
    learner.fit(dataset.X[taught], y[taught], sessions_of(dataset.take(taught)))
    result = learner.assess(dataset.X[test])
    return (result.guesses[:, None] == classes) * result.confidence[:, None]


def _most_suspect(suspicion: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Those that look wrong, but never more than a quarter of a class."""
    chosen = np.zeros(len(suspicion), bool)
    for rows in map(np.flatnonzero, members.T):
        chosen[rows[np.argsort(-suspicion[rows])[: len(rows) // 4]]] = True
    return chosen & (suspicion > 0)
