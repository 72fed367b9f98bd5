"""The screen for sparse rows: an inverted index, so that only shared features cost anything.

For a metric that sums its terms, the total for rows x and q is T(x) + T(q), their totals against a
row of zeros, less a correction for each feature that both have.
"""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.neighbors.collectors import Collector
from fastclf_kernels.neighbors.metrics import SAFE_HIGH, SAFE_LOW, Metric
from fastclf_kernels.neighbors.pairs import SparsePairs
from fastclf_kernels.runtime import Array, Matrix, inline, kernel, map_spans, uint64
from fastclf_kernels.runtime.arrays import Csr, as_csr, transposed


class Postings(NamedTuple):
    columns: Csr  # the transposed rows
    totals: Array  # T(x) for each row, less its rounding error


def build_postings(X: Matrix, metric: Metric) -> Postings:
    totals = np.empty(X.shape[0])
    _row_totals(as_csr(X), metric, totals)
    return Postings(as_csr(transposed(X)), totals)


def search(pairs: SparsePairs, postings: Postings, found: Collector) -> None:
    n_rows = len(postings.totals)
    n_queries = len(pairs.queries.indptr) - 1

    def task(start: int, stop: int) -> None:
        _search(pairs, postings, np.empty(n_rows), found, start, stop)

    map_spans(task, n_queries, n_rows + 0.2 * len(pairs.rows.data))


@kernel
def _row_totals(X: Csr, metric: Metric, totals: Array) -> None:
    for i in range(len(totals)):
        totals[i] = _low_total(X, metric, i)


@inline
def _low_total(X: Csr, metric: Metric, i: int) -> float:
    """T(row i), lowered by enough to cover its share of every rounding error in a score."""
    total = 0.0
    for at in range(X.indptr[i], X.indptr[i + 1]):
        total += metric.term(np.float64(X.data[at]), 0.0)
    return total * (1 - _rounding(X)) if total < SAFE_HIGH else -np.inf


@inline
def _rounding(X: Csr) -> float:
    return 2.0**-50 * (X.n_columns + 1024)


@kernel
def _search(
    pairs: SparsePairs, postings: Postings, scores: Array, found: Collector, start: int, stop: int
) -> None:
    metric, queries, columns = pairs.metric, pairs.queries, postings.columns
    for q in range(start, stop):
        own = _low_total(queries, metric, q)
        for i in range(len(scores)):
            scores[i] = postings.totals[i] + own
        for at in range(queries.indptr[q], queries.indptr[q + 1]):
            j, value = queries.indices[at], np.float64(queries.data[at])
            for entry in range(uint64(columns.indptr[j]), uint64(columns.indptr[j + 1])):
                other = np.float64(columns.data[entry])
                apart = np.float64(metric.term(other, 0.0)) + metric.term(value, 0.0)
                scores[uint64(columns.indices[entry])] += metric.term(other, value) - apart

        limit = np.inf
        for i in range(len(scores)):
            if not scores[i] > limit:
                found.offer(q, i, pairs.measure(q, i))
                total = metric.power(metric.length(found.horizon(q)))
                limit = total * (1 + _rounding(queries) * (1 + metric.p)) + SAFE_LOW
