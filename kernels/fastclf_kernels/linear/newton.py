"""A damped, proximal Newton method.

It stops when its quadratic model promises less than `tol`² of the objective's value. Unlike the
gradient, that measure does not depend on the units of the columns.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from fastclf_kernels.linear.coordinate_step import CoordinateStep
from fastclf_kernels.linear.direct_step import DirectStep, hessian_ns, sample_size
from fastclf_kernels.linear.lbfgs_step import LbfgsStep
from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.linear.sampling import sample_rows
from fastclf_kernels.linear.solution import Iterate
from fastclf_kernels.runtime import Array

_SUFFICIENT_DECREASE = 1e-4
_MOST_BACKTRACKS = 40
_ROUNDING = 1e-14  # changes in the value below this share of it cannot be told from noise
_COLLAPSE = 0.1
_FEW_PARAMETERS = 128
_PASSES_PER_STEP = 8  # an explicit Hessian is worth about this many
_PILOT_TOL, _PILOT_ITERATIONS = 0.03, 20


class Step(Protocol):
    steps_per_iteration: int

    def propose(self, point: Point) -> tuple[Array, float]:
        """A step to about the minimum of the quadratic model at `point`, plus the L1 penalty.

        Also, how many times that step's gain may remain in all.
        """

    def improve(self) -> bool:
        """After a step that failed: make the model more exact, if that is possible."""


def newton(objective: Objective, start: Array | None, tol: float) -> Iterator[Iterate]:
    """The starting point, then each iterate. The sequence ends if no step lowers the value."""
    baseline, baseline_value = objective.baseline()
    stepper, penalty = _choose_step(objective), objective.penalty
    if start is None and isinstance(stepper, DirectStep):
        start = _pilot(objective)
    point = objective.at(baseline if start is None else _canonical(objective, start))
    if start is not None and not point.value <= baseline_value:
        point = objective.at(baseline)
    yield Iterate(point.theta, point.value, converged=False)

    n_steps, last_gain = 0, 0.0
    while True:
        step, outlook = stepper.propose(point)
        step = _canonical(objective, point.theta + step) - point.theta
        slope = float(np.vdot(point.gradient, step)) + penalty.l1_change(point.theta, step)
        gain = abs(slope) / 2
        # Separable data has no minimum without a penalty, and its value tends to 0.
        scale = max(point.value, max(tol, _ROUNDING**0.5) * baseline_value)
        if gain * outlook <= tol**2 * scale or gain <= _ROUNDING * scale:
            # Where gains are collapsing the model is accurate, and its last step needs no check.
            theta, value = point.theta + step, point.value + slope / 2
            if gain > _COLLAPSE * last_gain:
                value = objective.at(theta).value
            is_lower = value <= point.value + _ROUNDING * scale
            yield Iterate(theta, value, True) if is_lower else Iterate(*point[:2], True)
            return
        found = _line_search(objective, stepper, point, step, slope)
        if found is None:
            return
        if found is not point:
            point, last_gain, n_steps = found, point.value - found.value, n_steps + 1
            if n_steps % stepper.steps_per_iteration == 0:
                yield Iterate(point.theta, point.value, converged=False)


def _line_search(
    objective: Objective, stepper: Step, point: Point, step: Array, slope: float
) -> Point | None:
    """A lower point along the step; `point` itself to ask for a better step; None if stuck."""
    length = 1.0
    for attempt in range(_MOST_BACKTRACKS):
        trial = objective.at(point.theta + length * step)
        change = trial.value - point.value
        if change <= _SUFFICIENT_DECREASE * length * slope < 0:
            return trial
        if attempt == 0 and stepper.improve():
            return point
        if not slope < 0:
            break
        # Go to the minimum of the parabola through what is known, within limits.
        length *= min(0.5, max(0.1, -slope * length / (2 * (change - slope * length))))
    return None


def _canonical(objective: Objective, theta: Array) -> Array:
    return theta - objective.penalty.best_shift(theta) if objective.loss.ignores_shifts else theta


def _choose_step(objective: Objective) -> Step:
    is_small = objective.shape[0] * objective.shape[1] <= _FEW_PARAMETERS
    if is_small or hessian_ns(objective) < _PASSES_PER_STEP * objective.passes.ns:
        return DirectStep(objective)
    return (LbfgsStep if objective.penalty.is_smooth else CoordinateStep)(objective)


def _pilot(objective: Objective) -> Array | None:
    """On tall data, the solution for a sample of the rows, which saves the first few passes."""
    size = max(sample_size(objective), objective.n_rows // 32)
    if 4 * size > objective.n_rows:
        return None
    sample = objective.subset(*sample_rows(objective.loss.importance(), size))
    for count, iterate in enumerate(newton(sample, None, _PILOT_TOL)):
        if iterate.converged or count == _PILOT_ITERATIONS:
            break
    return iterate.theta
