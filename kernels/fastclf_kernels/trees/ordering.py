"""Sorting one feature's values at a node, with few branches that a processor could not foresee."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, int64, simd
from fastclf_kernels.sorting import SortSpace, sort_pairs, sort_space

_FEW = 40  # values, each of which is compared with all the others
_LANES = 8
_MOVES = 12  # for each value, before an insertion sort gives up
PADDING = _LANES  # that the values need after them


class Sorter(NamedTuple):
    values: Array
    positions: Array
    places: Array
    counts: Array
    fallback: SortSpace | None  # None if every node is small


def new_ordering(n_rows: int, is_small: bool) -> Sorter:
    values, positions = np.empty(n_rows), np.empty(n_rows, np.int32)
    places = np.empty(n_rows + PADDING, np.int32)
    counts = np.empty(2 * n_rows + 2, np.int32)
    fallback = None if is_small else sort_space(values, positions, n_rows)
    return Sorter(values, positions, places, counts, fallback)


@inline
def put_in_order(ordering: Sorter, values: Array, n: int) -> None:
    """Sort `values[:n]`, which hold no NaN, into the ordering. Ties keep their order."""
    if not _by_buckets(ordering, values, n, ordering.fallback):
        for i in range(0, n, _LANES):
            own = simd.load(values, i, _LANES)
            below = simd.spread(0.0, 1, _LANES)
            for other in range(n):
                below += simd.where(own - simd.load(values, other, 1), 1.0, 0.0)
            simd.store_integers(ordering.places, i, below)
        for i in range(n):
            ordering.counts[i] = i
        _deal(ordering, values, n)


@inline
def _deal(ordering: Sorter, values: Array, n: int) -> None:
    for i in range(n):
        place = ordering.places[i]
        at = ordering.counts[place]
        ordering.values[at], ordering.positions[at] = values[i], i
        ordering.counts[place] += 1


@inline
def _by_buckets(ordering: Sorter, values: Array, n: int, fallback: SortSpace | None) -> bool:
    """Deal many values into equal intervals, which leaves an insertion sort little to do."""
    if fallback is None:  # decided at compile time
        return False
    if n <= _FEW:
        return False
    ordered, positions, places, counts, _ = ordering
    low, high = np.inf, -np.inf
    for i in range(n):
        low = min(low, values[i])
        high = max(high, values[i] if values[i] < np.inf else -np.inf)
    last, scale = 2 * n, (2 * n - 1) / (high - low)
    for place in range(last + 1):
        counts[place] = 0
    for i in range(n):
        offset = (values[i] - low) * scale
        places[i] = int64(offset if 0 <= offset < last else last * (values[i] > low))
    for i in range(n):
        counts[places[i]] += 1
    start = 0
    for place in range(last + 1):
        counts[place], start = start, start + counts[place]
    _deal(ordering, values, n)

    n_moves = 0
    for i in range(1, n):
        if ordered[i] < ordered[i - 1]:
            value, position, at = ordered[i], positions[i], i
            while at > 0 and ordered[at - 1] > value:
                ordered[at], positions[at] = ordered[at - 1], positions[at - 1]
                at -= 1
            ordered[at] = value
            positions[at] = position
            n_moves = n_moves + i - int64(at)
            if n_moves > _MOVES * n:
                sort_pairs(ordered, positions, 0, n, fallback)
                break
    return True
