"""An evaluation as one HTML file, with its two charts. Tables hold the users' own words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tc_perception.layout import BUILT_IN_WIDTHS, GRID
from tc_perception.offline.evaluation.trials import MODEL, PLAIN, SONAR
from tc_perception.offline.rendering import charts
from tc_perception.offline.rendering.html_page import write_page
from tc_perception.offline.training.dataset import Dataset
from tc_perception.pipeline.model import POOLED, Model
from tc_perception.storage.store import SnapshotStore


def write_report(
    path: Path, result: Mapping[str, Any], model: Model, dataset: Dataset, store: SnapshotStore
) -> None:
    weights = np.asarray(model.door_models[POOLED].classifier.column_weights(), float)
    shares = weights / (weights.sum() or 1)
    write_page(
        path,
        "evaluation/templates/report.html",
        store,
        **result,
        name=store.path.name,
        starter=dataset.starter,
        snapshot_of={snapshot.id: snapshot for snapshot in dataset.snapshots},
        curve_chart=None if result["model"] else _curves(result),
        weight_chart=_weights(shares, model),
        has_cells=model.layout.encoder in BUILT_IN_WIDTHS,
        sonar_share=shares[model.layout.image_width :].sum(),
    )


def _curves(result: Mapping[str, Any]) -> bytes:
    points, methods = result["curves"], result["methods"]
    names = [*(str(point["shots"]) for point in points), "all"]
    with charts.drawing(7, 2.8) as figure:
        axes = figure.subplots()
        for key, name, colour in (("model", MODEL, charts.BLUE), ("plain", PLAIN, charts.ORANGE)):
            errors = np.array([*(point[key] for point in points), methods[name]["error"]])
            axes.plot(names, 100 * errors, "o-", color=colour, label=name, clip_on=False)
        if SONAR in methods and methods[SONAR]["error"] is not None:
            level = 100 * methods[SONAR]["error"]
            axes.axhline(level, color=charts.GREY, linestyle="--", label=f"{SONAR}, from all")
        axes.set(xlabel="snapshots taught for each label", ylabel="balanced error (%)")
        axes.set_ylim(0, max(axes.get_ylim()[1], 5))
        axes.grid(axis="y", alpha=0.25)
        axes.legend()
        return charts.saved(figure, "svg")


def _weights(shares: np.ndarray, model: Model) -> bytes | None:
    """The mean view, the weight on each of its cells, and that on each beam, where they exist."""
    layout = model.layout
    cells = layout.encoder in BUILT_IN_WIDTHS
    panels = 2 * cells + bool(layout.beams)
    if not panels:
        return None
    with charts.drawing(3.1 * panels, 2.9) as figure:
        if cells:
            view, heat = (figure.add_subplot(1, panels, place) for place in (1, 2))
            view.imshow(model.grids.mean(0) / 255, interpolation="nearest")
            grid = 100 * shares[: layout.image_width].reshape(GRID, GRID, -1).sum(2)
            image = heat.imshow(grid, cmap="Blues", vmin=0, interpolation="nearest")
            figure.colorbar(image, ax=heat, shrink=0.85)
            view.set(title="the mean view", xticks=[], yticks=[])
            heat.set(title="weight on each cell (%)", xticks=[], yticks=[])
        if layout.beams:
            ring: Any = figure.add_subplot(1, panels, panels, projection="polar")
            step = 2 * np.pi / layout.beams
            beams = 100 * shares[layout.image_width :]
            ring.bar(step * np.arange(layout.beams), beams, 0.85 * step, color=charts.BLUE)
            ring.set_theta_zero_location("N")
            ring.set_thetagrids((0, 90, 180, 270), ("front", "left", "back", "right"))
            # The rim is at least an average column's weight, so that a slight one looks slight.
            rim = max(beams.max(), 100 / layout.width)
            ring.set(title=f"weight on each beam (rim: {rim:.2g}%)", ylim=(0, rim), yticks=[])
        return charts.saved(figure, "svg")
