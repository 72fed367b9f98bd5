"""From coefficients to scores and probabilities."""

import numpy as np
from scipy import special

from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.runtime import Array, Matrix, map_spans

_FEW_PRODUCTS = 50_000  # NumPy and SciPy finish these before a pass is set up


def linear_scores(X: Matrix, coef: Array, intercept: Array) -> Array:
    """X @ coef.T + intercept in float64. NaN or infinity in a row leaves its scores non-finite."""
    if X.size * len(coef) > _FEW_PRODUCTS:
        return Passes(X, None, len(coef)).products(
            np.vstack([coef.T, intercept + np.zeros(len(coef))])
        )
    if isinstance(X, np.ndarray):  # not BLAS, which may skip a NaN whose coefficient is 0
        scores: Array = np.einsum("ij,kj->ik", X, coef, dtype=np.float64)
    else:
        scores = X @ coef.T.astype(np.float64, copy=False)
    scores += intercept
    return scores


def class_probabilities(scores: Array, log: bool) -> Array:
    """Probabilities, or their logarithms. A single score is the log odds of the second class."""
    result = np.empty((len(scores), max(scores.shape[1], 2)))

    def task(start: int, stop: int) -> None:
        part = scores[start:stop]
        if scores.shape[1] == 1:
            result[start:stop] = (special.log_expit if log else special.expit)(part * [-1, 1])
        else:
            by_class = part.T.copy()  # NumPy reduces along short rows slowly
            result[start:stop] = (special.log_softmax if log else special.softmax)(by_class, 0).T

    map_spans(task, len(scores), 10.0 * result.shape[1], most=256)
    return result
