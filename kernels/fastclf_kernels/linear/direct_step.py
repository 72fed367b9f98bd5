"""Newton steps from an explicit Hessian, for problems with few parameters.

On tall data the Hessian comes from a sample, and is kept while steps shrink quickly. The gradient
is always exact, so a sample changes the number of passes and not the optimum.
"""

import numpy as np

from fastclf_kernels.linear.hessians import Factorisation, hessian, row_ns
from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.linear.penalty import coordinate_minimum
from fastclf_kernels.runtime import Array, kernel

# With m rows for p parameters, a step leaves about p / m of the remaining decrease.
_FEWEST_ROWS_PER_PARAMETER, _MOST_ROWS_PER_PARAMETER, _FEWEST_ROWS = 30, 400, 2048
_GOOD_PROGRESS = 0.1  # a Hessian is kept while each step gains less than this share of the last
_NEAR_OPTIMUM = (
    1e-3  # a step that gains less than this share of the value leaves curvature as it is
)
_NEGLIGIBLE_NS = 200_000
_SWEEPS, _MOST_ROUNDS = 10, 100


def sample_size(objective: Objective) -> int:
    """Rows for a Hessian that costs about half a pass, within limits."""
    p = objective.shape[0] * objective.shape[1]
    affordable = int(objective.passes.ns / 2 / row_ns(p))
    size = min(max(affordable, _FEWEST_ROWS_PER_PARAMETER * p), _MOST_ROWS_PER_PARAMETER * p)
    size = max(size, _FEWEST_ROWS)
    return size if 2 * size < objective.n_rows else objective.n_rows


def hessian_ns(objective: Objective) -> float:
    n_parameters = objective.shape[0] * objective.shape[1]
    return (sample_size(objective) + n_parameters) * row_ns(n_parameters)


class DirectStep:
    steps_per_iteration = 1

    def __init__(self, objective: Objective) -> None:
        self._objective, self._n_sampled = objective, sample_size(objective)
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

    def improve(self) -> bool:
        self._is_usable = False
        if self._is_fresh and self._n_sampled >= self._objective.n_rows:
            return False
        if self._is_fresh:
            self._n_sampled *= 4  # the sample may have missed a rare feature
        return True

    def _solve(self, point: Point) -> tuple[Array, float]:
        """The step to the minimum of the model, and its size in units of the objective."""
        gradient, penalty = point.gradient.ravel(), self._objective.penalty
        if penalty.is_smooth:
            step = self._factors.solve(-gradient)
        else:
            l1 = penalty.l1.repeat(point.theta.shape[1])
            step = _lasso(self._matrix, gradient, l1, point.theta.ravel()) - point.theta.ravel()
        return step.reshape(point.theta.shape), float(step @ self._matrix @ step) / 2


def _lasso(matrix: Array, gradient: Array, l1: Array, start: Array) -> Array:
    """Minimise a quadratic, given by its derivatives at `start`, plus `l1 @ abs(x)`.

    Coordinate descent finds which coordinates are not zero. Solving for those exactly then spares
    the thousands of sweeps that correlated columns would need.
    """

    def value(x: Array) -> float:
        return float(
            (x - start) @ (gradient + matrix @ (x - start) / 2) + l1 @ (abs(x) - abs(start))
        )

    x, best = start.copy(), 0.0
    for _ in range(_MOST_ROUNDS):
        _sweep(matrix, gradient + matrix @ (x - start), l1, x)
        while (free := np.flatnonzero((x != 0) | (l1 == 0))).size:
            slopes = (gradient + matrix @ (x - start) + l1 * np.sign(x))[free]
            target = x.copy()
            target[free] -= Factorisation(matrix[free][:, free]).solve(slopes)
            crossing = np.flatnonzero((x * target < 0) & (l1 > 0))
            if not crossing.size:
                x = min(target, x, key=value)
                break
            # Stop at the first coordinate to reach 0, unless zeroing all that cross is better.
            shares = x[crossing] / (x - target)[crossing]
            partial = x + shares.min() * (target - x)
            partial[crossing[shares.argmin()]] = target[crossing] = 0
            x = min(partial, target, key=value)
        previous, best = best, value(x)
        is_optimal = (abs(gradient + matrix @ (x - start)) <= l1)[x == 0].all()
        if is_optimal or previous - best <= -1e-9 * best:
            break
    return x


@kernel
def _sweep(matrix: Array, slopes: Array, l1: Array, x: Array) -> None:
    for _ in range(_SWEEPS):
        for j in range(len(x)):
            new = coordinate_minimum(x[j], slopes[j], matrix[j, j], l1[j])
            change, x[j] = new - x[j], new
            if change:
                for k in range(len(x)):
                    slopes[k] += change * matrix[j, k]
