"""What is to be learned, and within which limits."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.trees.criteria import CLASS_CRITERIA, NUMERIC_CRITERIA, AbsoluteCost
from fastclf_kernels.trees.medians import median_targets
from fastclf_kernels.trees.targets import class_targets, numeric_targets


class Problem(NamedTuple):
    X: Matrix
    categories: Mapping[int, int]  # how many each such column has; it holds their numbers, or NaN
    y: Array  # by row and output: numbers, or labels below `n_classes`
    n_classes: int  # the most that any output has; 1 for regression


class Plan(NamedTuple):
    criterion: str
    is_random: bool
    max_depth: int
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_share: float  # of the weight
    max_features: int
    max_leaves: int | None
    min_decrease: float
    ccp_alpha: float
    directions: Array | None  # by feature: 1 or -1 if predictions must rise or fall with it


class Goal:
    """The targets as kernels take them: by output, and scaled so that their squares are safe."""

    def __init__(self, problem: Problem, criterion: str) -> None:
        self.shape = problem.y.shape[1], problem.n_classes  # of a node's value
        self.has_classes = criterion in CLASS_CRITERIA
        if self.has_classes:
            self.criterion = CLASS_CRITERIA[criterion](problem.n_classes)
            self._make: Callable[..., tuple[Any, int]] = class_targets
            self._y, self.scale = np.ascontiguousarray(problem.y.T), 1.0
            self._units = [self.criterion.unit]
        else:
            self.criterion = NUMERIC_CRITERIA[criterion]()
            self._make = (
                median_targets if isinstance(self.criterion, AbsoluteCost) else numeric_targets
            )
            self.scale = float(unit_scale(np.float64(abs(problem.y).max())))
            self._y = np.multiply(problem.y.T, self.scale, dtype=np.float64, order="C")
            self._units = [self.scale] * self.criterion.degree

    def targets(self, weights: Array) -> tuple[Any, int]:
        return self._make(self.criterion, self._y, weights)

    def cost(self, impurity: float, weight: float) -> float:
        return float(math.prod(self._units, start=impurity) * weight * self.shape[0])

    @np.errstate(over="ignore")
    def impurity(self, cost: Array, weight: Any) -> Array:
        result = np.maximum(cost, 0) / weight / self.shape[0]
        for unit in self._units:  # one at a time, as their product may overflow
            result /= unit
        return np.asarray(result)
