"""The exact minimum of an explicit quadratic plus an L1 penalty."""

import numpy as np

from fastclf_kernels.cholesky import Factorisation
from fastclf_kernels.linear.penalty import coordinate_minimum
from fastclf_kernels.runtime import Array, kernel

_SWEEPS, _MOST_ROUNDS = 10, 100


def l1_step(matrix: Array, gradient: Array, l1: Array, theta: Array) -> Array:
    """`minimise` for parameters in their own shape, and a column of L1 strengths."""
    flat = minimise(matrix, gradient.ravel(), l1.repeat(theta.shape[1]), theta.ravel())
    return np.asarray(flat.reshape(theta.shape) - theta)


def minimise(matrix: Array, gradient: Array, l1: Array, start: Array) -> Array:
    """Minimise a quadratic, given by its derivatives at `start`, plus `l1 @ abs(x)`.

    Coordinate descent finds which coordinates are not zero. Solving for those exactly then spares
    the thousands of sweeps that correlated columns would need.
    """

    def value(x: Array) -> float:
        step = x - start
        return float(step @ (gradient + matrix @ step / 2) + l1 @ (abs(x) - abs(start)))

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
