"""The float64 distance between one query and one training row: the only one that is reported.

Feature `j` is always summed in lane `j % LANES`, without fused operations. So a distance has the
same bits on every route and CPU, and for dense and sparse rows alike.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.neighbors.metrics import LANES, Metric
from fastclf_kernels.runtime import Array, compiled_methods, int64, simd
from fastclf_kernels.runtime.arrays import Csr

_ONE_HOT = np.eye(LANES)


@compiled_methods
class DensePairs(NamedTuple):
    metric: Metric
    queries: Array
    rows: Array

    def measure(self, q: int, i: int) -> float:
        return self.metric.distance(self, q, i)

    def fold(self, metric: Metric, q: int, i: int) -> Any:
        width = self.rows.shape[1]
        totals = simd.spread(0.0, 1, LANES)
        whole = width & -LANES
        for j in range(0, whole, LANES):
            x = simd.widen(simd.load(self.rows, i * width + j, LANES))
            query = simd.load(self.queries, q * width + j, LANES)
            totals = metric.combine(totals, metric.weigh(metric.term(x, simd.widen(query)), j))
        x = simd.widen(simd.load_first(self.rows, i * width + whole, width - whole, LANES))
        query = simd.load_first(self.queries, q * width + whole, width - whole, LANES)
        terms = metric.weigh(metric.term(x, simd.widen(query)), whole)
        return metric.combine_lanes(metric.combine(totals, terms))


@compiled_methods
class SparsePairs(NamedTuple):
    metric: Metric
    queries: Csr
    rows: Csr

    def measure(self, q: int, i: int) -> float:
        return self.metric.distance(self, q, i)

    def fold(self, metric: Metric, q: int, i: int) -> Any:
        rows, queries = self.rows, self.queries
        a, b = int64(rows.indptr[i]), int64(queries.indptr[q])
        totals = simd.spread(0.0, 1, LANES)
        while a < rows.indptr[i + 1] or b < queries.indptr[q + 1]:
            row_next = rows.indices[a] if a < rows.indptr[i + 1] else rows.n_columns
            query_next = queries.indices[b] if b < queries.indptr[q + 1] else rows.n_columns
            j = min(row_next, query_next)
            x = np.float64(rows.data[a]) if row_next == j else 0.0
            query = np.float64(queries.data[b]) if query_next == j else 0.0
            a, b = a + (row_next == j), b + (query_next == j)
            lane = simd.load(_ONE_HOT, j % LANES * LANES, LANES)
            terms = simd.where(lane, metric.term(x, query), 0.0)
            totals = metric.combine(totals, metric.weigh(terms, j & -LANES))
        return metric.combine_lanes(totals)


@compiled_methods
class TablePairs(NamedTuple):
    """Distances that were worked out elsewhere, for the queries from `first` on."""

    table: Array
    first: int

    def measure(self, q: int, i: int) -> float:
        distance: float = self.table[q - self.first, i]
        return distance


type Pairs = DensePairs | SparsePairs | TablePairs
