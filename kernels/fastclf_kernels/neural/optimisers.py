"""From a row of gradients to a step of its weights."""

import math
from typing import NamedTuple

from fastclf_kernels.runtime import Array, inline, simd
from fastclf_kernels.runtime.block import Block

ADAM, MOMENTUM, NESTEROV, SUM = range(4)  # the last only adds gradients up, in `first`


class Optimiser(NamedTuple):
    kind: int
    first_decay: float  # the momentum, or Adam's beta 1
    second_decay: float
    epsilon: float
    faintest: float  # anything smaller becomes 0, as its square would be subnormal, and slow
    first: Array  # each is laid out like the weights
    second: Array


@inline
def step_row(
    optimiser: Optimiser, rate: float, weights: Array, at: int, gradient: Array, penalty: float
) -> float:
    """Move the weights from offset `at`. Returns the sum of their squares, from before."""
    kind, first_decay, second_decay, epsilon, faintest, first, second = optimiser
    lanes = simd.vector(weights)
    squares = simd.spread(weights.dtype.type(0), 1, lanes)
    for k in range(0, len(gradient), lanes):
        values = simd.load(weights, at + k, lanes)
        mean = simd.load(first, at + k, lanes)
        slopes = _flushed(simd.fma(values, penalty, simd.load(gradient, k, lanes)), faintest)
        squares = simd.fma(values, values, squares)
        if kind == SUM:
            simd.store(first, at + k, mean + slopes)
            continue
        if kind == ADAM:
            mean = simd.fma(mean, first_decay, slopes * (1 - first_decay))
            square = _flushed(simd.load(second, at + k, lanes), faintest * faintest)
            square = simd.fma(square, second_decay, slopes * slopes * (1 - second_decay))
            simd.store(second, at + k, square)
            step = mean * -rate / (math.sqrt(square) + epsilon)
        else:
            mean = simd.fma(mean, first_decay, slopes * -rate)
            step = simd.fma(mean, first_decay, slopes * -rate) if kind == NESTEROV else mean
        simd.store(first, at + k, _flushed(mean, faintest))
        simd.store(weights, at + k, _flushed(values + step, faintest))
    return float(simd.total(squares))


@inline
def _flushed(values: Block, least: float) -> Block:
    return simd.where(least - abs(values), 0.0, values)
