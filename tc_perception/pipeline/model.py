"""A trained model: its learners, and the sensors that they were taught with."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tc_perception.layout import Layout
from tc_perception.learning.classifier import TCClassifier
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
class Expert:
    """A fitted learner, and for each of its examples the row in `Model.grids`.

    `viewpoints` says where its door was taught from, in the rows that doors/viewpoints.py reads.
    """

    learner: Any
    rows: np.ndarray
    viewpoints: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))


@dataclass(frozen=True, eq=False)
class Model:
    """`experts` has one entry for each door that is a task of its own, and `POOLED` for the rest.

    `grids` holds the examples as 10x10 pictures, to show which one a frame is nearest to.
    `clusters` is kept so that the next training recomputes only the tasks that changed.
    """

    task: str
    learner: str
    layout: Layout
    reach: float
    experts: dict[str, Expert]
    grids: np.ndarray
    clusters: TaskClusters | None = None
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.experts[POOLED].learner.classes_]

    def expert(self, door: str) -> Expert:
        return self.experts.get(door) or self.experts[POOLED]

    def classify_vector(self, vector: np.ndarray, door: str = "") -> Answer:
        """What the door's expert makes of one vector. `example` is the nearest row of `grids`."""
        expert = self.expert(door)
        said = expert.learner.assess(vector[None])
        label, guess, reason = str(said.labels[0]), str(said.guesses[0]), str(said.reasons[0])
        example = int(expert.rows[said.nearest[0]])
        return Answer(label, guess, float(said.confidence[0]), reason, example)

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
