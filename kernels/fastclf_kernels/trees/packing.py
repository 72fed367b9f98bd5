"""From the nodes of a grown tree to its stored form."""

import numpy as np

from fastclf_kernels.runtime import Array, kernel
from fastclf_kernels.trees.layout import (
    FLAG_BITS,
    IS_CATEGORICAL,
    IS_MIXED,
    LEFT_IS_LEAF,
    MISSING_GOES_LEFT,
    RIGHT_IS_LEAF,
    SPLIT,
    Grove,
    narrowest,
    offsets,
)
from fastclf_kernels.trees.sapling import Sapling


def pack(sapling: Sapling) -> Grove:
    workshop, nodes = sapling.workshop, sapling.nodes
    goal, settings, records = workshop.goal, workshop.settings, nodes.records[: nodes.n_used[0]]
    grove, inner, leaves = arranged(records, nodes.subsets, workshop.columns["n_categories"])
    is_derived = settings.criterion != "absolute_error" and settings.directions is None
    weights = grove.weights
    grove = grove._replace(
        criterion=settings.criterion if is_derived else "",
        shape=goal.shape,
        weights=narrowest(weights / sapling.weight_scale),
    )
    if is_derived and goal.has_classes:
        return with_classes(grove, nodes.values.take(leaves, axis=0), sapling.weight_scale)
    values, impurities = _values(sapling, leaves, weights)
    grove = grove._replace(values=values, impurities=narrowest(impurities))
    if is_derived:
        return grove
    return grove._replace(inner=np.column_stack(_values(sapling, inner, records["weight"][inner])))


def arranged(
    records: Array, subsets: Array | None, n_categories: Array
) -> tuple[Grove, Array, Array]:
    """A tree with no values yet, and the nodes that became its splits and its leaves."""
    count = len(records) // 2
    splits = np.empty(count, SPLIT)
    n_rows = np.empty(count + 1, np.uint32)
    weights = np.empty(count + 1)
    inner, leaves, stack = np.empty((3, count + 2), np.int64)
    n = _arrange(records, splits, inner, leaves, n_rows, weights, stack)
    splits = splits[:n]
    inner = inner[:n]
    n_rows = n_rows[: n + 1]
    masks = np.empty(0, np.uint8)
    if subsets is not None:
        sizes = (n_categories[splits["test"] >> FLAG_BITS] + 7) // 8
        masks = subsets[inner][np.arange(subsets.shape[1]) < sizes[:, None]]
        splits["threshold"][sizes > 0] = offsets(sizes)[:-1][sizes > 0]
        splits["test"][sizes > 0] |= IS_CATEGORICAL
    roots, mask_starts = np.array([[0, n], [0, len(masks)]], np.uint32)
    n_rows = n_rows.astype(np.min_scalar_type(n_rows.max()))
    return (
        Grove("", (1, 1), splits, roots, masks, mask_starts, n_rows, weights[: n + 1]),
        inner,
        leaves[: n + 1],
    )


def with_classes(grove: Grove, table: Array, scale: float = 1.0) -> Grove:
    """`table` has the weights by leaf and class, times `scale`."""
    places = table.ravel().nonzero()[0]
    owners, classes = np.divmod(places, table.shape[1])
    sizes = np.bincount(owners)
    starts = offsets(sizes)
    return grove._replace(
        sole=np.where(sizes > 1, IS_MIXED, classes[starts[:-1]].clip(0, IS_MIXED)).astype(np.uint8),
        starts=starts,
        classes=classes.astype(np.uint8 if table.shape[1] <= 256 else np.uint32),
        amounts=narrowest(table.take(places) / scale),
    )


def _values(sapling: Sapling, chosen: Array, weights: Array) -> tuple[Array, Array]:
    """The predictions and impurities of some nodes."""
    goal, records = sapling.workshop.goal, sapling.nodes.records
    values = sapling.nodes.values.take(chosen, axis=0)
    if goal.has_classes:
        values /= weights[:, None]
    if sapling.workshop.settings.directions is not None:
        values[:, -1] = values[:, -1].clip(records["lower"][chosen], records["upper"][chosen])
        values[:, :-1] = 1 - values[:, -1:]  # the first of two classes
    return values / goal.scale, goal.impurity(records["cost"][chosen], weights)


@kernel
def _arrange(
    records: Array,
    splits: Array,
    inner: Array,
    leaves: Array,
    n_rows: Array,
    weights: Array,
    stack: Array,
) -> int:
    """List the splits and the leaves in preorder. Returns the number of splits."""
    at = depth = n_splits = n_leaves = 0
    while True:
        node = records[at]
        if node.left:
            flags = (
                LEFT_IS_LEAF * (records[node.left].left == 0)
                + MISSING_GOES_LEFT * node.missing_left
            )
            flags += RIGHT_IS_LEAF * (records[node.left + 1].left == 0)
            split = splits[n_splits]
            split.threshold, split.test = node.threshold + 0.0, node.feature << FLAG_BITS | flags
            inner[n_splits], stack[depth] = at, n_splits
            at, depth, n_splits = node.left + 0, depth + 1, n_splits + 1
            continue
        leaves[n_leaves] = at
        n_rows[n_leaves] = node.stop - node.start
        weights[n_leaves] = node.weight
        if depth == 0:
            return n_splits
        parent = stack[depth - 1]
        splits[parent].jump = n_splits - parent
        at, depth, n_leaves = records[inner[parent]].left + 1, depth - 1, n_leaves + 1
