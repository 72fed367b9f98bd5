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
    """The starting point, then each iterate. It has converged when no slope exceeds `tol`.

    A small column has a small slope even far from the optimum, so that is taken in its own units.
    """
    penalty, peaks = objective.penalty, objective.peaks()
    limits = tol * np.maximum(peaks, np.maximum(penalty.l1, np.sqrt(penalty.l2))).clip(max=1)
    point = objective.at(np.zeros(objective.shape) if start is None else start)
    first_value = point.value
    while math.isfinite(point.value):
        slopes = penalty.slopes(point.theta, point.gradient)
        is_flat = bool((abs(slopes) <= limits).all())
        yield Iterate(point.theta, point.value, is_flat and point.value <= first_value)
        point = objective.at(
            penalty.shrink(point.theta - learning_rate * point.gradient, learning_rate)
        )
    yield Iterate(point.theta, math.inf, converged=False)
