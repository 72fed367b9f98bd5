"""Getting off a plateau, where the quadratic model sees no gain but there is one.

A row that is already well fitted, yet has a huge value in some column, gives that column a huge
curvature. It vanishes a short way on, but until then it hides what the other rows want. Such a
column shows itself: a Newton step along it alone would move some row's score by a whole unit, and
at a true optimum none would. Following those columns outwards shows what lies beyond.
"""

import numpy as np

from fastclf_kernels.linear.losses import ALL, Curvature
from fastclf_kernels.linear.moments import column_moments
from fastclf_kernels.linear.objective import ROUNDING, Objective, Point
from fastclf_kernels.runtime import Array

_NOTABLE_MOVE = 0.05  # of a raw score
_MOST_ROUNDS, _MOST_GROWTH, _MOST_SHRINKING = 6, 60, 4
_FACTOR = 4.0


def is_curvature_melting(objective: Objective, before: Point, after: Point) -> bool:
    """Whether a step between two points moved some row notably further into its tail."""
    return bool(objective.summed(_melting, before.curvature, after.curvature))


def _melting(_: Objective, before: Curvature, after: Curvature) -> Array:
    return np.asarray((after.diagonal(ALL) < (1 - _NOTABLE_MOVE) * before.diagonal(ALL)).any())


def leave_plateau(objective: Objective, point: Point, least_gain: float) -> Point | None:
    """A point that is lower by more than `least_gain`, if following single columns finds one."""
    peaks, goal = objective.peaks(), point.value - least_gain
    for _ in range(_MOST_ROUNDS):
        step = _suspect_step(objective, point, peaks, least_gain)
        further = _follow(objective, point, step) if step.any() else point
        if further is point:
            break
        if further.value < goal:
            return further
        point = further
    return None


def _suspect_step(objective: Objective, point: Point, peaks: Array, least_gain: float) -> Array:
    """Each coordinate's own Newton step, where it is long or gainful, cut to move a score by 1."""
    _, means, spreads = column_moments(objective, point.curvature)
    slopes = point.gradient - means * point.gradient[-1]
    curvatures = spreads + objective.penalty.l2
    rates = 1 / np.where(curvatures > 0, curvatures, np.inf)
    step = objective.penalty.shrink(point.theta - rates * slopes, rates) - point.theta
    reach = peaks + abs(means)
    is_suspect = (abs(step) * reach > _NOTABLE_MOVE) | (curvatures * step**2 > 2 * least_gain)
    step = np.where(is_suspect, step / np.maximum(abs(step) * reach, 1), 0.0)
    if objective.has_free_intercept:
        step[-1] = -(means * step).sum(axis=0)
    return np.asarray(np.nan_to_num(step))


def _follow(objective: Objective, point: Point, step: Array) -> Point:
    """The furthest multiple of a step up to which the value does not rise."""
    best, length = point, 1.0
    for _ in range(_MOST_GROWTH):
        trial = objective.at(point.theta + length * step)
        if not trial.value <= best.value * (1 + ROUNDING):
            break
        best, length = trial, length * _FACTOR
    for _ in range(_MOST_SHRINKING if best is point else 0):
        length /= _FACTOR
        if (trial := objective.at(point.theta + length * step)).value < point.value:
            return trial
    return best
