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


@compiled_methods
class AtRandom(NamedTuple):
    ranking: Any
    sides: Array  # the positions on the left, and those on the right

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
        n, sums, width = len(rows), pool.sums, search.width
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

            for i in range(len(values) if search.variant == MISSING_LEFT else 0):
                values[i] = low if values[i] != values[i] else values[i]
            n_left = 0
            for i in range(len(values)):
                self.sides[0, n_left] = self.sides[1, i - n_left] = positions[i]
                n_left += values[i] <= cut
            # Sum one side: that without the unlisted zeros, or else the smaller.
            sums_right = cut >= 0 if len(values) < n else 2 * n_left > n
            side = self.sides[int64(sums_right)][
                : len(values) - int64(n_left) if sums_right else int64(n_left)
            ]
            if min(len(side), n - len(side)) < search.min_rows:
                continue
            for lane in range(0, width, LANES):
                simd.store(sums, lane, simd.spread(0.0, 1, LANES))
            for output in range(search.n_outputs):
                for position in side:
                    targets.deposit(sums, 0, targets.contribution(output, position))
            weight = 0.0
            for lane in range(width):
                sums[lane] = (
                    sums_right * pool.lanes.totals[lane] + (1 - 2 * sums_right) * sums[lane]
                )
                weight += sums[lane] * pool.lanes.weighing[lane]
            if offer_sums(targets, sums, weight, pool.lanes, search, node):
                node.threshold = cut
                record_ranks(self.ranking, space, node, n_ranks, subset)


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
    low = min(simd.spread(np.inf, 1, LANES), other)
    high, check = max(simd.spread(-np.inf, 1, LANES), other), simd.spread(0.0, 1, LANES)
    whole = len(values) & -LANES
    for i in range(0, whole, LANES):
        four = simd.load(values, i, LANES)
        low, high, check = min(low, four), max(high, four), check + (four - four)
    for i in range(whole, len(values)):
        one = simd.load(values, i, 1)
        low, high, check = min(low, one), max(high, one), check + (one - one)
    return simd.smallest(low), simd.largest(high), simd.total(check) != 0
