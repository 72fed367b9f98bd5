"""Single points on the threshold curves."""

from typing import Any

from numpy.typing import ArrayLike

from fastclf._boundary.parameters import check_parameters, number, one_of
from fastclf.metrics._scored import binary_curve, require_both_classes
from fastclf_kernels.ranking import curves

_RULES = {
    "criterion": one_of("youden", "closest", "fbeta", "cost"),
    "beta": number(0, 1e100, "()"),
    "fp_cost": number(0),
    "fn_cost": number(0),
}


def break_even_point(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The precision at the point where it equals recall.

    That is where as many rows are predicted positive as are positive. If tied scores straddle that
    point, the result is the mean over every way to break the tie. For the parameters see
    `confusion_matrix_at_thresholds`.

    Examples
    --------
    >>> from fastclf.metrics import break_even_point
    >>> break_even_point([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])
    0.5
    """
    curve = binary_curve(y_true, y_score, pos_label, sample_weight)
    require_both_classes(curve, "A break-even point")
    return curves.break_even(curve)


def optimal_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    criterion: str = "youden",
    beta: float = 1.0,
    fp_cost: float = 1.0,
    fn_cost: float = 1.0,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The best threshold for the rule `score >= threshold`.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        See `confusion_matrix_at_thresholds`.
    criterion : {"youden", "closest", "fbeta", "cost"}, default="youden"
        The highest TPR - FPR; the point nearest the ROC curve's top-left corner; the highest F-beta
        score; or the lowest total cost of errors.
    beta : float, default=1.0
        For "fbeta", how many times as much recall matters as precision.
    fp_cost, fn_cost : float, default=1.0
        For "cost", the price of a false positive and of a false negative.

    Returns
    -------
    float
        One of the scores, the highest of any that tie; infinity if no positives at all is best.

    Examples
    --------
    >>> from fastclf.metrics import optimal_threshold
    >>> labels, scores = [0, 1, 0, 0, 1, 1], [0.1, 0.3, 0.4, 0.5, 0.7, 0.9]
    >>> optimal_threshold(labels, scores)
    0.7
    >>> optimal_threshold(labels, scores, criterion="cost", fn_cost=5)
    0.3
    """
    settings = {"criterion": criterion, "beta": beta, "fp_cost": fp_cost, "fn_cost": fn_cost}
    check_parameters("optimal_threshold", _RULES, settings)
    for name, owner in ("beta", "fbeta"), ("fp_cost", "cost"), ("fn_cost", "cost"):
        if settings[name] != 1 and criterion != owner:
            raise ValueError(f"{name} needs criterion={owner!r}, but criterion is {criterion!r}.")
    curve = binary_curve(y_true, y_score, pos_label, sample_weight)
    require_both_classes(curve, "An optimal threshold")
    return curves.best_threshold(curve, criterion, beta, fp_cost, fn_cost)
