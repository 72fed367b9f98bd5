"""Curves over every decision threshold. A row is predicted positive if its score >= threshold."""

import functools
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from fastclf._boundary.parameters import BOOLEAN
from fastclf.metrics._scored import binary_curve, finite_thresholds, require_both_classes
from fastclf_kernels.ranking import curves
from fastclf_kernels.runtime import Array


def confusion_matrix_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Array, Array, Array, Array]:
    """The four cells of the confusion matrix, with each distinct score as the threshold.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_score : array-like of shape (n_samples,)
        Scores that are higher for the positive class. A row is predicted positive if its score is
        at least the threshold.
    pos_label : label, default=None
        The positive class. It may be left out if the labels are 0 and 1, or -1 and 1.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts. A row of weight 0 makes no threshold.

    Returns
    -------
    tns, fps, fns, tps, thresholds : ndarray of shape (n_thresholds,)
        True and false negatives and positives, at falling thresholds.

    Examples
    --------
    >>> from fastclf.metrics import confusion_matrix_at_thresholds
    >>> tns, fps, fns, tps, thresholds = confusion_matrix_at_thresholds([0, 1, 1], [0.2, 0.2, 0.9])
    >>> thresholds, tps, fps
    (array([0.9, 0.2]), array([1., 2.]), array([0., 1.]))
    """
    curve = binary_curve(y_true, y_score, pos_label, sample_weight)
    fps, tps = curve.false_positives[1:], curve.true_positives[1:]
    return curves.rest(fps), fps, curves.rest(tps), tps, finite_thresholds(curve)


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """The false and true positive rates, and their thresholds, which fall from infinity.

    `drop_intermediate` leaves out points that lie evenly along a straight stretch. For the other
    parameters see `confusion_matrix_at_thresholds`.

    Examples
    --------
    >>> from fastclf.metrics import roc_curve
    >>> roc_curve([0, 1, 1], [0.2, 0.2, 0.9])
    (array([0., 0., 1.]), array([0. , 0.5, 1. ]), array([inf, 0.9, 0.2]))
    """
    BOOLEAN.check("roc_curve", "drop_intermediate", drop_intermediate)
    thin = curves.without_even_steps if drop_intermediate else None
    thresholds, fps, tps = binary_curve(y_true, y_score, pos_label, sample_weight, thin)
    for counts, kind, rate in (fps, "negative", "false"), (tps, "positive", "true"):
        if counts[-1] <= 0:
            message = f"y_true has no {kind}s, so the {rate} positive rate is NaN."
            warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
    return curves.rate(fps), curves.rate(tps), thresholds.astype(np.float64, copy=False)


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision, recall and their rising thresholds. A last point, (1, 0), has no threshold.

    `drop_intermediate` leaves out points whose recall equals that of both neighbours. For the other
    parameters see `confusion_matrix_at_thresholds`.

    Examples
    --------
    >>> from fastclf.metrics import precision_recall_curve
    >>> precision_recall_curve([0, 0, 1, 1], [0.2, 0.2, 0.2, 0.9])
    (array([0.5, 1. , 1. ]), array([1. , 0.5, 0. ]), array([0.2, 0.9]))
    """
    BOOLEAN.check("precision_recall_curve", "drop_intermediate", drop_intermediate)
    thin = functools.partial(curves.without_flat_runs, n_fixed=2) if drop_intermediate else None
    curve = binary_curve(y_true, y_score, pos_label, sample_weight, thin)
    has_positives = curve.true_positives[-1] != 0
    precision = curves.precision(curve)
    recall = curves.rate(curve.true_positives)
    if not has_positives:
        warnings.warn("y_true has no positives, so recall counts as 1.", stacklevel=2)
        recall[0], recall[1:] = 0, 1
    return precision[::-1], recall[::-1], finite_thresholds(curve)[::-1]


def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """The false positive and false negative rates, and their rising thresholds.

    The parameters are those of `precision_recall_curve`.

    Examples
    --------
    >>> from fastclf.metrics import det_curve
    >>> det_curve([0, 1, 1], [0.2, 0.2, 0.9])
    (array([1., 0.]), array([0. , 0.5]), array([0.2, 0.9]))
    """
    BOOLEAN.check("det_curve", "drop_intermediate", drop_intermediate)
    thin = functools.partial(curves.without_flat_runs, n_fixed=1) if drop_intermediate else None
    curve = binary_curve(y_true, y_score, pos_label, sample_weight, thin)
    require_both_classes(curve, "A detection error tradeoff curve")
    fpr, fnr, thresholds = curves.error_tradeoff(curve)
    return fpr, fnr, thresholds.astype(np.float64, copy=False)
