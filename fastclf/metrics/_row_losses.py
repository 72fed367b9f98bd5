"""Losses of each row's class scores, which need not be probabilities."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from fastclf._boundary import refuse_non_finite
from fastclf._boundary.labels import listed
from fastclf._boundary.outcomes import real_values
from fastclf._boundary.parameters import BOOLEAN, integer
from fastclf.metrics._comparison import chosen_labels, places
from fastclf.metrics._scored import Scored, with_truth
from fastclf_kernels.scoring import row_losses
from fastclf_kernels.scoring.codes import Codes

_K = integer(1)


def hinge_loss(
    y_true: ArrayLike,
    pred_decision: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean amount by which the true class's lead over its best rival falls short of 1.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    pred_decision : array-like of shape (n_samples,) or (n_samples, n_classes)
        The lead of the greater of two classes; or, for more, a score for each in sorted order.
    labels : array-like, default=None
        All the classes, if `y_true` lacks some.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.

    Examples
    --------
    >>> from fastclf.metrics import hinge_loss
    >>> hinge_loss([0, 1], [-2.0, 0.5])
    0.25
    """
    scored = _one_class_a_row(y_true, pred_decision, "pred_decision", sample_weight)
    if labels is None and scored.scores.ndim == 1 and scored.classes in ([-1], [0], [1]):
        labels = [min(scored.classes[0], 0), 1]
    classes = _classes(scored, None if labels is None else ascending(labels, scored))
    return (
        summarise(row_losses.Hinge(), scored, classes, "pred_decision").total / scored.total_weight
    )


def top_k_accuracy_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """The share of rows whose true class is among the `k` that score highest.

    Of tied classes, the later ranks higher. For two classes `y_score` is a vector, which favours
    the second above 0.5 if it lies in [0, 1], and otherwise above 0. `labels` lists all the
    classes, sorted, if `y_true` lacks some. For the other parameters see `accuracy_score`.

    Examples
    --------
    >>> from fastclf.metrics import top_k_accuracy_score
    >>> top_k_accuracy_score([0, 2], [[2, 3, 1], [2, 3, 1]], labels=[0, 1, 2])
    0.5
    """
    _K.check("top_k_accuracy_score", "k", k)
    BOOLEAN.check("top_k_accuracy_score", "normalize", normalize)
    scored = _one_class_a_row(y_true, y_score, "y_score", sample_weight)
    classes = _classes(scored, labels)
    if k >= len(classes):
        message = f"With k={k} and {len(classes)} classes, every row is a hit."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
    k = int(min(k, len(classes)))
    hits = summarise(row_losses.TopHit(k, 0.5), scored, classes, "y_score")
    if scored.scores.ndim == 1 and (hits.lowest < 0 or hits.highest > 1):
        hits = summarise(row_losses.TopHit(k, 0.0), scored, classes, "y_score")
    return hits.total / (scored.total_weight if normalize else 1)


def summarise(
    loss: row_losses.RowLoss, scored: Scored, classes: list[Any], name: str
) -> row_losses.RowTotals:
    """Sum a loss, and refuse scores that are not finite. With an indicator, the sum is void."""
    truth = scored.truth
    scores = scored.scores.reshape(len(scored.scores), -1)
    if not isinstance(truth, Codes):
        truth = Codes(np.zeros(len(scores), np.int32), 0, np.zeros(1, int))
    columns = places(listed(truth.candidates), classes)
    summary = row_losses.summarise(loss, scores, truth, columns, scored.weights)
    if not summary.is_finite:
        refuse_non_finite(scored.scores, name)
    return summary


def ascending(labels: Any, scored: Scored) -> list[Any]:
    assert isinstance(scored.truth, Codes)
    return sorted(set(chosen_labels(labels, scored.truth.candidates)))


def _one_class_a_row(y_true: Any, scores: Any, name: str, sample_weight: Any) -> Scored:
    scored = with_truth(y_true, real_values(scores, name, finite=False), sample_weight)
    if not scored.classes:
        raise ValueError("y_true should be a 1d array of classes, not a multilabel indicator.")
    return scored


def _classes(scored: Scored, labels: Any) -> list[Any]:
    classes = scored.column_classes(labels)
    if len(classes) == 2:
        scored.require_vector()
    return classes
