"""From data, a loss and settings to the objective that solvers see."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.linear.design import Design, conditioned_design, raw_design
from fastclf_kernels.linear.losses import ALL, Loss
from fastclf_kernels.linear.objective import Objective
from fastclf_kernels.linear.penalty import Penalty
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.runtime.arrays import canonical, dense

_THIN_COLUMN = 32  # entries; with fewer, work on the coefficients rivals a pass over the data


class Settings(NamedTuple):
    C: float
    l1_ratio: float
    fit_intercept: bool
    intercept_scaling: float  # the intercept is penalised after division by this, which may be inf
    tol: float
    max_iter: int
    learning_rate: float | None = None  # None for Newton's method


def compact(X: Matrix, needs_canonical: bool) -> tuple[Matrix, Array | slice]:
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


def objective_of(X: Matrix, loss: Loss, settings: Settings) -> Objective:
    design, penalty = design_and_penalty(X, loss.weights, loss.total_weight, settings)
    return Objective(design, loss, penalty)


def design_and_penalty(
    X: Matrix, weights: Array, total_weight: float, settings: Settings
) -> tuple[Design, Penalty]:
    strength = 1 / settings.C / total_weight
    l1, l2 = strength * settings.l1_ratio, strength * (1 - settings.l1_ratio)
    if settings.learning_rate is None:
        may_shift = settings.fit_intercept and settings.intercept_scaling == np.inf
        least_unit = max(l1, math.sqrt(l2))
        design = conditioned_design(X, weights, settings.fit_intercept, may_shift, least_unit)
    else:
        design = raw_design(X, settings.fit_intercept)
    units = np.append(design.scale, 1 / settings.intercept_scaling)[: design.n_terms, None]
    return design, Penalty(l1 * units, l2 * units * units)
