"""Growing one tree, best leaf first, as a job for a crew.

A split takes two stages. Each shard divides its rows. Then each group of features sums the smaller
side, takes that from the parent's sums for the larger, and searches both.
"""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.boosting.bins import Binned
from fastclf_kernels.boosting.bundles import Groups
from fastclf_kernels.boosting.constraints import allow_features
from fastclf_kernels.boosting.histograms import accumulate, add_rows, clear_bundles, subtract
from fastclf_kernels.boosting.nursery import GrowthLimits, Nursery, Shards
from fastclf_kernels.boosting.splits import leaf_value, try_feature
from fastclf_kernels.runtime import Array, compiled_methods, inline
from fastclf_kernels.trees.nodes import Record, is_listed
from fastclf_kernels.trees.rows import divide_rows

NEW, LISTING, SUMMING, SEARCHING, CHOOSING, DIVIDING, ADDING, GROWN = range(8)
_CALL_VALUES = 100_000_000  # Ctrl-C is noticed between calls


@compiled_methods
class TreeJob(NamedTuple):
    limits: GrowthLimits
    bins: Binned
    groups: Groups
    shards: Shards
    nursery: Nursery
    pairs: Array
    raw: Array  # receives the leaves' values, unless it is empty

    def plan_stage(self) -> int:
        progress = self.nursery.progress
        stage = progress.stage
        n_shards = len(self.shards.ranges)
        n_groups = len(self.groups.words)
        progress.stage = SEARCHING if stage == DIVIDING else stage + 1
        if stage == NEW:
            _plant(self)
            return n_shards
        if stage == LISTING:
            return n_groups
        if stage in (SUMMING, DIVIDING):
            _prepare_search(self, stage == SUMMING)
            return n_groups
        if stage == ADDING:
            return 0
        if stage == SEARCHING:
            _keep_offers(self)
            if progress.work > _CALL_VALUES:
                progress.work = 0
                return 0
        is_full = progress.n_open == 0 or progress.n_nodes == 2 * self.limits.most_leaves - 1
        progress.stage = ADDING if is_full else DIVIDING
        if not is_full:
            _split_next(self)
        return n_shards

    def perform(self, task: int, worker: int) -> None:
        stage, shards = self.nursery.progress.stage, self.shards
        if stage == LISTING:
            shards.ranges[task, 0, 0] = shards.bounds[task]
            shards.ranges[task, 0, 1] = shards.bounds[task + 1]
            for row in range(shards.bounds[task], shards.bounds[task + 1]):
                shards.rows[row] = row
        elif stage == DIVIDING:
            _divide(self, task)
        elif stage == ADDING:
            _add_leaves(self, task)
        else:
            _search_group(self, task, worker)


@inline
def _plant(job: TreeJob) -> None:
    nursery, progress, root = job.nursery, job.nursery.progress, job.nursery.nodes[0]
    root.start = 0
    root.stop = len(job.pairs)
    root.depth = 0
    root.parent = -1
    root.left = 0
    root.slot = 0
    root.lower, root.upper, root.gain = -job.limits.most_value, job.limits.most_value, 0.0
    progress.n_nodes = 1
    progress.n_open = 0
    progress.n_free = len(nursery.histograms) - 1
    progress.small, progress.large = 0, -1
    for at in range(progress.n_free):
        nursery.free_slots[at] = progress.n_free - at


@inline
def _could_split(job: TreeJob, node: Record) -> bool:
    limits = job.limits
    has_room = (
        node.depth < limits.most_depth
        and job.nursery.progress.n_nodes != 2 * limits.most_leaves - 1
    )
    return bool(has_room and node.stop - node.start >= 2 * limits.least_rows)


