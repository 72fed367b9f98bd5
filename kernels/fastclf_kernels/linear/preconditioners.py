"""Cheap stand-ins for the inverse Hessian. Each treats every output alone.

A preconditioner maps a stack of gradients, of shape (count, n_terms, n_outputs), to steps.
It may overwrite them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclf_kernels.cholesky import Factorisation
from fastclf_kernels.linear.hessians import gram, row_ns, sampled_rows
from fastclf_kernels.linear.losses import ALL, Curvature
from fastclf_kernels.linear.moments import N_HEAVY, column_moments, heavy_features
from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.runtime import Array, map_tasks

type Preconditioner = Callable[[Array], Array]

_MOST_GRAM_VALUES = 1 << 25
# A column's spread overstates its curvature beside the penalty's: correlated columns share it, and
# it falls as the fit improves.
_OWN_SHARE = 0.25
_HEAVY_PASSES = 20  # joining heavy features seldom helps, so it waits for this many passes
_FLOOR = 1e-3  # of the mean curvature


def _floored(objective: Objective, curvature: Curvature) -> Array:
    """The rows' curvatures, raised where they are so low that one step could change them vastly.

    A row that is too far out to have any stays at 0: it may be an outlier, whose values are huge.
    """
    curvatures = curvature.diagonal(ALL)
    floors = np.outer(objective.loss.weights, _FLOOR * curvatures.sum(axis=0))
    return np.asarray(np.maximum(curvatures, floors, out=floors) * (curvatures > 0))


def _grams(
    objective: Objective, point: Point, share: float, dtype: Any, features: Array | None = None
) -> Array:
    """The Hessian's block for each output, with no penalty, from a share of the rows."""

    def measure(part: Objective, curvature: Curvature) -> Array:
        design = part.design if features is None else part.design.restricted(features)
        weights = _floored(part, curvature).T
        size = sampled_rows(part, share)
        grams = np.empty((len(weights), design.n_terms, design.n_terms), dtype)

        def fill(k: int) -> None:
            grams[k] = gram(design, np.ascontiguousarray(weights[k]), size, dtype)

        map_tasks(fill, range(len(grams)))
        return grams

    return objective.summed(measure, point.curvature)


def diagonal(objective: Objective, point: Point, joins_heavy: bool = False) -> Preconditioner:
    """Undoes the columns' scales and, if the intercept is free, their means.

    With `joins_heavy`, also the correlations among the `heavy_features`.
    """
    l2 = objective.penalty.l2
    totals, means, spreads = column_moments(objective, point.curvature, _floored)
    curvatures = _OWN_SHARE * spreads + l2
    inverse = 1 / np.where(curvatures > 0, curvatures, np.inf)
    blocks = []
    if joins_heavy:
        heavy = heavy_features(objective, spreads)
        grams = _grams(objective, point, 1.0, np.float64, heavy)
        inverse[heavy] = 1.0
        for k, mean in enumerate(means[heavy].T):
            centred = grams[k, : len(heavy), : len(heavy)] - totals[k] * np.outer(mean, mean)
            blocks.append(Factorisation(_OWN_SHARE * centred + np.diag(l2[heavy, 0])))

    def precondition(gradients: Array) -> Array:
        for gradient in gradients:
            pull = gradient[-1].copy()
            gradient -= means * pull
            gradient *= inverse
            for k, block in enumerate(blocks):
                gradient[heavy, k] = block.solve(gradient[heavy, k])
            if objective.has_free_intercept:
                gradient[-1] = pull / (_OWN_SHARE * totals) - np.einsum("jk,jk->k", means, gradient)
        return gradients

    return precondition


def gram_blocks(objective: Objective, point: Point, n_sampled: int) -> Preconditioner:
    """Undoes correlations too: the Hessian's block for each output, from a sample of the rows.

    Where those would take too much memory, only the heaviest features are joined.
    """
    if _is_too_wide(objective):
        return diagonal(objective, point, joins_heavy=True)
    l2, share = objective.penalty.l2[:, 0], n_sampled / objective.n_rows
    _, _, spreads = column_moments(objective, point.curvature, _floored)
    grams = _grams(objective, point, share, objective.design.X.dtype)

    def factorise(k: int) -> Factorisation:
        matrix = grams[k]
        # The sample may have missed a rare feature, but its exact spread is known.
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), spreads[:, k] / 2) + l2)
        return Factorisation(matrix)

    blocks = map_tasks(factorise, range(len(grams)))

    def precondition(gradients: Array) -> Array:
        steps = [block.solve(gradients[:, :, k]) for k, block in enumerate(blocks)]
        return np.stack(steps, axis=-1)

    return precondition


def gram_blocks_ns(objective: Objective, n_sampled: int) -> float:
    """The rough cost of `gram_blocks`."""
    n_terms, n_outputs = objective.shape
    if _is_too_wide(objective):
        return _HEAVY_PASSES * objective.pass_ns + n_outputs * objective.n_rows * row_ns(N_HEAVY)
    one_row_ns = row_ns(n_terms, objective.design.X.dtype.itemsize)
    return float(n_outputs * (100_000 + (min(n_sampled, objective.n_rows) + n_terms) * one_row_ns))


def _is_too_wide(objective: Objective) -> bool:
    return objective.shape[1] * objective.shape[0] ** 2 > _MOST_GRAM_VALUES
