"""How far a score could be off, given that the test rows are a sample."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import check_random_state

from fastclf._boundary.labels import encode_labels, label_array
from fastclf._boundary.parameters import (
    BOOLEAN,
    CALLABLE,
    RANDOM_STATE,
    check_parameters,
    integer,
    number,
)
from fastclf._boundary.rows import count_rows, take_rows
from fastclf.metrics._areas import average_precision_score, roc_auc_score
from fastclf.metrics._cutoffs import break_even_point, optimal_threshold
from fastclf.metrics._scored import Scored, check_scores, positive_rows
from fastclf_kernels.ranking import delong, sweep
from fastclf_kernels.ranking.rank import rank
from fastclf_kernels.runtime import Array, map_tasks

_LEVEL = number(0, 1, "()")
_BOOTSTRAP_RULES = {
    "metric": CALLABLE,
    "n_resamples": integer(2),
    "confidence_level": _LEVEL,
    "stratify": BOOLEAN,
    "random_state": RANDOM_STATE,
}
_RANKING_METRICS = roc_auc_score, average_precision_score, break_even_point, optimal_threshold
_WORTH_THREADS = 20_000  # rows; with fewer, resamples wait on each other for the interpreter


class Interval(NamedTuple):
    """A score on the given rows, and the ends of a confidence interval for its true value."""

    estimate: float
    low: float
    high: float


class AucTest(NamedTuple):
    """Two ROC areas, their difference in standard errors, and its two-sided p-value."""

    auc_a: float
    auc_b: float
    statistic: float
    pvalue: float


def roc_auc_interval(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    confidence_level: float = 0.95,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> Interval:
    """The ROC area of two classes, plus and minus a multiple of DeLong's standard error.

    The interval is cut to [0, 1]. It rests on a normal approximation, which is too narrow for an
    area near 1 or with only a few rows of a class.

    Parameters
    ----------
    y_true, y_score : array-like of shape (n_samples,)
        The true labels, and scores that are higher for the positive class.
    confidence_level : float, default=0.95
        How often such an interval should hold the true area.
    pos_label : label, default=None
        The positive class. By default it is the greater of two, as in `roc_auc_score`.
    sample_weight : array-like of shape (n_samples,), default=None
        How many times each row occurs, in whole numbers.

    Examples
    --------
    >>> from fastclf.metrics import roc_auc_interval
    >>> interval = roc_auc_interval([0, 0, 1, 0, 1, 1] * 10, [1, 2, 3, 4, 5, 6] * 10)
    >>> [round(value, 2) for value in interval]
    [0.89, 0.81, 0.97]
    """
    _LEVEL.check("roc_auc_interval", "confidence_level", confidence_level)
    scored = check_scores(y_true, y_score, sample_weight)
    curve = sweep.curve(*rank(_positives(scored, pos_label), scored.scores, scored.weights))
    area, variance = delong.area_and_variance(curve)
    margin = float(ndtri((1 + confidence_level) / 2)) * math.sqrt(variance)
    return Interval(area, max(area - margin, 0.0), min(area + margin, 1.0))


def roc_auc_test(
    y_true: ArrayLike,
    y_score_a: ArrayLike,
    y_score_b: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> AucTest:
    """DeLong's paired test of whether two models, scored on the same rows, differ in ROC area.

    The statistic is positive if the first is ahead. For the parameters see `roc_auc_interval`.

    Examples
    --------
    >>> from fastclf.metrics import roc_auc_test
    >>> labels, a, b = [0, 0, 1, 0, 1, 1] * 10, [1, 2, 3, 4, 5, 6] * 10, [1, 5, 3, 4, 2, 6] * 10
    >>> roc_auc_test(labels, a, b).pvalue < 0.01
    True
    """
    first, second = (check_scores(y_true, s, sample_weight) for s in (y_score_a, y_score_b))
    second.require_vector()
    scores = first.scores, second.scores
    a, b, variance = delong.paired_areas(_positives(first, pos_label), scores, first.weights)
    if variance > 0:
        statistic = (a - b) / math.sqrt(variance)
    else:
        statistic = math.copysign(math.inf, a - b) if a != b else 0.0
    return AucTest(a, b, statistic, float(2 * ndtr(-abs(statistic))))


def _positives(scored: Scored, pos_label: Any) -> Array:
    if pos_label is None and len(scored.classes) in (1, 2):
        pos_label = scored.classes[-1]
    is_positive, weights = positive_rows(scored, pos_label), scored.weights
    if weights is not None and (weights != abs(weights.round())).any():
        raise ValueError("For a standard error, sample_weight must count rows, in whole numbers.")
    n_positive = np.count_nonzero(is_positive) if weights is None else weights[is_positive].sum()
    if (fewest := min(n_positive, scored.total_weight - n_positive)) < 2:
        raise ValueError(f"A standard error needs 2 rows of each class, but one has {fewest:g}.")
    return is_positive


def bootstrap_interval(
    metric: Callable[..., Any],
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    n_resamples: int = 1000,
    confidence_level: float = 0.95,
    stratify: bool = False,
    sample_weight: ArrayLike | None = None,
    random_state: Any = None,
    **options: Any,
) -> Interval:
    """A metric, and the percentiles of its value over resamples of the rows.

    Our ranking metrics sort the scores once, and treat each resample as weights. A resample on
    which the metric is NaN or raises `ValueError`, as when it lacks a class, is left out with a
    warning.

    Parameters
    ----------
    metric : callable
        Any function of `(y_true, y_pred)` that gives one number.
    y_true, y_pred : array-like
        Its arguments, with a row for each sample: labels, scores or numbers.
    n_resamples : int, default=1000
        How many times to draw as many rows, with replacement.
    confidence_level : float, default=0.95
        The share of the resamples' values that lies between the two ends.
    stratify : bool, default=False
        Whether each resample keeps the size of each class in `y_true`.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights for the metric, which are drawn with their rows.
    random_state : int, RandomState or None, default=None
        The seed.
    **options
        Further arguments of the metric, such as `average`.

    Examples
    --------
    >>> from fastclf.metrics import accuracy_score, bootstrap_interval
    >>> interval = bootstrap_interval(accuracy_score, [0, 1] * 50, [1] * 100, random_state=0)
    >>> [round(value, 1) for value in interval]
    [0.5, 0.4, 0.6]
    """
    check_parameters("bootstrap_interval", _BOOTSTRAP_RULES, locals())
    metric = functools.partial(metric, **options)  # this also unwraps a partial
    weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
    estimate = metric(y_true, y_pred, **weighting)
    if np.ndim(estimate) or isinstance(estimate, str | dict):
        raise ValueError(f"The metric must give one number, not {estimate!r}.")
    sample_weight = metric.keywords.get("sample_weight") if sample_weight is None else sample_weight

    is_ranking, n_rows = metric.func in _RANKING_METRICS, count_rows(y_true)
    evaluate = (_by_weights if is_ranking else _by_rows)(metric, y_true, y_pred, sample_weight)
    draw = _stratified_draw(y_true) if stratify else lambda rng: rng.integers(n_rows, size=n_rows)

    def resample(seed: int) -> float:
        try:
            return float(evaluate(draw(np.random.default_rng(seed))))
        except ValueError:
            return math.nan

    seeds = check_random_state(random_state).randint(2**63, size=n_resamples, dtype=np.int64)
    mapping = map_tasks if is_ranking and n_rows > _WORTH_THREADS else map
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # said once, if need be
        values = np.array(list(mapping(resample, seeds.tolist())))
    return Interval(float(estimate), *_percentiles(values, confidence_level))


def _by_rows(metric: Any, y_true: Any, y_pred: Any, weights: Any) -> Callable[[Array], Any]:
    arguments = [_quick_to_index(y_true), _quick_to_index(y_pred)]
    weights = None if weights is None else np.asarray(weights)

    def evaluate(rows: Array) -> Any:
        weighting = {} if weights is None else {"sample_weight": weights[rows]}
        return metric(*(take_rows(argument, rows) for argument in arguments), **weighting)

    return evaluate


def _quick_to_index(values: Any) -> Any:
    return np.asarray(values) if isinstance(values, list | tuple) else values


def _by_weights(metric: Any, y_true: Any, y_score: Any, weights: Any) -> Callable[[Array], Any]:
    scored = check_scores(y_true, y_score, weights)._replace(orders={})
    factors = 1.0 if scored.weights is None else scored.weights

    def evaluate(rows: Array) -> Any:
        counts = np.bincount(rows, minlength=len(rows)) * factors
        return metric(y_true, scored, sample_weight=counts) if counts.any() else math.nan

    return evaluate


def _stratified_draw(y_true: Any) -> Callable[[np.random.Generator], Array]:
    labels = label_array(y_true, "y_true").squeeze()
    if labels.ndim != 1:
        raise ValueError("stratify needs one class a row in y_true.")
    codes = encode_labels(labels, "y_true")[1]
    order, sizes = codes.argsort(kind="stable"), np.bincount(codes)
    ends = sizes.cumsum().repeat(sizes)
    starts = ends - sizes.repeat(sizes)
    return lambda rng: order[rng.integers(starts, ends)]


def _percentiles(values: Array, confidence_level: float) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    if len(known) < len(values):
        message = (
            f"The metric is undefined on {len(values) - len(known)} of {len(values)} resamples"
        )
        if len(known) < 2:
            raise ValueError(f"{message}. If they lack a class, try stratify=True.")
        message += ", which were left out. If they lack a class, try stratify=True."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
    method: Any = "linear" if np.isfinite(known).all() else "nearest"
    low, high = np.quantile(
        known, [(1 - confidence_level) / 2, (1 + confidence_level) / 2], method=method
    )
    return float(low), float(high)
