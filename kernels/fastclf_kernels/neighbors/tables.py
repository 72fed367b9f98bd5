"""Metrics that are not compiled. Their distances come in small tables, a few queries at a time."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.neighbors.collectors import Collector
from fastclf_kernels.neighbors.index import Index
from fastclf_kernels.neighbors.pairs import TablePairs
from fastclf_kernels.neighbors.scan import scan, scan_graph
from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans
from fastclf_kernels.runtime.arrays import as_csr

_TABLE_VALUES = 1 << 19


class TableIndex(Index):
    """`tabulate(queries)` gives the distances to all rows, at about `pair_ns` each.

    With a cost of 0 it is never called from another thread.
    """

    def __init__(self, n_rows: int, tabulate: Callable[[Matrix], Array], pair_ns: float) -> None:
        self._n_rows, self._tabulate, self._pair_ns = n_rows, tabulate, pair_ns

    def search(self, queries: Matrix, found: Collector) -> None:
        step = _TABLE_VALUES // self._n_rows + 1

        def task(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                last = min(first + step, stop)
                table = np.ascontiguousarray(self._tabulate(queries[first:last]), np.float64)
                if table.shape != (last - first, self._n_rows):
                    raise ValueError("The metric must give one number for each pair of rows.")
                if np.isnan(table.min()):
                    raise ValueError("The metric gave NaN, or no number, for a pair of rows.")
                scan(TablePairs(table, first), self._n_rows, found, first, last)

        map_spans(task, queries.shape[0], self._n_rows * self._pair_ns)


class PrecomputedIndex(TableIndex):
    """The queries are the distances. A sparse query's neighbours are its stored entries."""

    def __init__(self, n_rows: int) -> None:
        super().__init__(n_rows, lambda distances: distances, pair_ns=1.0)

    def search(self, queries: Matrix, found: Collector) -> None:
        if not sp.issparse(queries):
            super().search(queries, found)
            return
        graph, n_queries = as_csr(queries), queries.shape[0]
        query_ns = 20.0 * queries.nnz / n_queries
        map_spans(lambda start, stop: scan_graph(graph, found, start, stop), n_queries, query_ns)


def nan_euclidean(queries: Array, X: Array) -> Array:
    """Euclidean distances over the features that both rows have, scaled up to all features.

    Rows that share none are infinitely far apart.
    """
    table = np.empty((len(queries), len(X)))
    _nan_euclidean(queries, X, table)
    return table


@kernel(reassociate=True)
def _nan_euclidean(queries: Array, X: Array, table: Array) -> None:
    for i in range(len(X)):
        for q in range(len(queries)):
            total, n_shared = 0.0, 0.0
            for j in range(X.shape[1]):
                gap = np.float64(X[i, j]) - queries[q, j]
                total += 0.0 if np.isnan(gap) else gap * gap
                n_shared += 0.0 if np.isnan(gap) else 1.0
            table[q, i] = np.sqrt(total * X.shape[1] / n_shared) if n_shared else np.inf
