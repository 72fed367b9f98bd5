"""The sizes of numeric predictions' errors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclf.metrics._targets import Numbers, check_targets, check_vectors
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring import residuals
from fastclf_kernels.scoring.median import median_error

_LOG_DOMAIN = "A logarithmic error needs values above -1."


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """The mean of |y_pred - y_true|.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true and the predicted values.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.
    multioutput : {"uniform_average", "raw_values"} or array-like, default="uniform_average"
        The mean of the outputs' errors; each one, in an array; or their weights in the mean.

    Examples
    --------
    >>> from fastclf.metrics import mean_absolute_error
    >>> mean_absolute_error([1, 2], [2, 5])
    2.0
    """
    targets = check_targets("mean_absolute_error", y_true, y_pred, sample_weight, multioutput)
    return targets.combined(_means(residuals.AbsoluteError(), targets))


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """The mean of (y_pred - y_true)². See `mean_absolute_error`.

    Examples
    --------
    >>> from fastclf.metrics import mean_squared_error
    >>> mean_squared_error([1, 2], [2, 5])
    5.0
    """
    targets = check_targets("mean_squared_error", y_true, y_pred, sample_weight, multioutput)
    return targets.combined(_means(residuals.SquaredError(), targets))


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """The root of each output's mean squared error. See `mean_absolute_error`.

    Examples
    --------
    >>> from fastclf.metrics import root_mean_squared_error
    >>> root_mean_squared_error([0, 0], [1, 7])
    5.0
    """
    targets = check_targets("root_mean_squared_error", y_true, y_pred, sample_weight, multioutput)
    return targets.combined(np.sqrt(_means(residuals.SquaredError(), targets)))


def mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """The mean of |y_pred - y_true| / |y_true|, as a fraction. See `mean_absolute_error`.

    A true value of 0 counts as 2.2e-16, which makes its error huge.

    Examples
    --------
    >>> from fastclf.metrics import mean_absolute_percentage_error
    >>> mean_absolute_percentage_error([10, 100], [15, 100])
    0.25
    """
    targets = check_targets(
        "mean_absolute_percentage_error", y_true, y_pred, sample_weight, multioutput
    )
    return targets.combined(_means(residuals.RelativeError(), targets))


def mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """The mean squared error of log(1 + y). See `mean_absolute_error`.

    Examples
    --------
    >>> from fastclf.metrics import mean_squared_log_error
    >>> round(mean_squared_log_error([0], [1]), 4)
    0.4805
    """
    targets = check_targets("mean_squared_log_error", y_true, y_pred, sample_weight, multioutput)
    return targets.combined(_means(residuals.SquaredLogError(), targets, _LOG_DOMAIN))


def root_mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """The root mean squared error of log(1 + y). See `mean_absolute_error`.

    Examples
    --------
    >>> from fastclf.metrics import root_mean_squared_log_error
    >>> round(root_mean_squared_log_error([0], [1]), 4)
    0.6931
    """
    targets = check_targets(
        "root_mean_squared_log_error", y_true, y_pred, sample_weight, multioutput
    )
    return targets.combined(np.sqrt(_means(residuals.SquaredLogError(), targets, _LOG_DOMAIN)))


def mean_poisson_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean of 2 (y log(y / y_pred) - y + y_pred), for counts and rates.

    Examples
    --------
    >>> from fastclf.metrics import mean_poisson_deviance
    >>> mean_poisson_deviance([0, 3], [1, 3])
    1.0
    """
    targets = check_vectors("mean_poisson_deviance", y_true, y_pred, sample_weight)
    domain = "The Poisson deviance needs y_true >= 0 and y_pred > 0."
    return float(_means(residuals.PoissonDeviance(), targets, domain)[0])


def mean_gamma_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean of 2 (log(y_pred / y) + y / y_pred - 1), for positive amounts.

    Examples
    --------
    >>> from fastclf.metrics import mean_gamma_deviance
    >>> mean_gamma_deviance([2, 3], [2, 3])
    0.0
    """
    targets = check_vectors("mean_gamma_deviance", y_true, y_pred, sample_weight)
    domain = "The gamma deviance needs y_true > 0 and y_pred > 0."
    return float(_means(residuals.GammaDeviance(), targets, domain)[0])


def median_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """The median of |y_pred - y_true|, which outliers do not move. See `mean_absolute_error`.

    Examples
    --------
    >>> from fastclf.metrics import median_absolute_error
    >>> median_absolute_error([1, 2, 3], [1, 4, 900])
    2.0
    """
    name = "median_absolute_error"
    targets = check_targets(name, y_true, y_pred, sample_weight, multioutput, signed=False)
    medians = np.array([median_error(*pair, targets.weights) for pair in targets.columns()])
    targets.check(medians)
    return targets.combined(medians)


def max_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The largest |y_pred - y_true|, for one output.

    Examples
    --------
    >>> from fastclf.metrics import max_error
    >>> max_error([1, 2, 3], [1, 4, 2])
    2.0
    """
    targets = check_vectors("max_error", y_true, y_pred, None)
    largest = residuals.largest_error(targets.true, targets.predicted)
    targets.check(np.array([largest]))
    return largest


def _means(error: residuals.Error, targets: Numbers, domain: str | None = None) -> Array:
    means = residuals.mean_errors(error, targets.true, targets.predicted, targets.weights)
    targets.check(means, domain)
    return means
