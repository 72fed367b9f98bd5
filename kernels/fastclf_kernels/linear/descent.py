"""Plain gradient descent at a fixed rate. An L1 penalty is applied by its proximal map."""

import math
from collections.abc import Iterator

import numpy as np

from fastclf_kernels.linear.objective import Objective
from fastclf_kernels.linear.solution import Iterate
from fastclf_kernels.runtime import Array


def gradient_descent(
    objective: Objective, start: Array | None, tol: float, learning_rate: float
) -> Iterator[Iterate]:
    """The starting point, then each iterate. It has converged when no slope exceeds `tol`."""
    point = objective.at(np.zeros(objective.shape) if start is None else start)
    first_value = point.value
    while math.isfinite(point.value):
        theta = objective.penalty.shrink(
            point.theta - learning_rate * point.gradient, learning_rate
        )
        slopes = point.theta - objective.penalty.shrink(point.theta - point.gradient, 1.0)
        yield Iterate(
            point.theta, point.value, abs(slopes).max() <= tol and point.value <= first_value
        )
        point = objective.at(theta)
    yield Iterate(point.theta, math.inf, converged=False)
