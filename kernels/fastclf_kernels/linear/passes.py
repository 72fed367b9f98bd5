"""One threaded pass over the rows, a cached block at a time: forward, a row stage, and backward."""

from typing import NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.linear.rows import LANES, TILE, DenseRows, Rows, SparseRows
from fastclf_kernels.runtime import (
    Array,
    Matrix,
    aligned_zeros,
    compiled_methods,
    kernel,
    map_spans,
    round_up,
    sum_spans,
)
from fastclf_kernels.runtime.arrays import as_csr

BLOCK_MULTIPLE = 16  # stages work on whole vectors of rows, so their arrays are padded to this
_PACKED_VALUES = 2048  # half of a first-level cache


class Stage(Protocol):
    def transform(self, raw: Array, first: int, count: int) -> float:
        """Replace a block's raw predictions by what goes backward, and return the block's loss.

        `raw` is twice as tall as a block. The lower half is working space.
        """


def padded_outputs(n_outputs: int) -> tuple[int, ...]:
    """The trailing shape of an array that has a value for each output."""
    return () if n_outputs == 1 else (round_up(n_outputs, LANES),)


class Passes:
    """Runs stages over `X - origin`, with a column of ones after the features."""

    def __init__(self, X: Matrix, origin: Array | None, n_outputs: int) -> None:
        self._n_rows, n_features = X.shape
        self._n_outputs = n_outputs
        self._outputs = padded_outputs(n_outputs)
        self._width = round_up(n_features + 1, TILE)
        self._rows: Rows
        if sp.issparse(X):
            self._rows = SparseRows(as_csr(X))
            self._packed_shape = (BLOCK_MULTIPLE, 0)
            n_values, value_ns = X.nnz, 1.5
        else:
            shift = np.zeros(self._width)
            shift[:n_features] = 0 if origin is None else origin
            shift[n_features] = -1
            # Several outputs need a taller block, over which to keep the gradient in registers.
            height = max(_PACKED_VALUES // self._width, 1 if n_outputs == 1 else 32)
            self._packed_shape = min(round_up(height, BLOCK_MULTIPLE), 64), self._width
            self._rows, n_values, value_ns = DenseRows(X, shift), X.size, 0.6
        self._row_ns = (n_values / self._n_rows * value_ns + 8) * (1 + n_outputs // LANES)
        # Each span has a gradient of its own, which should be small beside its share of the data.
        self._most_spans = max(2, min(16, n_values // (8 * self._width)))

    @property
    def ns(self) -> float:
        """The rough cost of one pass."""
        return float(self._n_rows * self._row_ns)

    def run(self, stage: Stage, theta: Array) -> tuple[float, Array]:
        """The summed loss, and `X.T @ stage(X @ theta)` in the shape of `theta`."""
        coef = self._padded(theta)

        def task(start: int, stop: int) -> Array:
            sums = np.zeros(coef.size + 1)  # the gradient, then the loss
            gradient = sums[:-1].reshape(coef.shape)
            sums[-1] = _run(self._rows, stage, coef, gradient, *self._space(), start, stop)
            return sums

        sums = sum_spans(task, self._n_rows, self._row_ns, BLOCK_MULTIPLE, self._most_spans)
        return float(sums[-1]), sums[:-1].reshape(self._width, -1)[: len(theta), : self._n_outputs]

    def products(self, theta: Array) -> Array:
        """X @ theta"""
        coef = self._padded(theta)
        result = np.empty((self._n_rows, self._n_outputs))

        def task(start: int, stop: int) -> None:
            _run(self._rows, _Copy(result), coef, None, *self._space(), start, stop)

        map_spans(task, self._n_rows, self._row_ns / 2, BLOCK_MULTIPLE)
        return result

    def _padded(self, theta: Array) -> Array:
        coef = np.zeros((self._width, *self._outputs))
        coef.reshape(self._width, -1)[: len(theta), : self._n_outputs] = theta
        return coef

    def _space(self) -> tuple[Array, Array]:
        raw = np.zeros((2 * self._packed_shape[0], *self._outputs))
        return raw, aligned_zeros(self._packed_shape)


@compiled_methods
class _Copy(NamedTuple):
    result: Array

    def transform(self, raw: Array, first: int, count: int) -> float:
        for i in range(count):
            for k in range(self.result.shape[1]):
                self.result[first + i, k] = raw[i] if raw.ndim == 1 else raw[i, k]
        return 0.0


@kernel
def _run(
    rows: Rows,
    stage: Stage,
    coef: Array,
    gradient: Array | None,
    raw: Array,
    packed: Array,
    start: int,
    stop: int,
) -> float:
    loss = 0.0
    for first in range(start, stop, len(packed)):
        count = min(len(packed), stop - first)
        rows.forward(first, count, coef, raw, packed)
        loss += stage.transform(raw, first, count)
        if gradient is not None:
            rows.backward(first, count, raw, gradient, packed)
    return loss
