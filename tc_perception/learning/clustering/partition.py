"""The partitions of the tasks that maximise J (eq. 10), for every number of clusters T.

    J = 1/N · Σₜ 1/|Aₜ| · Σ_{n, m in Aₜ} c[n, m]

A partition is an array that gives each task's cluster number.
"""

from __future__ import annotations

import numpy as np

EXACT_LIMIT = 14


def partition_score(transfer_matrix: np.ndarray, assignment: np.ndarray) -> float:
    """J: the mean accuracy when each task uses the metrics of its own cluster."""
    together = assignment[:, None] == assignment
    return float(np.mean((transfer_matrix * together).sum(1) / together.sum(1)))


def best_partitions(transfer_matrix: np.ndarray) -> np.ndarray:
    """Row T - 1 is the best partition into T clusters: exact up to 14 tasks, local above."""
    search = exact_partitions if len(transfer_matrix) <= EXACT_LIMIT else local_partitions
    return search(transfer_matrix)


def exact_partitions(transfer_matrix: np.ndarray) -> np.ndarray:
    """A dynamic programme over subsets, held as bit masks: O(3^N) steps for each T.

    The best split of a set into T clusters is some cluster that holds the set's highest task,
    with the best split of the rest into T - 1.
    """
    count = len(transfer_matrix)
    assignments = np.zeros((count, count), int)
    if count < 2:
        return assignments
    members = (np.arange(1 << count)[:, None] >> np.arange(count)) & 1
    worth = ((members @ transfer_matrix) * members).sum(1) / np.maximum(members.sum(1), 1)
    worth[0] = -np.inf
    cluster, rest = _splits(count)
    starts = np.searchsorted(cluster | rest, np.arange(1, (1 << count) + 1))
    cluster_worth = worth[cluster]
    best = [worth]
    for _ in range(count - 2):
        totals = np.maximum.reduceat(cluster_worth + best[-1][rest], starts[:-1])
        best.append(np.concatenate([[-np.inf], totals]))
    for row, assignment in enumerate(assignments):
        remaining = (1 << count) - 1
        for number in range(row, 0, -1):
            span = slice(starts[remaining - 1], starts[remaining])
            chosen = cluster[span][np.argmax(cluster_worth[span] + best[number - 1][rest[span]])]
            assignment[members[chosen] == 1] = number
            remaining ^= chosen
    return assignments


def _splits(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each set cut into (a cluster with its highest task, the rest), in the order of the sets."""
    left, right = np.zeros(1, np.int16), np.zeros(1, np.int16)
    clusters, rests = [], []
    for task in range(count):
        if task:
            bit = 1 << (task - 1)
            left, right = np.r_[left, left | bit, left], np.r_[right, right, right | bit]
        clusters.append(left | 1 << task)
        rests.append(right)
    cluster, rest = np.concatenate(clusters), np.concatenate(rests)
    order = np.argsort(cluster | rest, kind="stable")
    return cluster[order].astype(np.intp), rest[order].astype(np.intp)


def local_partitions(transfer_matrix: np.ndarray) -> np.ndarray:
    """From N clusters down to one: merge the best pair, then move single tasks while J rises."""
    affinity = (transfer_matrix + transfer_matrix.T) / 2
    assignment = np.arange(len(affinity))
    assignments = [assignment]
    while assignment.max() > 0:
        assignment = _improved(affinity, _merged(affinity, assignment))
        assignments.append(assignment)
    return np.array(assignments[::-1])


def _merged(affinity: np.ndarray, assignment: np.ndarray) -> np.ndarray:
    members = np.eye(assignment.max() + 1)[assignment]
    links, sizes = members.T @ affinity @ members, members.sum(0)
    inside = np.diag(links)
    gain = (inside[:, None] + inside + 2 * links) / (sizes[:, None] + sizes)
    gain -= (inside / sizes)[:, None] + inside / sizes
    np.fill_diagonal(gain, -np.inf)
    kept, dropped = np.unravel_index(gain.argmax(), gain.shape)
    return np.unique(np.where(assignment == dropped, kept, assignment), return_inverse=True)[1]


def _improved(affinity: np.ndarray, assignment: np.ndarray) -> np.ndarray:
    tasks, own = np.arange(len(affinity)), np.diag(affinity)
    while True:
        members = np.eye(assignment.max() + 1)[assignment]
        links, sizes = affinity @ members, members.sum(0)
        inside = (links * members).sum(0)
        joining = (inside + 2 * links + own[:, None]) / (sizes + 1) - inside / sizes
        left = inside[assignment] - 2 * links[tasks, assignment] + own
        leaving = left / np.maximum(sizes[assignment] - 1, 1) - (inside / sizes)[assignment]
        gain = joining + leaving[:, None]
        gain[tasks, assignment] = 0
        gain[sizes[assignment] == 1] = 0
        task, target = np.unravel_index(gain.argmax(), gain.shape)
        if gain[task, target] < 1e-12:
            return assignment
        assignment[task] = target
