"""The exact search: sort a feature's values, and try a threshold after each distinct one."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, inline, kernel, map_spans, uint64
from fastclf_kernels.sorting import SortSpace, sort_pairs, sort_space
from fastclf_kernels.stumps.columns import Columns
from fastclf_kernels.trees.criteria import Criterion, split_cost

_BELOW, _REST, _MISSING = range(3)


@compiled_methods
class Targets(NamedTuple):
    labels: Array
    weights: Array  # a row of weight 0 is not there; a single weight stands for every row's
    totals: Array  # the weight of each class
    n_present: int  # rows with any weight
    tolerance: float  # costs this close differ by rounding alone, and count as tied

    def weight(self, i: int) -> float:
        weight: float = self.weights[uint64(min(i, len(self.weights) - 1))]
        return weight


class Ranges(NamedTuple):
    """Where to look: for each of some features, the lowest and highest threshold to try."""

    features: Array
    lows: Array
    highs: Array


def whole_ranges(n_features: int) -> Ranges:
    return Ranges(np.arange(n_features), np.full(n_features, -np.inf), np.full(n_features, np.inf))


class Splits(NamedTuple):
    """The best split in each range. Its cost is infinite if there is none."""

    costs: Array
    thresholds: Array
    missing_left: Array


class _Space(NamedTuple):
    values: Array
    rows: Array  # -1 stands for all the rows that a sparse column leaves out
    sums: Array  # class weights: below the threshold, of the rest, and missing
    unlisted: Array
    joined: Array
    sorting: SortSpace


def scan(
    columns: Columns, targets: Targets, criterion: Criterion, ranges: Ranges, feature_ns: float
) -> Splits:
    count = len(ranges.features)
    n_rows = len(targets.labels)
    n_classes = criterion.n_classes
    splits = Splits(np.full(count, np.inf), np.empty(count), np.zeros(count, bool))

    def task(start: int, stop: int) -> None:
        entries = np.empty(n_rows + 1), np.empty(n_rows + 1, np.int32)
        sums = np.empty((5, n_classes))
        space = _Space(*entries, sums[:3], sums[3], sums[4], sort_space(*entries, n_rows + 1))
        _scan(columns, targets, criterion, ranges, space, splits, start, stop)

    map_spans(task, count, feature_ns, most=16)
    return splits


@kernel
def _scan(
    columns: Columns,
    targets: Targets,
    criterion: Criterion,
    ranges: Ranges,
    space: _Space,
    splits: Splits,
    start: int,
    stop: int,
) -> None:
    values, left = space.values, space.sums[_BELOW]
    for r in range(start, stop):
        count, n_above, n_missing = _gather(
            columns, ranges.features[r], ranges.lows[r], ranges.highs[r], targets, space
        )
        sort_pairs(values, space.rows, 0, count, space.sorting)
        for at in range(count):
            i = space.rows[at]
            if i >= 0:
                left[targets.labels[i]] += targets.weight(i)
            else:
                for k in range(len(left)):
                    left[k] += space.unlisted[k]
            if at + 1 < count and values[at + 1] == values[at]:
                continue

            # The largest value of all is a threshold only to part the missing rows from the rest.
            is_largest = at + 1 == count and n_above == 0
            if n_missing > 0 and not is_largest:
                for k in range(len(left)):
                    space.joined[k] = left[k] + space.sums[_MISSING, k]
                _consider(criterion, space.joined, targets, splits, r, values[at], True)
            if n_missing > 0 or not is_largest:
                _consider(criterion, left, targets, splits, r, values[at], False)


@inline
def _consider(
    criterion: Criterion,
    left: Array,
    targets: Targets,
    splits: Splits,
    r: int,
    threshold: float,
    missing_left: bool,
) -> None:
    cost = split_cost(criterion, left, targets.totals)
    if cost < splits.costs[r] - targets.tolerance:
        splits.costs[r] = cost
        splits.thresholds[r] = threshold
        splits.missing_left[r] = missing_left


@inline
def _gather(
    columns: Columns, j: int, low: float, high: float, targets: Targets, space: _Space
) -> tuple[int, int, int]:
    """List the entries in range, and sum the others. Returns how many are in it, above, missing."""
    for k in range(len(targets.totals)):
        space.sums[_BELOW, k] = space.sums[_REST, k] = space.sums[_MISSING, k] = 0.0
    count = n_above = n_missing = n_listed = 0
    start, stop = columns.reach(j)
    for at in range(start, stop):
        i, entry = columns.item(j, at)
        value: float = np.float64(entry)
        weight = targets.weight(i)
        if weight > 0:
            is_missing = np.isnan(value)
            side = uint64((value >= low) + _MISSING * is_missing)
            space.sums[side, uint64(targets.labels[uint64(i)])] += weight
            space.values[uint64(count)], space.rows[uint64(count)] = value, i
            count += (low <= value) & (value <= high)
            n_above = n_above + (value > high)
            n_missing = n_missing + is_missing
            n_listed = n_listed + 1

    if n_listed < targets.n_present:  # a sparse column, whose range is never narrowed
        for k in range(len(targets.totals)):
            listed = space.sums[_REST, k] + space.sums[_MISSING, k]
            space.unlisted[k] = max(targets.totals[k] - listed, 0.0)
        space.values[count], space.rows[count] = 0.0, -1
        count += 1
    return count, n_above, n_missing
