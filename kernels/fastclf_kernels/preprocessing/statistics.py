"""Each column's moments and range, in one threaded pass. NaN is left out."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.centring import centre
from fastclf_kernels.runtime import Array, Matrix, inline, kernel, map_spans, sum_spans, uint64
from fastclf_kernels.runtime.arrays import Csr, as_csr, canonical


class ColumnMoments(NamedTuple):
    """A column of no weight has a NaN mean. Infinity in a column makes its squares NaN."""

    weights: Array
    means: Array
    squares: Array  # summed about the means

    def merged(self, other: ColumnMoments) -> ColumnMoments:
        """The moments of both sets of rows together."""
        weights = self.weights + other.weights
        share = other.weights / np.where(weights > 0, weights, 1)
        gaps = np.where((self.weights > 0) & (other.weights > 0), other.means - self.means, 0)
        means = np.where(self.weights > 0, self.means + share * gaps, other.means)
        squares = self.squares + other.squares + self.weights * share * gaps**2
        return ColumnMoments(weights, means, squares)


class _RepeatedIndexError(Exception):
    """A sparse row stores one column twice, so its squares cannot be summed entry by entry."""


def column_statistics(X: Matrix, weights: Array | None) -> ColumnMoments:
    if isinstance(X, np.ndarray):
        row = X[0 if weights is None else weights.argmax()]
        means = np.where(np.isfinite(row), row, np.float64(0))
        totals, squares = centre(lambda: _dense_sums(X, weights, means), means)
    else:
        means = np.zeros(X.shape[1])
        try:
            totals, squares = centre(lambda: _sparse_sums(X, weights, means), means)
        except _RepeatedIndexError:
            return column_statistics(canonical(X), weights)
    means[totals == 0] = np.nan
    return ColumnMoments(totals, means, np.maximum(squares, 0))


def overall_variance(X: Matrix, weights: Array | None) -> float:
    """Of all the values together."""
    totals, means, squares = column_statistics(X, weights)
    return float((squares / totals).mean() + (means - means[0]).var())


def _most_spans(n_values: int, width: int) -> int:
    """Each span has sums of its own, which should be small beside its share of the data."""
    return max(2, min(32, n_values // (32 * width)))


def _dense_sums(X: Array, weights: Array | None, origins: Array) -> Array:
    def task(start: int, stop: int) -> Array:
        sums = np.zeros((3, X.shape[1]))
        _add_rows(X, weights, origins, sums[0], sums[1], sums[2], start, stop)
        return sums

    return sum_spans(task, len(X), 3 + 0.5 * X.shape[1], most=_most_spans(X.size, X.shape[1]))


@kernel
def _add_rows(
    X: Array,
    weights: Array | None,
    origins: Array,
    totals: Array,
    sums: Array,
    squares: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        weight = 1.0 if weights is None else weights[i]
        for j in range(X.shape[1]):
            terms = _powers(X[i, j], origins[j], weight)
            totals[j] += terms[0]
            sums[j] += terms[1]
            squares[j] += terms[2]


@inline
def _powers(value: float, origin: float, weight: float) -> tuple[float, float, float]:
    is_known = value == value
    deviation = value - origin if is_known else 0.0
    return weight if is_known else 0.0, weight * deviation, weight * deviation * deviation


def _sparse_sums(X: Matrix, weights: Array | None, origins: Array) -> Array:
    (n_rows, width), rows = X.shape, as_csr(X)

    def task(start: int, stop: int) -> Array:
        sums = np.zeros((width, 5))
        last_rows = np.full(width, -1, np.int32)
        if _add_entries(rows, weights, origins, sums, last_rows, start, stop):
            raise _RepeatedIndexError
        return sums

    cost = 3 + 3 * X.nnz / n_rows
    totals = sum_spans(task, n_rows, cost, most=_most_spans(X.nnz, width))
    known, sums, squares, stored_weight, n_stored = totals.T
    total, count = (
        (n_rows, n_rows) if weights is None else (weights.sum(), np.count_nonzero(weights))
    )
    # Summed in another order, the weight of a full column is off by a rounding error.
    zeros = np.where(n_stored < count, np.maximum(total - stored_weight, 0), 0)
    return np.array([known + zeros, sums - zeros * origins, squares + zeros * origins**2])


@kernel
def _add_entries(
    X: Csr,
    weights: Array | None,
    origins: Array,
    sums: Array,
    last_rows: Array,
    start: int,
    stop: int,
) -> bool:
    """Sum three powers, and the stored weight and rows. Returns whether an index repeats."""
    repeats = False
    for i in range(start, stop):
        weight = 1.0 if weights is None else weights[i]
        for at in range(uint64(X.indptr[i]), uint64(X.indptr[i + 1])):
            j = uint64(X.indices[at])
            terms = _powers(X.data[at], origins[j], weight)
            sums[j, 0] += terms[0]
            sums[j, 1] += terms[1]
            sums[j, 2] += terms[2]
            sums[j, 3] += weight
            sums[j, 4] += weight != 0
            repeats |= last_rows[j] == i
            last_rows[j] = i
    return repeats


def column_extremes(X: Array) -> tuple[Array, Array]:
    """The least and the greatest value of each column; NaN if it has none."""

    def task(start: int, stop: int) -> Array:
        ends = np.full((2, X.shape[1]), np.inf, X.dtype)
        _lower(X, ends[0], ends[1], start, stop)
        return ends

    parts = map_spans(task, len(X), 3 + 0.5 * X.shape[1], most=_most_spans(X.size, X.shape[1]))
    low, negated_high = np.minimum.reduce(parts)
    is_empty = low > -negated_high
    low[is_empty] = negated_high[is_empty] = np.nan
    return low, 0 - negated_high


@kernel
def _lower(X: Array, low: Array, negated_high: Array, start: int, stop: int) -> None:
    # Two rows at a time, or else this becomes a masked store, which AMD processors do slowly.
    for i in range(start, stop, 2):
        other = min(i + 1, stop - 1)
        for j in range(X.shape[1]):
            low[j] = _least(_least(low[j], X[i, j]), X[other, j])
            negated_high[j] = _least(_least(negated_high[j], -X[i, j]), -X[other, j])


@inline
def _least(known: float, value: float) -> float:
    return value if value < known else known
