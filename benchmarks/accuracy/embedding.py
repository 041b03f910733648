"""Many different doors through an image network.

    python -m benchmarks.accuracy.embedding dinov2-small.onnx

The episodes and the logistic probe are those of ../shared/yardsticks/accuracy.py.
"""

from __future__ import annotations

import runpy

import click
import numpy as np

from benchmarks.photos import SHARED, balanced_percent, load_photos, show_table, with_interval
from tc_perception import TCClassifier
from tc_perception.labels import UNKNOWN


@click.command()
@click.argument("network", type=click.Path(exists=True, dir_okay=False))
@click.option("--episodes", default=30, type=click.IntRange(2))
def main(network: str, episodes: int) -> None:
    """Balanced percentages on doors/many_doors, with 95% intervals over the episodes."""
    encoder = f"onnx:{network}"
    X, y, groups = load_photos("doors/many_doors", encoder)
    yardstick = runpy.run_path(str(SHARED / "yardsticks" / "accuracy.py"))
    rows = []
    for shots in (5, 50):
        figures = []
        for taught, tested in yardstick["episodes"](y, groups, shots, episodes):
            truth = y[tested]
            probe = yardstick["PEERS"]["logistic"]().fit(X[taught], y[taught])
            found = TCClassifier(encoder).fit(X[taught], y[taught]).assess(X[tested])
            wrong, sure = found.guesses != truth, found.labels != UNKNOWN
            hits = wrong, probe.predict(X[tested]) != truth, sure, sure & wrong
            figures.append([balanced_percent(hit, truth) for hit in hits])
        rows.append([str(shots), *map(with_interval, np.transpose(figures))])
    show_table(["Shots", "Error", "Probe's error", "Confident", "Confident and wrong"], rows)


if __name__ == "__main__":
    main()
