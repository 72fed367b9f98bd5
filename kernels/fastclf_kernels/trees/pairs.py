"""Ruling out features at a tiny node, without sorting and without a branch.

Every row's value is tried as a threshold against every other row, four thresholds at a time. That
gives the criterion's quadratic bound, if one number describes a row: its target, or which of two
classes it has.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, simd
from fastclf_kernels.trees.ladder import LANES, Lanes, balance
from fastclf_kernels.trees.nodes import DENSE_DRAWS, Record

MOST_ROWS = 28


class Pairs(NamedTuple):
    values: Array  # by feature and position
    weights: Array
    excesses: Array
    bounds: Array  # by feature


def new_pairs() -> Pairs:
    values = np.zeros((DENSE_DRAWS, MOST_ROWS + LANES))
    return Pairs(values, np.empty(MOST_ROWS), np.empty(MOST_ROWS), np.empty(DENSE_DRAWS))


@inline
def bound_features(
    pairs: Pairs | None,
    features: Any,
    targets: Any,
    lanes: Lanes,
    search: Record,
    rows: Array,
    batch: Array,
) -> int:
    """Bound each feature's gain, if the node allows. Returns the place of the highest, or -1."""
    if pairs is None:  # decided at compile time
        return -1
    n, (values, weights, excesses, bounds) = len(rows), pairs
    if not (2 < n <= MOST_ROWS and len(batch) > 1 and search.is_one_number):
        return -1
    total = 0.0
    for i in range(n):
        weight, residual = targets.observation(i)
        weights[i], excesses[i], total = weight, weight * residual, total + weight
    for k in range(len(batch)):
        features.read(batch[k], rows, values[k])
        simd.store(values[k], n, simd.spread(np.inf, 1, LANES))

    leader, steepness = 0, lanes.steepnesses[0] + lanes.steepnesses[1]
    for k in range(len(batch)):
        own, top = values[k], simd.spread(0.0, 1, LANES)
        for i in range(0, n, LANES):
            cuts = simd.load(own, i, LANES)
            right = excess = simd.spread(0.0, 1, LANES)
            for other in range(n):
                gap = simd.load(own, other, 1) - cuts
                right += simd.where(gap, simd.load(weights, other, 1), 0.0)
                excess += simd.where(gap, simd.load(excesses, other, 1), 0.0)
            gains = excess * excess / balance(right, total)
            top = max(top, simd.where(abs(cuts) + 1.0, gains, np.inf))  # NaN may go either way
        bounds[k] = steepness * simd.largest(top)
        leader = k if bounds[k] > bounds[leader] + search.tolerance else leader
    return leader


@inline
def bound_of(pairs: Pairs | None, k: int) -> float:
    if pairs is None:
        return np.inf
    bound: float = pairs.bounds[k]
    return bound
