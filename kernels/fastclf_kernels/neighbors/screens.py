"""Float32 lower bounds on distances, and the limits that make them safe.

Rows are first moved into a *frame*, centred and scaled so that float32 loses little. A screen then
computes a score for each pair, and `limit` gives a score that no pair within a distance can exceed.

The limit rests on one fact. In the frame, let the query have norm s. A row within distance D of it
has norm at most s + D. Every rounding error is proportional to those two norms, so it is bounded
by the query alone, and a far outlier among the rows loosens nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclf_kernels.neighbors.metrics import Hamming, Metric
from fastclf_kernels.runtime import Array, compiled_methods, inline, simd
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.runtime.block import Block

EPSILON = 2.0**-23  # twice float32's rounding error, which leaves room for second-order terms
OPEN = float(np.finfo(np.float32).max)  # as a limit, lets every pair through
_LARGEST_COORDINATE = 1e18
_LARGEST_TRUSTED_NORM = 1e14  # nothing this small was clamped, or overflows when squared
_UNDERFLOW = 1e-30  # covers every error among subnormal numbers
_FEWEST_SAMPLED, _MOST_SAMPLED = 16, 64  # rows


@compiled_methods
class Frame(NamedTuple):
    scale: float  # of distances; a power of two, so that scaling is exact
    half_centre: Array  # working in halves, no difference can overflow
    factors: Array  # twice the scale, times what a metric's weights stretch each feature by
    drift: float  # moving a row into the frame displaces it by at most this share of its norm

    def coordinate(self, X: Array, i: int, j: int) -> np.float32:
        value = (X[i, j] * 0.5 - self.half_centre[j]) * self.factors[j]
        return np.float32(min(_LARGEST_COORDINATE, max(-_LARGEST_COORDINATE, value)))


def choose_frame(X: Array, metric: Metric) -> Frame:
    """A frame in which a typical row has coordinates near 1. Any frame gives the same answer."""
    n_features = X.shape[1]
    if isinstance(metric, Hamming):  # rounding can only hide a difference, never make one
        return Frame(1.0, np.zeros(n_features), np.full(n_features, 2.0), 0.0)
    stretch = np.ones(n_features)
    if (weights := metric.weights) is not None:
        stretch = (weights ** (1 / metric.p) * (weights > 0))[:n_features]
    n_sampled = min(max(len(X) // 32, _FEWEST_SAMPLED), _MOST_SAMPLED)
    halves = X[:: max(1, len(X) // n_sampled)].astype(np.float64) / 2
    half_centre = np.sort(halves, axis=0)[len(halves) // 2]
    with np.errstate(over="ignore"):
        extents = np.sort((np.abs(halves - half_centre) * stretch).max(axis=1))
        scale = float(unit_scale(extents[len(extents) // 2] or extents[-1])) / 2
        factors = np.minimum(2 * scale * stretch, 1e300)  # a smaller one still gives a lower bound
    # The square root converts from the 2-norm, in which queries are measured, to any p >= 1.
    return Frame(scale, half_centre, factors * (factors > 1e-300), EPSILON * math.sqrt(n_features))


@inline
def _reach(screen: Screen, distance: float, norm: float) -> float:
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


type Screen = GapScreen | ProductScreen


def summation_error(n_terms: int) -> float:
    """A bound on the relative error of a float32 sum, with its terms and its limit rounded too."""
    return math.expm1((n_terms + 8) * EPSILON)
