"""Conjugate gradients on the normal equations, for sparse data that is both tall and wide."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.regression.squares import LeastSquares
from fastclf_kernels.runtime import Array, compiled_methods

_EVEN_ENOUGH = 1e5  # variances within this factor of the median need no preconditioning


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
    """The coefficients, the number of steps, and whether the slopes shrank by `tol`."""
    n, (means, variances) = problem.n_features, problem.means_and_variances()
    passes, stage = Passes(problem.X, None, len(alphas)), _Weigh(problem.weights())
    slopes, centres, spreads = (
        problem.correlate(problem.Y - means[n:]),
        means[:n, None],
        variances[:n, None],
    )
    usual = np.median(spreads[spreads > 0]) if spreads.any() else 1.0
    # Even columns converge soonest, and towards the shortest solution, with no preconditioner.
    diagonal = spreads + alphas
    inverse = np.divide(
        diagonal.clip((usual + alphas) / _EVEN_ENOUGH, (usual + alphas) * _EVEN_ENOUGH),
        diagonal,
        out=np.zeros_like(diagonal),
        where=spreads > 0,
    )
    coef, direction = np.zeros_like(slopes), inverse * slopes
    sizes = np.einsum("jk,jk->k", slopes, direction)
    goals, n_steps = tol**2 * sizes, 0
    while (sizes > goals).any() and n_steps < (max_iter or 10 * n):
        _, products = passes.run(stage, np.vstack([direction, -means[:n] @ direction]))
        change = products[:n] - centres * products[n] + alphas * direction
        curvatures = np.einsum("jk,jk->k", direction, change)
        lengths = np.divide(
            sizes, curvatures, out=0 * sizes, where=(sizes > goals) & (curvatures > 0)
        )
        if not lengths.any():
            break
        coef += lengths * direction
        slopes -= lengths * change
        steepest, before = inverse * slopes, sizes
        sizes = np.einsum("jk,jk->k", slopes, steepest)
        direction, n_steps = (
            steepest + sizes / before.clip(1e-300) * (lengths > 0) * direction,
            n_steps + 1,
        )
    return coef, n_steps, bool((sizes <= goals).all())
