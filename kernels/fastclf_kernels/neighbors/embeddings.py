"""Metrics that become compiled ones once each row is mapped, on its own, to another space."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.neighbors.collectors import Collector
from fastclf_kernels.neighbors.index import Index, build_index
from fastclf_kernels.neighbors.metrics import Metric
from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans
from fastclf_kernels.runtime.arrays import dense, unit_scale


class EmbeddedIndex(Index):
    def __init__(
        self, X: Matrix, embed: Callable[[Matrix], Matrix], metric: Metric, algorithm: str
    ) -> None:
        self._embed = embed
        self._index = build_index(embed(X), metric, algorithm)

    def search(self, queries: Matrix, found: Collector) -> None:
        self._index.search(self._embed(queries), found)


def unit_rows(X: Matrix) -> Matrix:
    """Each row at length 1, in float64. A row of zeros stays one."""
    is_sparse = sp.issparse(X)
    values = X.data if is_sparse else X.reshape(-1)
    indptr = X.indptr.astype(np.int64) if is_sparse else np.arange(len(X) + 1) * X.shape[1]
    unit = np.empty(len(values))
    row_ns = 3.0 * len(values) / X.shape[0]
    map_spans(lambda a, b: _normalise(values, indptr[a : b + 1], unit), X.shape[0], row_ns)
    return (
        sp.csr_array((unit, X.indices, X.indptr), X.shape) if is_sparse else unit.reshape(X.shape)
    )


@kernel
def _normalise(values: Array, indptr: Array, unit: Array) -> None:
    for i in range(len(indptr) - 1):
        row, result = values[indptr[i] : indptr[i + 1]], unit[indptr[i] : indptr[i + 1]]
        # Dividing by the peak first avoids overflow, and gives proportional rows the same bits.
        peak, square = 5e-324, 0.0
        for j in range(len(row)):
            peak = max(peak, abs(row[j]))
        for j in range(len(row)):
            result[j] = row[j] / peak
        for j in range(len(row)):
            square += result[j] * result[j]
        factor = 1 / np.sqrt(max(square, 1.0))
        for j in range(len(row)):
            result[j] *= factor


def unit_deviations(X: Matrix) -> Matrix:
    """Rows whose cosine is the correlation of the given ones. It is 0 for a constant row."""
    rows = dense(X)
    rows = rows * unit_scale(np.abs(rows).max(axis=1, keepdims=True))  # no difference overflows
    deviations = rows - rows[:, :1]
    return unit_rows(deviations - deviations.mean(axis=1, keepdims=True))


def on_sphere(X: Matrix) -> Array:
    """Points in space, for (latitude, longitude) in radians."""
    latitude, longitude = dense(X).astype(np.float64).T
    radius = np.cos(latitude)
    return np.column_stack(
        [radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]
    )


def linear_map(X: Matrix, matrix: Array) -> Callable[[Matrix], Array]:
    """Multiplication by a matrix, about a median, lest an offset swamp the rows' digits."""
    sample = np.sort(dense(X[:: X.shape[0] // 256 + 1]), axis=0).astype(np.float64)
    origin = sample[len(sample) // 2]

    def embed(rows: Matrix) -> Array:
        # Unlike BLAS, einsum gives a row the same bits in any batch, so equal rows stay equal.
        return np.ascontiguousarray(np.einsum("ij,jk->ik", dense(rows) - origin, matrix))

    return embed


def square_root(matrix: Array) -> Array:
    """L such that x @ matrix @ x is the squared length of x @ L."""
    units = np.sqrt(np.abs(matrix.diagonal())) + (matrix.diagonal() == 0)
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2 / units / units[:, None])
    if values[0] < -1e-8 * abs(values[-1]):
        raise ValueError("VI must be positive semi-definite, as an inverse covariance is.")
    return np.asarray(units[:, None] * vectors * np.sqrt(values.clip(0)))
