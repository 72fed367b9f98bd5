"""Sums over the errors of numeric predictions.

Targets are vectors, or matrices with a column for each output. NaN or infinity among them makes a
result NaN or infinite, whatever the weights, so that they need no pass of their own.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from fastclf_kernels.runtime import (
    Array,
    compiled_methods,
    inline,
    kernel,
    map_spans,
    simd,
    sum_spans,
    uint64,
)
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.runtime.vector_math import log1p

_LANES = 2 * simd.DOUBLES
BLOCK_VALUES = 1024  # rows are taken a cached block at a time, once for each output


class Error(Protocol):
    """One with no parameters has a `tag`, as a compiled class needs a field."""

    def of_pairs(self, true: Block, predicted: Block) -> Block:
        """The error of each prediction. It is NaN outside the formula's domain."""


@compiled_methods
class AbsoluteError(NamedTuple):
    tag: int = 0

    def of_pairs(self, true: Block, predicted: Block) -> Block:
        return abs(predicted - true)


@compiled_methods
class SquaredError(NamedTuple):
    tag: int = 0

    def of_pairs(self, true: Block, predicted: Block) -> Block:
        return (predicted - true) * (predicted - true)


@compiled_methods
class RelativeError(NamedTuple):
    least_divisor: float = float(np.finfo(np.float64).eps)

    def of_pairs(self, true: Block, predicted: Block) -> Block:
        return abs(predicted - true) / max(abs(true), self.least_divisor)


@compiled_methods
class SquaredLogError(NamedTuple):
    tag: int = 0

    def of_pairs(self, true: Block, predicted: Block) -> Block:
        error = _log_ratio(true - predicted, 1.0 + min(true, predicted))
        return error * error


@compiled_methods
class PoissonDeviance(NamedTuple):
    tag: int = 0

    def of_pairs(self, true: Block, predicted: Block) -> Block:
        stand_in = simd.where(abs(true), true, predicted)  # 0 log 0 is 0
        log = _log_ratio(stand_in - predicted, min(stand_in, predicted))
        return 2.0 * (true * log - (true - predicted))


@compiled_methods
class GammaDeviance(NamedTuple):
    tag: int = 0

    def of_pairs(self, true: Block, predicted: Block) -> Block:
        excess = true - predicted
        return 2.0 * (excess / predicted - _log_ratio(excess, min(true, predicted)))


@inline
def _log_ratio(excess: Block, least: Block) -> Block:
    """log(a / b), from a - b and the lesser of the two, so that it keeps its digits near 0."""
    size = simd.where(least, log1p(abs(excess) / least), math.nan)
    return simd.where(excess, size, -size)


def mean_errors(error: Error, true: Array, predicted: Array, weights: Array | None) -> Array:
    """The mean error of each output."""
    n_rows, n_outputs = len(true), true.size // len(true)
    n_buffered = (BLOCK_VALUES // n_outputs + 1) * n_outputs

    def task(start: int, stop: int) -> Array:
        sums, buffer = np.zeros(n_outputs), np.empty(n_buffered + _LANES)
        _add_errors(error, true, predicted, weights, buffer, sums, start, stop)
        return sums

    total_weight = float(n_rows if weights is None else weights.sum())
    return sum_spans(task, n_rows, 0.4 * n_outputs, most=16) / total_weight


@kernel(reassociate=True)
def _add_errors(
    error: Error,
    true: Array,
    predicted: Array,
    weights: Array | None,
    buffer: Array,
    sums: Array,
    start: int,
    stop: int,
) -> None:
    n_outputs = 1 if true.ndim == 1 else len(sums)
    step = (len(buffer) - _LANES) // n_outputs
    for first in range(start, stop, step):
        count = min(step, stop - first)
        _buffer_errors(error, true, predicted, first * n_outputs, count * n_outputs, buffer)
        for k in range(n_outputs):
            total = 0.0
            for i in range(count):
                value = buffer[uint64(i * n_outputs + k)]
                total += value if weights is None else weights[uint64(first + i)] * value
            sums[k] += total


@inline
def _buffer_errors(
    error: Error, true: Array, predicted: Array, first: int, count: int, buffer: Array
) -> None:
    whole = count & -_LANES
    for at in range(0, whole, _LANES):
        a = simd.load(true, first + at, _LANES)
        b = simd.load(predicted, first + at, _LANES)
        simd.store(buffer, at, error.of_pairs(simd.widen(a), simd.widen(b)))
    a = simd.load_first(true, first + whole, count - whole, _LANES)
    b = simd.load_first(predicted, first + whole, count - whole, _LANES)
    simd.store(buffer, whole, error.of_pairs(simd.widen(a), simd.widen(b)))


def largest_error(true: Array, predicted: Array) -> float:
    """Of two vectors."""
    parts = map_spans(lambda a, b: _largest(true, predicted, a, b), len(true), 0.4, most=16)
    return float(np.int64(max(parts)).view(np.float64))


@kernel
def _largest(true: Array, predicted: Array, start: int, stop: int) -> int:
    """Magnitudes are in the order of their bits, with NaN last; and integers' maxima vectorise."""
    bits = 0
    for i in range(uint64(start), uint64(stop)):
        error = np.float64(abs(np.float64(true[i]) - predicted[i]))
        bits = max(bits, int(error.view(np.int64)))
    return bits
