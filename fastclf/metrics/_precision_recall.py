"""Precision, recall and F1, under every kind of average."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from fastclf._boundary.parameters import NONE, Rule, number, one_of
from fastclf.metrics._comparison import (
    Indicators,
    chosen_labels,
    compare_labels,
    places,
    require_label,
)
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.counting import Tally, indicator_margins

_AVERAGE = one_of("binary", "micro", "macro", "weighted", "samples") | NONE
_ZERO_DIVISION = one_of("warn") | Rule(
    lambda value: (number(0, 1, "[]").accepts(value) and value in (0, 1)) or value != value,
    "0, 1 or NaN",
)
# Each score is the right weight over a blend of the true and the predicted weight.
_SCORES = {
    "precision_score": (0.0, "Precision", "no predicted"),
    "recall_score": (1.0, "Recall", "no true"),
    "f1_score": (0.5, "F-score", "no true nor predicted"),
}


def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """The share of the rows predicted as a class that are of it. See `f1_score` for parameters.

    Examples
    --------
    >>> from fastclf.metrics import precision_score
    >>> precision_score([0, 1, 1, 1, 0], [1, 1, 0, 0, 0])
    0.5
    """
    compared = compare_labels(y_true, y_pred, sample_weight)
    return _score("precision_score", compared, labels, pos_label, average, zero_division)


def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """The share of a class's rows that are predicted as it. See `f1_score` for parameters.

    Examples
    --------
    >>> from fastclf.metrics import recall_score
    >>> recall_score(list("aabb"), list("abbb"), average=None)
    array([0.5, 1. ])
    """
    compared = compare_labels(y_true, y_pred, sample_weight)
    return _score("recall_score", compared, labels, pos_label, average, zero_division)


def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """The harmonic mean of precision and recall.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,), or indicator matrices, dense or sparse
        The true and the predicted labels.
    labels : array-like, default=None
        The classes, or indicator columns, to score, in order. Unused by `average="binary"`.
    pos_label : label, default=1
        The class that `average="binary"` scores.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        Score `pos_label` alone; pool all classes' counts; take the mean over classes, plain or by
        their true weight; take the mean over the rows of an indicator; or give each class's score.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.
    zero_division : "warn", 0, 1 or NaN, default="warn"
        The score where it is 0 / 0. "warn" is 0 with a warning. NaN is left out of means.

    Returns
    -------
    float, or ndarray with `average=None`

    Examples
    --------
    >>> from fastclf.metrics import f1_score
    >>> f1_score([0, 1, 1, 1, 0], [1, 1, 0, 0, 0])
    0.4
    """
    compared = compare_labels(y_true, y_pred, sample_weight)
    return _score("f1_score", compared, labels, pos_label, average, zero_division)


def _score(
    name: str,
    compared: Tally | Indicators,
    labels: Any,
    pos_label: Any,
    average: str | None,
    zero_division: Any,
) -> Any:
    _AVERAGE.check(name, "average", average)
    _ZERO_DIVISION.check(name, "zero_division", zero_division)
    if average != "binary" and pos_label not in (None, 1):
        message = f"pos_label={pos_label!r} is ignored with average={average!r}: use `labels`."
        warnings.warn(message, stacklevel=3)
    if isinstance(compared, Indicators):
        margins = _indicator_margins(compared, labels, average)
    else:
        margins = _class_margins(compared, labels, pos_label, average)

    recall_share, title, lack = _SCORES[name]
    right, true, predicted = margins.sum(axis=1, keepdims=True) if average == "micro" else margins
    blend = recall_share * true + (1 - recall_share) * predicted
    fallback = 0.0 if zero_division == "warn" else zero_division
    scores = np.divide(right, blend, out=np.full(len(blend), float(fallback)), where=blend != 0)
    if zero_division == "warn" and not blend.all():
        where = f"in samples with {lack} labels" if average == "samples" else f"for {lack} samples"
        message = f"{title} is 0 / 0 {where}, and counts as 0. Choose with `zero_division`."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
    if average is None:
        return scores
    return _mean(scores, {"weighted": true, "samples": compared.weights}.get(average))


def _class_margins(tally: Tally, labels: Any, pos_label: Any, average: str | None) -> Array:
    classes = tally.classes.tolist()
    if average == "samples":
        raise ValueError("average='samples' needs multilabel targets. Try accuracy_score.")
    if average == "binary":
        if len(classes) > 2:
            raise ValueError(_not_binary("multiclass"))
        require_label(pos_label, classes)
    elif labels is None:
        return tally.margins()
    chosen = [pos_label] if average == "binary" else chosen_labels(labels, tally.classes)
    # A label that never occurs has place -1, where there are zeros.
    return np.hstack([tally.margins(), np.zeros((3, 1))])[:, places(chosen, classes)]


def _indicator_margins(indicators: Indicators, labels: Any, average: str | None) -> Array:
    if average == "binary":
        raise ValueError(_not_binary("multilabel"))
    true, predicted, weights = indicators
    if labels is not None:
        numbers = np.arange(true.shape[1])
        columns = places(chosen_labels(labels, numbers), numbers.tolist())
        if columns.min() < 0:
            raise ValueError(f"labels must be column numbers from 0 to {true.shape[1] - 1}.")
        true, predicted = true[:, columns], predicted[:, columns]
    return indicator_margins(true, predicted, weights, by_row=average == "samples")


def _not_binary(kind: str) -> str:
    return f"The default average='binary' cannot score {kind} labels. Try average='macro'."


def _mean(scores: Array, weights: Array | None) -> float:
    """The mean of the scores that are not NaN; a plain one if they have no weight."""
    known = ~np.isnan(scores)
    if not known.any():
        return math.nan
    if weights is None or not weights[known].sum():
        return float(scores[known].mean())
    return float((scores[known] * weights[known]).sum() / weights[known].sum())
