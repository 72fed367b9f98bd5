"""A CSR copy of a dense matrix that is mostly zeros, as one-hot columns are."""

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans, uint64

_FEWEST_VALUES, _SAMPLE_ROWS = 200_000, 256
_DENSEST = 0.2  # beyond this, a dense row is as quick to multiply


def compressed(X: Matrix) -> Matrix:
    """`X` itself, unless it is dense, large and mostly zeros."""
    if not isinstance(X, np.ndarray) or not _FEWEST_VALUES <= X.size < 2**31:
        return X
    sample = X[:: len(X) // _SAMPLE_ROWS + 1]
    if np.count_nonzero(sample) > _DENSEST * sample.size:
        return X
    indptr, row_ns = np.zeros(len(X) + 1, np.int32), 0.6 * X.shape[1]
    map_spans(lambda a, b: _count_entries(X[a:b], indptr[a + 1 :]), len(X), row_ns)
    indptr.cumsum(out=indptr)
    values, columns = np.empty(indptr[-1], X.dtype), np.empty(indptr[-1], np.int32)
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
