"""From coefficients to scores and probabilities."""

import math

import numpy as np
from scipy import special

from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans
from fastclf_kernels.scanning import all_finite

_FEW_PRODUCTS = 50_000  # a plain loop finishes these before a pass is set up


def linear_scores(X: Matrix, coef: Array, intercept: Array) -> Array | None:
    """X @ coef.T + intercept in float64, or None if any is not finite.

    NaN or infinity anywhere in X has that effect, even where its coefficient is 0.
    """
    if X.size * len(coef) > _FEW_PRODUCTS:
        scores = Passes(X, None, len(coef)).products(np.vstack([coef.T, intercept]))
    elif isinstance(X, np.ndarray):
        scores = np.empty((len(X), len(coef)))
        return scores if _few_scores(X, coef, intercept, scores) else None
    else:
        scores = X @ coef.T.astype(np.float64, copy=False) + intercept
    return scores if all_finite(scores, allow_nan=False) else None


@kernel(reassociate=True)
def _few_scores(X: Array, coef: Array, intercept: Array, scores: Array) -> bool:
    is_finite = True
    for i in range(len(X)):
        for k in range(len(coef)):
            score = np.float64(intercept[k])
            for j in range(X.shape[1]):
                score += np.float64(X[i, j]) * coef[k, j]
            scores[i, k] = score
            is_finite &= math.isfinite(score)
    return is_finite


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
