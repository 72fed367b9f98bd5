"""Growing a KD-tree whose nodes have eight children, so that one vector tests all their boxes.

A node is made by halving its largest part seven times, each time at the mean of the feature that
varies most. A mean falls between the values of a discrete feature, where a median would cut through
them. Boxes are fitted to the rows afterwards, so any partition gives a correct tree.
"""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.neighbors.screens import OPEN, Frame
from fastclf_kernels.runtime import (
    Array,
    aligned_zeros,
    inline,
    int64,
    kernel,
    map_spans,
    simd,
    uint64,
)

FANOUT, LEAF_SIZE = 8, 32
LEAF = -1
_SPLIT_SAMPLE = 16


class KdTree(NamedTuple):
    order: Array  # row numbers, leaf by leaf
    cuts: Array  # (n_nodes, FANOUT + 1): child c owns order[cuts[c] : cuts[c + 1]]
    children: Array  # (n_nodes, FANOUT): a node's number, or LEAF
    boxes: Array  # (n_nodes, n_features, 2, FANOUT): each child's lowest and highest coordinate
    coordinates: Array  # each leaf's rows in the frame, feature by feature, with no padding
    depth: int


def build_tree(X: Array, frame: Frame) -> KdTree:
    order, levels = partition(X, frame)
    cuts = np.concatenate(levels)
    is_node = np.diff(cuts) > LEAF_SIZE
    children = np.where(is_node, is_node.cumsum(dtype=np.int32).reshape(is_node.shape), LEAF)
    boxes = aligned_zeros((len(cuts), X.shape[1], 2, FANOUT), np.float32)
    coordinates = np.zeros(X.size + LEAF_SIZE, np.float32)
    tree = KdTree(order, cuts, children, boxes, coordinates, len(levels))

    def fill(start: int, stop: int) -> None:
        _fill_nodes(tree, X, frame, first + start, first + stop)

    first = len(cuts)
    for level in reversed(levels):
        first -= len(level)
        map_spans(fill, len(level), 200.0 * X.shape[1])
    return tree


def partition(X: Array, frame: Frame) -> tuple[Array, list[Array]]:
    """Row numbers in an order that keeps near rows together, and the cuts of each level's nodes."""
    order = np.arange(len(X), dtype=np.int32)
    spare = np.empty(len(X), np.int32)
    levels = []

    def split(start: int, stop: int) -> None:
        _split_nodes(X, frame, order, spare, np.empty((2, X.shape[1])), cuts[start:stop])

    starts, stops = np.array([0]), np.array([len(X)])
    while len(starts):
        cuts = np.repeat(stops.astype(np.int32)[:, None], FANOUT + 1, axis=1)
        cuts[:, 0] = starts
        map_spans(split, len(cuts), 10.0 * (stops - starts).mean())
        levels.append(cuts)
        large = np.diff(cuts) > LEAF_SIZE
        starts, stops = cuts[:, :-1][large], cuts[:, 1:][large]
    return order, levels


@kernel
def _split_nodes(
    X: Array, frame: Frame, order: Array, spare: Array, moments: Array, cuts: Array
) -> None:
    for node in range(len(cuts)):
        for n_parts in range(1, FANOUT):
            part, size = 0, 0
            for c in range(n_parts):
                if cuts[node, c + 1] - cuts[node, c] > size:
                    part, size = c, cuts[node, c + 1] - cuts[node, c]
            if size <= LEAF_SIZE:
                break
            rows = order[cuts[node, part] : cuts[node, part + 1]]
            feature, threshold = _choose_split(X, frame, rows, moments)
            n_left = _split(X, feature, threshold, rows, spare[cuts[node, part] :])
            for c in range(n_parts, part, -1):
                cuts[node, c + 1] = cuts[node, c]
            cuts[node, part + 1] = cuts[node, part] + (n_left if 0 < n_left < size else size // 2)


@inline
def _choose_split(X: Array, frame: Frame, rows: Array, moments: Array) -> tuple[int, float]:
    """The feature that varies most in a sample of the rows, and its mean."""
    n_sampled = _SPLIT_SAMPLE if len(rows) < 32 * _SPLIT_SAMPLE else 8 * _SPLIT_SAMPLE
    for j in range(X.shape[1]):
        moments[0, j] = moments[1, j] = 0.0
    for at in range(1, n_sampled):
        i = rows[at * len(rows) // n_sampled]
        for j in range(X.shape[1]):
            gap = (X[i, j] - X[rows[0], j]) * frame.factors[j]
            moments[0, j] += gap
            moments[1, j] += gap * gap
    feature, widest = 0, 0.0
    for j in range(X.shape[1]):
        spread = moments[1, j] * n_sampled - moments[0, j] * moments[0, j]
        if spread > widest:
            feature, widest = j, spread
    return feature, X[rows[0], feature] + moments[0, feature] / n_sampled / frame.factors[feature]


@inline
def _split(X: Array, feature: int, threshold: float, rows: Array, spare: Array) -> int:
    """Move the rows up to the threshold to the front, in order and without a branch."""
    n_left = n_right = uint64(0)
    for at in range(len(rows)):
        i = rows[at]
        goes_left = X[np.uint32(i), uint64(feature)] <= threshold
        rows[n_left] = spare[n_right] = i
        n_left += uint64(goes_left)
        n_right += uint64(not goes_left)
    for right in range(n_right):
        rows[n_left + right] = spare[right]
    return int64(n_left)


@kernel
def _fill_nodes(tree: KdTree, X: Array, frame: Frame, first: int, last: int) -> None:
    """Store the rows of some nodes' leaves, and fit their boxes. Their subtrees are done."""
    n_features = X.shape[1]
    for node in range(first, last):
        for c in range(FANOUT):
            start, child = tree.cuts[node, c], tree.children[node, c]
            size = tree.cuts[node, c + 1] - start
            for j in range(n_features):
                if child == LEAF:
                    low, high = np.float32(OPEN), np.float32(-OPEN)
                    for at in range(size):
                        value = frame.coordinate(X, tree.order[start + at], j)
                        tree.coordinates[start * n_features + j * size + at] = value
                        low, high = min(low, value), max(high, value)
                else:
                    box = (child * n_features + j) * 2 * FANOUT
                    low = simd.smallest(simd.load(tree.boxes, box, FANOUT))
                    high = simd.largest(simd.load(tree.boxes, box + FANOUT, FANOUT))
                tree.boxes[node, j, 0, c], tree.boxes[node, j, 1, c] = low, high
