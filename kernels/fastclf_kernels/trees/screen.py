"""Ruling out thresholds without sorting.

One pass fills a histogram for each feature. The cost of a split between two bins is then known, and
that of any split inside a bin has a lower bound. Only bins whose bound can match the best known
cost are left for the scan. So the bins decide how much is sorted, and never which split wins.
"""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, kernel, map_spans, map_tasks, round_up, simd
from fastclf_kernels.runtime.threads import spans
from fastclf_kernels.trees.criteria import Criterion, split_cost
from fastclf_kernels.trees.scan import Ranges, Targets, whole_ranges

LANES = simd.DOUBLES
_HIGH, _NEGATED_LOW, _WEIGHTS = 0, 1, 2  # the fields of a bin; there is a weight for each class
_ROUNDS = (8, 256), (1024, 4096)  # the fewest and most bins of each
_WORTH_A_ROUND = 0.05  # the share of values left to sort at which that costs more than binning all
_ROWS_PER_FIELD = 4
_SAMPLE_ROWS = 255
_CACHED_BYTES = 256 << 10  # of histograms that one pass over some of the features fills
_SIGNS = np.array([1.0, -1.0])


class _Binning(NamedTuple):
    """bin = slope * squash((x - centre) * scale) + intercept, where squash is like asinh.

    That never decreases with x, and spreads both light and heavy tails over the bins.
    """

    centres: Array
    scales: Array
    slopes: Array
    intercepts: Array


def screen(X: Array, targets: Targets, criterion: Criterion) -> tuple[Array, Array, Ranges]:
    """Narrow the search to some columns, given as a matrix and by number, and to ranges in those.

    A first round has few enough bins to stay in cache. If it leaves much to sort, the columns that
    are still open get a second, with finer bins.
    """
    n_rows, n_features = X.shape
    numbers, ranges, open_share = np.arange(n_features), whole_ranges(n_features), 1.0
    affordable = n_rows // (_ROWS_PER_FIELD * (_WEIGHTS + criterion.n_classes))
    for fewest, most in _ROUNDS:
        if affordable < fewest or open_share < _WORTH_A_ROUND or not len(ranges.features):
            break
        ranges, open_bins = _screen_once(X, targets, criterion, min(affordable, most))
        if 2 * len(ranges.features) <= X.shape[1]:  # later passes then read a fraction of the data
            X, numbers = _take_columns(X, ranges.features), numbers[ranges.features]
            ranges = ranges._replace(features=np.arange(len(numbers)))
        open_share = open_bins / max(X.shape[1], 1)
    return X, numbers, ranges


def _take_columns(X: Array, features: Array) -> Array:
    taken = np.empty((len(X), len(features)), X.dtype)
    map_spans(
        lambda a, b: np.take(X[a:b], features, 1, taken[a:b], "clip"), len(X), 5.0 * len(features)
    )
    return taken


