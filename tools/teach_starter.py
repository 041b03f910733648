"""Rebuilds the starter's shipped examples from simulated doors. No real photo takes part.

    python -m tools.teach_starter

Far more views are rendered than the learner keeps. What all of them teach goes into two small
layers at the network's end.
"""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import click
import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from simulator.plan import AJAR
from simulator.random_doors import Studio
from simulator.snapshots import label_of
from tc_perception.cli.output import progress_bar
from tc_perception.labels import NO_DOOR, OPEN
from tc_perception.learning.splits import even_sample
from tc_perception.offline.starter.dinov2 import WIDTH
from tc_perception.offline.starter.encoders import (
    DOORWAY_SIZE,
    HEIGHTS,
    Head,
    doorway_encoder,
    load_weights,
)
from tc_perception.offline.starter.writing import SHIPPED
from tc_perception.sensing.encoders import Encoder, get_encoder

EXAMPLES = 600
COMPONENTS = 125
# The inverse penalties of the logistic regressions, times the number of rows.
STATE_C, DOORWAY_C, CONTRAST_C = 1350.0, 19500.0, 6500.0
# At full weight, ajar doors make an open door whose leaf faces the camera look closed.
AJAR_WEIGHT = 0.5
# The log odds of a doorway under which a crop is refused. Real clutter often scores above 0.
MIN_DOORWAY = 2.1
# An example is kept only if its own log odds are past the limits by this much.
MARGIN = 1.5
# The slopes of the two scores in tanh, and the sizes of the vector's parts. The components have 1.
STATE_SLOPE, NO_DOORWAY_SLOPE = 0.5, 2.0
STATE_SIZE, NO_DOORWAY_SIZE, CONSTANT = 0.2, 2.0, 1.5

# The encoder's means of tokens, as rows that pick them out of its features.
MEANS = np.eye(2 * len(HEIGHTS) + 1, dtype=np.float32)
MIDDLE, PARTS, WHOLE = MEANS[: len(HEIGHTS)], MEANS[:-1], MEANS[-1]


class Views(NamedTuple):
    features: np.ndarray
    grids: np.ndarray
    states: np.ndarray


def render(encoder: Encoder, seeds: range) -> Views:
    rows, grid = [], get_encoder("grid")
    with Studio() as studio, progress_bar() as progress:
        for done, seed in enumerate(seeds):
            progress("Rendering doors", done, len(seeds))
            for view in studio.views(seed):
                cells = np.rint(255 * grid.from_crop(view.rgb, view.crop)).astype(np.uint8)
                rows.append((encoder.from_crop(view.rgb, view.crop), cells, view.state))
    return Views(*map(np.array, zip(*rows, strict=True)))


def affine(X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return X @ matrix[:-1] + matrix[-1]


def vectors(features: np.ndarray, head: Head) -> np.ndarray:
    """What the network with this head gives for these features."""
    X = affine(np.hstack([features, np.tanh(affine(features, head.scores))]), head.projection)
    return X / np.linalg.norm(X, axis=-1, keepdims=True)


def fit_log_odds(
    features: np.ndarray, mixing: np.ndarray, y: np.ndarray, C: float, weights: Any = None
) -> np.ndarray:
    """An affine map of the features, learned from the mixtures of their means in `mixing`."""
    basis = np.kron(mixing.T, np.eye(WIDTH, dtype=np.float32))
    X = features @ basis
    mean, scale = X.mean(0), np.sqrt(X.var(0).sum())
    fit = LogisticRegression(C=C / len(X), max_iter=500).fit((X - mean) / scale, y, weights)
    coefficients = fit.coef_[0] / scale
    return np.append(basis @ coefficients, fit.intercept_[0] - mean @ coefficients)


def fit_state(views: Views) -> np.ndarray:
    """The log odds of open against closed, from the doorway's middle."""
    is_door = views.states != NO_DOOR
    states = views.states[is_door]
    weights, is_open = np.where(states == AJAR, AJAR_WEIGHT, 1), states == OPEN
    weights[is_open] *= weights[~is_open].sum() / is_open.sum()
    return fit_log_odds(views.features[is_door], MIDDLE, is_open, STATE_C, weights)


def fit_doorway(views: Views) -> np.ndarray:
    """The log odds that a crop is that of a doorway, as the mean of two.

    One goes by what the crop shows. The other goes by how its parts differ from the whole, which
    changes little between simulated and real pictures.
    """
    X, is_door = views.features, views.states != NO_DOOR
    content = fit_log_odds(X, PARTS, is_door, DOORWAY_C)
    return (content + fit_log_odds(X, PARTS - WHOLE, is_door, CONTRAST_C)) / 2


def fit_head(views: Views) -> Head:
    """The vector has:

    - a score for open against closed;
    - a score that is 0 for a doorway, and takes any other crop far from every example;
    - the principal components, which tell one door from another, so that a door can be corrected;
    - a constant, so that the scores keep their size in a unit vector.
    """
    no_doorway = -fit_doorway(views)
    no_doorway[-1] += MIN_DOORWAY
    scores = np.column_stack([STATE_SLOPE * fit_state(views), NO_DOORWAY_SLOPE * no_doorway])
    width = MIDDLE.shape[0] * WIDTH
    pca = PCA(COMPONENTS, svd_solver="full").fit(views.features[views.states != NO_DOOR, :width])
    components = pca.components_.T / np.sqrt(pca.explained_variance_.sum())
    projection = np.zeros((len(scores) + 2, COMPONENTS + 3), np.float16)
    projection[-3, 0] = STATE_SIZE
    projection[-2:, 1] = NO_DOORWAY_SIZE / 2
    projection[:width, 2:-1], projection[-1, 2:-1] = components, -pca.mean_ @ components
    projection[-1, -1] = CONSTANT
    return Head(scores.astype(np.float32), projection)


def taught_by(views: Views, head: Head) -> dict[str, np.ndarray]:
    """Clear examples only. A doubtful one, such as a hidden door, would make its like doubtful."""
    labels = np.array([label_of(state) for state in views.states])
    log_odds = affine(views.features, head.scores) / (STATE_SLOPE, NO_DOORWAY_SLOPE)
    own = np.where(labels == OPEN, log_odds[:, 0], -log_odds[:, 0])
    rows = np.flatnonzero((labels != NO_DOOR) & (own > MARGIN) & (log_odds[:, 1] < -MARGIN))
    rows = rows[even_sample(EXAMPLES, labels[rows])]
    X = vectors(views.features[rows], head).astype(np.float16)
    return {**head._asdict(), "X": X, "y": labels[rows], "grids": views.grids[rows]}


@click.command(context_settings={"show_default": True})
@click.option("--doors", default=800, type=click.IntRange(14), help="Their seeds count from 0.")
@click.option("--out", default=SHIPPED, type=click.Path(dir_okay=False, path_type=Path))
def main(doors: int, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (network := Path(scratch) / "features.onnx").write_bytes(doorway_encoder(load_weights()))
        encoder = get_encoder(str(network))
    views = render(encoder, range(doors))
    head = fit_head(views)
    with Studio() as studio:
        view, *_ = studio.views(0)
    picture = cv2.resize(view.rgb, DOORWAY_SIZE, interpolation=cv2.INTER_AREA)
    vector = vectors(encoder.from_rgb(picture), head)
    np.savez_compressed(out, **taught_by(views, head), check_picture=picture, check_vector=vector)
    click.echo(f"Wrote {out}, {out.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
