"""Accuracy and the confusion matrix."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from fastclf._boundary.parameters import BOOLEAN, NONE, one_of
from fastclf.metrics._comparison import Indicators, chosen_labels, compare_labels, places
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.counting import indicator_margins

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
    compared = compare_labels(y_true, y_pred, sample_weight)
    if isinstance(compared, Indicators):
        right, true, predicted = indicator_margins(*compared, by_row=True)
        is_right = (right == true) & (right == predicted)
    else:
        is_right = compared.true == compared.predicted
    weights = np.ones(len(is_right)) if compared.weights is None else compared.weights
    return float(weights[is_right].sum()) / (float(weights.sum()) if normalize else 1)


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
    tally = compare_labels(y_true, y_pred, sample_weight)
    if isinstance(tally, Indicators):
        raise ValueError("A confusion matrix needs one class a row, not a multilabel indicator.")
    classes = tally.classes.tolist()
    shown = classes if labels is None else chosen_labels(labels, tally.classes)
    position = places(classes, shown)
    if (position[tally.true] < 0).all():
        raise ValueError(f"y_true has none of the labels {shown}.")
    if len(shown) == 1:
        warnings.warn("The matrix has one class only: pass `labels` to show all.", stacklevel=2)

    matrix = tally.matrix(position, len(shown))
    if normalize is not None:
        totals = matrix.sum(axis=_NORMALIZED_AXES[normalize], keepdims=True)
        return np.asarray(matrix / np.where(totals == 0, 1, totals))
    is_whole = sample_weight is None or np.asarray(sample_weight).dtype.kind in "biu"
    return matrix.astype(np.int64) if is_whole and np.abs(matrix).max() <= 2**53 else matrix
