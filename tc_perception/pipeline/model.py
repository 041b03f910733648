"""A trained model: its learners, and the sensors that they were taught with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tc_perception.labels import NO_DOOR, name_key
from tc_perception.layout import Layout
from tc_perception.learning.abstaining import AbstainingClassifier
from tc_perception.learning.classifier import TCClassifier
from tc_perception.storage.model_file import FORMAT_VERSION
from tc_perception.storage.snapshot import same_reach

if TYPE_CHECKING:
    from tc_perception.learning.clustering.clusters import TaskClusters

POOLED = ""


def learner_class(learner: str) -> Any:
    """The class behind a value of the `learner` setting."""
    if learner == "ella":
        from tc_perception.learning.ella_classifier import ELLAClassifier

        return ELLAClassifier
    return TCClassifier


class Answer(NamedTuple):
    """`label` is the `guess` if confident, and else `unknown`, for `reason`."""

    label: str
    guess: str
    confidence: float
    reason: str
    example: int


@dataclass(frozen=True, eq=False)
class DoorModel:
    """The classifier for one door or for all, and each of its examples' rows in `Model.grids`.

    `load` gives the classifier, so that a large site need not keep them all in memory.
    `viewpoints` says where the door was taught from, in the rows that doors/viewpoints.py reads.
    """

    load: Callable[[], AbstainingClassifier]
    rows: np.ndarray
    viewpoints: np.ndarray

    @classmethod
    def of(
        cls, classifier: AbstainingClassifier, rows: np.ndarray, viewpoints: Any = ()
    ) -> DoorModel:
        return cls(lambda: classifier, rows, np.reshape(viewpoints, (-1, 4)))

    @property
    def classifier(self) -> AbstainingClassifier:
        return self.load()


@dataclass(frozen=True, eq=False)
class Model:
    """`door_models` has an entry for each door that is its own task, and `POOLED` for the rest.

    `grids` holds the examples as 10x10 pictures, to show which one a frame is nearest to.
    `clusters` is kept so that the next training recomputes only the tasks that changed.
    """

    task: str
    learner: str
    layout: Layout
    reach: float
    door_models: dict[str, DoorModel]
    grids: np.ndarray
    clusters: TaskClusters | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.door_models[POOLED].classifier.classes_]

    @property
    def can_decide(self) -> bool:
        """Whether it can ever give an answer that raises an alert."""
        return any(
            set(each.classifier.decidable_) - {NO_DOOR} for each in self.door_models.values()
        )

    @cached_property
    def _by_name(self) -> dict[str, DoorModel]:
        return {name_key(door): door_model for door, door_model in self.door_models.items()}

    def for_door(self, door: str) -> DoorModel:
        return self._by_name.get(name_key(door)) or self.door_models[POOLED]

    def classify_vector(self, vector: np.ndarray, door: str = "") -> Answer:
        """The door's answer for one vector. `example` is the nearest row of `grids`."""
        door_model = self.for_door(door)
        result = door_model.classifier.assess(vector[None])
        label, guess, reason = str(result.labels[0]), str(result.guesses[0]), str(result.reasons[0])
        example = int(door_model.rows[result.nearest[0]])
        return Answer(label, guess, float(result.confidence[0]), reason, example)

    def sensor_mismatch(self, beams: int, reach: float = 0.0) -> str:
        """Why this model cannot work with a ring of `beams` (0: none) and `reach`, or ""."""
        taught = self.layout.beams
        if taught and not beams:
            return (
                f"The model was taught with {taught} sonar beams, and there is no sonar. "
                "Connect it, or train with --camera-only."
            )
        if taught and beams != taught:
            return (
                f"The model was taught with {taught} sonar beams, not {beams}. Set beams to "
                f"{taught} if that is the ring's size, or teach with this ring."
            )
        if taught and not same_reach(self.reach, reach, self.layout.max_range):
            return (
                f"The model was taught with a sonar that reaches {self.reach:g} m, and this one "
                f"reaches {reach:g} m. Train with --max-range {min(self.reach, reach):g}."
            )
        return ""
