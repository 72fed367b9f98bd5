"""Scores for numeric targets."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from fastclf._boundary import sample_weights
from fastclf._boundary.outcomes import real_values, require_same_length
from fastclf._boundary.parameters import BOOLEAN, one_of
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.residuals import sums_of_squares

_MULTIOUTPUT = one_of("raw_values", "uniform_average", "variance_weighted")


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike | None = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """The coefficient of determination: 1 - squared error / squared deviation from the mean.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true and the predicted values.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.
    multioutput : {"uniform_average", "variance_weighted", "raw_values"} or array-like
        The mean of the outputs' scores, plain or by their variance; each one; or their weights.
    force_finite : bool, default=True
        For a constant target, give 1 if it is predicted exactly and else 0, not NaN and -inf.

    Returns
    -------
    float, or ndarray with `multioutput="raw_values"`

    Examples
    --------
    >>> from fastclf.metrics import r2_score
    >>> r2_score([1, 2, 3], [1, 2, 4])
    0.5
    """
    BOOLEAN.check("r2_score", "force_finite", force_finite)
    true, predicted = _columns(y_true, y_pred)
    weights = sample_weights(sample_weight, len(true), signed=True)
    mode, shares = _output_weighting(multioutput, true.shape[1])
    if len(true) < 2:
        warnings.warn("R^2 is undefined for a single sample.", UndefinedMetricWarning, stacklevel=2)
        return math.nan

    errors, deviations, units = sums_of_squares(true, predicted, weights)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = 1 - errors / deviations
        if force_finite:
            scores = np.where(deviations == 0, errors == 0, scores)
        if mode == "variance_weighted" and deviations.any():
            shares = deviations * (units / units[deviations != 0].max()).clip(max=1) ** 2
        return scores if mode == "raw_values" else float(np.average(scores, weights=shares))


def _columns(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Array, Array]:
    true, predicted = real_values(y_true, "y_true"), real_values(y_pred, "y_pred")
    require_same_length(y_true=true, y_pred=predicted)
    if true.shape != predicted.shape:
        raise ValueError(f"y_true has shape {true.shape}, but y_pred has {predicted.shape}.")
    return true.reshape(len(true), -1), predicted.reshape(len(true), -1)


def _output_weighting(multioutput: Any, n_outputs: int) -> tuple[str | None, Array | None]:
    if multioutput is None:
        return None, None
    if isinstance(multioutput, str):
        _MULTIOUTPUT.check("r2_score", "multioutput", multioutput)
        return multioutput, None
    shares = real_values(multioutput, "multioutput")
    if n_outputs == 1 or shares.shape != (n_outputs,):
        raise ValueError(f"multioutput has {shares.size} weights, for {n_outputs} output(s).")
    return None, shares
