"""The standard errors of ordinary least squares."""

from typing import Any

import numpy as np

from fastclf_kernels.regression.ordinary import Ordinary
from fastclf_kernels.regression.squares import LeastSquares
from fastclf_kernels.runtime import Array


@np.errstate(divide="ignore", invalid="ignore")
def least_squares_inference(
    problem: LeastSquares, found: Ordinary, has_counts: bool, units: Array, y_units: Array
) -> Any:
    """What a summary needs, or else why there is none."""
    if found.factor is None or found.is_collinear is None or found.residuals is None:
        return "that needs a direct fit, without positive=True, to more rows than columns"
    n, has_intercept = problem.n_features, problem.has_intercept
    n_rows = problem.total_weight if has_counts else problem.n_rows
    df = n_rows - found.factor.shape[1] - has_intercept
    if df <= 0:
        return "it fits every row exactly, and leaves no errors to measure"
    centres = problem.centres()
    variances = problem.means_and_variances()[1]
    slopes = np.where(found.is_collinear, np.nan, np.linalg.norm(found.factor, axis=1))
    is_shifted = (centres * found.is_collinear).any()
    intercept = np.nan if is_shifted else np.hypot(1, np.linalg.norm(centres @ found.factor))
    errors = np.outer(np.sqrt(found.residuals / df) / y_units, np.append(slopes * units, intercept))
    unexplained = (found.residuals / variances[n:]).squeeze()[()]
    return {
        "errors": errors,
        "has_intercept": has_intercept,
        "is_t": True,
        "n_rows": float(n_rows),
        "residual_df": float(df),
        "r2": 1 - unexplained,
        "adjusted_r2": 1 - unexplained * (n_rows - has_intercept) / df,
    }
