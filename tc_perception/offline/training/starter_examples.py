"""The simulated examples in a starter model, which training adds to a site's own snapshots."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tc_perception.errors import SettingsError
from tc_perception.layout import Layout
from tc_perception.pipeline.model import POOLED
from tc_perception.pipeline.model_io import load_model
from tc_perception.storage.snapshot import Profile, Session, Snapshot


class StarterExamples(NamedTuple):
    """Camera-only vectors of doorways, their labels, and their 10x10 pictures as flat uint8."""

    layout: Layout
    X: np.ndarray
    y: np.ndarray
    grids: np.ndarray

    @classmethod
    def read(cls, path: str | Path) -> StarterExamples:
        """From a starter, or from a model that was built on one, whose last examples they are."""
        model = load_model(path)
        count = model.summary.get("starter_examples")
        if not count:
            raise SettingsError(f"{path} is not a starter. Make one with `tc-perception starter`.")
        pooled, layout = model.door_models[POOLED], model.vectoriser.layout
        state = pooled.classifier.state()
        rows = pooled.rows[state["rows"]]
        last = np.argsort(rows)[-count:]
        return cls(
            Layout.of(layout.encoder),
            state["X"][last, : layout.image_width],
            state["classes"][state["codes"][last]],
            model.grids[rows[last]].reshape(count, -1),
        )

    def snapshots(self, layout: Layout) -> list[Snapshot]:
        """They name no door, and each is its own session. Their sonar columns say nothing."""
        X = np.pad(self.X, ((0, 0), (0, layout.beams)), constant_values=0.5)
        sessions = (Session(f"starter {row}", "starter") for row in range(len(X)))
        return [
            Snapshot(session.key, str(label), session, 0.0, Profile(layout), vector)
            for session, label, vector in zip(sessions, self.y, X, strict=True)
        ]