@inline
def _prepare_search(job: TreeJob, is_root: bool) -> None:
    nursery, progress = job.nursery, job.nursery.progress
    if is_root:
        root, sums = nursery.nodes[0], nursery.histograms[0, : nursery.offsets[1]]
        root.gradient = sums[len(sums) // 3 - 1]
        root.weight = sums[len(sums) // 3 * 2 - 1]
        is_curved = root.weight >= job.limits.least_curvature
        root.value = leaf_value(job.limits, root, root.gradient, root.weight) if is_curved else 0.0
    for side in range(2 - is_root):
        allow_features(
            job.limits,
            nursery,
            progress.large if side else progress.small,
            nursery.is_allowed[side],
        )


@inline
def _search_group(job: TreeJob, group: int, worker: int) -> None:
    nursery, groups, progress = job.nursery, job.groups, job.nursery.progress
    features = groups.features[groups.firsts[group] : groups.firsts[group + 1]]
    cells = nursery.cells[worker]
    is_needed = progress.large < 0 or _could_split(job, nursery.nodes[progress.large])
    for side in range(1 + (progress.large >= 0)):
        at = progress.large if side else progress.small
        node = nursery.nodes[at]
        best = nursery.offers[group, side]
        subset = nursery.offered_subsets[group, side]
        nursery.offers[group, side], is_derived = node, side and progress.subtracts
        is_summed = is_needed and not is_derived and (at > 0 or progress.stage == SUMMING)
        is_searched = progress.stage == SEARCHING and _could_split(job, node)
        if is_summed:
            add_rows(groups, group, job.shards, at, job.pairs, cells)
        for j in features:
            start, stop = nursery.offsets[j], nursery.offsets[j + 1]
            histogram = nursery.histograms[node.slot, start:stop]
            if is_summed:
                accumulate(groups, group, j, cells, histogram)
            elif is_needed and is_derived:
                subtract(
                    histogram, nursery.histograms[nursery.nodes[progress.small].slot, start:stop]
                )
            if is_searched and nursery.is_allowed[side, j]:
                try_feature(
                    job.limits,
                    job.bins,
                    j,
                    histogram,
                    best,
                    subset,
                    nursery.space[worker],
                    nursery.order[worker],
                )
        if is_summed:
            clear_bundles(groups, group, cells)


@inline
def _keep_offers(job: TreeJob) -> None:
    """The first feature wins a tie. A node that waits keeps its histogram, if there is room."""
    nursery, progress, nodes = job.nursery, job.nursery.progress, job.nursery.nodes
    for side in range(progress.large >= 0, -1, -1):
        at = progress.large if side else progress.small
        for group in range(len(nursery.offers)):
            offer = nursery.offers[group, side]
            if (offer.gain, nodes[at].feature) > (nodes[at].gain, offer.feature):
                nodes[at] = nursery.offers[group, side]
                for byte in range(nursery.subsets.shape[1]):
                    nursery.subsets[at, byte] = nursery.offered_subsets[group, side, byte]
        if nodes[at].gain <= 0 or progress.n_free < 2:
            nursery.free_slots[progress.n_free], nodes[at].slot = nodes[at].slot, -1
            progress.n_free += 1
        if (
            nodes[at].gain > 0
        ):  # with no limit on leaves, smallest first holds the fewest histograms
            place, progress.n_open = progress.n_open, progress.n_open + 1
            while (
                job.limits.most_leaves
                and place
                and nodes[nursery.waiting[place - 1]].gain >= nodes[at].gain
            ):
                nursery.waiting[place], place = nursery.waiting[place - 1], place - 1
            nursery.waiting[place] = at


@inline
def _split_next(job: TreeJob) -> None:
    nursery, progress, nodes = job.nursery, job.nursery.progress, job.nursery.nodes
    progress.n_open -= 1
    at, first = nursery.waiting[progress.n_open], progress.n_nodes
    nodes[first] = nodes[first + 1] = nodes[at]
    parent, left, right = nodes[at], nodes[first], nodes[first + 1]
    parent.left, progress.n_nodes = first, first + 2
    left.parent = right.parent = at
    left.depth = right.depth = parent.depth + 1
    left.gain = right.gain = 0.0
    left.stop = right.start = parent.start + parent.n_left
    left.gradient, right.gradient = parent.left_gradient, parent.gradient - parent.left_gradient
    left.weight, right.weight = parent.left_weight, parent.weight - parent.left_weight
    left.value, right.value = parent.left_value, parent.right_value
    direction, middle = job.limits.directions[parent.feature], (left.value + right.value) / 2
    if direction > 0:
        left.upper = right.lower = middle
    elif direction < 0:
        left.lower = right.upper = middle

    is_right_small = 2 * parent.n_left > parent.stop - parent.start
    progress.small, progress.large = first + is_right_small, first + 1 - is_right_small
    progress.subtracts = parent.slot >= 0
    for side in range(2 - progress.subtracts):
        progress.n_free -= 1
        nodes[progress.large if side else progress.small].slot = nursery.free_slots[progress.n_free]
    progress.work += (parent.stop - parent.start + 1000) * (len(job.bins.counts) // 2 + 2)


@inline
def _divide(job: TreeJob, shard: int) -> None:
    """The larger side closes up in place, and the smaller follows it."""
    nursery, progress, ranges = job.nursery, job.nursery.progress, job.shards.ranges[shard]
    at = nursery.nodes[progress.small].parent
    node, start, stop = nursery.nodes[at], ranges[at, 0], ranges[at, 1]
    codes = job.bins.codes[node.feature]
    missing = job.bins.counts[node.feature]
    last = node.code
    moves, is_left_small = job.shards.moves[shard], progress.small == node.left
    for code in range(missing):
        is_left = (
            is_listed(nursery.subsets[at], 0, code) > 0
            if job.bins.n_categories[node.feature]
            else code <= last
        )
        moves[code] = is_left == is_left_small
    moves[missing] = node.missing_left == is_left_small

    rows, first = job.shards.rows[start:stop], job.shards.bounds[shard]
    flags = job.shards.flags[first:]
    for i in range(len(rows)):
        flags[i] = moves[codes[rows[i]]]
    middle = start + divide_rows(rows, flags, np.uint8(0), job.shards.spare[first:])
    ranges[progress.large, 0], ranges[progress.large, 1] = start, middle
    ranges[progress.small, 0], ranges[progress.small, 1] = middle, stop


@inline
def _add_leaves(job: TreeJob, shard: int) -> None:
    ranges = job.shards.ranges[shard]
    for at in range(job.nursery.progress.n_nodes * (len(job.raw) > 0)):
        node = job.nursery.nodes[at]
        if node.left == 0:
            step = node.value * job.limits.learning_rate
            for row in job.shards.rows[ranges[at, 0] : ranges[at, 1]]:
                job.raw[row] += step
