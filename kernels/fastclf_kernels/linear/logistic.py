"""Logistic regression, from arrays to coefficients and back."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.linear.descent import gradient_descent
from fastclf_kernels.linear.design import conditioned_design, raw_design
from fastclf_kernels.linear.losses import ALL, LogLoss
from fastclf_kernels.linear.newton import newton
from fastclf_kernels.linear.objective import Objective
from fastclf_kernels.linear.penalty import Penalty
from fastclf_kernels.linear.solution import Solution, solve
from fastclf_kernels.runtime import Array, Matrix, serial_blas
from fastclf_kernels.runtime.arrays import canonical, dense

_FLOAT32_LOSS = 1e-7  # the share of the value that rounding the weights may cost
_THIN_COLUMN = 32  # entries; with fewer, work on the coefficients rivals a pass over the data


class Settings(NamedTuple):
    C: float
    l1_ratio: float
    fit_intercept: bool
    intercept_scaling: float  # the intercept is penalised after division by this, which may be inf
    tol: float
    max_iter: int
    learning_rate: float | None  # None for Newton's method


def fit_logistic(
    X: Matrix,
    labels: Array,
    weights: Array | None,
    n_classes: int,
    settings: Settings,
    start: tuple[Array, Array] | None,
    report: Callable[[float], None],
) -> tuple[Array, Array, Solution]:
    """The coefficients, the intercepts, and how the solver fared."""
    loss, n_features = LogLoss(labels, weights, n_classes), X.shape[1]
    X, used = _compact(X, needs_canonical=settings.l1_ratio > 0)
    # Trial steps may overflow. Solvers reject them by their values.
    with serial_blas(), np.errstate(all="ignore"):
        objective = _objective(X, loss, settings)
        theta = None if start is None else objective.design.to_theta(start[0][:, used], start[1])
        if settings.learning_rate is None:
            iterates = newton(objective, theta, settings.tol)
        else:
            iterates = gradient_descent(objective, theta, settings.tol, settings.learning_rate)
        solution = solve(iterates, settings.max_iter, report)
        slopes, intercept = objective.design.from_theta(solution.theta)
        if loss.ignores_shifts:
            intercept -= intercept.mean()
        if X.dtype == np.float32:
            slopes, intercept = _narrowed(objective, slopes, intercept, solution.value)
    coef = np.zeros((len(slopes), n_features), slopes.dtype)
    coef[:, used] = slopes
    return coef, intercept, solution


def _narrowed(
    objective: Objective, coef: Array, intercept: Array, value: float
) -> tuple[Array, Array]:
    """The weights in float32, unless that spoils the fit, as it can where large terms cancel."""
    narrow = coef.astype(np.float32), intercept.astype(np.float32)
    rounded = objective.at(objective.design.to_theta(*narrow))
    return narrow if rounded.value <= value * (1 + _FLOAT32_LOSS) else (coef, intercept)


def _compact(X: Matrix, needs_canonical: bool) -> tuple[Matrix, Array | slice]:
    """The quickest form of `X` to fit on, and which of its columns that keeps."""
    if not sp.issparse(X):
        return X, ALL
    if 2 * X.nnz > X.shape[0] * X.shape[1]:  # hardly larger when dense
        return dense(X), ALL
    X = canonical(X) if needs_canonical else X
    if 0 < X.nnz < _THIN_COLUMN * X.shape[1]:  # most may be empty, as after hashing
        used = np.flatnonzero(np.bincount(X.indices))
        if 2 * len(used) < X.shape[1]:
            return X[:, used], used
    return X, ALL


def _objective(X: Matrix, loss: LogLoss, settings: Settings) -> Objective:
    strength = 1 / settings.C / loss.total_weight
    l1, l2 = strength * settings.l1_ratio, strength * (1 - settings.l1_ratio)
    if settings.learning_rate is None:
        may_shift = settings.fit_intercept and settings.intercept_scaling == np.inf
        least_unit = max(l1, math.sqrt(l2))
        design = conditioned_design(X, loss.weights, settings.fit_intercept, may_shift, least_unit)
    else:
        design = raw_design(X, settings.fit_intercept)
    units = np.append(design.scale, 1 / settings.intercept_scaling)[: design.n_terms, None]
    return Objective(design, loss, Penalty(l1 * units, l2 * units * units))
