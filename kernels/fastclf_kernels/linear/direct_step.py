"""Newton steps from an explicit Hessian, for problems with few parameters.

On tall data the Hessian comes from a sample, and is kept while steps shrink quickly. The gradient
is always exact, so a sample changes the number of passes and not the optimum.
"""

import numpy as np

from fastclf_kernels.cholesky import Factorisation, factorisation_ns
from fastclf_kernels.linear.hessians import hessian, hessian_row_ns
from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.linear.quadratic import l1_step
from fastclf_kernels.linear.step import Step
from fastclf_kernels.runtime import Array

# With m rows for p parameters, a step leaves about p / m of the remaining decrease.
_FEWEST_ROWS_PER_PARAMETER, _MOST_ROWS_PER_PARAMETER, _FEWEST_ROWS = 30, 400, 2048
_GOOD_PROGRESS = 0.1  # a Hessian is kept while each step gains less than this share of the last
_NEAR_OPTIMUM = 1e-3  # gaining less than this share of the value hardly changes the curvature
_NEGLIGIBLE_NS = 200_000


def sample_size(objective: Objective) -> int:
    """Rows for a Hessian that costs about half a pass, within limits."""
    p = objective.shape[0] * objective.shape[1]
    affordable = int(objective.pass_ns / 2 / hessian_row_ns(objective))
    size = min(max(affordable, _FEWEST_ROWS_PER_PARAMETER * p), _MOST_ROWS_PER_PARAMETER * p)
    size = max(size, _FEWEST_ROWS)
    return size if 2 * size < objective.n_rows else objective.n_rows


def hessian_ns(objective: Objective) -> float:
    n_parameters = objective.shape[0] * objective.shape[1]
    return sample_size(objective) * hessian_row_ns(objective) + factorisation_ns(n_parameters)


class DirectStep(Step):
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._n_sampled = sample_size(objective)
        is_exact = self._n_sampled == objective.n_rows
        self._always_rebuild = is_exact and hessian_ns(objective) < _NEGLIGIBLE_NS
        self._last_gain = np.inf
        self._is_fresh = self._is_usable = False

    def propose(self, point: Point) -> tuple[Array, float]:
        was_fresh, self._is_fresh = self._is_fresh, False
        if self._is_usable and self._last_gain < _NEAR_OPTIMUM * point.value:
            step, gain = self._solve(point)
            if gain < _GOOD_PROGRESS * self._last_gain:
                self._last_gain = gain
                return step, 1.0
            if was_fresh:
                self._n_sampled *= 4
        self._matrix = hessian(self._objective, point.curvature, self._n_sampled)
        if self._objective.penalty.is_smooth:
            self._factors = Factorisation(self._matrix)
        self._is_fresh, self._is_usable = True, not self._always_rebuild
        step, self._last_gain = self._solve(point)
        return step, 1.0

    def retry(self) -> bool:
        self._is_usable = False
        if self._is_fresh and self._n_sampled >= self._objective.n_rows:
            return False
        if self._is_fresh:
            self._n_sampled *= 4  # the sample may have missed a rare feature
        return True

    def _solve(self, point: Point) -> tuple[Array, float]:
        """The step to the minimum of the model, and its size in units of the objective."""
        penalty = self._objective.penalty
        if penalty.is_smooth:
            step = self._factors.solve(-point.gradient.ravel())
        else:
            step = l1_step(self._matrix, point.gradient, penalty.l1, point.theta).ravel()
        return step.reshape(point.theta.shape), float(step @ self._matrix @ step) / 2
