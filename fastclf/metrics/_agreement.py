"""Scores of class predictions that allow for how common each class is."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclf._boundary.parameters import BOOLEAN, NONE, Rule, number, one_of
from fastclf.metrics._comparison import among_labels, compare_classes
from fastclf.metrics._undefined import undefined
from fastclf_kernels.scoring import agreement

_NAN = Rule(lambda value: isinstance(value, float) and math.isnan(value), "NaN")
_KAPPA_POWERS = {None: 0, "linear": 1, "quadratic": 2}
_KAPPA_WEIGHTS = one_of("linear", "quadratic") | NONE
_KAPPA = number(-1, 1, "[]") | _NAN
_RATIOS = {"LR+": number(1, ends="[]") | _NAN, "LR-": number(0, 1, "[]") | _NAN}
_RATIO_STAND_INS = _NAN | Rule(
    lambda value: (
        (np.isscalar(value) and value == 1)
        or (
            isinstance(value, dict) and all(_RATIOS[key].accepts(value.get(key)) for key in _RATIOS)
        )
    ),
    "1, or a dict with an 'LR+' of at least 1 and an 'LR-' in [0, 1]",
)


def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """The mean recall of the classes in `y_true`. `adjusted` rescales it so that chance is 0.

    Examples
    --------
    >>> from fastclf.metrics import balanced_accuracy_score
    >>> balanced_accuracy_score([0] * 9 + [1], [0] * 10)
    0.5
    """
    BOOLEAN.check("balanced_accuracy_score", "adjusted", adjusted)
    right, true, _ = compare_classes(y_true, y_pred, sample_weight, "Balanced accuracy").margins()
    if np.count_nonzero(true) < len(true):
        warnings.warn("y_pred has classes that y_true lacks, which are left out.", stacklevel=2)
        right, true = right[true != 0], true[true != 0]
    recalls, count = float((right / true).sum()), len(true)
    if adjusted and count == 1:
        return undefined("Adjusted accuracy needs two classes in y_true")
    return (recalls - 1) / (count - 1) if adjusted else recalls / count


def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The correlation of true and predicted classes, from -1 to 1. It is 0 if either is constant.

    Examples
    --------
    >>> from fastclf.metrics import matthews_corrcoef
    >>> matthews_corrcoef([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1, 0])
    0.5
    """
    return agreement.correlation(compare_classes(y_true, y_pred, sample_weight, "A correlation"))


def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    weights: str | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """How far two sets of labels agree beyond chance: 1 - their disagreement / that by chance.

    Parameters
    ----------
    y1, y2 : array-like of shape (n_samples,)
        Two labels for each row.
    labels : array-like, default=None
        The classes to count, in order. By default all that occur, sorted.
    weights : {"linear", "quadratic"}, default=None
        Make a disagreement cost the distance between the two classes in that order, or its square.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.
    replace_undefined_by : float, default=np.nan
        The result, with a warning, where there can be no disagreement by chance.

    Examples
    --------
    >>> from fastclf.metrics import cohen_kappa_score
    >>> cohen_kappa_score(list("aabb"), list("abbb"))
    0.5
    """
    _KAPPA_WEIGHTS.check("cohen_kappa_score", "weights", weights)
    _KAPPA.check("cohen_kappa_score", "replace_undefined_by", replace_undefined_by)
    tally = compare_classes(y1, y2, sample_weight, "Cohen's kappa")
    found, by_chance = agreement.disagreements(among_labels(tally, labels), _KAPPA_POWERS[weights])
    if not by_chance:
        return undefined("Cohen's kappa needs two classes among the labels", replace_undefined_by)
    return 1 - found / by_chance


def class_likelihood_ratios(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: Any = np.nan,
) -> tuple[float, float]:
    """How a positive and a negative prediction multiply the odds of the positive class.

    `labels` is the negative and then the positive class; by default they are sorted. A ratio with
    no divisor is `replace_undefined_by`, with a warning: NaN, 1, or a dict with "LR+" and "LR-".

    Examples
    --------
    >>> from fastclf.metrics import class_likelihood_ratios
    >>> class_likelihood_ratios([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1])
    (4.0, 0.0)
    """
    _RATIO_STAND_INS.check("class_likelihood_ratios", "replace_undefined_by", replace_undefined_by)
    tally = compare_classes(y_true, y_pred, sample_weight, "A likelihood ratio")
    matrix = among_labels(tally, labels).matrix()
    if len(matrix) != 2 or len(tally.classes) > 2:
        raise ValueError(f"Likelihood ratios need two classes, not {tally.classes.tolist()}.")
    (tn, fp), (fn, tp) = (matrix / abs(matrix).max()).tolist()

    def ratio(key: str, positives: float, negatives: float) -> float:
        if negatives and tp + fn:
            return float(positives / (tp + fn) / (negatives / (tn + fp)))
        given = replace_undefined_by
        return undefined(f"{key} divides by 0", given[key] if isinstance(given, dict) else given)

    return ratio("LR+", tp, fp), ratio("LR-", fn, tn)
