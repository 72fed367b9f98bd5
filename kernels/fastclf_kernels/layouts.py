"""Threaded copies of a matrix into another layout."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans, uint64
from fastclf_kernels.runtime.arrays import canonical

_FEWEST_VALUES, _SAMPLE_ROWS = 200_000, 256
_BLOCK_VALUES = 1 << 15
_DENSEST = 0.2  # beyond this, a dense row is as quick to multiply


def by_row(matrix: Array, dtype: DTypeLike | None = None) -> Array:
    """The matrix in C order. If it must be copied, that is done a cached block at a time."""
    dtype = matrix.dtype if dtype is None else dtype
    if matrix.size < _FEWEST_VALUES or (matrix.flags.c_contiguous and matrix.dtype == dtype):
        return np.asarray(matrix, dtype, order="C")
    result = np.empty(matrix.shape, dtype)
    source, target = (matrix, result) if len(matrix) > matrix.shape[1] else (matrix.T, result.T)
    step = _BLOCK_VALUES // source.shape[1] + 16

    def task(start: int, stop: int) -> None:
        for at in range(start, stop, step):
            target[at : min(at + step, stop)] = source[at : min(at + step, stop)]

    map_spans(task, len(source), 2.0 * source.shape[1])
    return result


def shifted(X: Matrix, origin: Array) -> Matrix:
    """Sparse rows less an origin, which fills the columns where that is not 0."""
    if not origin.any():
        return X
    return canonical(
        sp.csr_array(X - sp.csr_array(np.ones((X.shape[0], 1))) @ sp.csr_array(origin[None]))
    )


def compressed(X: Matrix) -> Matrix:
    """`X`, or a CSR copy if it is dense, large and mostly zeros, as one-hot columns are."""
    if not isinstance(X, np.ndarray) or not _FEWEST_VALUES <= X.size < 2**31:
        return X
    sample = X[:: len(X) // _SAMPLE_ROWS + 1]
    if np.count_nonzero(sample) > _DENSEST * sample.size:
        return X
    return nonzeros(X)


def nonzeros(X: Array) -> Matrix:
    """A CSR copy of a matrix in C order."""
    indptr: Array = np.zeros(len(X) + 1, np.int32 if X.size < 2**31 else np.int64)
    row_ns = 0.6 * X.shape[1]
    map_spans(lambda a, b: _count_entries(X[a:b], indptr[a + 1 :]), len(X), row_ns)
    indptr.cumsum(out=indptr)
    values = np.empty(indptr[-1], X.dtype)
    columns = np.empty(indptr[-1], indptr.dtype)
    map_spans(lambda a, b: _copy_entries(X[a:b], indptr[a:], values, columns), len(X), row_ns)
    return sp.csr_array((values, columns, indptr), shape=X.shape)


@kernel
def _count_entries(X: Array, counts: Array) -> None:
    for i in range(len(X)):
        count = 0
        for j in range(X.shape[1]):
            count += X[i, j] != 0
        counts[i] = count


@kernel
def _copy_entries(X: Array, indptr: Array, values: Array, columns: Array) -> None:
    for i in range(len(X)):
        at, j = uint64(indptr[i]), uint64(0)
        while at < uint64(indptr[i + 1]):
            values[at], columns[at] = X[i, j], j
            at, j = at + uint64(X[i, j] != 0), j + uint64(1)
