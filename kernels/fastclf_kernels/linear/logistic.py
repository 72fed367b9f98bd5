"""Logistic regression, from arrays to coefficients and back."""

from collections.abc import Callable

import numpy as np

from fastclf_kernels.linear.chunked import ChunkedObjective
from fastclf_kernels.linear.descent import gradient_descent
from fastclf_kernels.linear.losses import ALL, LogLoss
from fastclf_kernels.linear.newton import newton
from fastclf_kernels.linear.objective import Objective
from fastclf_kernels.linear.problem import Settings, compact, objective_of
from fastclf_kernels.linear.solution import Solution, solve
from fastclf_kernels.runtime import Array, serial_blas
from fastclf_kernels.samples import AnySample, Chunks

_FLOAT32_LOSS = 1e-7  # the share of the value that rounding the weights may cost


def fit_logistic(
    sample: AnySample,
    settings: Settings,
    start: tuple[Array, Array] | None,
    report: Callable[[float], None],
) -> tuple[Array, Array, Solution]:
    """The coefficients, the intercepts, and how the solver fared."""
    # Trial steps may overflow. Solvers reject them by their values.
    with serial_blas(), np.errstate(all="ignore"):
        objective, used = _posed(sample, settings)
        theta = None if start is None else objective.design.to_theta(start[0][:, used], start[1])
        if settings.learning_rate is None:
            iterates = newton(objective, theta, settings.tol)
        else:
            iterates = gradient_descent(objective, theta, settings.tol, settings.learning_rate)
        solution = solve(iterates, settings.max_iter, report)
        slopes, intercept = objective.design.from_theta(solution.theta)
        if objective.loss.ignores_shifts:
            intercept -= intercept.mean()
        if sample.dtype == np.float32:
            slopes, intercept = _narrowed(objective, slopes, intercept, solution.value)
    coef = np.zeros((len(slopes), sample.shape[1]), slopes.dtype)
    coef[:, used] = slopes
    return coef, intercept, solution


def _posed(sample: AnySample, settings: Settings) -> tuple[Objective, Array | slice]:
    """The objective, and the columns that it has."""
    if isinstance(sample, Chunks):
        return ChunkedObjective(sample, settings), ALL
    X, used = compact(sample.X, needs_canonical=settings.l1_ratio > 0)
    loss = LogLoss(np.asarray(sample.groups), sample.weights, sample.n_groups)
    return objective_of(X, loss, settings), used


def _narrowed(
    objective: Objective, coef: Array, intercept: Array, value: float
) -> tuple[Array, Array]:
    """The weights in float32, unless that spoils the fit, as it can where large terms cancel."""
    narrow = coef.astype(np.float32), intercept.astype(np.float32)
    rounded = objective.at(objective.design.to_theta(*narrow))
    return narrow if rounded.value <= value * (1 + _FLOAT32_LOSS) else (coef, intercept)