def _screen_once(
    X: Array, targets: Targets, criterion: Criterion, n_bins: int
) -> tuple[Ranges, float]:
    """The ranges that hold the best split, and roughly how many whole columns they amount to."""
    n_rows, n_features = X.shape
    binning = _choose_binning(X, n_bins)
    costs, bounds, lows, highs = np.empty((4, n_features, n_bins))
    shape = n_bins + 1, _WEIGHTS + criterion.n_classes  # the last bin is for missing values
    width = round_up(_CACHED_BYTES // (8 * shape[0] * shape[1]) + 1, 8)
    groups = [slice(j, min(j + width, n_features)) for j in range(0, n_features, width)]
    row_ns = 4 + 2.0 * min(width, n_features)
    row_spans = spans(n_rows, row_ns, most=max(1, min(8 // len(groups), n_rows // (64 * n_bins))))

    def fill(group: slice, rows: tuple[int, int]) -> Array:
        bins = np.zeros((group.stop - group.start, *shape))
        bins[..., :_WEIGHTS] = -np.inf
        _fill(X, targets, binning, group.start, *rows, np.empty(width), bins)
        return bins

    def judge(group: slice) -> None:
        parts = np.array(map_tasks(lambda rows: fill(group, rows), row_spans))
        highs[group], negated = np.moveaxis(parts[:, :, :-1, :_WEIGHTS].max(axis=0), -1, 0)
        lows[group] = -negated
        weights = np.ascontiguousarray(parts[..., _WEIGHTS:].sum(axis=0))
        space = np.empty((2, criterion.n_classes))
        _judge(weights, targets.totals, criterion, space, costs[group], bounds[group])

    map_tasks(judge, groups)
    ranges = _open_ranges(costs, bounds, lows, highs, targets.tolerance)
    lows, highs = lows[ranges.features], highs[ranges.features]
    is_unsorted = (ranges.lows[:, None] <= lows) & (lows < highs) & (highs <= ranges.highs[:, None])
    return ranges, np.count_nonzero(is_unsorted) / n_bins


def _choose_binning(X: Array, n_bins: int) -> _Binning:
    rows = np.random.default_rng(0).integers(len(X), size=min(_SAMPLE_ROWS, 2 * n_bins))
    sample = np.sort(X[rows].T.astype(np.float64), axis=1)  # NaN comes last
    last = np.maximum(np.isfinite(sample).sum(axis=1, keepdims=True) - 1, 0)
    quantiles = np.take_along_axis(sample, last * [0, 1, 2, 3, 4] // 4, axis=1)
    low, lower, centre, upper, high = np.nan_to_num(quantiles).T
    with np.errstate(all="ignore"):
        spread = np.where(upper > lower, upper - lower, (high - low) / 8)
        scale = (1 / np.where(spread > 0, spread, 1.0)).clip(1e-300, 1e300)
        below, above = (
            np.log2(1 + gap * scale).clip(0, 1000) + 0.25 for gap in (centre - low, high - centre)
        )
    slope = n_bins / (below + above)
    return _Binning(*(np.append(a, np.zeros(LANES)) for a in (centre, scale, slope, slope * below)))


@kernel
def _fill(
    X: Array,
    targets: Targets,
    binning: _Binning,
    first: int,
    start: int,
    stop: int,
    places: Array,
    bins: Array,
) -> None:
    """Add some rows to the histograms of the features from `first` on."""
    width, missing, n_fields = bins.shape[0], bins.shape[1] - 1, bins.shape[2]
    for i in range(start, stop):
        weight, field, row = (
            targets.weight(i),
            _WEIGHTS + targets.labels[i],
            i * X.shape[1] + first,
        )
        if weight == 0:
            continue
        for j in range(0, width, LANES):
            simd.prefetch(X, row + j + 8 * X.shape[1])
            x = simd.widen(simd.load_first(X, row + j, min(LANES, width - j), LANES))
            gap = x - simd.load(binning.centres, first + j, LANES)
            size = simd.rough_log2(abs(gap) * simd.load(binning.scales, first + j, LANES) + 1.0)
            place = simd.where(gap, size, -size) * simd.load(binning.slopes, first + j, LANES)
            place += simd.load(binning.intercepts, first + j, LANES)
            simd.store(
                places, j, simd.where(abs(x) + 1.0, min(max(place, 0.0), missing - 1), missing)
            )
        for j in range(width):
            at = (j * (missing + 1) + int(places[j])) * n_fields
            ends = simd.load(X, row + j, 1) * simd.load(_SIGNS, 0, 2)
            # Adding 0 stops LLVM from making this a masked store, which is slow on AMD processors.
            simd.store(bins, at, max(simd.load(bins, at, 2), ends) + 0.0)
            simd.store(bins, at + field, simd.load(bins, at + field, 1) + weight)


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
    is_filled, is_last = lows <= highs, highs == highs.max(axis=1, keepdims=True)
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
