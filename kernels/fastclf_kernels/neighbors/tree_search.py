"""Searching the KD-tree: depth first, nearest box first, and nearest row first within a leaf."""

import math
from typing import NamedTuple

import numpy as np

from fastclf_kernels.neighbors.collectors import Collector, empty_nearest
from fastclf_kernels.neighbors.pairs import DensePairs
from fastclf_kernels.neighbors.screens import OPEN, Frame, GapScreen, summation_error
from fastclf_kernels.neighbors.tree_build import FANOUT, LEAF, LEAF_SIZE, KdTree, partition
from fastclf_kernels.runtime import Array, inline, int64, kernel, map_spans, simd
from fastclf_kernels.runtime.block import Block

# Row `size` is 0 in the lanes that a leaf of that size fills, and infinite in the rest.
_UNUSED = np.triu(np.full((LEAF_SIZE + 1, LEAF_SIZE), np.inf, np.float32))
# Row `at` is infinite in that lane alone.
_ONLY = np.diag(np.full(LEAF_SIZE, np.inf, np.float32))
_TRIAL_QUERIES = 24
# Queries that follow their neighbours find the tree in cache, which pays if it is large.
_CACHED_COORDINATES = 100_000


class _Path(NamedTuple):
    """One thread's working space."""

    query: Array  # in the frame
    nodes: Array  # the node at each depth
    bounds: Array  # the scores of its children; infinite once visited


def search(
    pairs: DensePairs, tree: KdTree, frame: Frame, query_ns: float, found: Collector
) -> None:
    order = np.arange(len(pairs.queries), dtype=np.int32)
    if len(tree.coordinates) > _CACHED_COORDINATES and len(order) > 16 * LEAF_SIZE:
        order, _ = partition(pairs.queries, frame)
    map_spans(lambda a, b: _search(pairs, tree, frame, order[a:b], found), len(order), query_ns)


def trial_cost(pairs: DensePairs, tree: KdTree, frame: Frame, k: int) -> float:
    """Nanoseconds per query, reckoned from the boxes and leaves that a few queries open."""
    probes = pairs.queries[:: -(-len(pairs.queries) // _TRIAL_QUERIES)].copy()
    order = np.arange(len(probes), dtype=np.int32)
    found = empty_nearest(len(probes), k)
    n_opened = _search(pairs._replace(queries=probes), tree, frame, order, found)
    return float(n_opened / len(probes) * (25 + 2.0 * probes.shape[1]))


def _search(pairs: DensePairs, tree: KdTree, frame: Frame, order: Array, found: Collector) -> int:
    n_features = pairs.rows.shape[1]
    path = _Path(
        np.empty(n_features, np.float32),
        np.empty(tree.depth, np.int32),
        np.empty((tree.depth, FANOUT), np.float32),
    )
    screen = GapScreen(frame, pairs.metric, summation_error(n_features))
    return _descend(pairs, tree, screen, order, path, found)


@kernel
def _descend(
    pairs: DensePairs, tree: KdTree, screen: GapScreen, order: Array, path: _Path, found: Collector
) -> int:
    n_opened = 0
    for q in order:
        square = 0.0
        for j in range(len(path.query)):
            path.query[j] = screen.frame.coordinate(pairs.queries, q, j)
            square += np.float64(path.query[j]) * path.query[j]
        norm = math.sqrt(square)
        limit = np.float32(min(OPEN, screen.limit(found.horizon(q), norm, 0.0)))

        depth = path.nodes[0] = 0
        _score_boxes(tree, screen, path, depth)
        while depth >= 0:
            bounds = simd.load(path.bounds, depth * FANOUT, FANOUT)
            nearest = simd.smallest(bounds)
            if nearest > limit:
                depth -= 1
                continue
            node = path.nodes[depth]
            c = simd.lowest_bit(simd.lanes_not_above(bounds, nearest))
            path.bounds[depth, c] = np.inf
            n_opened += 1
            if tree.children[node, c] != LEAF:
                depth += 1
                path.nodes[depth] = tree.children[node, c]
                _score_boxes(tree, screen, path, depth)
                continue

            start = tree.cuts[node, c]
            scores = _score_leaf(tree, screen, path.query, start, tree.cuts[node, c + 1] - start)
            while simd.lanes_not_above(scores, limit):
                at = simd.lowest_bit(simd.lanes_not_above(scores, simd.smallest(scores)))
                scores += simd.load(_ONLY, at * LEAF_SIZE, LEAF_SIZE)
                i = int64(tree.order[start + at])
                found.offer(int64(q), i, pairs.measure(int64(q), i))
                limit = np.float32(min(OPEN, screen.limit(found.horizon(q), norm, 0.0)))
    return n_opened


@inline
def _score_boxes(tree: KdTree, screen: GapScreen, path: _Path, depth: int) -> None:
    """Bound each child by the score of the nearest point of its box."""
    n_features = len(path.query)
    scores = simd.spread(np.float32(0), 1, FANOUT)
    for j in range(n_features):
        box = (path.nodes[depth] * n_features + j) * 2 * FANOUT
        low = simd.load(tree.boxes, box, FANOUT)
        high = simd.load(tree.boxes, box + FANOUT, FANOUT)
        scores = screen.next_score(scores, -path.query[j], min(max(low, path.query[j]), high))
    simd.store(path.bounds, depth * FANOUT, min(scores, OPEN))


@inline
def _score_leaf(tree: KdTree, screen: GapScreen, query: Array, start: int, size: int) -> Block:
    scores = simd.spread(np.float32(0), 1, LEAF_SIZE)
    for j in range(len(query)):
        row = simd.load(tree.coordinates, start * len(query) + j * size, LEAF_SIZE)
        scores = screen.next_score(scores, -query[j], row)
    return min(scores, OPEN) + simd.load(_UNUSED, size * LEAF_SIZE, LEAF_SIZE)
