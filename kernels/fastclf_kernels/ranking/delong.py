"""The variance of ROC areas, by DeLong's method.

A row's *placement* is the share of the other class that it beats, with ties as half. The area is
the mean placement of either class, and its variance is the sum of those two means' variances.
Weights count repeated rows.
"""

import numpy as np

from fastclf_kernels.ranking.sweep import Curve
from fastclf_kernels.runtime import Array, map_tasks


def area_and_variance(curve: Curve) -> tuple[float, float]:
    counts = np.array([np.diff(running) for running in curve[1:]])
    return _mean_and_variance(_placements(counts), counts)


def paired_areas(
    is_positive: Array, scores: tuple[Array, Array], weights: Array | None
) -> tuple[float, float, float]:
    """The areas of two scores of the same rows, and the variance of their difference."""
    weights = np.ones(len(is_positive)) if weights is None else weights

    def of_rows(values: Array) -> Array:
        levels, level = np.unique(-values, return_inverse=True)
        cells = level + len(levels) * is_positive
        counts = np.bincount(cells, weights, 2 * len(levels)).reshape(2, -1)
        return np.asarray(_placements(counts).reshape(-1)[cells])

    first, second = map_tasks(of_rows, scores)
    areas = [float(np.average(side, weights=weights)) for side in (first, second)]
    by_class = np.array([weights * ~is_positive, weights * is_positive])
    return areas[0], areas[1], _mean_and_variance(first - second, by_class)[1]


def _placements(counts: Array) -> Array:
    """For each class and falling level of score, given the weight of each class there."""
    above = (counts.cumsum(axis=1) - counts / 2) / counts.sum(axis=1, keepdims=True)
    return np.array([above[1], 1 - above[0]])


def _mean_and_variance(placements: Array, counts: Array) -> tuple[float, float]:
    totals = counts.sum(axis=1)
    mean = (placements * counts).sum(axis=1)[1] / totals[1]
    squares = ((placements - mean) ** 2 * counts).sum(axis=1)
    return float(mean), float((squares / (totals * (totals - 1))).sum())
