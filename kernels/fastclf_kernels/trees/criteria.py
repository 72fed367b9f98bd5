"""Impurity criteria. A node's *cost* is its impurity times its weight; a split minimises the sum.

A criterion folds the class weights into one summary. `include` updates that as one class's weight
grows. Every cost is concave in the class weights, which the stump's screen depends on.

A regression criterion is a `divergence` of a value from a mean, given as their difference.

Trees screen splits with a quadratic. If the rows on the left hold `d` more of a class, or of the
target, than their weight would lead one to expect, then the split gains at most the sum over
classes of `steepness(mean) * d**2 * (1 / left weight + 1 / right weight)`.

The static methods work on arrays, to spell out stored trees.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, xlog1py, xlogy

from fastclf_kernels.runtime import Array, compiled_methods, inline, int64

_LIGHTEST = 2.0**-52  # of the weight; a lighter side's is lost in rounding, and must not divide
_RAREST = 1e-200  # keeps a reciprocal finite


@compiled_methods
class Misclassification(NamedTuple):
    n_classes: int

    def include(self, summary: float, old: float, new: float) -> float:
        return max(summary, new)

    def cost(self, summary: float, weight: float) -> float:
        return weight - summary


@compiled_methods
class Gini(NamedTuple):
    n_classes: int

    def include(self, summary: float, old: float, new: float) -> float:
        return summary + (new * new - old * old)

    def cost(self, summary: float, weight: float) -> float:
        return weight - summary / weight if weight > 0 else 0.0

    def steepness(self, mean: float) -> float:
        return 1.0

    @property
    def unit(self) -> float:
        """The cost of an impurity of 1."""
        return 1.0

    @staticmethod
    def impurity_terms(shares: Array) -> Array:
        return np.asarray(shares * (1 - shares))


@compiled_methods
class Entropy(NamedTuple):
    n_classes: int
    table: Array = xlogy(*2 * [np.arange(1024.0)])  # of x log x, which most small weights can use

    def include(self, summary: float, old: float, new: float) -> float:
        return summary + (_x_log_x(new, self.table) - _x_log_x(old, self.table))

    def cost(self, summary: float, weight: float) -> float:
        return _x_log_x(weight, self.table) - summary

    def steepness(self, mean: float) -> float:
        return 1 / max(mean, _RAREST)

    @property
    def unit(self) -> float:
        return math.log(2)

    @staticmethod
    def impurity_terms(shares: Array) -> Array:
        return np.asarray(entr(shares) / math.log(2))


@compiled_methods
class SquaredCost(NamedTuple):
    degree: int = 2  # of a cost, in the targets' unit

    def divergence(self, difference: float, mean: float) -> float:
        return difference * difference

    def split_gain(
        self, excess: float, left: float, total: float, mean: float, has_zeros: bool
    ) -> float:
        """Given the left side's sum of residuals and its weight, and the weight of both."""
        return (
            excess * excess * total / max(left * (total - left), _LIGHTEST * total * total, 1e-300)
        )

    def steepness(self, mean: float) -> float:
        return 1.0

    @staticmethod
    def divergences(values: Array, means: Array) -> Array:
        return np.asarray((values - means) ** 2)


@compiled_methods
class PoissonCost(NamedTuple):
    """Half the deviance."""

    degree: int = 1

    def divergence(self, difference: float, mean: float) -> float:
        value, ratio = mean + difference, difference / mean
        return value * math.log1p(ratio) - difference if ratio > -1 else mean

    def split_gain(
        self, excess: float, left: float, total: float, mean: float, has_zeros: bool
    ) -> float:
        left, right = max(left, _LIGHTEST * total), max(total - left, _LIGHTEST * total)
        # Each side must have a positive mean, and by more than rounding.
        if (
            has_zeros
            and min(left * mean + excess, right * mean - excess) <= 2.0**-42 * total * mean
        ):
            return -math.inf
        on_left = self.divergence(excess / left, mean)
        on_right = self.divergence(-excess / right, mean)
        return left * on_left + right * on_right

    def steepness(self, mean: float) -> float:
        return 1 / max(mean, _RAREST)

    @staticmethod
    def divergences(values: Array, means: Array) -> Array:
        ratios = ((values - means) / means.clip(1e-300)).clip(-1 + 2.0**-53)
        return np.asarray((xlog1py(values, ratios) - (values - means)).clip(0))


class AbsoluteCost(NamedTuple):
    """No sum gives a median, so this has targets of its own, in `medians`."""

    degree: int = 1


type Criterion = Misclassification | Gini | Entropy

CLASS_CRITERIA: dict[str, Any] = {"gini": Gini, "entropy": Entropy}
NUMERIC_CRITERIA: dict[str, Any] = {
    "squared_error": SquaredCost,
    "poisson": PoissonCost,
    "absolute_error": AbsoluteCost,
}


@inline
def _x_log_x(x: float, table: Array) -> float:
    whole = int64(min(max(x, 0.0), len(table) - 1))
    if whole == x:
        return float(table[whole])
    return x * math.log(x) if x > 0 else 0.0


@inline
def split_cost(criterion: Criterion, left: Array, totals: Array) -> float:
    """The cost of both sides, given the class weights on the left and in all."""
    left_summary = left_weight = right_summary = right_weight = 0.0
    for k in range(len(totals)):
        right = max(totals[k] - left[k], 0.0)
        left_summary = criterion.include(left_summary, 0.0, left[k])
        right_summary = criterion.include(right_summary, 0.0, right)
        left_weight, right_weight = left_weight + left[k], right_weight + right
    return criterion.cost(left_summary, left_weight) + criterion.cost(right_summary, right_weight)
