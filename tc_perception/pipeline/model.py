"""A trained model: its learners, and the sensors that they were taught with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tc_perception import reasons
from tc_perception.crop import Crop
from tc_perception.errors import SensorError
from tc_perception.labels import CLOSED, NO_DOOR, UNKNOWN, name_key
from tc_perception.layout import Layout
from tc_perception.learning.abstaining import AbstainingClassifier, Assessment
from tc_perception.learning.classifier import TCClassifier
from tc_perception.learning.rejection import MIN_CONFIDENCE
from tc_perception.pipeline.vectors import WHOLE_PICTURE, Vectoriser
from tc_perception.sensing.grid import cell_means
from tc_perception.sensing.picture_check import PictureCheck
from tc_perception.storage.model_file import FORMAT_VERSION
from tc_perception.storage.snapshot import same_reach
from tc_perception.view import DOORWAY, WHOLE_FRAME, SeenDoorway, View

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
    `by_echo` marks a door that the camera cannot judge and the sonar can, such as one of glass.
    """

    load: Callable[[], AbstainingClassifier]
    rows: np.ndarray
    viewpoints: np.ndarray
    by_echo: bool = False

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
    `closed_check` is a second classifier that must agree before a doorway is called closed.
    With `mounted`, the beams were placed by TF.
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
    view: View = WHOLE_FRAME
    mounted: bool = False
    closed_check: AbstainingClassifier | None = None

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.door_models[POOLED].classifier.classes_]

    @property
    def can_decide(self) -> bool:
        """Whether it can ever give an answer that raises an alert."""
        return any(
            each.by_echo or set(each.classifier.decidable_) - {NO_DOOR}
            for each in self.door_models.values()
        )

    @property
    def optional_sonar(self) -> bool:
        """A doorway model without beams needs no sonar, but heeds an echo from before the door."""
        return self.view.kind == DOORWAY and not self.layout.beams

    @cached_property
    def _by_name(self) -> dict[str, DoorModel]:
        return {name_key(door): door_model for door, door_model in self.door_models.items()}

    def for_door(self, door: str) -> DoorModel:
        return self._by_name.get(name_key(door)) or self.door_models[POOLED]

    @cached_property
    def vectoriser(self) -> Vectoriser:
        return Vectoriser(self.layout, self.view)

    @cached_property
    def _picture_check(self) -> PictureCheck:
        return PictureCheck(self.grids)

    def check_agrees(
        self, X: np.ndarray, label: str, confidence: float = MIN_CONFIDENCE
    ) -> np.ndarray:
        """For each row, whether `closed_check`, if there is one, is that confident of `label`."""
        if not self.closed_check:
            return np.ones(len(X), bool)
        check = self.closed_check.assess(X)
        return (check.labels == label) & (check.confidence >= confidence)

    def assess(
        self, X: np.ndarray, door: str = "", check_confidence: float = MIN_CONFIDENCE
    ) -> Assessment:
        """The door's answers for rows of vectors. `nearest` are rows of `grids`."""
        door_model = self.for_door(door)
        result = door_model.classifier.assess(X)
        labels, why = result.labels, result.reasons
        if self.closed_check and (closed := labels == CLOSED).any():
            disputed = closed & ~self.check_agrees(X, CLOSED, check_confidence)
            labels = np.where(disputed, UNKNOWN, labels)
            why = np.where(disputed, reasons.OPEN_LOOKS_CLOSED, why)
        return result._replace(labels=labels, reasons=why, nearest=door_model.rows[result.nearest])

    def classify_vector(
        self, vector: np.ndarray, door: str = "", check_confidence: float = MIN_CONFIDENCE
    ) -> Answer:
        """`assess`, for one vector."""
        result = self.assess(vector[None], door, check_confidence)
        label, guess, confidence, example, reason = (column[0] for column in result)
        return Answer(str(label), str(guess), float(confidence), str(reason), int(example))

    def classify(
        self, rgb: np.ndarray, sonar: ArrayLike | None = None, region: Sequence[float] | None = None
    ) -> Answer:
        """The answer for an HxWx3 uint8 picture and, if the model has sonar, ranges in metres.

        `region` is the doorway's box, in place of the model's own. A doorway model needs one, and
        then uses no sonar. A starter can do without, if the doorway fills the picture.
        """
        if region is not None and self.view == WHOLE_FRAME:
            raise SensorError(
                "The model was taught with the whole frame, so it cannot judge a region. "
                "Train with --region."
            )
        if self.view.kind == DOORWAY:
            if region is None and not self.summary.get("starter_examples"):
                raise SensorError("The model was taught with doorways. Give the doorway's region.")
            seen = WHOLE_PICTURE if region is None else SeenDoorway(Crop.of_region(region))
            vector = self.vectoriser.from_doorway(rgb, seen)
        else:
            ranges = None if sonar is None else np.asarray(sonar)
            if mismatch := self.sensor_mismatch(0 if ranges is None else ranges.size):
                raise SensorError(mismatch)
            vectoriser = self.vectoriser
            if region is not None:
                vectoriser = Vectoriser(self.layout, View.of_region(region))
            vector = vectoriser.from_rgb(rgb, ranges)
        answer, defect = self.classify_vector(vector), self._picture_check.defect(cell_means(rgb))
        if defect and not (defect == reasons.BLANK and answer.guess == NO_DOOR):
            return answer._replace(label=UNKNOWN, reason=defect)
        if self.view.kind == DOORWAY and region is None and answer.reason == reasons.UNFAMILIAR:
            return answer._replace(reason=reasons.NOT_A_DOORWAY)
        return answer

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
