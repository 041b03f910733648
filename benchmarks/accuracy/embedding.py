"""Many different doors through an image network.

python -m benchmarks.accuracy.embedding dinov2-small.onnx
"""

from __future__ import annotations

from itertools import islice

import click
import numpy as np

from benchmarks.accuracy.real_doors import PEERS, across_groups
from benchmarks.photos import balanced_percent, load_photos, show_table, with_interval
from tc_perception import TCClassifier
from tc_perception.labels import UNKNOWN


@click.command()
@click.argument("network", type=click.Path(exists=True, dir_okay=False))
@click.option("--episodes", default=30, type=click.IntRange(2))
def main(network: str, episodes: int) -> None:
    """Balanced percentages on doors/many_doors, with 95% intervals over the episodes."""
    encoder = f"onnx:{network}"
    photos, rng = load_photos("doors/many_doors", encoder), np.random.default_rng(0)
    rows = []
    for shots in (5, 50):
        figures = []
        for taught, (X, truth, _) in islice(across_groups(photos, rng, shots), episodes):
            probe = PEERS["logistic"].fit(taught.X, taught.y)
            found = TCClassifier(encoder).fit(taught.X, taught.y).assess(X)
            wrong, sure = found.guesses != truth, found.labels != UNKNOWN
            hits = wrong, probe.predict(X) != truth, sure, sure & wrong
            figures.append([balanced_percent(hit, truth) for hit in hits])
        rows.append([str(shots), *map(with_interval, np.transpose(figures))])
    show_table(["Shots", "Error", "Probe's error", "Confident", "Confident and wrong"], rows)


if __name__ == "__main__":
    main()
