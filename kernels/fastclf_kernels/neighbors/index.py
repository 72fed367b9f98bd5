"""Indexes over training rows, and the choice of route for each batch of queries."""

import functools
from abc import ABC, abstractmethod

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.neighbors import guess, postings, tile, tree_search
from fastclf_kernels.neighbors.collectors import (
    NO_ROW,
    Collector,
    Nearest,
    empty_nearest,
    empty_within,
)
from fastclf_kernels.neighbors.metrics import Chebyshev, Euclidean, Metric
from fastclf_kernels.neighbors.pairs import DensePairs, SparsePairs
from fastclf_kernels.neighbors.projection import choose_basis
from fastclf_kernels.neighbors.ragged import Ragged
from fastclf_kernels.neighbors.scan import scan
from fastclf_kernels.neighbors.screens import Frame, choose_frame
from fastclf_kernels.neighbors.tree_build import KdTree, build_tree
from fastclf_kernels.runtime import Array, Matrix, map_spans, serial_blas
from fastclf_kernels.runtime.arrays import as_csr, dense
from fastclf_kernels.sorting import sort_lists

_FIRST_CAPACITY = 32  # rows per query that a radius search has room for before it has counted
_SMALL_JOB_NS = 300_000  # too short to be worth any set-up, or compiling a faster route
_WIDEST_TREE = 128  # features; beyond that a tree is not worth trying
_WORTH_A_TRIAL = 200  # queries; fewer go by the last trial
_BATCH_VALUES = 1 << 22  # of sparse queries that are made dense at a time


