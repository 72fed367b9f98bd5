"""Impurity criteria. A node's *cost* is its impurity times its weight; a split minimises the sum.

A criterion folds the class weights into one summary. `include` updates that as one class's weight
grows. Every cost is concave in the class weights, which the screen's bound depends on.
"""

import math
from typing import NamedTuple, TypeAlias

from fastclf_kernels.runtime import Array, compiled_methods, inline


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


@compiled_methods
class Entropy(NamedTuple):
    n_classes: int

    def include(self, summary: float, old: float, new: float) -> float:
        return summary + (_x_log_x(new) - _x_log_x(old))

    def cost(self, summary: float, weight: float) -> float:
        return _x_log_x(weight) - summary


Criterion: TypeAlias = Misclassification | Gini | Entropy


@inline
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@inline
def split_cost(criterion: Criterion, left: Array, totals: Array) -> float:
    """The cost of both sides, given the class weights on the left and in all."""
    left_summary = left_weight = right_summary = right_weight = 0.0
    for k in range(criterion.n_classes):
        right = max(totals[k] - left[k], 0.0)
        left_summary = criterion.include(left_summary, 0.0, left[k])
        right_summary = criterion.include(right_summary, 0.0, right)
        left_weight, right_weight = left_weight + left[k], right_weight + right
    return criterion.cost(left_summary, left_weight) + criterion.cost(right_summary, right_weight)
