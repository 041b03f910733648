"""The default method's use of task clusters: a mix of the metrics of the related ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tc_perception.learning.clustering.clusters import TaskClusters
from tc_perception.learning.clustering.metric import scatter_weights, separation
from tc_perception.learning.distances import centred
from tc_perception.learning.examples import Examples
from tc_perception.learning.features import FeatureExtractor
from tc_perception.learning.splits import even_sample

# The gain in log r(t) that chance can give, times the square root of the number of examples.
SIGNIFICANCE_MARGIN = 0.22
# The gain at which the clusters together get half of the weight.
HALF_SHARE_GAIN = 0.05
COMPARED_ROWS = 200
# The share of the metric of tasks that were selected by their prior.
SELECTED_SHARE = 0.5


class ClusterMix(NamedTuple):
    """A factor on each feature's weight, and each cluster's share in it, by title.

    `leaks` says that one of those clusters was learned from some of the examples at hand.
    `tasks` are their members, by falling share.
    """

    factors: np.ndarray | float = 1.0
    shares: dict[str, float] = {}  # noqa: RUF012
    leaks: bool = False
    tasks: tuple[int, ...] = ()

    def apply(self, weights: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The weights times the factors, scaled to leave the mean distance as it was."""
        mixed, variance = weights * self.factors, centred(features).var(0) + 1e-12
        return (mixed * (weights @ variance) / (mixed @ variance)).astype(np.float32)


def metric_of_tasks(clusters: TaskClusters, tasks: list[int]) -> ClusterMix:
    """For tasks that are known to be related. Selecting again by r(t) would favour whatever tells
    the examples apart in their one light."""
    metric = scatter_weights(clusters.task_scatter[tasks].sum(0))
    return ClusterMix(1 - SELECTED_SHARE + SELECTED_SHARE * metric, tasks=tuple(tasks))


def mix_cluster_metrics(
    clusters: TaskClusters, T: int | None, examples: Examples, extractor: FeatureExtractor
) -> ClusterMix:
    """Mix the clusters that raise r(t) significantly over equal weights, by their gains."""
    rows = even_sample(COMPARED_ROWS, examples.codes, examples.groups)
    features, codes = extractor.balanced(examples.X[rows]), examples.codes[rows]
    candidates, seen = clusters.candidates(T), clusters.members @ clusters.tasks_holding(examples)
    gains = np.zeros(len(candidates))
    for index, cluster in enumerate(candidates):
        unseen = ~seen[cluster, rows]  # Exclude the cluster's training rows.
        if 1 < len(np.unique(codes[unseen])) < unseen.sum():  # r(t) needs a pair in one class.
            metric = clusters.cluster_metrics[cluster]
            mixed, equal = (
                separation(features[unseen], codes[unseen], weights) + 1e-9
                for weights in (metric, np.ones_like(metric))
            )
            gains[index] = np.log(mixed / equal) - SIGNIFICANCE_MARGIN / np.sqrt(unseen.sum())
    best = np.argsort(-gains)[: np.count_nonzero(gains > 0)]
    if not best.size:
        return ClusterMix()
    used, gains = candidates[best], gains[best]
    shares = gains**2 / (gains**2).sum() * gains[0] / (gains[0] + HALF_SHARE_GAIN)
    return ClusterMix(
        1 - shares.sum() + shares @ clusters.cluster_metrics[used],
        dict(zip(map(clusters.title, used), shares.tolist(), strict=True)),
        bool(seen[used].any()),
        tuple(np.nonzero(clusters.members[used])[1].tolist()),
    )
