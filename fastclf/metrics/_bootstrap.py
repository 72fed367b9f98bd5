"""Confidence intervals for any metric, by resampling the rows."""

import functools
import inspect
import math
import re
import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import check_random_state, indexable

from fastclf._boundary import sample_weights
from fastclf._boundary.labels import encode_labels, label_array
from fastclf._boundary.parameters import (
    BOOLEAN,
    CALLABLE,
    RANDOM_STATE,
    check_parameters,
    integer,
)
from fastclf._boundary.rows import count_rows, take_rows
from fastclf._boundary.weights import are_counts
from fastclf.metrics._areas import average_precision_score, roc_auc_score
from fastclf.metrics._cutoffs import break_even_point, optimal_threshold
from fastclf.metrics._scored import check_scores
from fastclf.metrics._uncertainty import CONFIDENCE_LEVEL, Interval
from fastclf_kernels.runtime import Array, map_tasks

_BOOTSTRAP_RULES = {
    "metric": CALLABLE,
    "n_resamples": integer(2),
    "confidence_level": CONFIDENCE_LEVEL,
    "stratify": BOOLEAN,
    "random_state": RANDOM_STATE,
}
_RANKING_METRICS = roc_auc_score, average_precision_score, break_even_point, optimal_threshold
# With one of two classes gone, these give a number and no warning, though it means nothing.
_NEED_BOTH_CLASSES = "balanced_accuracy_score", "matthews_corrcoef"
_SURELY_DRAWN = 100  # rows; the chance of missing them all is 1e-44
_WORTH_THREADS = 20_000  # rows; with fewer, resamples wait on each other for the interpreter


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

    Our ranking metrics sort the scores once, and treat each resample as weights. A resample is left
    out, with a warning, if the metric is undefined on it, as a ROC area is on one class.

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
        Whole numbers say how many times each row occurs. Other weights are drawn with their rows.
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
    y_true, y_pred = indexable(y_true, y_pred)
    given = metric.keywords.get("sample_weight") if sample_weight is None else sample_weight
    weights = sample_weights(given, count_rows(y_true))
    if weights is not None and are_counts(weights) and not _takes_weights(metric):
        rows = np.arange(len(weights)).repeat(weights.astype(np.intp))
        weights = None
        y_true, y_pred = take_rows(y_true, rows), take_rows(y_pred, rows)
    estimate, usual_warnings = _estimate(metric, y_true, y_pred, weights)

    population = _Population(y_true, weights, stratify)
    is_ranking = metric.func in _RANKING_METRICS
    evaluate = (_by_weights if is_ranking else _by_rows)(metric, y_true, y_pred, population.factors)
    needs_both = getattr(metric.func, "__name__", None) in _NEED_BOTH_CLASSES
    is_needed = is_ranking or (needs_both and len(population.members) == 2)
    at_risk = [rows for rows in population.members if is_needed and len(rows) < _SURELY_DRAWN]

    def resample(seed: int) -> float:
        counts = population.draw(np.random.default_rng(seed))
        try:
            return float(evaluate(counts)) if all(counts[r].any() for r in at_risk) else math.nan
        except ValueError, UserWarning:
            return math.nan

    seeds = check_random_state(random_state).randint(2**63, size=n_resamples, dtype=np.int64)
    mapping = map_tasks if is_ranking and count_rows(y_true) > _WORTH_THREADS else map
    with warnings.catch_warnings(action="error", category=UserWarning):
        for message in usual_warnings:
            warnings.filterwarnings("ignore", re.escape(message))
        values = np.array(list(mapping(resample, seeds.tolist())))
    return Interval(estimate, *_percentiles(values, confidence_level))


def _estimate(
    metric: Any, y_true: Any, y_pred: Any, weights: Array | None
) -> tuple[float, list[str]]:
    """The metric on all the rows, and what even that made it warn of."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        value = metric(y_true, y_pred, **{} if weights is None else {"sample_weight": weights})
    for warning in caught:
        warnings.warn(warning.message, stacklevel=3)
    if not isinstance(value, Real):
        raise ValueError(f"The metric must give one number, not a {type(value).__name__}.")
    return float(value), [str(warning.message) for warning in caught]


def _takes_weights(metric: Any) -> bool:
    parameters = inspect.signature(metric).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


class _Population:
    """The rows to draw from: each stands for `copies` of itself, of weight `factors` each."""

    def __init__(self, y_true: Any, weights: Array | None, stratify: bool) -> None:
        self._n_rows = count_rows(y_true)
        is_counted = weights is not None and are_counts(weights)
        self._copies = weights if is_counted else None
        self.factors = np.ones(self._n_rows) if is_counted else weights

        rows = np.arange(self._n_rows) if weights is None else np.flatnonzero(weights)
        self.members = _by_class(y_true, rows)
        size = len(rows) if self._copies is None else self._copies.sum()
        if stratify and not 0 < len(self.members) <= size / 2:
            raise ValueError("stratify needs one class a row in y_true, and few classes.")
        self._strata = self.members if stratify else [rows]

    def draw(self, rng: np.random.Generator) -> Array:
        """How many times each row is drawn."""
        counts = np.zeros(self._n_rows, np.intp)
        for rows in self._strata:
            if self._copies is None:
                counts[rows] = np.bincount(rng.integers(len(rows), size=len(rows)), None, len(rows))
            else:
                total = self._copies[rows].sum()
                counts[rows] = rng.multinomial(int(total), self._copies[rows] / total)
        return counts


def _by_class(y_true: Any, rows: Array) -> list[Array]:
    """Some rows, by their class. There are none if `y_true` does not hold one class a row."""
    if np.shape(y_true)[1:] > (1,):
        return []
    try:
        codes = encode_labels(label_array(y_true).ravel()[rows])[1]
    except ValueError:
        return []
    return np.split(rows[codes.argsort(kind="stable")], np.bincount(codes).cumsum()[:-1])


def _by_rows(
    metric: Any, y_true: Any, y_pred: Any, factors: Array | None
) -> Callable[[Array], Any]:
    arguments = [np.asarray(a) if isinstance(a, list | tuple) else a for a in (y_true, y_pred)]

    def evaluate(counts: Array) -> Any:
        if factors is None:
            rows, weighting = np.arange(len(counts)).repeat(counts), {}
        else:
            rows = np.flatnonzero(counts)
            weighting = {"sample_weight": counts[rows] * factors[rows]}
        return metric(*(take_rows(argument, rows) for argument in arguments), **weighting)

    return evaluate


def _by_weights(
    metric: Any, y_true: Any, y_score: Any, factors: Array | None
) -> Callable[[Array], Any]:
    scored = check_scores(y_true, y_score, None)._replace(orders={})
    each = 1.0 if factors is None else factors
    return lambda counts: metric(y_true, scored, sample_weight=counts * each)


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
