"""Examining a feature by sorting the node's rows, and trying a split after each.

That suits small nodes, nodes with many classes, and criteria that no histogram sums.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, inline, int64
from fastclf_kernels.trees.categories import rank_categories, record_ranks
from fastclf_kernels.trees.extra import draw_cut
from fastclf_kernels.trees.nodes import (
    MISSING_LEFT,
    MISSING_RIGHT,
    Record,
    gain_to_beat,
    offer,
)
from fastclf_kernels.trees.ordering import Sorter, new_ordering, put_in_order
from fastclf_kernels.trees.pairs import Pairs, bound_features, bound_of
from fastclf_kernels.trees.space import Space, mark_constant, turn_to


class Sweep(NamedTuple):
    """By the number of rows on the left. The predictions are needed only under a constraint."""

    gains: Array
    weights: Array
    lefts: Array
    rights: Array


@compiled_methods
class BySweeping(NamedTuple):
    is_random: bool | None  # None spares compiling it
    ranking: Any
    pairs: Pairs | None
    ordering: Sorter
    outcomes: Sweep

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
        search, columns, pool, (_, rotated, values, _) = space
        n = len(rows)
        ordered = self.ordering.values
        positions = self.ordering.positions
        gains, weights, lefts, rights = self.outcomes
        leader = bound_features(self.pairs, features, targets, pool.lanes, search, rows, batch)
        for turn in range(len(batch)):
            k = (
                turn if turn > leader else leader if turn == 0 else turn - 1
            )  # the leader goes first
            j = batch[k]
            turn_to(search, columns, j)
            most = node.cost if leader < 0 else min(bound_of(self.pairs, k), node.cost)
            if most <= gain_to_beat(search, node):
                continue
            features.read(j, rows, values)
            n_ranks = rank_categories(self.ranking, targets, space, node, values[:n], subset)
            n_missing = 0
            for i in range(n):
                if values[i] != values[i]:
                    values[i], n_missing = np.inf, n_missing + 1
            put_in_order(self.ordering, values, n)
            if ordered[0] == ordered[n - 1]:
                mark_constant(columns[j], node)
                continue

            search.varies, search.variant = True, MISSING_RIGHT * (n_missing > 0)
            cut = _only_cut(self.is_random, search, node, ordered[: n - n_missing], n_missing)
            while True:
                shift = n_missing * (search.variant == MISSING_LEFT)
                for i in range(n if shift else 0):
                    rotated[i] = positions[i - shift + n * (i < shift)]
                targets.sweep(
                    rotated[:n] if shift else positions[:n], self.outcomes, pool.lanes, search, node
                )
                bar, fewest = gain_to_beat(search, node), int64(search.min_rows)
                for count in range(max(fewest, shift + 1), n - fewest + 1):
                    at = count - shift
                    low, high = ordered[at - 1], ordered[at]
                    is_cut = (low < high) & (not cut < low) & (not cut >= high)
                    if is_cut & (gains[count] > bar) and offer(
                        search, node, gains[count], weights[count], lefts[count], rights[count]
                    ):
                        node.threshold = features.decode(j, low) if cut != cut else cut
                        bar = node.gain
                        record_ranks(self.ranking, space, node, n_ranks, subset)
                if search.variant != MISSING_RIGHT or cut == cut:
                    break
                search.variant = MISSING_LEFT


@inline
def _only_cut(
    is_random: bool | None, search: Record, node: Record, present: Array, n_missing: int
) -> float:
    """The one threshold to try, or NaN to try all."""
    if is_random is None:
        return np.nan
    return draw_cut(search, node, present[0], present[-1], n_missing > 0)


def by_sweeping(
    n_rows: int, ranking: Any, is_random: bool, is_small: bool, pairs: Pairs | None = None
) -> BySweeping:
    sweep = Sweep(*np.zeros((4, n_rows + 1)))
    return BySweeping(is_random or None, ranking, pairs, new_ordering(n_rows, is_small), sweep)
