"""Rebuilds the starter's shipped examples from simulated doors. No real photo takes part.

    python -m tools.teach_starter

Far more views are rendered than the learner keeps. What all of them teach goes into a linear
projection, which becomes the network's last layer.
"""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from simulator.random_doors import Studio
from simulator.random_doors.views import WHOLE
from simulator.snapshots import label_of
from tc_perception.cli.output import progress_bar
from tc_perception.labels import NO_DOOR, OPEN
from tc_perception.learning.splits import even_sample
from tc_perception.offline.starter.encoders import DOORWAY_SIZE, doorway_encoder, load_weights
from tc_perception.offline.starter.writing import SHIPPED
from tc_perception.sensing.encoders import Encoder, get_encoder

EXAMPLES = 1200
COMPONENTS = 125
# Relative to the mean variance of a feature.
RIDGE = 2.0
# The scales of the projection's parts. The components' total variance is 1.
STATE_SCALE, NO_DOOR_SCALE, CONSTANT = 0.7, 5.0, 1.0


class Views(NamedTuple):
    features: np.ndarray
    grids: np.ndarray
    labels: np.ndarray
    framings: np.ndarray
    doors: np.ndarray


def render(encoder: Encoder, seeds: range) -> Views:
    rows, grid = [], get_encoder("grid")
    with Studio() as studio, progress_bar() as progress:
        for done, seed in enumerate(seeds):
            progress("Rendering doors", done, len(seeds))
            for view in studio.views(seed):
                cells = np.rint(255 * grid.from_crop(view.rgb, view.crop)).astype(np.uint8)
                features = encoder.from_crop(view.rgb, view.crop)
                rows.append((features, cells, label_of(view.state), view.framing, seed))
    return Views(*map(np.array, zip(*rows, strict=True)))


def fit_projection(views: Views) -> np.ndarray:
    """A matrix whose last row is the offset. It gives:

    - a score for open against closed;
    - a score for no door, which takes such pictures far from every example;
    - the principal components, which tell one door from another, so that a door can be corrected;
    - a constant, so that the scores keep their size in a unit vector.
    """
    X, is_door = views.features, views.labels != NO_DOOR
    alpha = RIDGE * len(X) * X.var(0).mean()
    state = Ridge(alpha).fit(X[is_door], np.where(views.labels[is_door] == OPEN, 1, -1))
    no_door = Ridge(alpha).fit(X, ~is_door)
    pca = PCA(COMPONENTS, svd_solver="full").fit(X[is_door])
    components = pca.components_ / np.sqrt(pca.explained_variance_.sum())
    matrix = np.vstack([STATE_SCALE * state.coef_, NO_DOOR_SCALE * no_door.coef_, components]).T
    affine = np.vstack([matrix, -pca.mean_ @ matrix])
    return np.column_stack([affine, np.append(np.zeros(len(matrix)), CONSTANT)]).astype(np.float16)


def projected(features: np.ndarray, projection: np.ndarray) -> np.ndarray:
    X = features @ projection[:-1] + projection[-1]
    return X / np.linalg.norm(X, axis=-1, keepdims=True)


def taught_by(views: Views) -> dict[str, np.ndarray]:
    projection = fit_projection(views)
    rows = np.flatnonzero((views.labels != NO_DOOR) & (views.framings != WHOLE))
    rows = rows[even_sample(EXAMPLES, views.labels[rows])]
    X = projected(views.features[rows], projection).astype(np.float16)
    return {"projection": projection, "X": X, "y": views.labels[rows], "grids": views.grids[rows]}


@click.command(context_settings={"show_default": True})
@click.option("--doors", default=600, type=click.IntRange(20), help="Their seeds count from 0.")
@click.option("--out", default=SHIPPED, type=click.Path(dir_okay=False, path_type=Path))
def main(doors: int, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (network := Path(scratch) / "features.onnx").write_bytes(doorway_encoder(load_weights()))
        encoder = get_encoder(str(network))
    arrays = taught_by(render(encoder, range(doors)))
    with Studio() as studio:
        view, *_ = studio.views(0)
    picture = cv2.resize(view.rgb, DOORWAY_SIZE, interpolation=cv2.INTER_AREA)
    vector = projected(encoder.from_rgb(picture), arrays["projection"])
    np.savez_compressed(out, **arrays, check_picture=picture, check_vector=vector)
    click.echo(f"Wrote {out}, {out.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
