"""Conjugate gradients on the normal equations, for sparse data that is both tall and wide."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.regression.squares import LeastSquares
from fastclf_kernels.runtime import Array, compiled_methods

_EVEN_ENOUGH = 1e5  # variances within this factor of the median need no preconditioning
_EXACT_FIT = 1e-14  # of the first objective, from which the gains are subtracted


@compiled_methods
class _Weigh(NamedTuple):
    weights: Array

    def transform(self, raw: Array, first: int, count: int) -> float:
        for i in range(count):
            if raw.ndim == 1:
                raw[i] *= self.weights[first + i]
            else:
                for k in range(raw.shape[1]):
                    raw[i, k] *= self.weights[first + i]
        return 0.0


def conjugate_gradients(
    problem: LeastSquares, alphas: Array, tol: float, max_iter: int | None
) -> tuple[Array, int, bool]:
    """The coefficients, the number of steps, and whether they sufficed.

    They do once a typical column's curvature lets the slopes gain only `tol`² of the objective.
    """
    n = problem.n_features
    means, variances = problem.means_and_variances()
    passes = Passes(problem.X, None, len(alphas))
    stage = _Weigh(problem.weights())
    slopes = problem.correlate(problem.Y - means[n:])
    spreads = variances[:n, None]
    usual = (np.median(spreads[spreads > 0]) if spreads.any() else 1.0) + alphas
    # Even columns converge soonest, and towards the shortest solution, with no preconditioner.
    ratios = np.where(spreads > 0, spreads + alphas, np.inf) / usual
    inverse = np.where((ratios < _EVEN_ENOUGH) & (ratios > 1 / _EVEN_ENOUGH), 1.0, 1 / ratios)
    coef = np.zeros_like(slopes)
    direction = inverse * slopes
    values = variances[n:].copy()
    sizes, n_steps = np.einsum("jk,jk->k", slopes, direction), 0
    while True:
        is_open = (sizes > tol**2 * usual * values) & (values > _EXACT_FIT * variances[n:])
        if not is_open.any() or n_steps >= (max_iter or 10 * n):
            return coef, n_steps, not is_open.any()
        _, products = passes.run(stage, np.vstack([direction, -means[:n] @ direction]))
        change = products[:n] - means[:n, None] * products[n] + alphas * direction
        curvatures = np.einsum("jk,jk->k", direction, change)
        lengths = np.divide(sizes, curvatures, out=0 * sizes, where=is_open & (curvatures > 0))
        if not lengths.any():
            return coef, n_steps, False
        coef += lengths * direction
        slopes -= lengths * change
        values -= lengths * sizes
        steepest, before, n_steps = inverse * slopes, sizes, n_steps + 1
        sizes = np.einsum("jk,jk->k", slopes, steepest)
        direction = steepest + sizes / before.clip(1e-300) * (lengths > 0) * direction
