"""Float32 lower bounds on distances, and the limits that make them safe.

Rows are first moved into a *frame*, centred and scaled so that float32 loses little. A screen then
computes a score for each pair, and `limit` gives a score that no pair within a distance can exceed.

The limit rests on one fact. In the frame, let the query have norm s. A row within distance D of it
has norm at most s + D. Every rounding error is proportional to those two norms, so it is bounded
by the query alone, and a far outlier among the rows loosens nothing.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from fastclf_kernels.neighbors.metrics import Hamming, Metric
from fastclf_kernels.runtime import Array, compiled_methods, inline, simd
from fastclf_kernels.runtime.block import Block

EPSILON = 2.0**-23  # twice float32's rounding error, which leaves room for second-order terms
OPEN = float(np.finfo(np.float32).max)  # as a limit, lets every pair through
_LARGEST_COORDINATE = 1e18
_LARGEST_TRUSTED_NORM = 1e14  # nothing this small was clamped, or overflows when squared
_UNDERFLOW = 1e-30  # covers every error among subnormal numbers
_FRAME_SAMPLE = 64


@compiled_methods
class Frame(NamedTuple):
    scale: float  # a power of two, so that scaling is exact
    shift: Array
    drift: float  # moving a row into the frame displaces it by at most this share of its norm

    def coordinate(self, X: Array, i: int, j: int) -> np.float32:
        value = X[i, j] * self.scale - self.shift[j]
        return np.float32(min(_LARGEST_COORDINATE, max(-_LARGEST_COORDINATE, value)))


def choose_frame(X: Array, metric: Metric) -> Frame:
    """A frame in which a typical row has coordinates near 1. Any frame gives the same answer."""
    if isinstance(metric, Hamming):  # rounding can only hide a difference, never make one
        return Frame(1.0, np.zeros(X.shape[1]), 0.0)
    sample = X[:: max(1, len(X) // _FRAME_SAMPLE)].astype(np.float64)
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    with np.errstate(over="ignore"):
        extents = np.sort(np.abs(sample - centre).max(axis=1))
        typical = extents[len(extents) // 2] or extents[-1]
        scale = math.ldexp(1.0, min(-math.frexp(typical)[1], 1000))
        # The square root converts from the 2-norm, in which queries are measured, to any p >= 1.
        return Frame(scale, centre * scale, EPSILON * math.sqrt(X.shape[1]))


@inline
def _reach(screen: "Screen", distance: float, norm: float) -> float:
    """The longest that the difference of a pair at `distance` can be in the frame."""
    frame = screen.frame
    scaled = screen.metric.length(distance) * frame.scale
    if not norm + scaled < _LARGEST_TRUSTED_NORM:
        return math.inf
    return scaled + frame.drift * (2 * norm + scaled) + _UNDERFLOW


@compiled_methods
class GapScreen(NamedTuple):
    """Scores a pair by its metric's own terms."""

    frame: Frame
    metric: Metric
    rounding: float

    def first_score(self, half_squares: Block) -> Block:
        return min(half_squares, 0.0)

    def next_score(self, score: Block, negated_query: Block, row: Block) -> Block:
        return self.metric.underestimate(score, row + negated_query)

    def limit(self, distance: float, norm: float, half_square: float) -> float:
        reach = _reach(self, distance, norm)
        return self.metric.power(reach) * (1 + self.rounding) + _UNDERFLOW


@compiled_methods
class ProductScreen(NamedTuple):
    """Scores a Euclidean pair as |x|²/2 - q·x, at one fused operation per feature."""

    frame: Frame
    metric: Metric
    rounding: float

    def first_score(self, half_squares: Block) -> Block:
        return half_squares

    def next_score(self, score: Block, negated_query: Block, row: Block) -> Block:
        return simd.fma(negated_query, row, score)

    def limit(self, distance: float, norm: float, half_square: float) -> float:
        reach = _reach(self, distance, norm)
        terms = (norm + reach) * (1.5 * norm + 0.5 * reach)  # at least |x|²/2 + |q| |x|
        return reach * reach / 2 - half_square + self.rounding * terms + _UNDERFLOW


Screen: TypeAlias = GapScreen | ProductScreen


def summation_error(n_terms: int) -> float:
    """A bound on the relative error of a float32 sum, with its terms and its limit rounded too."""
    return math.expm1((n_terms + 8) * EPSILON)
