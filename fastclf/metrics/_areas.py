"""Areas under the threshold curves, for binary, multi-class and multi-label targets."""

import functools
import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from fastclf._boundary.features import plain
from fastclf._boundary.outcomes import require_same_length
from fastclf._boundary.parameters import NONE, number, one_of
from fastclf.metrics._comparison import require_label
from fastclf.metrics._scored import Scored, check_scores
from fastclf_kernels.layouts import by_row
from fastclf_kernels.ranking import curves, sweep
from fastclf_kernels.ranking.rank import Ranked
from fastclf_kernels.runtime import Array, map_tasks
from fastclf_kernels.scoring.row_losses import imbalance

type BinaryArea = Callable[[Ranked, Ranked], float]

_WORTH_THREADS = 5000  # rows of a column
_LOOSEST_SUM = 1.001e-5  # of a row of probabilities, from 1
_AVERAGE = one_of("micro", "macro", "samples", "weighted") | NONE
_MAX_FPR = number(0, 1, "(]") | NONE
_MULTI_CLASS = one_of("raise", "ovr", "ovo")


def auc(x: ArrayLike, y: ArrayLike) -> float:
    """The area under the straight lines through points (x, y). `x` must only rise, or only fall.

    Examples
    --------
    >>> from fastclf.metrics import auc
    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    xs, ys = (np.asarray(values, np.float64).squeeze() for values in (x, y))
    if xs.ndim > 1 or ys.ndim > 1:
        raise ValueError(f"x and y should be 1d arrays, but have shapes {xs.shape} and {ys.shape}.")
    require_same_length(x=xs.ravel(), y=ys.ravel())
    if xs.size < 2:
        raise ValueError(f"An area needs 2 points or more, not {xs.size}.")
    area, is_monotonic = curves.trapezoids(plain(xs), plain(ys))
    if not is_monotonic:
        raise ValueError("x must only rise or only fall, but it does both.")
    return area


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """The area under the ROC curve: the chance that a positive outscores a negative, ties as half.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,), or an indicator matrix
        The true labels. Of two classes, the greater is the positive one.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        The positive class's scores; a probability for each class; or a score for each label.
    average : {"macro", "weighted", "micro", "samples"} or None, default="macro"
        For many classes or labels: their mean area, plain or by their weight; one area for all
        cells; the mean area of the rows of an indicator; or each class's own area.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.
    max_fpr : float, default=None
        Take the area up to this false positive rate, rescaled so that chance still scores 0.5.
    multi_class : {"raise", "ovr", "ovo"}, default="raise"
        For many classes, set each against the rest, or against each other class in turn.
    labels : array-like, default=None
        For many classes, the sorted classes of the columns of `y_score`, if `y_true` lacks some.

    Returns
    -------
    float, or ndarray with `average=None`
        NaN, with a warning, where only one class is present.

    Examples
    --------
    >>> from fastclf.metrics import roc_auc_score
    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.8])
    0.875
    """
    _AVERAGE.check("roc_auc_score", "average", average)
    _MAX_FPR.check("roc_auc_score", "max_fpr", max_fpr)
    _MULTI_CLASS.check("roc_auc_score", "multi_class", multi_class)
    scored = check_scores(y_true, y_score, sample_weight)
    area = functools.partial(_roc_area, max_fpr=max_fpr or 1)
    if isinstance(scored.truth, np.ndarray):
        return _averaged(area, scored.truth, scored, average)
    if len(scored.classes) <= 2 and scored.scores[0].size <= 2:
        scored.require_vector()
        return area(
            *scored.rank(0, scored.is_of(scored.classes[-1]), scored.scores, scored.weights)
        )

    if max_fpr not in (None, 1):
        raise ValueError("max_fpr applies to two classes or to labels, not to many classes.")
    if multi_class == "raise":
        raise ValueError("With many classes, choose multi_class='ovr' or 'ovo'.")
    if average == "samples" or (multi_class, average) == ("ovo", "micro"):
        raise ValueError(f"average={average!r} has no meaning with multi_class={multi_class!r}.")
    indicator = _one_hot(scored, labels)
    if imbalance(scored.scores) > _LOOSEST_SUM:
        raise ValueError(
            "For many classes, y_score must be probabilities that sum to 1 in each row."
        )
    if multi_class == "ovr":
        return _averaged(area, indicator, scored, average)
    if average is None:
        raise NotImplementedError("One-against-one areas belong to pairs: choose an average.")
    return _one_against_one(area, indicator, scored, by_weight=average == "weighted")


def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """The precision at each threshold, averaged by the recall that the threshold adds.

    `pos_label` is the positive one of two classes. Many classes are each set against the rest, and
    their scores need not be probabilities. For the other parameters see `roc_auc_score`.

    Examples
    --------
    >>> from fastclf.metrics import average_precision_score
    >>> average_precision_score([0, 1, 0, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9])
    0.75
    """
    _AVERAGE.check("average_precision_score", "average", average)
    scored = check_scores(y_true, y_score, sample_weight)
    if len(scored.classes) in (1, 2):
        require_label(pos_label, scored.classes)
        scored.require_vector()
        is_positive = scored.is_of(pos_label)
        return _average_precision(*scored.rank(0, is_positive, scored.scores, scored.weights))
    if pos_label != 1:
        raise ValueError("pos_label applies to two classes only: leave it as 1.")
    indicator = scored.truth if isinstance(scored.truth, np.ndarray) else _one_hot(scored, None)
    return _averaged(_average_precision, indicator, scored, average)


def _roc_area(negatives: Ranked, positives: Ranked, max_fpr: float) -> float:
    if not (negatives.total > 0 and positives.total > 0):
        message = "y_true has only one class, so the ROC AUC is undefined."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
        return math.nan
    if max_fpr == 1:
        return sweep.areas(negatives, positives).roc
    return curves.partial_roc_area(sweep.curve(negatives, positives), max_fpr)


def _average_precision(negatives: Ranked, positives: Ranked) -> float:
    if positives.total == 0:
        warnings.warn("y_true has no positives, so the average precision is 0.", stacklevel=3)
        return 0.0
    return sweep.areas(negatives, positives).average_precision


def _one_hot(scored: Scored, labels: Any) -> Array:
    """A column for each column of the scores, which says what rows are of that class."""
    classes = scored.column_classes(labels)
    return np.array([scored.is_of(label) for label in classes]).T


def _averaged(area: BinaryArea, indicator: Array, scored: Scored, average: str | None) -> Any:
    scores, weights = scored.scores, scored.weights
    scored.require_shape_of(indicator)
    if average == "micro":
        repeated = None if weights is None else weights.repeat(scores.shape[1])
        return area(*scored.rank(0, indicator.ravel(), scores.ravel(), repeated))

    shares = np.ones(scores.shape[1])
    if average == "samples":
        shares = np.ones(len(scores)) if weights is None else weights
        indicator, scores, weights = indicator.T, scores.T, None
    elif average == "weighted":
        shares = indicator.sum(axis=0) if weights is None else np.einsum("i,ij", weights, indicator)
        if not shares.any():
            warnings.warn("y_true has no positives, so the score is 0.", stacklevel=3)
            return 0.0
    counted = np.flatnonzero(shares)
    flags, columns = by_row(indicator.T), by_row(scores.T)

    def of_column(c: int) -> float:
        return area(*scored.rank(c, flags[c], columns[c], weights))

    mapping = map_tasks if len(scores) > _WORTH_THREADS else map
    areas = np.array(list(mapping(of_column, counted.tolist())))
    return areas if average is None else float(np.average(areas, weights=shares[counted]))


def _one_against_one(area: BinaryArea, indicator: Array, scored: Scored, by_weight: bool) -> float:
    """The mean over pairs of classes that are present, each scored by both of its columns."""
    scores, weights = scored.scores, scored.weights
    members = [np.flatnonzero(column) for column in indicator.T]
    present = np.flatnonzero(
        (indicator if weights is None else indicator[weights != 0]).any(axis=0)
    )
    if len(present) < 2:
        (c,) = present
        return area(*scored.rank(c, indicator[:, c].copy(), scores[:, c].copy(), weights))
    areas, shares = [], []
    for a, b in itertools.permutations(present, 2):
        rows = np.concatenate([members[a], members[b]])
        pair_weights = None if weights is None else weights[rows]
        areas.append(area(*scored.rank((a, b), indicator[rows, a], scores[rows, a], pair_weights)))
        shares.append(len(rows) if pair_weights is None else pair_weights.sum())
    return float(np.average(areas, weights=shares if by_weight else None))
