"""How dense and sparse rows enter the first layer."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.neural.network import Network
from fastclf_kernels.runtime import Array, Matrix, compiled_methods, inline, simd
from fastclf_kernels.runtime.arrays import Csr, as_csr


@compiled_methods
class DenseInputs(NamedTuple):
    """Rows are copied to level 0, which is then like any other."""

    X: Array

    def first_tiled(self) -> int:
        """The first level whose product is left to the tile."""
        return 1

    def index_batch(self, rows: Array) -> None:
        pass

    def feed(self, net: Network, row: int, slot: int) -> None:
        values = net.values[slot * net.levels[0]["pitch"] :]
        for j in range(self.X.shape[1]):
            values[j] = self.X[row, j]
        values[self.X.shape[1]] = 1

    def input_gradient(self, net: Network, unit: int, space: Array, to: int) -> None:
        pass


@compiled_methods
class SparseInputs(NamedTuple):
    X: Csr
    # The batch by feature, with a column of ones after the last.
    starts: Array
    slots: Array
    values: Array

    def first_tiled(self) -> int:
        return 2

    def index_batch(self, rows: Array) -> None:
        X, starts = self.X, self.starts
        for j in range(len(starts)):
            starts[j] = 0
        for row in rows:
            for at in range(X.indptr[row], X.indptr[row + 1]):
                starts[X.indices[at] + 2] += 1
        for j in range(1, len(starts)):
            starts[j] += starts[j - 1]
        for slot in range(len(rows)):
            for at in range(X.indptr[rows[slot]], X.indptr[rows[slot] + 1]):
                _post(self, X.indices[at], slot, X.data[at])
            _post(self, X.n_columns, slot, 1.0)

    def feed(self, net: Network, row: int, slot: int) -> None:
        X, level = self.X, net.levels[1]
        to, pitch = level["values"] + slot * level["pitch"], level["pitch"]
        for k in range(level["width"]):
            net.values[to + k] = net.weights[X.n_columns * pitch + k]
        for at in range(X.indptr[row], X.indptr[row + 1]):
            _add_scaled(
                net.values, to, X.data[at], net.weights, X.indices[at] * pitch, level["width"]
            )

    def input_gradient(self, net: Network, unit: int, space: Array, to: int) -> None:
        level = net.levels[1]
        for k in range(level["width"]):
            space[to + k] = 0
        for at in range(self.starts[unit], self.starts[unit + 1]):
            start = level["values"] + self.slots[at] * level["pitch"]
            _add_scaled(space, to, self.values[at], net.deltas, start, level["width"])


@inline
def _post(inputs: SparseInputs, feature: int, slot: int, value: float) -> None:
    at = inputs.starts[feature + 1]
    inputs.slots[at], inputs.values[at], inputs.starts[feature + 1] = slot, value, at + 1


@inline
def _add_scaled(sums: Array, to: int, factor: float, terms: Array, start: int, width: int) -> None:
    lanes = simd.vector(sums)
    for k in range(0, width, lanes):
        term = simd.load(terms, start + k, lanes)
        simd.store(sums, to + k, simd.fma(term, factor, simd.load(sums, to + k, lanes)))


type Inputs = DenseInputs | SparseInputs


def inputs_of(X: Matrix, batch_size: int) -> Inputs:
    if isinstance(X, np.ndarray):
        return DenseInputs(X)
    most = np.sort(np.diff(X.indptr))[-batch_size:].sum() + batch_size
    return SparseInputs(
        as_csr(X),
        np.zeros(X.shape[1] + 2, np.int64),
        np.empty(most, np.int64),
        np.empty(most, X.dtype),
    )
