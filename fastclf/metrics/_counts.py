"""Accuracy, error rates and confusion matrices."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from fastclf._boundary.parameters import BOOLEAN, NONE, one_of
from fastclf.metrics._comparison import (
    Indicators,
    among_labels,
    as_counts,
    compare_classes,
    compare_labels,
)
from fastclf.metrics._margins import margins
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.counting import Tally
from fastclf_kernels.scoring.indicators import label_margins, row_margins

_NORMALIZED_AXES = {"true": 1, "pred": 0, "all": None}
_NORMALIZE = one_of(*_NORMALIZED_AXES) | NONE


def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows that are predicted correctly; with many labels a row, in every label.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,), or indicator matrices, dense or sparse
        The true and the predicted labels.
    normalize : bool, default=True
        If False, give the number or weight of those rows instead.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.

    Examples
    --------
    >>> from fastclf.metrics import accuracy_score
    >>> accuracy_score(["oak", "elm", "oak", "ash"], ["oak", "elm", "elm", "ash"])
    0.75
    """
    BOOLEAN.check("accuracy_score", "normalize", normalize)
    right, wrong = _right_and_wrong(compare_labels(y_true, y_pred, sample_weight))
    return right / (right + wrong) if normalize else right


def zero_one_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows that are predicted wrongly. See `accuracy_score` for parameters.

    Examples
    --------
    >>> from fastclf.metrics import zero_one_loss
    >>> zero_one_loss([0, 1, 2, 2], [0, 1, 1, 0], normalize=False)
    2.0
    """
    BOOLEAN.check("zero_one_loss", "normalize", normalize)
    right, wrong = _right_and_wrong(compare_labels(y_true, y_pred, sample_weight))
    return wrong / (right + wrong) if normalize else wrong


def error_rate(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """1 - accuracy. See `accuracy_score` for parameters.

    Examples
    --------
    >>> from fastclf.metrics import error_rate
    >>> error_rate([0, 1, 1, 1], [0, 1, 1, 0])
    0.25
    """
    return zero_one_loss(y_true, y_pred, sample_weight=sample_weight)


def hamming_loss(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The share of labels that are wrong; with many a row, each counts apart.

    Examples
    --------
    >>> from fastclf.metrics import hamming_loss
    >>> hamming_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    0.25
    """
    compared = compare_labels(y_true, y_pred, sample_weight)
    if isinstance(compared, Indicators):
        right, true, predicted = label_margins(*compared)
        wrong = float(((true - right) + (predicted - right)).sum())
        return wrong / len(right) / compared.total_weight
    right_weight, wrong = _right_and_wrong(compared)
    return wrong / (right_weight + wrong)


def _right_and_wrong(compared: Tally | Indicators) -> tuple[float, float]:
    """The weight of the rows whose labels are all right, and of the others."""
    if isinstance(compared, Indicators):
        right, true, predicted = row_margins(compared.true, compared.predicted)
        is_wrong = true + predicted != 2 * right
    else:
        is_wrong = compared.true != compared.predicted
    right_weight, wrong_weight = np.bincount(is_wrong, compared.weights, 2).tolist()
    return float(right_weight), float(wrong_weight)


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: str | None = None,
) -> Array:
    """How many rows of each true class (a row) were predicted as each class (a column).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    labels : array-like, default=None
        The classes to show, in order. By default all that occur, sorted.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.
    normalize : {"true", "pred", "all"}, default=None
        Make each row, each column or the whole matrix sum to 1.

    Examples
    --------
    >>> from fastclf.metrics import confusion_matrix
    >>> confusion_matrix([0, 0, 1, 1, 1], [0, 1, 1, 1, 0])
    array([[1, 1],
           [1, 2]])
    """
    _NORMALIZE.check("confusion_matrix", "normalize", normalize)
    tally = compare_classes(y_true, y_pred, sample_weight, "A confusion matrix")
    matrix = among_labels(tally, labels).matrix()
    if len(matrix) == 1:
        warnings.warn("The matrix has one class only: pass `labels` to show all.", stacklevel=2)
    if normalize is not None:
        totals = matrix.sum(axis=_NORMALIZED_AXES[normalize], keepdims=True)
        return np.asarray(matrix / np.where(totals == 0, 1, totals))
    is_whole = np.asarray(sample_weight).dtype.kind in "biu" and np.abs(matrix).max() <= 2**53
    return as_counts(matrix, None if is_whole else sample_weight)


def multilabel_confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    samplewise: bool = False,
) -> Array:
    """A matrix `[[tn, fp], [fn, tp]]` for each label, or for each class against the rest.

    `labels` chooses and orders the classes or columns. `samplewise` gives a matrix for each row of
    an indicator instead.

    Examples
    --------
    >>> from fastclf.metrics import multilabel_confusion_matrix
    >>> multilabel_confusion_matrix(list("aabc"), list("abbb"), labels=["b"]).tolist()
    [[[1, 2], [0, 1]]]
    """
    BOOLEAN.check("multilabel_confusion_matrix", "samplewise", samplewise)
    compared = compare_labels(y_true, y_pred, sample_weight)
    right, true, predicted, total = margins(compared, labels, by_row=samplewise)
    false_positives, false_negatives = predicted - right, true - right
    cells = np.array([total - true - false_positives, false_positives, false_negatives, right])
    if samplewise and compared.weights is not None:
        cells = cells * compared.weights
    return as_counts(np.ascontiguousarray(cells.T), sample_weight).reshape(-1, 2, 2)
