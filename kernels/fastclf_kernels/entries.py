"""The entries of one row at a time, dense or sparse, for loops that visit rows in any order."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, compiled_methods, inline, simd
from fastclf_kernels.runtime.arrays import CACHE_LINE, Csr, as_csr

_LANES, _LONG = simd.DOUBLES, 4 * simd.DOUBLES


@compiled_methods
class DenseEntries(NamedTuple):
    X: Array

    def reach(self, i: int) -> tuple[int, int]:
        return 0, self.X.shape[1]

    def item(self, i: int, at: int) -> tuple[int, float]:
        return at, self.X[i, at]

    def row_dot(self, i: int, vector: Array) -> float:
        row, width = self.X[i], self.X.shape[1]
        long, whole = width & -_LONG, width & -_LANES
        total, short_sums = 0.0, simd.spread(0.0, 1, _LANES)
        if long:
            sums = simd.spread(0.0, 1, _LONG)
            for j in range(0, long, _LONG):
                sums = simd.fma(simd.load(row, j, _LONG), simd.load(vector, j, _LONG), sums)
            total = simd.total(sums)
        for j in range(long, whole, _LANES):
            short_sums = simd.fma(
                simd.load(row, j, _LANES), simd.load(vector, j, _LANES), short_sums
            )
        for j in range(whole, width):  # a masked load would stall on recent stores to `vector`
            total += row[j] * vector[j]
        return float(total + simd.total(short_sums))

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

    def row_dot(self, i: int, vector: Array) -> float:
        """In four sums, which need not wait for each other."""
        start, stop = self.reach(i)
        first = second = third = fourth = 0.0
        for at in range(start, stop - 3, 4):
            first += _term(self.X, at, vector)
            second += _term(self.X, at + 1, vector)
            third += _term(self.X, at + 2, vector)
            fourth += _term(self.X, at + 3, vector)
        for at in range(stop - (stop - start & 3), stop):
            first += _term(self.X, at, vector)
        return (first + second) + (third + fourth)

    def foresee(self, i: int) -> None:
        for at in range(self.X.indptr[i], min(self.X.indptr[i + 1], self.X.indptr[i] + 256), 8):
            simd.prefetch(self.X.data, at)
            simd.prefetch(self.X.indices, at)


type Entries = DenseEntries | SparseEntries


def entries_of(X: Matrix) -> Entries:
    return DenseEntries(X) if isinstance(X, np.ndarray) else SparseEntries(as_csr(X))


@inline
def _term(X: Csr, at: int, vector: Array) -> float:
    return float(X.data[at] * vector[X.indices[at]])


@inline
def add_row(rows: Entries, i: int, amount: float, vector: Array) -> None:
    start, stop = rows.reach(i)
    for at in range(start, stop):
        j, x = rows.item(i, at)
        vector[j] += amount * x
