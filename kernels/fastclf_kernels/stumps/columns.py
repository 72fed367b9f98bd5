"""Reading one feature of the training rows, from dense or sparse data."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.entries import SparseEntries
from fastclf_kernels.runtime import Array, Matrix, compiled_methods
from fastclf_kernels.runtime.arrays import as_csr, transposed


@compiled_methods
class DenseColumns(NamedTuple):
    """The entries of the transpose, which is not made."""

    X: Array

    def reach(self, i: int) -> tuple[int, int]:
        """The positions of feature `i`'s entries. Rows with no entry hold 0."""
        return 0, len(self.X)

    def item(self, i: int, at: int) -> tuple[int, float]:
        """The row and the value at a position."""
        return at, self.X[at, i]


type Columns = DenseColumns | SparseEntries


def columns_of(X: Matrix) -> Columns:
    return SparseEntries(as_csr(transposed(X))) if sp.issparse(X) else DenseColumns(X)


def column(X: Matrix, j: int) -> Array:
    """Feature `j` of every row, in float64."""
    return np.asarray(X[:, [j]].toarray()[:, 0] if sp.issparse(X) else X[:, j], np.float64)
