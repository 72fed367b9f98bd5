"""Weighted moments of the columns: the diagonal of a Hessian, and its intercept's row."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.linear.losses import ALL, Curvature
from fastclf_kernels.linear.objective import Objective
from fastclf_kernels.runtime import Array, kernel, sum_spans, uint64
from fastclf_kernels.runtime.arrays import Csr, as_csr

N_HEAVY = 64
_BLOCK_VALUES = 1 << 16
_CANCELLATION = 1e-12  # a spread below this share of the raw sum of squares is rounding error


def _as_they_are(_: Objective, curvature: Curvature) -> Array:
    return curvature.diagonal(ALL)


def column_moments(
    objective: Objective,
    curvature: Curvature,
    weigh: Callable[[Objective, Curvature], Array] = _as_they_are,
) -> tuple[Array, Array, Array]:
    """For each output: the rows' total curvature, and each term's mean and sum of squares about it.

    Without a free intercept nothing can be centred, and the means are 0.
    """
    sums = objective.summed(lambda part, own: _raw_moments(part, weigh(part, own)), curvature)
    totals = np.maximum(sums[-1, :, 1], np.finfo(float).tiny)
    first, second = np.moveaxis(sums[: objective.design.n_terms], -1, 0)
    means = first / totals * objective.has_free_intercept
    return totals, means, np.maximum(second - means * first, _CANCELLATION * second)


def _raw_moments(objective: Objective, weights: Array) -> Array:
    """By term, output and power. The last term has only its square, the total weight."""
    design, n_outputs = objective.design, weights.shape[1]
    X, weights = design.X, np.ascontiguousarray(weights)
    n_features = X.shape[1]

    def task(start: int, stop: int) -> Array:
        sums = np.zeros((n_features + 1, n_outputs, 2))
        if sp.issparse(X):
            _add_sparse(as_csr(X), weights, sums, start, stop)
            return sums
        step = _BLOCK_VALUES // n_features + 16
        for at in range(start, stop, step):
            rows = slice(at, min(at + step, stop))
            block = X[rows] - design.origin
            sums[:-1, :, 0] += block.T @ weights[rows]
            sums[:-1, :, 1] += np.square(block, out=block).T @ weights[rows]
        return sums

    sums = sum_spans(task, len(weights), objective.pass_ns / len(weights), most=4)
    sums[-1, :, 1] = weights.sum(axis=0)
    return sums


def heavy_features(objective: Objective, spreads: Array) -> Array:
    """The few features that vary most.

    Beside thousands of small sparse columns, as of text, those are the unscaled numeric ones. The
    penalty does little to part them, so their correlations are the ones that slow a solver.
    """
    sizes = spreads[: objective.design.X.shape[1]].sum(axis=1)
    return np.sort(sizes.argsort(kind="stable")[-N_HEAVY:])


@kernel
def _add_sparse(X: Csr, weights: Array, sums: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        for k in range(weights.shape[1]):
            weight = weights[i, k]
            for at in range(uint64(X.indptr[i]), uint64(X.indptr[i + 1])):
                j, weighted = uint64(X.indices[at]), weight * X.data[at]
                sums[j, k, 0] += weighted
                sums[j, k, 1] += weighted * X.data[at]
