"""The search of extremely randomised trees: one threshold a feature, drawn within its range."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, inline, int64, simd
from fastclf_kernels.trees.categories import rank_categories, record_ranks
from fastclf_kernels.trees.ladder import LANES, offer_sums
from fastclf_kernels.trees.nodes import (
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_MISSING,
    Record,
    is_perfect,
    uniform,
)
from fastclf_kernels.trees.space import Space, mark_constant, turn_to

_WIDE = simd.DOUBLES
_STEPS = np.arange(float(_WIDE))


@compiled_methods
class AtRandom(NamedTuple):
    ranking: Any
    sides: Array  # the positions on the left, and those on the right
    terms: Array | None  # what each position adds to the first two lanes; None for sparse data

    def examine(
        self,
        features: Any,
        targets: Any,
        space: Space,
        node: Record,
        rows: Array,
        batch: Array,
        is_last: bool,
        subset: Array | None,
    ) -> None:
        search, columns, pool, entries = space
        n, sums = len(rows), pool.sums
        has_terms = _list_terms(self.terms, targets, search, n)
        for j in batch:
            if is_perfect(search, node):
                return
            turn_to(search, columns, j)
            values, positions = features.listing(j, rows, entries)
            n_ranks = rank_categories(self.ranking, targets, space, node, values, subset)
            low, high, has_missing = _extremes(values, 0.0 if len(values) < n else np.nan)
            if low > high or (low == high and not has_missing):
                mark_constant(columns[j], node)
                continue
            search.varies, cut = True, draw_cut(search, node, low, high, has_missing)

            for i in range(len(values) * has_missing):
                if values[i] != values[i]:
                    values[i] = low if search.variant == MISSING_LEFT else np.inf
            if has_terms:
                n_left = _sum_by_masks(self.terms, values, cut, sums)
            else:
                n_left = _sum_by_lists(self.sides, targets, space, values, positions, cut)
            if min(n_left, n - n_left) < search.min_rows:
                continue
            weight = 0.0
            for lane in range(search.width):
                weight += sums[lane] * pool.lanes.weighing[lane]
            if offer_sums(targets, sums, weight, pool.lanes, search, node):
                node.threshold = cut
                record_ranks(self.ranking, space, node, n_ranks, subset)


@inline
def _list_terms(terms: Array | None, targets: Any, search: Record, n: int) -> bool:
    """Returns whether two lanes say all, as they do for one number or for two classes."""
    if terms is None:  # decided at compile time
        return False
    for i in range(n * search.is_one_number):
        terms[0, i], terms[1, i] = targets.leading_lanes(i)
    return bool(search.is_one_number)


@inline
def _sum_by_masks(terms: Array | None, values: Array, cut: float, sums: Array) -> int:
    """Sum the left side, a vector of rows at a time. Returns how many it has."""
    if terms is None:
        return 0
    first = second = count = simd.spread(0.0, 1, _WIDE)
    for i in range(0, len(values), _WIDE):
        is_present = len(values) - i - simd.load(_STEPS, 0, _WIDE)
        given = simd.load_first(values, i, min(len(values) - i, _WIDE), _WIDE)
        is_left = simd.where(given - cut, 0.0, is_present)
        first += simd.where(is_left, simd.load(terms[0], i, _WIDE), 0.0)
        second += simd.where(is_left, simd.load(terms[1], i, _WIDE), 0.0)
        count += simd.where(is_left, 1.0, 0.0)
    sums[0] = simd.total(first)
    sums[1] = simd.total(second)
    sums[2] = 0.0
    sums[3] = 0.0
    return int64(simd.total(count))


@inline
def _sum_by_lists(
    sides: Array, targets: Any, space: Space, values: Array, positions: Array, cut: float
) -> int:
    """The same, from the side without the unlisted zeros, or else from the smaller one."""
    search, sums, totals = space.search, space.pool.sums, space.pool.lanes.totals
    n, n_left = int64(search.n_rows), 0
    for i in range(len(values)):
        sides[0, n_left] = sides[1, i - n_left] = positions[i]
        n_left += values[i] <= cut
    is_right = cut >= 0 if len(values) < n else 2 * n_left > n
    count = int64(len(values) - n_left if is_right else n_left)
    for lane in range(0, search.width, LANES):
        simd.store(sums, lane, simd.spread(0.0, 1, LANES))
    for output in range(search.n_outputs):
        for position in sides[int64(is_right)][:count]:
            targets.deposit(sums, 0, targets.contribution(output, position))
    for lane in range(search.width * is_right):
        sums[lane] = totals[lane] - sums[lane]
    return n - count if is_right else count


@inline
def draw_cut(search: Record, node: Record, low: float, high: float, has_missing: bool) -> float:
    """A threshold in [low, high) if they differ. This also draws the side for missing values."""
    search.variant = NO_MISSING
    if has_missing:
        is_left = low < high and uniform(search, node, 0) < 0.5
        search.variant = MISSING_LEFT if is_left else MISSING_RIGHT
    share = uniform(search, node, 1)
    cut = low * (1 - share) + high * share
    return cut if low <= cut < high else low


@inline
def _extremes(values: Array, other: float) -> tuple[float, float, bool]:
    """The least and greatest of the values and `other`, but for NaN; and whether a value is NaN."""
    low = min(simd.spread(np.inf, 1, _WIDE), other)
    high = max(simd.spread(-np.inf, 1, _WIDE), other)
    check = simd.spread(0.0, 1, _WIDE)
    for i in range(0, len(values), _WIDE):
        given = simd.load_first(values, i, min(len(values) - i, _WIDE), _WIDE)
        present = simd.where(len(values) - i - simd.load(_STEPS, 0, _WIDE), given, np.nan)
        low = min(low, present)
        high = max(high, present)
        check = check + (given - given)
    return simd.smallest(low), simd.largest(high), simd.total(check) != 0


def at_random(n_rows: int, ranking: Any, is_sparse: bool) -> AtRandom:
    terms = None if is_sparse else np.zeros((2, n_rows + _WIDE))
    return AtRandom(ranking, np.empty((2, n_rows), np.int32), terms)
