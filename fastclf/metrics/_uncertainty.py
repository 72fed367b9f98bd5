"""How far a ROC area could be off, by DeLong's method."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from fastclf._boundary.parameters import (
    number,
)
from fastclf._boundary.weights import are_counts
from fastclf.metrics._scored import Scored, check_scores, positive_rows
from fastclf_kernels.ranking import delong, sweep
from fastclf_kernels.ranking.rank import rank
from fastclf_kernels.runtime import Array

CONFIDENCE_LEVEL = number(0, 1, "()")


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
    CONFIDENCE_LEVEL.check("roc_auc_interval", "confidence_level", confidence_level)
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
    is_positive = positive_rows(scored, scored.or_greater(pos_label))
    weights = scored.weights
    if weights is not None and not are_counts(weights):
        raise ValueError("For a standard error, sample_weight must count rows, in whole numbers.")
    n_positive = np.count_nonzero(is_positive) if weights is None else weights[is_positive].sum()
    if (fewest := min(n_positive, scored.total_weight - n_positive)) < 2:
        raise ValueError(f"A standard error needs 2 rows of each class, but one has {fewest:g}.")
    return is_positive
