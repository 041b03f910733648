"""A linear discriminant from the cluster of related tasks that best explains a task's examples."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.learning.examples import Examples
from tc_perception.learning.saved_state import stored

# The prior's weight beside the examples' own scores is WEIGHT · (examples a class) ** WEIGHT_POWER.
WEIGHT, WEIGHT_POWER = 1.5, -0.4
# The prior counts in full from this margin on the examples. On its own tasks it has a margin of 1.
FULL_AGREEMENT = 0.3
# A smaller margin could be chance.
MIN_STANDARD_ERRORS = 1.5
# How far the prior's boundary moves to the middle of the examples.
RECENTRING = 0.5
# A cluster whose centre is at this squared distance from the examples' shows another kind of scene.
MAX_GAP = 0.6


class Prior(NamedTuple):
    """Scores that are linear in the picture's features, a column a class, already times `share`."""

    slopes: np.ndarray
    offsets: np.ndarray
    share: float

    def blend(self, scores: np.ndarray, features: np.ndarray) -> np.ndarray:
        """A weighted mean, where a sum would make every answer more confident.

        The prior only counts against a class, so it never outbids one that it does not know.
        """
        own = features[:, : len(self.slopes)].dot(self.slopes)
        own += self.offsets
        return (1 - self.share) * scores + np.minimum(own, 0)

    def state(self) -> dict[str, np.ndarray]:
        return {f"prior_{name}": np.asarray(part) for name, part in self._asdict().items()}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray], width: int, classes: int) -> Prior | None:
        if not any(f"prior_{name}" in state for name in cls._fields):
            return None
        return cls(
            stored(state, "prior_slopes", "f", width, classes),
            stored(state, "prior_offsets", "f", classes),
            float(stored(state, "prior_share", "f")),
        )


class _Related(NamedTuple):
    """For each support task that shares labels with the examples: its index, and its centre. Its
    `deviations` from that and its `directions` are classes by features, and zero for other labels.
    """

    tasks: np.ndarray
    centres: np.ndarray
    deviations: np.ndarray
    directions: np.ndarray


def select_prior(
    clusters: TaskClusters, T: int | None, examples: Examples, features: np.ndarray
) -> tuple[Prior | None, list[int]]:
    """The prior, if a cluster agrees with the examples, and its tasks that do, the most first.

    `features` are those of the examples' pictures.
    """
    related = _related_tasks(clusters, examples)
    if related is None:
        return None, []
    sizes = np.bincount(examples.codes)
    means = np.array([features[examples.codes == code].mean(0) for code in range(len(sizes))])
    agreement = np.einsum("tcf,cf->t", related.directions, means)
    members = clusters.members[clusters.candidates(T)][:, related.tasks]
    members = members[members.any(1)]
    centres = members @ related.centres / members.sum(1, keepdims=True)
    members = members[((centres - means.mean(0)) ** 2).sum(1) < MAX_GAP]
    # Some task agrees with a few examples by chance. So all must agree on the whole, and a larger
    # cluster is preferred.
    if agreement[members.any(0)].sum() <= 0:
        return None, []
    chosen = members[np.argmax(members @ agreement * members.sum(1))]
    centre, deviations, directions = (part[chosen].mean(0) for part in related[1:])
    fit, margin = np.vdot(directions, deviations), np.vdot(directions, means)
    residuals = ((features - means[examples.codes]) * directions[examples.codes]).sum(1)
    standard_error = np.linalg.norm(residuals / sizes[examples.codes])
    if fit <= 0 or margin <= MIN_STANDARD_ERRORS * standard_error:
        return None, []

    known = deviations.any(1)
    weight = min(margin / fit / FULL_AGREEMENT, 1) * WEIGHT * sizes[known].min() ** WEIGHT_POWER
    centre += RECENTRING * (means[known].mean(0) - centre)
    share = float(weight / (1 + weight))
    slopes = np.ascontiguousarray(share * known.sum() / fit * directions.T, np.float32)
    prior = Prior(slopes, -centre.astype(np.float32) @ slopes, share)
    ranked = [task for task in np.argsort(-agreement) if chosen[task] and agreement[task] > 0]
    return prior, related.tasks[ranked].tolist()


def _related_tasks(clusters: TaskClusters, examples: Examples) -> _Related | None:
    """A label is left out for a task that holds any of its examples, as that would always agree."""
    known, found = clusters.class_directions, []
    labels, seen = examples.classes.astype(str), clusters.tasks_holding(examples)
    for task in np.unique(known.tasks):
        rows = np.flatnonzero(known.tasks == task)
        matches = labels[:, None] == known.labels[rows]
        matches[examples.codes[seen[task]]] = False
        if matches.sum() > 1:
            centring = matches - np.outer(matches.any(1), matches.any(0)) / matches.sum()
            centre = known.means[rows[matches.any(0)]].mean(0)
            found.append(
                (task, centre, centring @ known.means[rows], centring @ known.directions[rows])
            )
    return _Related(*map(np.array, zip(*found, strict=True))) if found else None
