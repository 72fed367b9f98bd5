"""The entries of one row at a time, dense or sparse, for loops that visit rows in any order."""

from typing import NamedTuple, TypeAlias

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, compiled_methods, inline, simd
from fastclf_kernels.runtime.arrays import CACHE_LINE, Csr, as_csr


@compiled_methods
class DenseEntries(NamedTuple):
    X: Array

    def reach(self, i: int) -> tuple[int, int]:
        return 0, self.X.shape[1]

    def item(self, i: int, at: int) -> tuple[int, float]:
        return at, self.X[i, at]

    def foresee(self, i: int) -> None:
        for j in range(0, min(self.X.shape[1], 128), CACHE_LINE // self.X.itemsize):
            simd.prefetch(self.X, i * self.X.shape[1] + j)


@compiled_methods
class SparseEntries(NamedTuple):
    X: Csr

    def reach(self, i: int) -> tuple[int, int]:
        return self.X.indptr[i], self.X.indptr[i + 1]

    def item(self, i: int, at: int) -> tuple[int, float]:
        return self.X.indices[at], self.X.data[at]

    def foresee(self, i: int) -> None:
        for at in range(self.X.indptr[i], min(self.X.indptr[i + 1], self.X.indptr[i] + 256), 8):
            simd.prefetch(self.X.data, at)
            simd.prefetch(self.X.indices, at)


Entries: TypeAlias = DenseEntries | SparseEntries


def entries_of(X: Matrix) -> Entries:
    return DenseEntries(X) if isinstance(X, np.ndarray) else SparseEntries(as_csr(X))


@inline
def row_dot(rows: Entries, i: int, vector: Array) -> float:
    """In four sums, which need not wait for each other."""
    start, stop = rows.reach(i)
    first = second = third = fourth = 0.0
    for at in range(start, stop - 3, 4):
        first += _term(rows, i, at, vector)
        second += _term(rows, i, at + 1, vector)
        third += _term(rows, i, at + 2, vector)
        fourth += _term(rows, i, at + 3, vector)
    for at in range(stop - (stop - start & 3), stop):
        first += _term(rows, i, at, vector)
    return (first + second) + (third + fourth)


@inline
def _term(rows: Entries, i: int, at: int, vector: Array) -> float:
    j, x = rows.item(i, at)
    return float(x * vector[j])


@inline
def add_row(rows: Entries, i: int, amount: float, vector: Array) -> None:
    start, stop = rows.reach(i)
    for at in range(start, stop):
        j, x = rows.item(i, at)
        vector[j] += amount * x
