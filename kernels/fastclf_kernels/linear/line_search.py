"""How far to go along a step."""

import math
from collections.abc import Callable

import numpy as np

from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.runtime import Array

_SUFFICIENT_DECREASE, _SUFFICIENT_BEND = 1e-4, 0.9  # Wolfe's two conditions
_MOST_BACKTRACKS, _MOST_BISECTIONS = 40, 50


def line_search(
    objective: Objective, point: Point, step: Array, slope: float, retry: Callable[[], bool]
) -> Point | None:
    """A lower point along the step, or None. If the whole step fails and `retry()`, `point`."""
    length = too_long = 1.0
    for attempt in range(_MOST_BACKTRACKS):
        trial = objective.at(point.theta + length * step)
        change = trial.value - point.value
        if change <= _SUFFICIENT_DECREASE * length * slope < 0:
            return _approach(objective, point.theta, step, slope, trial, length, too_long)
        if attempt == 0 and retry():
            return point
        if not -math.inf < slope < 0:
            break
        # Go to the minimum of the parabola through what is known, within limits.
        factor = min(0.5, max(0.1, -slope * length / (2 * (change - slope * length))))
        length, too_long = length * factor, length
    return None


def _approach(
    objective: Objective,
    start: Array,
    step: Array,
    slope: float,
    best: Point,
    short: float,
    long: float,
) -> Point:
    """Move up to whatever cut a step short, until the value bends.

    A row with a huge value is a wall that has no curvature until it is close. From afar, the next
    step would run into it too.
    """
    for _ in range(_MOST_BISECTIONS if short < long else 0):
        slopes = best.gradient + objective.penalty.l1 * np.sign(best.theta)
        if np.vdot(slopes, step) >= _SUFFICIENT_BEND * slope:
            break
        middle = (short + long) / 2
        trial = objective.at(start + middle * step)
        if trial.value < best.value:
            best, short = trial, middle
        else:
            long = middle
    return best
