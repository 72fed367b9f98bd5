"""Examining features through their histograms."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, inline
from fastclf_kernels.trees.categories import choose_subset
from fastclf_kernels.trees.ladder import BATCH, LANES, STASHED_STEPS, climb, combine, scan
from fastclf_kernels.trees.nodes import (
    MISSING_LEFT,
    MISSING_RIGHT,
    N_CODES,
    Record,
    is_perfect,
    record_type,
)
from fastclf_kernels.trees.space import Space, mark_constant, turn_to
from fastclf_kernels.trees.zoom import Lens, new_lens, zoom

_STASHED = record_type(i8="feature variant base stop")
# A node is sorted if it has no more rows than this, and so many more for each further lane.
_SORTED_ROWS, _ROWS_PER_LANE = 28, 12


@compiled_methods
class ByHistogram(NamedTuple):
    """Ladders with mixed bins wait in a stash, as a later feature may well close all of those."""

    sweeping: Any  # for small nodes; None for sparse data, whose histograms have three bins
    ranking: Any
    stash: Array
    lens: Lens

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
        """Offer the node the splits of some features. Until the last batch, some may be put off."""
        search, columns, pool, _ = space
        batch = batch[
            : _sweep_if_small(self.sweeping, features, targets, space, node, rows, batch, subset)
        ]
        for start in range(0, max(len(batch), 1), BATCH):
            group = batch[start : start + BATCH]
            if len(group):
                features.tally(group, rows, targets, pool, search)
            for k in range(len(group)):
                j, base = group[k], search.top
                turn_to(search, columns, j)
                combine(pool, search.width, base, 0, 0, 0.0)
                stop = climb(pool, search.width, k, min(features.bins.counts[j] + 1, N_CODES), base)
                if stop == base + 2 and not features.bins.is_mixed[j, pool.bins[base + 1]]:
                    mark_constant(columns[j], node)
                elif not choose_subset(self.ranking, targets, space, node, stop, subset):
                    _choose_bin(self.stash, features.bins, targets, space, node, stop)
            is_done = is_last and start + BATCH >= len(batch)
            if is_done or search.top > STASHED_STEPS or is_perfect(search, node):
                for kept in self.stash[: search.n_stashed]:
                    turn_to(search, columns, kept.feature)
                    search.variant = kept.variant
                    zoom(self.lens, features, targets, space, node, rows, kept.base, kept.stop)
                search.top, search.n_stashed = 1, 0


@inline
def _sweep_if_small(
    sweeping: Any,
    features: Any,
    targets: Any,
    space: Space,
    node: Record,
    rows: Array,
    batch: Array,
    subset: Array | None,
) -> int:
    """Returns how many features are left for histograms, at the front of `batch`."""
    if sweeping is None:  # decided at compile time
        return len(batch)
    extra_lanes = space.search.width - LANES * space.search.n_outputs
    if (len(rows) - _SORTED_ROWS) * space.search.n_outputs > _ROWS_PER_LANE * max(extra_lanes, 0):
        return len(batch)
    n_left = 0
    for i in range(len(batch)):
        if space.columns[batch[i]].n_categories:
            batch[n_left], batch[i], n_left = batch[i], batch[n_left], n_left + 1
    sweeping.examine(features, targets, space, node, rows, batch[n_left:], False, None)
    return n_left


@inline
def _choose_bin(
    stash: Array, bins: Any, targets: Any, space: Space, node: Record, stop: int
) -> None:
    """Offer splits from the ladder between the top of the pool and `stop`."""
    search, pool, j = space.search, space.pool, space.search.feature
    base, has_missing = search.top, pool.bins[stop - 1] == bins.counts[j]
    for turn in range(1 + has_missing):
        if turn == 1:  # a copy that starts from the missing rows
            combine(pool, search.width, stop, stop - 1, stop - 2, -1.0)
            for step in range(1, stop - 1 - base):
                combine(pool, search.width, stop + step, base + step, stop, 1.0)
            base, stop = stop, 2 * stop - 1 - base
        if has_missing:
            search.variant = MISSING_LEFT if turn else MISSING_RIGHT
        winner = scan(targets, pool, search, node, base, stop)
        if winner:
            node.threshold = bins.edges[j, pool.bins[winner]]
        if bins.any_mixed[j] and stop - base <= search.n_rows:
            kept = stash[search.n_stashed]
            kept.feature, kept.variant, kept.base, kept.stop = j, search.variant, base, stop
            search.n_stashed, search.top = search.n_stashed + 1, stop


def by_histogram(n_rows: int, ranking: Any, sweeping: Any) -> ByHistogram:
    return ByHistogram(sweeping, ranking, np.empty(STASHED_STEPS + 16, _STASHED), new_lens(n_rows))
