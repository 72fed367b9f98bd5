"""The compiled loop over nodes: search one, divide its rows, and go on with its children."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.randomness import random_bits
from fastclf_kernels.runtime import Array, atomics, inline, int64, kernel, uint64
from fastclf_kernels.trees.nodes import Nodes, Record, is_listed, is_perfect
from fastclf_kernels.trees.rows import divide_values
from fastclf_kernels.trees.space import Space

_NODE_ROWS = 32  # a node costs about this many rows more than it has


class Limits(NamedTuple):
    """In the units of the weights and targets that the kernel is given."""

    max_depth: int
    min_split_rows: int
    min_gain: float
    max_nodes: int  # only if growth is best first; else 0
    first_draw: int  # features before this in a node's order are another thread's to search
    max_features: int
    most_draws: int  # if none of those varies
    is_random: bool
    most_rows: int  # a larger node is handed back, to be searched by several threads
    budget: int  # rows to visit before returning


class Frontier(NamedTuple):
    fresh: Array  # a stack of nodes
    ranked: Array  # a heap of searched nodes by gain, if growth is best first
    sizes: Array


class Tools(NamedTuple):
    """What one thread grows nodes with."""

    features: Any
    targets: Any
    method: Any
    space: Space
    draws: Array  # the features in order; those that were swapped to draw them; and a batch
    frontier: Frontier


@kernel
def grow(tools: Tools, limits: Limits, nodes: Nodes, rows: Array) -> bool:
    """Work through the frontier. Returns whether any of it is left."""
    fresh, ranked, sizes = tools.frontier
    budget = limits.budget
    while budget >= 0:
        if sizes[0]:
            at = fresh[sizes[0] - 1]
            node = nodes.records[at]
            if node.stop - node.start > limits.most_rows and not node.is_searched:
                return True
            sizes[0] -= 1
            budget -= node.stop - node.start + _NODE_ROWS
            if not node.is_searched:
                _search(tools, limits, node, rows[node.start : node.stop], nodes, at)
            if node.feature < 0:
                continue
            if limits.max_nodes:
                _push(ranked, sizes[1], nodes.records, at)
                sizes[1] += 1
                continue
        elif sizes[1] and nodes.n_used[0] < limits.max_nodes:
            sizes[1] -= 1
            at = _pop(ranked, sizes[1], nodes.records)
        else:
            return False
        node = nodes.records[at]
        own = rows[node.start : node.stop]
        subset = _subset(nodes.subsets, at)
        n_left = _divide(tools.features, tools.space, node, own, subset, limits.is_random)
        node.left = atomics.add(nodes.n_used, 0, 2)
        direction = tools.space.columns[node.feature].direction
        for side in range(2):
            _start_child(nodes.records[node.left + side], node, side, n_left, direction)
            fresh[sizes[0] + 1 - side] = node.left + side
        sizes[0] += 2
    return True


@inline
def _search(tools: Tools, limits: Limits, node: Record, rows: Array, nodes: Nodes, at: int) -> None:
    """Find the node's value, and its best split among features drawn at random, if it has one."""
    features, targets, method, space, draws, _ = tools
    search, columns = space.search, space.columns
    node.feature, node.gain, node.is_searched, node.rank = -1, -np.inf, True, 0
    targets.summarise(rows, space.pool.lanes, search, node, nodes.values[at])
    is_spent = 0 < limits.max_nodes <= nodes.n_used[0]
    is_small = len(rows) < limits.min_split_rows or node.weight < 2 * search.min_weight
    if search.n_outputs == 0 or node.depth >= limits.max_depth or is_small or is_spent:
        return

    search.n_rows = len(rows)
    search.varies = False
    search.top = 1
    search.n_stashed = 0
    for lane in range(search.width):
        space.pool.sums[lane] = 0.0  # step 0
    order, swapped, batch = draws[0], draws[1], draws[2]
    subset = _subset(nodes.subsets, at)
    n_drawn = 0
    goal = limits.max_features
    while n_drawn < goal and not is_perfect(search, node):
        count = 0
        while n_drawn < goal and count < features.batch_size():
            share = random_bits(node.seed, n_drawn) >> uint64(32)
            other = swapped[n_drawn] = n_drawn + (int64(share) * (len(order) - n_drawn) >> 32)
            j = batch[count] = order[other]
            order[other], order[n_drawn], column = order[n_drawn], j, columns[j]
            is_constant = (column.start <= node.start) & (node.stop <= column.stop)
            count += (n_drawn >= limits.first_draw) & (not is_constant)
            column.rank, n_drawn = n_drawn, n_drawn + 1
        count = features.prepare(batch[:count], rows)
        method.examine(features, targets, space, node, rows, batch[:count], n_drawn == goal, subset)
        goal += (n_drawn == goal < limits.most_draws) and not search.varies
    for i in range(n_drawn):
        order[i], order[swapped[i]] = i, swapped[i]
    if node.gain + search.tolerance < limits.min_gain:
        node.feature = -1


@inline
def _subset(subsets: Array | None, at: int) -> Array | None:
    if subsets is None:  # decided at compile time, so that numeric data compiles nothing of this
        return None
    subset: Array = subsets[at]
    return subset


@inline
def _divide(
    features: Any, space: Space, node: Record, rows: Array, subset: Array | None, keeps_cut: bool
) -> int:
    """Move the left rows to the front, and centre the threshold between the sides."""
    if subset is not None:  # noqa: SIM102, as this test is decided at compile time
        if space.columns[node.feature].n_categories:
            values = space.entries.values
            features.read(node.feature, rows, values)
            for i in range(len(rows)):
                if values[i] == values[i]:
                    values[i] = 1 - is_listed(subset, 0, values[i])
            return divide_values(rows, space.entries, 0.5, node.missing_left)[0]
    n_left, low, high = features.divide(node, rows, space.entries)
    if not keeps_cut:
        middle = low / 2 + high / 2
        node.threshold = middle if low <= middle < high or high == np.inf else low
    return int64(n_left)


@inline
def _start_child(child: Record, node: Record, side: int, n_left: int, direction: int) -> None:
    child.start = node.start + n_left * side
    child.stop = node.stop if side else node.start + n_left
    child.depth = node.depth + 1
    child.seed = random_bits(node.seed, -1 - side)
    child.left, child.is_searched = 0, False
    rise = direction * (2 * side - 1)
    child.lower = node.middle if rise > 0 else node.lower
    child.upper = node.middle if rise < 0 else node.upper


@inline
def _push(heap: Array, size: int, records: Array, node: int) -> None:
    at = size
    while at > 0 and records[heap[at - 1 >> 1]].gain < records[node].gain:
        heap[at], at = heap[at - 1 >> 1], at - 1 >> 1
    heap[at] = node


@inline
def _pop(heap: Array, size: int, records: Array) -> int:
    """Remove the node of most gain. `size` is what the heap will have."""
    best, at = int64(heap[0]), 0
    while 2 * at + 1 < size:  # move the hole down to a leaf, and fill it with the last node
        child = 2 * at + 1
        child += records[heap[child + 1]].gain > records[heap[child]].gain and child + 1 < size
        heap[at], at = heap[child], child
    _push(heap, at, records, int64(heap[size]))
    return best
