"""Precision, recall and their kin, under every kind of average."""

from collections.abc import Collection
from typing import Any

from numpy.typing import ArrayLike

from fastclf._boundary.parameters import number
from fastclf.metrics._comparison import as_counts, compare_labels
from fastclf.metrics._ratios import JACCARD, PRECISION, RECALL, SPECIFICITY, averaging, f_beta
from fastclf_kernels.runtime import Array

_BETA = number(0, ends="[]")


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
    return averaging("precision_score", compared, labels, pos_label, average, zero_division).of(
        PRECISION
    )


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
    return averaging("recall_score", compared, labels, pos_label, average, zero_division).of(RECALL)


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
    return averaging("f1_score", compared, labels, pos_label, average, zero_division).of(f_beta(1))


def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """A harmonic mean in which recall matters `beta` times as much as precision. See `f1_score`.

    Examples
    --------
    >>> from fastclf.metrics import fbeta_score
    >>> fbeta_score([0, 1, 1, 1, 0], [1, 1, 0, 0, 0], beta=0)
    0.5
    """
    _BETA.check("fbeta_score", "beta", beta)
    compared = compare_labels(y_true, y_pred, sample_weight)
    return averaging("fbeta_score", compared, labels, pos_label, average, zero_division).of(
        f_beta(beta)
    )


def jaccard_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """The share of the rows that are of a class, or predicted as it, that are both. See `f1_score`.

    Examples
    --------
    >>> from fastclf.metrics import jaccard_score
    >>> jaccard_score([0, 1, 1, 1, 0], [1, 1, 0, 0, 0])
    0.25
    """
    compared = compare_labels(y_true, y_pred, sample_weight)
    return averaging("jaccard_score", compared, labels, pos_label, average, zero_division).of(
        JACCARD
    )


def sensitivity_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """The true positive rate, which is another name for recall. See `f1_score` for parameters.

    Examples
    --------
    >>> from fastclf.metrics import sensitivity_score
    >>> sensitivity_score([1, 1, 1, 1, 0], [1, 1, 1, 0, 0])
    0.75
    """
    compared = compare_labels(y_true, y_pred, sample_weight)
    return averaging("sensitivity_score", compared, labels, pos_label, average, zero_division).of(
        RECALL
    )


def specificity_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """The true negative rate: the share of other classes' rows that are not predicted as a class.

    See `f1_score` for parameters.

    Examples
    --------
    >>> from fastclf.metrics import specificity_score
    >>> specificity_score([0, 0, 0, 0, 1], [0, 0, 0, 1, 1])
    0.75
    """
    compared = compare_labels(y_true, y_pred, sample_weight)
    return averaging("specificity_score", compared, labels, pos_label, average, zero_division).of(
        SPECIFICITY
    )


def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-beta and each class's true weight, from one count.

    The last is None under an average. `warn_for` names the scores that warn of 0 / 0. For the other
    parameters see `f1_score` and `fbeta_score`.

    Examples
    --------
    >>> from fastclf.metrics import precision_recall_fscore_support
    >>> precision_recall_fscore_support([0, 1, 1, 1, 0], [1, 1, 0, 0, 0], average="micro")
    (0.4, 0.4, 0.4, None)
    """
    name = "precision_recall_fscore_support"
    _BETA.check(name, "beta", beta)
    compared = compare_labels(y_true, y_pred, sample_weight)
    scores = averaging(name, compared, labels, pos_label, average, zero_division)
    support = None if average else as_counts(scores.margins.true, sample_weight)
    return (
        scores.of(PRECISION, "precision" in warn_for),
        scores.of(RECALL, "recall" in warn_for),
        scores.of(f_beta(beta), "f-score" in warn_for),
        support,
    )
