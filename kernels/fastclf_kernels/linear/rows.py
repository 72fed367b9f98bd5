"""Products of a block of rows with coefficients, forward and backward, for dense and CSR data.

With one output, `coef`, `gradient` and `raw` are vectors. With several they are matrices, padded to
whole registers of outputs. The row after the last feature belongs to the intercept.
"""

from typing import NamedTuple

from fastclf_kernels.entries import SparseEntries
from fastclf_kernels.runtime import Array, compiled_methods, inline, simd, uint64
from fastclf_kernels.runtime.arrays import Csr

LANES = simd.DOUBLES
TILE = 8  # independent sums, enough to keep two fused multiply-add units busy
_AHEAD = 256  # values; sparse gathers leave the hardware no time to fetch them


@compiled_methods
class DenseRows(NamedTuple):
    """Each block is first copied to `packed`: in float64, less `origin`, and padded.

    So the products meet one dtype and no ragged edge. The origin is -1 in the intercept's place,
    which makes that a column of ones.
    """

    X: Array
    origin: Array

    def forward(self, first: int, count: int, coef: Array, raw: Array, packed: Array) -> None:
        """raw = X[first : first + count] @ coef"""
        n_features, width = self.X.shape[1], packed.shape[1]
        whole = n_features & -LANES
        for i in range(count):
            row, j = (first + i) * n_features, 0
            sums = simd.spread(0.0, 1, LANES)
            while j < whole:
                simd.prefetch(self.X, row + j + _AHEAD)
                x = simd.load(self.X, row + j, LANES) - simd.load(self.origin, j, LANES)
                simd.store(packed, i * width + j, x)
                if coef.ndim == 1:
                    sums = simd.fma(x, simd.load(coef, j, LANES), sums)
                j += LANES
            last = simd.load_first(self.X, row + j, n_features - j, LANES)
            x = last - simd.load(self.origin, j, LANES)
            simd.store(packed, i * width + j, x)
            if coef.ndim == 1:
                raw[i] = simd.total(simd.fma(x, simd.load(coef, j, LANES), sums))
        if coef.ndim == 2:
            _multiply(packed, width, 1, count, n_features + 1, coef, raw, 0.0)

    def backward(self, first: int, count: int, raw: Array, gradient: Array, packed: Array) -> None:
        """gradient += X[first : first + count].T @ raw, for the block that went forward last."""
        n_features, width = self.X.shape[1], packed.shape[1]
        if gradient.ndim == 2:
            _multiply(packed, 1, width, n_features + 1, count, raw, gradient, 1.0)
            return
        for i in range(0, count, TILE):
            weights = simd.load_rows(raw, i, 1, TILE, 1)
            for j in range(0, n_features + 1, LANES):
                block = simd.load_rows(packed, i * width + j, width, TILE, LANES)
                sums = simd.add_weighted_rows(simd.load(gradient, j, LANES), weights, block)
                simd.store(gradient, j, sums)


@inline
def _multiply(
    A: Array, down: int, across: int, height: int, depth: int, B: Array, C: Array, keep: float
) -> None:
    """C = keep * C + A @ B, where A[i, j] lies at offset `i * down + j * across`."""
    width = B.shape[1]
    for i in range(0, height, TILE):
        for k in range(0, width, LANES):
            tile = simd.spread(0.0, TILE, LANES)
            if keep:
                tile = simd.load_rows(C, i * width + k, width, TILE, LANES)
            for j in range(depth):
                column = simd.load_rows(A, i * down + j * across, down, TILE, 1)
                tile = simd.fma(column, simd.load(B, j * width + k, LANES), tile)
            simd.store_rows(C, i * width + k, width, tile)


@compiled_methods
class SparseRows(NamedTuple):
    X: Csr

    def forward(self, first: int, count: int, coef: Array, raw: Array, packed: Array) -> None:
        data, indices, indptr, n_features = self.X
        for i in range(count):
            entries = range(uint64(indptr[first + i]), uint64(indptr[first + i + 1]))
            if coef.ndim == 1:
                for at in range(indptr[first + i], indptr[first + i + 1], 8):
                    simd.prefetch(data, at + _AHEAD)
                    simd.prefetch(indices, at + _AHEAD)
                raw[i] = coef[n_features] + SparseEntries(self.X).row_dot(first + i, coef)
                continue
            width = coef.shape[1]
            for k in range(0, width, LANES):
                sums = simd.load(coef, n_features * width + k, LANES)
                for at in entries:
                    sums = simd.fma(data[at], simd.load(coef, indices[at] * width + k, LANES), sums)
                simd.store(raw, i * width + k, sums)

    def backward(self, first: int, count: int, raw: Array, gradient: Array, packed: Array) -> None:
        data, indices, indptr, n_features = self.X
        for i in range(count):
            entries = range(uint64(indptr[first + i]), uint64(indptr[first + i + 1]))
            if gradient.ndim == 1:
                weight = raw[i]
                gradient[n_features] += weight
                for at in entries:
                    gradient[uint64(indices[at])] += data[at] * weight
                continue
            width = gradient.shape[1]
            for k in range(0, width, LANES):
                weights = simd.load(raw, i * width + k, LANES)
                to = n_features * width + k
                simd.store(gradient, to, simd.load(gradient, to, LANES) + weights)
                for at in entries:
                    to = indices[at] * width + k
                    sums = simd.fma(data[at], weights, simd.load(gradient, to, LANES))
                    simd.store(gradient, to, sums)


type Rows = DenseRows | SparseRows
