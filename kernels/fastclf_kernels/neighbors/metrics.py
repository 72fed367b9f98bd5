"""The compiled metrics.

A metric folds one `term` per feature into a total, and turns that into a `distance`. The screens
ask the converse: how long, in the p-norm, is the difference of two rows at some distance
(`length`), and what total does that make (`power`)? `term` and `combine` take numbers and register
blocks alike.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, inline, simd
from fastclf_kernels.runtime.block import Block

LANES = 8
# A total outside this range may have overflowed, or lost digits to underflow.
SAFE_LOW, SAFE_HIGH = 1e-280, 1e280


@compiled_methods
class Metric(NamedTuple):
    """The Minkowski distance of order `p`. Every other metric is a variation on it."""

    p: float
    n_features: int
    weights: Array | None = None  # a factor on each feature's term; padded to whole LANES

    def term(self, x: Block, query: Block) -> Block:
        return abs(x - query) ** self.p

    def weigh(self, terms: Block, j: int) -> Block:
        """The terms of LANES features from `j` on, times their weights."""
        return _weigh(self.weights, terms, j)

    def combine(self, total: Block, term: Block) -> Block:
        return total + term

    def combine_lanes(self, totals: Block) -> Any:
        return simd.total(totals)

    def root(self, total: float) -> float:
        return math.pow(total, 1 / self.p)

    def power(self, length: float) -> float:
        return math.pow(length, self.p)

    def length(self, distance: float) -> float:
        return distance

    def distance(self, pairs: Any, q: int, i: int) -> float:
        total = pairs.fold(self, q, i)
        if SAFE_LOW < total < SAFE_HIGH:
            return self.root(total)
        # As `hypot` does, measure again in units of the widest gap.
        widest: float = pairs.fold(_WidestGap(math.inf, self.n_features, self.weights), q, i)
        if widest == 0 or widest == math.inf:
            return widest
        return widest * self.root(pairs.fold(_InUnits(self, widest), q, i))

    def underestimate(self, total: Block, gap: Block) -> Block:
        """The float32 screens' way to add a term to a total. It may err low."""
        # A power without a call to `pow`. The logarithm errs low, and taking 0.09 from the exponent
        # outweighs the 6.2% by which the exponential may err high.
        exponent = simd.fma(simd.rough_log2(abs(gap)), self.p, -0.09 - 1e-4 * self.p)
        return total + simd.rough_exp2(min(max(exponent, -127.0), 127.0))


@compiled_methods
class Manhattan(Metric):
    def term(self, x: Block, query: Block) -> Block:
        return abs(x - query)

    def power(self, length: float) -> float:
        return length

    def distance(self, pairs: Any, q: int, i: int) -> float:
        total: float = pairs.fold(self, q, i)
        return total

    def underestimate(self, total: Block, gap: Block) -> Block:
        return self.combine(total, abs(gap))


@compiled_methods
class Chebyshev(Manhattan):
    def combine(self, total: Block, term: Block) -> Block:
        return max(total, term)

    def combine_lanes(self, totals: Block) -> Any:
        return simd.largest(totals)


@compiled_methods
class Hamming(Manhattan):
    def term(self, x: Block, query: Block) -> Block:
        return x != query

    def length(self, distance: float) -> float:
        return distance * self.n_features

    def distance(self, pairs: Any, q: int, i: int) -> float:
        mismatches: float = pairs.fold(self, q, i)
        return mismatches / self.n_features

    def underestimate(self, total: Block, gap: Block) -> Block:
        return total + (gap != 0.0)


@compiled_methods
class Euclidean(Metric):
    def term(self, x: Block, query: Block) -> Block:
        return (x - query) * (x - query)

    def root(self, total: float) -> float:
        return math.sqrt(total)

    def power(self, length: float) -> float:
        return length * length

    def underestimate(self, total: Block, gap: Block) -> Block:
        return simd.fma(gap, gap, total)


@compiled_methods
class SquaredEuclidean(Euclidean):
    def length(self, distance: float) -> float:
        return math.sqrt(distance + SAFE_LOW)

    def distance(self, pairs: Any, q: int, i: int) -> float:
        total: float = pairs.fold(self, q, i)
        return total


@compiled_methods
class Cosine(Euclidean):
    """One minus the dot product, for rows of length 1 or 0."""

    def length(self, distance: float) -> float:
        return math.sqrt(2 * distance + 1e-15 * self.n_features)

    def distance(self, pairs: Any, q: int, i: int) -> float:
        # The product is exact for orthogonal rows, and the half squared difference for equal ones.
        product: float = pairs.fold(_Products(2.0, self.n_features, None), q, i)
        return min(1 - product, 2.0) if product < 0.999 else pairs.fold(self, q, i) / 2


@compiled_methods
class GreatCircle(Euclidean):
    """The angle between two points of the unit sphere."""

    def length(self, distance: float) -> float:
        return 2 * math.sin(min(distance, math.pi) / 2) + 1e-14

    def distance(self, pairs: Any, q: int, i: int) -> float:
        return 2 * math.asin(min(math.sqrt(pairs.fold(self, q, i)) / 2, 1.0))


@compiled_methods
class _WidestGap(Chebyshev):
    """Among the features that have any weight."""

    def weigh(self, terms: Block, j: int) -> Block:
        return simd.where(_weigh(self.weights, simd.spread(1.0, 1, LANES), j), terms, 0.0)


@compiled_methods
class _Products(Metric):
    def term(self, x: Block, query: Block) -> Block:
        return x * query


@compiled_methods
class _InUnits(NamedTuple):
    metric: Metric
    unit: float

    def term(self, x: Block, query: Block) -> Block:
        return self.metric.term((x - query) / self.unit, 0.0)

    def weigh(self, terms: Block, j: int) -> Block:
        return self.metric.weigh(terms, j)

    def combine(self, total: Block, term: Block) -> Block:
        return total + term

    def combine_lanes(self, totals: Block) -> Any:
        return simd.total(totals)


@inline
def _weigh(weights: Array | None, terms: Block, j: int) -> Block:
    if weights is None:
        return terms
    factors = simd.load(weights, j, LANES)
    return simd.where(factors, terms * factors, 0.0)


def minkowski(p: float, n_features: int, weights: Array | None = None) -> Metric:
    """The Minkowski distance of order `p`, by its fastest implementation."""
    special: dict[float, type[Metric]] = {1: Manhattan, 2: Euclidean, math.inf: Chebyshev}
    if weights is not None:  # as p grows, all that remains of a weight is whether it is 0
        weights = np.append(weights > 0 if p == math.inf else weights, np.zeros(LANES))
    return special.get(p, Metric)(float(p), n_features, weights)
