"""A damped, proximal Newton method.

It stops when its quadratic model promises less than `tol`² of the objective's value. Unlike the
gradient, that measure does not depend on the units of the columns. But a model can be blind. So
unless the penalty itself shows that little remains, a stop is checked: with the most exact model at
hand, and for a plateau.
"""

from collections.abc import Generator, Iterator

from fastclf_kernels.linear.coordinate_step import CoordinateStep
from fastclf_kernels.linear.direct_step import DirectStep, hessian_ns, sample_size
from fastclf_kernels.linear.lbfgs_step import LbfgsStep
from fastclf_kernels.linear.line_search import line_search
from fastclf_kernels.linear.objective import ROUNDING, Objective, Point
from fastclf_kernels.linear.plateau import is_curvature_melting, leave_plateau
from fastclf_kernels.linear.sampling import PILOT_SHARE
from fastclf_kernels.linear.solution import Iterate
from fastclf_kernels.linear.step import Step
from fastclf_kernels.runtime import Array

_FEW_PARAMETERS = 128
_CHECK_PASSES, _CHECK_NS = 50, 1e8  # to settle a doubt, one is worth this much
_PILOT_TOL, _PILOT_ITERATIONS = 0.03, 20
_WORTH_RESUMING = 30  # times the gain at which to stop


def newton(objective: Objective, start: Array | None, tol: float) -> Iterator[Iterate]:
    """The starting point, then each iterate. The sequence ends if no step lowers the value."""
    baseline, baseline_value = objective.baseline()
    stepper = _choose_step(objective)
    if start is None and isinstance(stepper, DirectStep):
        start = _pilot(objective)
    point = objective.at(baseline if start is None else objective.canonical(start))
    if start is not None and not point.value <= baseline_value:
        point = objective.at(baseline)
    yield Iterate(point.theta, point.value, converged=False)

    # Separable data has no minimum without a penalty, and its value tends to 0.
    least_scale = max(tol, ROUNDING**0.5) * baseline_value
    while True:
        first = point
        point, has_stopped, is_sure = yield from _descend(
            objective, stepper, point, tol, least_scale
        )
        if not (is_sure or stepper.is_newton) and _can_check_exactly(objective):
            stepper = DirectStep(objective)
            continue
        least_gain = _WORTH_RESUMING * max(tol**2, ROUNDING) * max(point.value, least_scale)
        lower = None if is_sure else leave_plateau(objective, point, least_gain)
        if lower is None and (has_stopped or not point.value < first.value - least_gain):
            yield Iterate(point.theta, point.value, converged=has_stopped)
            return
        point, stepper = lower or point, _choose_step(objective)
        yield Iterate(point.theta, point.value, converged=False)


def _descend(
    objective: Objective, stepper: Step, point: Point, tol: float, least_scale: float
) -> Generator[Iterate, None, tuple[Point, bool, bool]]:
    """Step until the model sees no gain, or no step works.

    Returns the last point, whether it was the former, and whether there is no sign of a plateau.
    """
    n_steps = 0
    while True:
        step, outlook = stepper.propose(point)
        step = objective.canonical(point.theta + step) - point.theta
        slope = objective.slope(point, step)
        gain, scale = abs(slope) / 2, max(point.value, least_scale)
        if gain * outlook <= tol**2 * scale or gain <= ROUNDING * scale:
            is_sure = objective.is_surely_near_optimum(point, max(tol, ROUNDING**0.5) * scale)
            if not is_sure and stepper.sharpen():
                continue
            if not stepper.is_newton:
                return point, True, is_sure
            found = objective.at(point.theta + step)
            is_sure = is_sure or not is_curvature_melting(objective, point, found)
            if is_sure or gain <= ROUNDING * scale or not found.value < point.value:
                is_lower = found.value <= point.value + ROUNDING * scale
                return found if is_lower else point, True, is_sure
        elif searched := line_search(objective, point, step, slope, stepper.retry):
            found = searched
        else:
            return point, False, False
        if found is not point:
            point, n_steps = found, n_steps + 1
            if n_steps % stepper.steps_per_iteration == 0:
                yield Iterate(point.theta, point.value, converged=False)


def has_cheap_hessian(objective: Objective) -> bool:
    is_small = objective.shape[0] * objective.shape[1] <= _FEW_PARAMETERS
    return is_small or hessian_ns(objective) < objective.loss.hessian_worth * objective.pass_ns


def _choose_step(objective: Objective) -> Step:
    if has_cheap_hessian(objective) or not (objective.holds_rows or objective.penalty.is_smooth):
        return DirectStep(objective)
    return (LbfgsStep if objective.penalty.is_smooth else CoordinateStep)(objective)


def _can_check_exactly(objective: Objective) -> bool:
    return hessian_ns(objective) < max(_CHECK_PASSES * objective.pass_ns, _CHECK_NS)


def _pilot(objective: Objective) -> Array | None:
    """On tall data, the solution for a sample of the rows, which saves the first few passes."""
    size = max(sample_size(objective), objective.n_rows // PILOT_SHARE)
    if 4 * size > objective.n_rows:
        return None
    sample = objective.sampled(size)
    for count, iterate in enumerate(newton(sample, None, _PILOT_TOL)):
        if iterate.converged or count == _PILOT_ITERATIONS:
            break
    return iterate.theta
