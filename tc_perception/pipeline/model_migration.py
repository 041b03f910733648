"""The classifiers of a model file of format 1, in the state that format 2 holds."""

from __future__ import annotations

import numpy as np

from tc_perception.layout import Layout
from tc_perception.learning.classifier import TCClassifier
from tc_perception.learning.clustering.clusters import VIEWS, TaskClusters

State = dict[str, np.ndarray]

RENAMED = {
    "sharpness": "inverse_temperature",
    "limits": "min_similarity",
    "full_trust": "full_similarity",
    "trusted": "separable",
}
# The features that were larger in format 1, and by what factor. ELLA's kernel makes up for it.
RESCALED = {"grid": (slice(708, 908), 0.0095 / 0.006), "edges": (slice(600), 0.3 / 0.19)}


def from_format_1(state: State, layout: Layout, clusters: TaskClusters | None) -> State:
    """The default method of format 1 was another, so it is fitted again to the saved examples."""
    if state.get("method") == VIEWS:
        labels = state["classes"][state["codes"]]
        refitted = TCClassifier(layout, clusters).fit(state["X"], labels).state()
        return refitted | {"rows": state["rows"][refitted["rows"]], "notes": state["notes"]}
    state = {RENAMED.get(key, key): array for key, array in state.items()}
    if "senses" in state:
        columns, factor = RESCALED.get(layout.encoder, (slice(0), 1))
        state["weights"][columns] *= factor**2
        state |= {"metric_names": state["senses"][None], "metric_shares": np.ones(1)}
    off = np.zeros(len(state["classes"]))
    return state | {"full_colour_similarity": off, "local_error_weight": off}
