"""Reading one feature of the training rows, from dense or sparse data."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.runtime import Array, Matrix, compiled_methods, int64, uint64
from fastclf_kernels.runtime.arrays import Csr, as_csr, transposed


@compiled_methods
class DenseColumns(NamedTuple):
    X: Array

    def extent(self, j: int) -> tuple[int, int]:
        """The positions of feature `j`'s entries. Rows with no entry hold 0."""
        return 0, len(self.X)

    def entry(self, j: int, at: int) -> tuple[int, float]:
        """The row and the value at a position."""
        return at, np.float64(self.X[uint64(at), uint64(j)])


@compiled_methods
class SparseColumns(NamedTuple):
    transposed: Csr

    def extent(self, j: int) -> tuple[int, int]:
        return int64(self.transposed.indptr[j]), int64(self.transposed.indptr[j + 1])

    def entry(self, j: int, at: int) -> tuple[int, float]:
        return int64(self.transposed.indices[at]), np.float64(self.transposed.data[at])


type Columns = DenseColumns | SparseColumns


def columns_of(X: Matrix) -> Columns:
    return SparseColumns(as_csr(transposed(X))) if sp.issparse(X) else DenseColumns(X)


def column(X: Matrix, j: int) -> Array:
    """Feature `j` of every row, in float64."""
    return np.asarray(X[:, [j]].toarray()[:, 0] if sp.issparse(X) else X[:, j], np.float64)
