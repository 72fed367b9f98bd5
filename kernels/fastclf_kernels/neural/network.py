"""The buffers of a network in training.

Level 0 is the input. A level has a row of values and of deltas for each row of the batch, and a 1
after its units' values, so a bias is one more row of weights. Padding has weights and deltas of 0.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastclf_kernels.runtime import Array, aligned_zeros, inline, round_up, simd
from fastclf_kernels.tile import HEIGHT, add_product

IDENTITY, RELU, TANH, LOGISTIC, SOFTMAX, EXP = range(6)

# `weights` lead into a level, and have its pitch. Their transpose has that of the level before.
_FIELDS = "units", "width", "pitch", "values", "weights", "transposed"
_LEVEL = np.dtype([(name, np.int64) for name in _FIELDS])


class Network(NamedTuple):
    levels: Array  # sizes, and offsets in the buffers
    values: Array
    deltas: Array
    weights: Array
    transposed: Array  # of every layer but the first, without biases
    hidden: int
    output: int

    def views(self, buffer: Array) -> list[Array]:
        """Each layer's part of a buffer that is laid out like the weights. Biases come last."""
        return [
            _matrix(buffer, level["weights"], source["units"] + 1, level["pitch"])[
                :, : level["units"]
            ]
            for source, level in itertools.pairwise(self.levels)
        ]

    def read(self, buffer: Array) -> Array:
        """That buffer without padding, which depends on the CPU."""
        return np.concatenate(self.views(buffer), axis=None)

    def write(self, buffer: Array, flat: Array) -> None:
        start = 0
        for view in self.views(buffer):
            view[:], start = flat[start : start + view.size].reshape(view.shape), start + view.size

    def set_weights(self, flat: Array) -> None:
        self.write(self.weights, flat)
        for view, source, level in zip(
            self.views(self.weights)[1:], self.levels[1:-1], self.levels[2:], strict=True
        ):
            _matrix(self.transposed, level["transposed"], level["units"], source["pitch"])[
                :, : len(view) - 1
            ] = view[:-1].T


def _matrix(buffer: Array, start: int, height: int, pitch: int) -> Array:
    return buffer[start : start + height * pitch].reshape(height, pitch)


def new_network(
    units: list[int], batch_size: int, is_sparse: bool, dtype: DTypeLike, hidden: int, output: int
) -> Network:
    lanes = simd.VECTOR_BYTES // np.dtype(dtype).itemsize
    levels = []
    ends = np.zeros(3, np.int64)
    height, pitch = round_up(batch_size, HEIGHT), 0
    for at, count in enumerate(units):
        source_pitch, width = pitch, round_up(count, lanes)
        # An odd number of registers, or a column would fall into few sets of the cache.
        pitch = (-(-max(width, round_up(count + 1, HEIGHT)) // lanes) | 1) * lanes
        levels.append((count, width, pitch, *ends))
        ends += (
            height * pitch * (at > 0 or not is_sparse),
            (units[at - 1] + 1) * pitch * (at > 0),
            count * source_pitch * (at > 1),
        )
    values, deltas, weights, transposed = (
        aligned_zeros((size,), dtype) for size in ends[[0, 0, 1, 2]].tolist()
    )
    return Network(np.array(levels, _LEVEL), values, deltas, weights, transposed, hidden, output)


class Operand(NamedTuple):
    """A matrix whose entry (i, k) is `buffer[start + i * down + k * across]`."""

    buffer: Array
    start: int
    down: int
    across: int = 1


@inline
def multiply(A: Operand, B: Operand, C: Operand, height: int, width: int, depth: int) -> None:
    """C = A @ B, in whole tiles of rows. B and C are `width` wide, which is whole registers."""
    strip = simd.strip(C.buffer)
    lanes = simd.vector(C.buffer)
    zero = C.buffer.dtype.type(0)
    whole = width - width % strip
    _fill_tiles(simd.spread(zero, HEIGHT, strip), A, B, C, height, 0, whole, depth)
    _fill_tiles(simd.spread(zero, HEIGHT, lanes), A, B, C, height, whole, width, depth)


@inline
def _fill_tiles(
    zeros: Array, A: Operand, B: Operand, C: Operand, height: int, start: int, stop: int, depth: int
) -> None:
    for j in range(start, stop, simd.lanes(zeros)):
        for i in range(0, height, HEIGHT):
            tile = add_product(
                zeros,
                A.buffer,
                A.start + i * A.down,
                A.down,
                A.across,
                B.buffer,
                B.start + j,
                B.down,
                depth,
            )
            simd.store_rows(C.buffer, C.start + i * C.down + j, C.down, tile)