class Index(ABC):
    """Answers queries exactly. Among rows at one distance, the earliest comes first."""

    def nearest(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """The distances and row numbers of each query's k nearest rows, nearest first."""
        found = empty_nearest(queries.shape[0], k)
        self.search(queries, found)
        if found.indices[::k].max() == NO_ROW:  # the top of a heap is the last slot to be filled
            raise ValueError("Some distances are NaN: the data or the metric's values overflow.")
        sort_lists(found.distances, found.indices, np.arange(0, len(found.indices) + 1, k))
        return found.distances.reshape(-1, k), found.indices.reshape(-1, k)

    def within(self, queries: Matrix, radius: float | Array) -> Ragged:
        """The rows within `radius` of each query, in no particular order."""
        radii = np.full(queries.shape[0], radius, np.float64)
        found = empty_within(radii, np.full(len(radii), _FIRST_CAPACITY))
        self.search(queries, found)
        counts = found.counts
        if counts.max() > _FIRST_CAPACITY:
            found = empty_within(radii, counts)
            self.search(queries, found)
            return Ragged(found.distances, found.indices, found.slots)
        used = (np.arange(_FIRST_CAPACITY) < counts[:, None]).ravel()
        return Ragged(found.distances[used], found.indices[used], np.append(0, counts.cumsum()))

    @abstractmethod
    def search(self, queries: Matrix, found: Collector) -> None:
        """Offer each query, once, every row that it may want."""


def build_index(X: Matrix, metric: Metric, algorithm: str) -> Index:
    """An index for a compiled metric. `algorithm` is "brute", "kd_tree" or else automatic."""
    if sp.issparse(X) and 10 * X.nnz < X.shape[0] * X.shape[1]:
        return SparseIndex(X, metric)
    return DenseIndex(dense(X), metric, algorithm)


class DenseIndex(Index):
    """Chooses among the scan, the tile and the tree.

    No shape tells whether a tree will prune. So it is built once the queries so far have cost
    several times what building does, and used while a trial shows that it wins.
    """

    def __init__(self, X: Array, metric: Metric, algorithm: str) -> None:
        self._X, self._metric = X, metric
        self._tree: KdTree | None = None
        self._spent_ns = self._tree_query_ns = 0.0
        # Below p = 1 there is no triangle inequality. Hamming has p = 0, and boxes seldom help it.
        self._must_use_tree = metric.p >= 1 and algorithm == "kd_tree"
        self._may_use_tree = metric.p >= 1 and algorithm != "brute" and X.shape[1] <= _WIDEST_TREE

    def search(self, queries: Matrix, found: Collector) -> None:
        if sp.issparse(queries):
            step = _BATCH_VALUES // queries.shape[1] + 1
            for first in range(0, queries.shape[0], step):
                batch = slice(first, first + step)
                self.search(dense(queries[batch]), found.for_queries(batch))
            return

        pairs = DensePairs(self._metric, queries, self._X)
        n_queries = len(queries)
        scan_ns, tile_ns = self._brute_force_ns(n_queries)
        k = found.k if isinstance(found, Nearest) else min(_FIRST_CAPACITY, len(self._X))
        if tree := self._faster_tree(pairs, k, min(scan_ns, tile_ns)):
            tree_search.search(pairs, tree, self._frame, self._tree_query_ns, found)
        elif scan_ns <= tile_ns:
            _scan(pairs, len(self._X), n_queries, scan_ns / n_queries, found)
        else:
            frame = self._frame
            is_euclidean = isinstance(self._metric, Euclidean)
            with serial_blas():
                basis = choose_basis(self._X, queries, frame, k) if is_euclidean else None
                guess.search(pairs, found, lambda p, into: tile.search(p, frame, basis, into))

    @functools.cached_property
    def _frame(self) -> Frame:
        return choose_frame(self._X, self._metric)

    def _brute_force_ns(self, n_queries: int) -> tuple[float, float]:
        """The rough cost of the scan and of the tile."""
        n_rows, n_features = self._X.shape
        is_power = type(self._metric) is Metric
        scan_ns = n_queries * n_rows * (5 + n_features * (20 if is_power else 0.25))
        if is_power and self._metric.p < 1:
            return scan_ns, np.inf
        operations = 1 if isinstance(self._metric, Euclidean) else 8 if is_power else 2.5
        pair_ns = (n_features * operations + 4) * tile.PRODUCT_NS
        return scan_ns, _SMALL_JOB_NS + n_rows * (1.5 * n_features + n_queries * pair_ns)

    def _faster_tree(self, pairs: DensePairs, k: int, brute_ns: float) -> KdTree | None:
        """The tree, if it is asked for or would beat brute force on these queries."""
        n_rows, n_features = self._X.shape
        n_queries = len(pairs.queries)
        self._spent_ns += brute_ns if brute_ns > _SMALL_JOB_NS else 0
        patience = min(max(n_features / 4, 0.5), 8)  # the more features, the less likely a win
        is_due = self._may_use_tree and self._spent_ns > patience * n_rows * (100 + 5 * n_features)
        if not (is_due or self._must_use_tree):
            return None
        tree = self._tree or build_tree(self._X, self._frame)
        if tree is not self._tree or n_queries >= _WORTH_A_TRIAL:
            self._tree_query_ns = tree_search.trial_cost(pairs, tree, self._frame, k)
        self._tree = tree
        return tree if self._must_use_tree or self._tree_query_ns * n_queries < brute_ns else None


class SparseIndex(Index):
    def __init__(self, X: Matrix, metric: Metric) -> None:
        self._X, self._metric = X, metric
        self._postings: postings.Postings | None = None

    def search(self, queries: Matrix, found: Collector) -> None:
        queries = queries if sp.issparse(queries) else sp.csr_array(queries)
        pairs = SparsePairs(self._metric, as_csr(queries), as_csr(self._X))
        # Postings correct a plain sum term by term.
        if isinstance(self._metric, Chebyshev) or self._metric.weights is not None:
            _scan(pairs, self._X.shape[0], queries.shape[0], 10.0 * self._X.nnz, found)
            return
        self._postings = self._postings or postings.build_postings(self._X, self._metric)
        postings.search(pairs, self._postings, found)


def _scan(
    pairs: DensePairs | SparsePairs, n_rows: int, n_queries: int, query_ns: float, found: Collector
) -> None:
    map_spans(lambda start, stop: scan(pairs, n_rows, found, start, stop), n_queries, query_ns)
