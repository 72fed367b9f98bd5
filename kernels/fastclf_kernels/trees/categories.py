"""Splitting categories into two sets. The missing rows count as one more category.

With one output of two classes or of numbers, some cut of the categories in order of their means is
the best of all sets (Fisher, 1958; Breiman et al., 1984). Otherwise, and under a limit on the size
of leaves, every set is tried if there are few. If there are many, each lane's order is tried.

Random trees, and those of absolute error, rank the categories and treat the ranks as numbers.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, int64, simd
from fastclf_kernels.sorting import SortSpace, sort_pairs, sort_space
from fastclf_kernels.trees.ladder import combine, scan
from fastclf_kernels.trees.nodes import N_CODES, SUBSET_BYTES, Record, uniform
from fastclf_kernels.trees.space import Space

FEW_CATEGORIES = 10


class Ranking(NamedTuple):
    is_random: bool
    keys: Array
    order: Array
    weights: Array
    sorting: SortSpace


def new_ranking(is_random: bool) -> Ranking:
    keys, order = np.empty(N_CODES), np.empty(N_CODES, np.int32)
    return Ranking(is_random, keys, order, np.empty(N_CODES), sort_space(keys, order, N_CODES))


@inline
def choose_subset(
    ranking: Ranking, targets: Any, space: Space, node: Record, stop: int, subset: Array | None
) -> bool:
    """Offer sets from the ladder at the top of the pool, if that is of categories."""
    if subset is None:  # decided at compile time
        return False
    if space.columns[space.search.feature].n_categories == 0:
        return False
    search, pool, keys, order = space.search, space.pool, ranking.keys, ranking.order
    first, width, count = search.top + 1, search.width, stop - search.top - 1
    for step in range(stop - 1, first - 1, -1):  # from running sums back to each category's own
        combine(pool, width, step, step, step - 1, -1.0)
        pool.weights[step] = 0.0
        for lane in range(width):
            pool.weights[step] += pool.sums[step * width + lane] * pool.lanes.weighing[lane]
    combine(pool, width, stop, 0, 0, 0.0)

    lane, lane_stop, lane_step, is_enough = targets.telling_lanes(search)
    is_limited = search.min_rows > 1 or search.min_weight > 0
    tries_all = count <= FEW_CATEGORIES and (is_limited or not is_enough)
    while lane < lane_stop:
        for c in range(count):
            weight = max(pool.weights[first + c], 1e-300)
            keys[c], order[c] = pool.sums[(first + c) * width + lane] / weight, c
        sort_pairs(keys, order, 0, count * (not tries_all), ranking.sorting)
        end = stop + (1 << count - 1 if tries_all else count)
        for n in range(1, end - stop):  # the set whose bits are n, or the first n in order
            smaller = n & n - 1 if tries_all else n - 1
            added = order[simd.lowest_bit(n) if tries_all else smaller]
            combine(pool, width, stop + n, stop + smaller, first + added, 1.0)
        search.variant = lane
        winner = scan(targets, pool, search, node, stop, end)
        if winner:
            for c in range(count):
                is_left = (winner - stop) >> c & 1 if tries_all else c < winner - stop
                keys[c], order[c] = 1.0 - is_left, pool.bins[first + order[c]]
            node.threshold = 0.5
            record_ranks(ranking, space, node, count, subset)
        lane = lane_stop if tries_all else lane + lane_step
    return True


@inline
def rank_categories(
    ranking: Ranking, targets: Any, space: Space, node: Record, values: Array, subset: Array | None
) -> int:
    """Replace categories by their ranks, at random or by mean. Returns how many there are, or 0."""
    if subset is None:
        return 0
    n_categories, count = space.columns[space.search.feature].n_categories, 0
    if n_categories == 0:
        return 0
    is_random, keys, order, weights, sorting = ranking
    for code in range(n_categories + 1):
        keys[code] = weights[code] = 0.0
    for i in range(len(values)):
        code = values[i] = int64(values[i]) if values[i] == values[i] else n_categories
        weight, target = targets.observation(i)
        weights[code], keys[code] = weights[code] + weight, keys[code] + weight * target
    for code in range(n_categories + 1):
        if weights[code] > 0:
            chance = uniform(space.search, node, code + 2)
            keys[count] = chance if is_random else keys[code] / weights[code]
            order[count] = code
            count += 1
    sort_pairs(keys, order, 0, count, sorting)
    for rank in range(count):
        keys[rank] = weights[order[rank]] = rank
    for i in range(len(values)):
        values[i] = weights[int64(values[i])]
    return count


@inline
def record_ranks(
    ranking: Ranking, space: Space, node: Record, count: int, subset: Array | None
) -> None:
    """Send left the categories whose keys reach the threshold. Absent ones go with the missing."""
    if subset is None:
        return
    if count:
        keys, codes, cut = ranking.keys, ranking.order, node.threshold
        node.missing_left = 2 * node.left_weight > node.weight
        for c in range(count):
            if codes[c] == space.columns[node.feature].n_categories:
                node.missing_left = keys[c] <= cut
        for byte in range(SUBSET_BYTES):
            subset[byte] = 255 * node.missing_left
        for c in range(count):
            subset[codes[c] >> 3] ^= ((keys[c] <= cut) != node.missing_left) << (codes[c] & 7)
