"""How much of a numeric target's variation its predictions explain."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclf._boundary.parameters import BOOLEAN, integer, one_of
from fastclf.metrics._targets import Numbers, check_targets
from fastclf.metrics._undefined import undefined
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.median import medians
from fastclf_kernels.scoring.residuals import AbsoluteError, mean_errors
from fastclf_kernels.scoring.variation import variation

_MODES = one_of("raw_values", "uniform_average", "variance_weighted")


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
    targets = check_targets("r2_score", y_true, y_pred, sample_weight, multioutput, _MODES)
    score = _explained(targets, force_finite, centres_errors=False)
    return score if len(targets.true) > 1 else undefined("R^2 is undefined for a single sample")


def adjusted_r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    n_features: int,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike | None = "uniform_average",
) -> Any:
    """R² on the training rows, less what `n_features` useless columns would gain by chance.

    It is 1 - (1 - R²) (n - 1) / (n - n_features - 1), for a model with an intercept. Weights count
    repeated rows, so n is their sum. For the other parameters see `r2_score`.

    Examples
    --------
    >>> from fastclf.metrics import adjusted_r2_score
    >>> adjusted_r2_score([1, 2, 3], [1, 2, 4], n_features=1)
    0.0
    """
    integer(0).check("adjusted_r2_score", "n_features", n_features)
    targets = check_targets("adjusted_r2_score", y_true, y_pred, sample_weight, multioutput, _MODES)
    n_rows = len(targets.true) if targets.weights is None else float(targets.weights.sum())
    if n_rows <= n_features + 1:
        raise ValueError(
            f"Adjusted R^2 needs more than n_features + 1 = {n_features + 1} rows, or as much "
            f"sample_weight, but has {n_rows}."
        )
    unexplained = 1 - _explained(targets, force_finite=True, centres_errors=False)
    return 1 - unexplained * float((n_rows - 1) / (n_rows - n_features - 1))


def explained_variance_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike | None = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 - the errors' variance / the target's: R² that forgives a constant bias. See `r2_score`.

    Examples
    --------
    >>> from fastclf.metrics import explained_variance_score
    >>> explained_variance_score([1, 2, 3], [11, 12, 13])
    1.0
    """
    name = "explained_variance_score"
    BOOLEAN.check(name, "force_finite", force_finite)
    targets = check_targets(name, y_true, y_pred, sample_weight, multioutput, _MODES)
    return _explained(targets, force_finite, centres_errors=True)


def d2_absolute_error_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """1 - `mean_absolute_error` / the mean absolute error of always predicting the median.

    Examples
    --------
    >>> from fastclf.metrics import d2_absolute_error_score
    >>> d2_absolute_error_score([1, 2, 3], [1, 2, 4])
    0.5
    """
    name = "d2_absolute_error_score"
    targets = check_targets(name, y_true, y_pred, sample_weight, multioutput, signed=False)
    true, predicted, weights, _ = targets
    errors = mean_errors(AbsoluteError(), true, predicted, weights)
    targets.check(errors)
    if len(true) < 2:
        return undefined("D^2 is undefined for a single sample")
    baseline = np.full(true.shape, medians(true, weights))
    deviations = mean_errors(AbsoluteError(), true, baseline, weights)
    return targets.combined(_share_saved(errors, deviations, force_finite=True))


def _explained(targets: Numbers, force_finite: bool, centres_errors: bool) -> Any:
    errors, deviations, units = variation(*targets[:3], centres_errors)
    targets.check(errors)
    shares = None
    if (
        isinstance(targets.multioutput, str)
        and targets.multioutput == "variance_weighted"
        and deviations.any()
    ):
        shares = deviations * (units / units[deviations != 0].max()).clip(max=1) ** 2
    return targets.combined(_share_saved(errors, deviations, force_finite), shares)


def _share_saved(errors: Array, baselines: Array, force_finite: bool) -> Array:
    if_exact, if_not = (1.0, 0.0) if force_finite else (math.nan, -math.inf)
    pairs = zip(errors.tolist(), baselines.tolist(), strict=True)
    return np.array([1 - e / whole if whole else if_not if e else if_exact for e, whole in pairs])
