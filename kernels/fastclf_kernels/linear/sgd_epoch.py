"""One epoch of stochastic gradient descent, whose steps touch only a row's own entries.

The weights are `scale * values`, so an L2 penalty changes one number. An L1 penalty is owed by
every weight, and collected when a row next touches it (Tsuruoka, Tsujii and Ananiadou, 2009). The
sum of the weights over the steps is `scales * values + sums`, where `scales` sums the scales.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.entries import Entries
from fastclf_kernels.runtime import Array, inline, kernel, simd

CONSTANT, OPTIMAL, INVERSE_SCALING, PASSIVE_1, PASSIVE_2 = range(5)
_STEEPEST = 1e12  # slopes are cut off here
_SMALLEST_SCALE = 1e-5
_AHEAD = 4  # rows

_NUMBERS = "t", "rate", "intercept", "intercept_sum", "n_averaged", "owed", "scale", "scales"
LEARNER = np.dtype([(name, "f8") for name in _NUMBERS])


class Schedule(NamedTuple):
    kind: int
    alpha: float
    l1: float
    l2: float
    exponent: float
    head_start: float  # in steps, of the optimal schedule
    intercept_rate: float
    average_from: float  # the step; infinite for none


class Learner(NamedTuple):
    """Between epochs `scale` is 1, and `scales` 0."""

    numbers: Any
    values: Array
    sums: Array
    collected: Array


@kernel(reassociate=True)
def run_steps(
    rows: Entries,
    y: Array,
    weights: Array,
    order: Array,
    loss: Any,
    schedule: Schedule,
    learner: Learner,
) -> float:
    """Take a step on each row that has weight, in order. With no `weights`, each has 1.

    Returns the weighted sum of the objectives before the steps, or NaN if the weights overflow.
    """
    numbers, values, sums, collected = learner
    total, (size, norm) = 0.0, _fold(learner)
    for turn in range(len(order)):
        i, later = order[turn], order[min(turn + _AHEAD, len(order) - 1)]
        rows.foresee(later)
        simd.prefetch(y, later)
        simd.prefetch(weights, min(later, len(weights)))
        weight = weights[i] if len(weights) else 1.0
        if weight == 0:
            continue
        (start, stop), product, square = rows.reach(i), 0.0, 0.0
        for at in range(start, stop):
            j, x = rows.item(i, at)
            product += values[j] * x
        for at in range(start, stop if schedule.kind >= PASSIVE_1 else start):
            square += np.float64(rows.item(i, at)[1]) ** 2
        value, slope = loss.loss_and_slope(y[i], numbers.scale * product + numbers.intercept)
        penalty = numbers.scale * (schedule.l1 * size + schedule.l2 / 2 * numbers.scale * norm)
        total += weight * (value + (penalty if schedule.kind < PASSIVE_1 else 0.0))
        rate = _rate(schedule, numbers)
        update = weight * _update(schedule.kind, rate, value, slope, square)

        numbers.scale *= max(1 - rate * schedule.l2, 0.0)
        if numbers.scale < _SMALLEST_SCALE:
            size, norm = _fold(learner)
        numbers.intercept += schedule.intercept_rate * update
        numbers.owed += rate * schedule.l1
        owed, scale, scales = numbers.owed, numbers.scale, numbers.scales
        step, inverse = update / scale, 1 / scale
        for at in range(start, stop if update else start):
            j, x = rows.item(i, at)
            norm += step * x * (2 * values[j] + step * x)
            size += abs(values[j] + step * x) - abs(values[j])
            values[j] += step * x
        for at in range(start, stop if update and scales else start):
            j, x = rows.item(i, at)
            sums[j] -= scales * step * x
        for at in range(start, stop if schedule.l1 else start):
            j = rows.item(i, at)[0]
            change = _collect(values[j] * scale, owed, collected[j])
            old, new = values[j], (values[j] * scale + change) * inverse
            size = size + abs(new) - abs(old)
            norm = norm + (new - old) * (new + old)
            values[j], sums[j] = new, sums[j] - scales * (new - old)
            collected[j] += change
        if numbers.t >= schedule.average_from:
            numbers.scales, numbers.n_averaged = scales + scale, numbers.n_averaged + 1
            numbers.intercept_sum += numbers.intercept
        numbers.t += 1
    return total if math.isfinite(_fold(learner)[1] + numbers.intercept) else math.nan


@inline
def _collect(weight: float, owed: float, collected: float) -> float:
    """The change that pays what a weight owes of the L1 penalty, or takes it to 0."""
    if weight > 0:
        return max(-owed - collected, -weight)
    return min(owed - collected, -weight) if weight else 0.0


@inline
def _rate(schedule: Schedule, numbers: Any) -> float:
    if schedule.kind == OPTIMAL:
        return float(1 / (schedule.alpha * (schedule.head_start + numbers.t - 1)))
    if schedule.kind == INVERSE_SCALING:
        root = (
            np.sqrt(np.sqrt(numbers.t))
            if schedule.exponent == 0.25
            else numbers.t**schedule.exponent
        )
        return float(numbers.rate / root)
    return float(numbers.rate)


@inline
def _update(kind: int, rate: float, value: float, slope: float, square: float) -> float:
    """How much of the row to add. The passive-aggressive rules go as far as removes the loss."""
    if kind == PASSIVE_1:
        return -slope * min(rate, value / square) if square > 0 else 0.0
    if kind == PASSIVE_2:
        return -slope * value / (square + 0.5 / rate)
    return -rate * min(max(slope, -_STEEPEST), _STEEPEST)


@inline
def _fold(learner: Learner) -> tuple[float, float]:
    """Move the scale into the values. Returns the sums of their sizes and of their squares."""
    numbers, values, sums, _ = learner
    scale, scales, size, norm = numbers.scale, numbers.scales, 0.0, 0.0
    for j in range(len(values)):
        values[j], sums[j] = scale * values[j], sums[j] + scales * values[j]
        size, norm = size + abs(values[j]), norm + values[j] ** 2
    numbers.scale, numbers.scales = 1.0, 0.0
    return size, norm
