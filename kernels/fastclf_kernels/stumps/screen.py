"""Ruling out thresholds without sorting.

One pass fills a histogram for each feature. The cost of a split between two bins is then known, and
that of any split inside a bin has a lower bound. Only bins whose bound can match the best known
cost are left for the scan. So the bins decide how much is sorted, and never which split wins.
"""

import numpy as np

from fastclf_kernels.runtime import Array, inline, kernel, map_spans, map_tasks
from fastclf_kernels.stumps.histograms import affordable_bins, feature_groups, histograms
from fastclf_kernels.stumps.scan import Ranges, Targets, whole_ranges
from fastclf_kernels.trees.criteria import Criterion, split_cost

_ROUNDS = (8, 256), (1024, 4096)  # the fewest and most bins of each
_WORTH_A_ROUND = 0.05  # the share of values left to sort at which that costs more than binning all
_FEW_COLUMNS = 8  # `take` is slow on short rows


def can_screen(n_rows: int, n_classes: int) -> bool:
    return affordable_bins(n_rows, n_classes) >= _ROUNDS[0][0]


def screen(X: Array, targets: Targets, criterion: Criterion) -> tuple[Array, Array, Ranges]:
    """Narrow the search to some columns, given as a matrix and by number, and to ranges in those.

    A first round has few enough bins to stay in cache. If it leaves much to sort, the columns that
    are still open get a second, with finer bins.
    """
    n_rows, n_features = X.shape
    numbers = np.arange(n_features)
    ranges = whole_ranges(n_features)
    open_share = 1.0
    affordable = affordable_bins(n_rows, criterion.n_classes)
    for fewest, most in _ROUNDS:
        if affordable < fewest or open_share < _WORTH_A_ROUND or not len(ranges.features):
            break
        ranges, open_bins = _screen_once(X, targets, criterion, min(affordable, most))
        if 2 * len(ranges.features) <= X.shape[1]:  # later passes then read a fraction of the data
            X = _take_columns(X, ranges.features)
            numbers = numbers[ranges.features]
            ranges = ranges._replace(features=np.arange(len(numbers)))
        open_share = open_bins / max(X.shape[1], 1)
    return X, numbers, ranges


def _take_columns(X: Array, features: Array) -> Array:
    taken = np.empty((len(X), len(features)), X.dtype)

    def task(start: int, stop: int) -> None:
        if len(features) > _FEW_COLUMNS:
            np.take(X[start:stop], features, axis=1, out=taken[start:stop], mode="clip")
            return
        for k, j in enumerate(features):
            taken[start:stop, k] = X[start:stop, j]

    map_spans(task, len(X), 4.0 * len(features), most=64)
    return taken


def _screen_once(
    X: Array, targets: Targets, criterion: Criterion, n_bins: int
) -> tuple[Ranges, float]:
    """The ranges that hold the best split, and roughly how many whole columns they amount to."""
    costs, bounds, lows, highs = np.empty((4, X.shape[1], n_bins))

    def judge(group: slice) -> None:
        lows[group], highs[group], weights = histograms(X, targets, group, n_bins)
        space = np.empty((2, criterion.n_classes))
        _judge(weights, targets.totals, criterion, space, costs[group], bounds[group])

    map_tasks(judge, feature_groups(X.shape[1], n_bins, criterion.n_classes))
    ranges = _open_ranges(costs, bounds, lows, highs, targets.tolerance)
    lows, highs = lows[ranges.features], highs[ranges.features]
    is_unsorted = (ranges.lows[:, None] <= lows) & (lows < highs) & (highs <= ranges.highs[:, None])
    return ranges, np.count_nonzero(is_unsorted) / n_bins


@kernel
def _judge(
    weights: Array, totals: Array, criterion: Criterion, space: Array, costs: Array, bounds: Array
) -> None:
    """The cost of a split just after each bin, and a lower bound for any split inside it."""
    left, right = space[0], space[1]
    for j in range(len(weights)):
        missing, n_sides = weights[j, -1], 1
        for k in range(len(totals)):
            n_sides = 2 if missing[k] > 0 else n_sides
        for missing_left in range(n_sides):
            for k in range(len(totals)):
                left[k] = missing[k] * missing_left
            for b in range(costs.shape[1]):
                for k in range(len(totals)):
                    right[k] = max(totals[k] - left[k] - weights[j, b, k], 0.0)
                bound = _bound(criterion, left, weights[j, b], right)
                for k in range(len(totals)):
                    left[k] += weights[j, b, k]
                cost = split_cost(criterion, left, totals)
                costs[j, b] = min(cost, costs[j, b]) if missing_left else cost
                bounds[j, b] = min(bound, bounds[j, b]) if missing_left else bound


@inline
def _bound(criterion: Criterion, left: Array, inside: Array, right: Array) -> float:
    """The least that a split can cost, however the weights `inside` are shared between the sides.

    A side's cost is concave. So a row adds at least as much, per unit of weight, as it would if the
    whole bin were of its class and joined that side. Each class is sent where that is less.
    """
    left_summary = left_weight = right_summary = right_weight = size = 0.0
    for k in range(len(inside)):
        left_summary = criterion.include(left_summary, 0.0, left[k])
        right_summary = criterion.include(right_summary, 0.0, right[k])
        left_weight, right_weight = left_weight + left[k], right_weight + right[k]
        size += inside[k]
    left_cost = criterion.cost(left_summary, left_weight)
    right_cost = criterion.cost(right_summary, right_weight)
    bound = left_cost + right_cost
    for k in range(len(inside)):
        if inside[k] > 0:
            grown_left = criterion.include(left_summary, left[k], left[k] + size)
            grown_right = criterion.include(right_summary, right[k], right[k] + size)
            on_left = criterion.cost(grown_left, left_weight + size) - left_cost
            on_right = criterion.cost(grown_right, right_weight + size) - right_cost
            bound += inside[k] / size * min(on_left, on_right)
    return bound


def _open_ranges(
    costs: Array, bounds: Array, lows: Array, highs: Array, tolerance: float
) -> Ranges:
    """For each feature, the span of the bins in which, or just after which, the winner may lie."""
    # After a feature's last value nothing may lie to the right, so that cost may be no split's.
    is_filled = lows <= highs
    is_last = highs == highs.max(axis=1, keepdims=True)
    known = np.where(is_filled & ~is_last, costs, np.inf)
    best = known.min()
    least = np.where(lows < highs, bounds, costs)
    # Up to the first split that reaches the best cost a tie would win. After it, only a gain would.
    is_open = least < best - tolerance / 2
    leader = int((known <= best + tolerance / 2).argmax()) if np.isfinite(best) else known.size
    is_open.flat[: leader + 1] = least.flat[: leader + 1] <= best + 2 * tolerance
    is_open &= is_filled
    features = np.flatnonzero(is_open.any(axis=1))
    low = np.where(is_open, lows, np.inf).min(axis=1)
    high = np.where(is_open, highs, -np.inf).max(axis=1)
    return Ranges(features, low[features], high[features])
