"""The standard errors of an unpenalised logistic fit."""

import functools
from typing import Any

import numpy as np
from scipy.special import xlogy

from fastclf_kernels.linear.design import conditioned_design
from fastclf_kernels.linear.hessians import hessian
from fastclf_kernels.linear.losses import LogLoss
from fastclf_kernels.linear.objective import Objective
from fastclf_kernels.linear.penalty import Penalty
from fastclf_kernels.runtime import Array, Matrix, serial_blas
from fastclf_kernels.samples import Sample, total_weight

MOST_PARAMETERS = 1000  # beyond which a fit does not spend the time
_NULL_EIGENVALUE, _UNINVOLVED, _STILL_MOVING = 1e-12, 1e-6, 0.5


def logistic_inference(
    data: Sample, coef: Array, intercept: Array, has_intercept: bool, tol: float
) -> dict[str, Any] | str:
    """What a summary needs, or else why there is none."""
    found = _errors(data.X, np.asarray(data.groups), data.weights, coef, intercept, has_intercept)
    if found is None or found[1] > tol * found[2]:
        return "some or all rows are separable, so no finite coefficients fit them best"
    errors, fitted, bare, rank = found
    n_rows = total_weight(data)
    return {
        "errors": errors,
        "has_intercept": has_intercept,
        "is_t": False,
        "n_rows": n_rows,
        "residual_df": n_rows - rank,
        "r2": 1 - fitted / bare,
        "adjusted_r2": 1 - (fitted - rank) / bare,
    }


def _errors(
    X: Matrix,
    labels: Array,
    weights: Array | None,
    coef: Array,
    intercept: Array,
    has_intercept: bool,
) -> tuple[Array, float, float, int] | None:
    """The errors by class and term, the log likelihood, that of no features, and the rank.

    Each class is measured against the first, which has no row. The intercept is the last term. A
    term that is collinear with others has NaN. None means that some coefficient has no finite
    optimum: a further Newton step would still move the log odds of some rows by about 1.
    """
    loss = LogLoss(labels, weights, max(len(coef), 2))
    design = conditioned_design(X, loss.weights, has_intercept, has_intercept, 0.0)
    objective = Objective(design, loss, Penalty(*np.zeros((2, design.n_terms, 1))))
    n_terms, n_outputs = objective.shape
    with serial_blas():
        point = objective.at(design.to_theta(coef.astype(np.float64), intercept))
        matrix = hessian(objective, point.curvature, len(labels), fixes_shifts=False)
        kept = np.arange(len(matrix)) % n_outputs >= (n_outputs > 1)
        matrix = matrix[kept][:, kept] * loss.total_weight
        scales = np.where(matrix.diagonal() > 0, matrix.diagonal(), 1) ** -0.5
        values, vectors = np.linalg.eigh(matrix * scales * scales[:, None])
        is_known = values > _NULL_EIGENVALUE * values[-1]
        step = np.zeros(len(kept))
        known = scales[:, None] * vectors[:, is_known]
        step[kept] = known @ (point.gradient.ravel()[kept] @ known / values[is_known])
        moves = objective.passes.products(step.reshape(objective.shape))[loss.weights > 0]
    if abs(moves).max() * loss.total_weight > _STILL_MOVING:
        return None
    # To the caller's terms, each direction is as a column of parameters would be.
    slopes, intercepts = design.from_theta((scales[:, None] * vectors).reshape(n_terms, -1))
    terms = np.column_stack([slopes, intercepts]).reshape(-1, len(values), X.shape[1] + 1)
    length = functools.partial(np.hypot.reduce, axis=1, initial=0)  # squares could overflow
    errors = length(terms[:, is_known] / np.sqrt(values[is_known, None]))
    errors[length(terms[:, ~is_known]) > _UNINVOLVED * length(terms)] = np.nan
    bare = xlogy(loss.priors, loss.priors).sum() if has_intercept else -np.log(loss.n_classes)
    return errors, -point.value * loss.total_weight, bare * loss.total_weight, int(is_known.sum())
