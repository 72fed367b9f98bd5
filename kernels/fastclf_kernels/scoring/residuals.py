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
    sum_spans,
    uint64,
)

BLOCK_VALUES = 2048  # rows are taken a cached block at a time, once for each output


class Error(Protocol):
    """One with no parameters has a `tag`, as a compiled class needs a field."""

    def of_pair(self, true: float, predicted: float) -> float:
        """The error of one prediction. It is NaN outside the formula's domain."""


@compiled_methods
class AbsoluteError(NamedTuple):
    tag: int = 0

    def of_pair(self, true: float, predicted: float) -> float:
        return abs(predicted - true)


@compiled_methods
class SquaredError(NamedTuple):
    tag: int = 0

    def of_pair(self, true: float, predicted: float) -> float:
        return (predicted - true) ** 2


@compiled_methods
class RelativeError(NamedTuple):
    least_divisor: float = float(np.finfo(np.float64).eps)

    def of_pair(self, true: float, predicted: float) -> float:
        divisor = abs(true) if abs(true) > self.least_divisor else self.least_divisor
        return abs(predicted - true) / divisor


@compiled_methods
class SquaredLogError(NamedTuple):
    tag: int = 0

    def of_pair(self, true: float, predicted: float) -> float:
        ratio = (1 + predicted) / (1 + true) if true > -1 else math.nan
        is_near = 0.5 < ratio < 2  # then the ratio has lost the digits that tell it from 1
        return (math.log1p((predicted - true) / (1 + true)) if is_near else math.log(ratio)) ** 2


@compiled_methods
class PoissonDeviance(NamedTuple):
    tag: int = 0

    def of_pair(self, true: float, predicted: float) -> float:
        surprise = true * math.log(true / predicted) if true else 0.0
        return 2 * (surprise - true + predicted) if predicted > 0 else math.nan


@compiled_methods
class GammaDeviance(NamedTuple):
    tag: int = 0

    def of_pair(self, true: float, predicted: float) -> float:
        ratio = true / predicted
        return 2 * (ratio - 1 - math.log(ratio)) if predicted > 0 else math.nan


def mean_errors(error: Error, true: Array, predicted: Array, weights: Array | None) -> Array:
    """The mean error of each output."""
    n_rows, n_outputs = len(true), true.size // len(true)
    total_weight = float(n_rows if weights is None else weights.sum())

    def task(start: int, stop: int) -> Array:
        sums = np.zeros(n_outputs)
        _add_errors(error, true, predicted, weights, sums, start, stop)
        return sums

    return sum_spans(task, n_rows, 0.4 * n_outputs, most=16) / total_weight


@kernel(reassociate=True)
def _add_errors(
    error: Error,
    true: Array,
    predicted: Array,
    weights: Array | None,
    sums: Array,
    start: int,
    stop: int,
) -> None:
    step = BLOCK_VALUES // len(sums) + 1
    for first in range(start, stop, step):
        for k in range(len(sums)):
            total = 0.0
            for i in range(uint64(first), uint64(min(first + step, stop))):
                value = error.of_pair(target(true, i, k), target(predicted, i, k))
                total += value if weights is None else weights[i] * value
            sums[k] += total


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


@inline
def target(targets: Array, i: int, k: int) -> float:
    return np.float64(targets[i] if targets.ndim == 1 else targets[i, k])
