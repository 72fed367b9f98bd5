"""Stored trees spelt out, with a row for every node in preorder."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, kernel, map_spans
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.trees.criteria import CLASS_CRITERIA, NUMERIC_CRITERIA
from fastclf_kernels.trees.layout import (
    FLAG_BITS,
    LEFT_IS_LEAF,
    RIGHT_IS_LEAF,
    Grove,
    class_weights,
    joined,
    narrowest,
    offsets,
)


class Shape(NamedTuple):
    """A split's left child is the next node."""

    rights: Array  # by node; -1 for a leaf
    depths: Array
    inner: Array  # the nodes that split
    leaves: Array


class NodeTable(NamedTuple):
    shape: Shape
    weights: Array
    values: Array  # by node, output and class
    impurities: Array
    gains: Array  # by split, in any one unit


def shape_of(grove: Grove) -> Shape:
    n_splits, n_leaves = len(grove.splits), len(grove.weights)
    rights = np.full(n_splits + n_leaves, -1)
    depths = np.zeros(n_splits + n_leaves, np.int64)
    shape = Shape(rights, depths, *(np.empty(n, np.int64) for n in (n_splits, n_leaves)))
    is_leaf = rights > 0
    is_leaf[2 * grove.roots[:-1].astype(np.int64) + np.arange(grove.n_trees)] = (
        np.diff(grove.roots) == 0
    )
    _unfold(grove.splits, shape, is_leaf)
    return shape


@kernel
def _unfold(splits: Array, shape: Shape, is_leaf: Array) -> None:
    n_splits = 0
    for node in range(len(is_leaf)):
        if is_leaf[node]:
            shape.leaves[node - n_splits] = node
            continue
        split = splits[n_splits]
        right = shape.rights[node] = node + 2 * split.jump
        is_leaf[node + 1], is_leaf[right] = split.test & LEFT_IS_LEAF, split.test & RIGHT_IS_LEAF
        shape.depths[node + 1] = shape.depths[right] = shape.depths[node] + 1
        shape.inner[n_splits], n_splits = node, n_splits + 1


def subtree_sums(shape: Shape, of_leaves: Array, of_splits: Array | float = 0.0) -> Array:
    sums = np.empty((len(shape.rights), *of_leaves.shape[1:]))
    sums[shape.leaves], sums[shape.inner] = of_leaves, of_splits
    _add_up(shape, sums.reshape(len(sums), -1))
    return sums


@kernel
def _add_up(shape: Shape, sums: Array) -> None:
    for node in shape.inner[::-1]:
        for k in range(sums.shape[1]):
            sums[node, k] += sums[node + 1, k] + sums[shape.rights[node], k]


@np.errstate(over="ignore", invalid="ignore")  # the variance of huge targets is infinite
def table_of(tree: Grove) -> NodeTable:
    shape = shape_of(tree)
    weights = subtree_sums(shape, tree.weights)
    width = tree.shape[0] * tree.shape[1]
    parents, sides = shape.inner, (shape.inner + 1, shape.rights[shape.inner])
    shares = weights / weights[0]
    if tree.lists_classes:
        values = subtree_sums(shape, class_weights(tree)) / weights[:, None]
        terms = CLASS_CRITERIA[tree.criterion].impurity_terms(values)
        impurities = np.einsum("ij->i", terms) / tree.shape[0]
    elif not tree.criterion:
        values = np.empty((len(weights), width))
        impurities = np.empty(len(weights))
        values[shape.leaves], impurities[shape.leaves] = tree.values, tree.impurities
        values[parents], impurities[parents] = tree.inner[:, :-1], tree.inner[:, -1]
    else:
        unit = unit_scale(abs(tree.values).max())
        scaled = tree.values * unit
        means = subtree_sums(shape, shares[shape.leaves, None] * scaled) / shares[:, None]
        means[shape.leaves], values = scaled, means
        criterion = NUMERIC_CRITERIA[tree.criterion]()
        gains = sum(
            shares[side] * criterion.divergences(means[side], means[parents]).mean(1)
            for side in sides
        )
        in_units = gains / unit / unit ** (criterion.degree - 1)
        impurities = subtree_sums(shape, shares[shape.leaves] * tree.impurities, in_units) / shares
        values = (means / unit).reshape(-1, *tree.shape)
        return NodeTable(shape, weights, values, impurities, np.asarray(gains))
    costs = shares * impurities
    gains = costs[parents] - costs[sides[0]] - costs[sides[1]]
    return NodeTable(shape, weights, values.reshape(-1, *tree.shape), impurities, gains.clip(0))


def importances(grove: Grove, n_features: int) -> Array:
    """Each feature's share of a tree's gain, averaged over the trees that gain anything."""

    def shares(start: int, stop: int) -> Array:
        part = grove.part(start, stop)
        gains = table_of(part).gains
        owners = np.arange(stop - start).repeat(np.diff(part.roots))
        return np.asarray(gains / np.bincount(owners, gains)[owners].clip(5e-324))

    tree_ns = 30 * (len(grove.splits) / grove.n_trees + 1) * (2 + grove.shape[0] * grove.shape[1])
    by_split = np.concatenate(map_spans(shares, grove.n_trees, tree_ns, most=64))
    totals = np.bincount(grove.splits["test"] >> FLAG_BITS, by_split, n_features)
    return np.asarray(totals / (totals.sum() or 1.0))


def merged(groves: list[Grove]) -> Grove:
    """The trees of any groves of one shape. If their criteria differ, all is spelt out."""
    if len({grove.criterion for grove in groves}) == 1:
        return joined(groves)
    trees = [grove.part(t, t + 1) for grove in groves for t in range(grove.n_trees)]
    return joined([_spelt_out(tree) for tree in trees])


def _spelt_out(tree: Grove) -> Grove:
    (_, _, inner, leaves), _, values, impurities, _ = table_of(tree)
    values = values.reshape(len(values), -1)
    return Grove(
        "",
        *tree[1:8],
        values=values[leaves],
        impurities=narrowest(impurities[leaves]),
        inner=np.column_stack([values[inner], impurities[inner]]),
    )


def paths(tree: Grove, leaves: Array) -> tuple[Array, Array]:
    """The CSR indices and offsets of the nodes on the way to each of some leaves."""
    shape = shape_of(tree)
    starts = offsets(shape.depths[leaves] + 1).astype(np.int64)
    nodes = np.empty(starts[-1], np.int64)
    _trace(shape.rights, leaves, starts, nodes)
    return nodes, starts


@kernel
def _trace(rights: Array, leaves: Array, starts: Array, nodes: Array) -> None:
    for i in range(len(leaves)):
        node = 0
        for at in range(starts[i], starts[i + 1]):
            nodes[at] = node
            node = rights[node] if leaves[i] >= rights[node] else node + 1
