"""How good a classifier's scores and predictions are."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import ConfusionMatrixDisplay, PrecisionRecallDisplay, RocCurveDisplay

from fastclf import metrics
from fastclf._boundary.parameters import NONE, number
from fastclf.metrics._comparison import compare_classes
from fastclf.metrics._scored import binary_curve, check_scores, require_both_classes
from fastclf.plot._canvas import add_legend, axes_or_new, label_axes, literal_ticks
from fastclf_kernels.ranking import curves
from fastclf_kernels.ranking.sweep import Curve
from fastclf_kernels.runtime import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Finer than a screen's pixels, on a linear or a logarithmic axis.
_STRIPS = np.union1d(np.linspace(0, 1, 2001), np.geomspace(1e-9, 0.1, 500))
_MOST_WRITTEN = 25  # classes whose cells show their values
_THRESHOLD = number(-np.inf, ends="[]") | NONE


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    threshold: float | None = None,
    name: str | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve with its area, and a point at the cut-off.

    Parameters
    ----------
    y_true, y_score, sample_weight
        See `metrics.roc_curve`. A long curve keeps only the points that can be seen.
    threshold : float, default=None
        The cut-off. By default it is the one with the highest TPR - FPR.
    name : str, default=None
        The model's name, for the legend.
    pos_label : label, default=None
        The positive class. By default it is the greater of two.
    ax : matplotlib Axes, default=None
        Where to draw, perhaps beside other curves. By default a new figure is made.

    Examples
    --------
    >>> from fastclf import plot
    >>> ax = plot.roc_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], name="model")
    >>> ax.get_legend().get_texts()[0].get_text()
    'model (AUC = 0.750)'
    """
    _THRESHOLD.check("roc_curve", "threshold", threshold)
    curve, positive = _curve(y_true, y_score, pos_label, sample_weight)
    threshold = curves.best_threshold(curve, "youden", 1, 1, 1) if threshold is None else threshold
    at = np.count_nonzero(curve.thresholds >= threshold) - 1
    fpr = curves.rate(curve.false_positives)
    tpr = curves.rate(curve.true_positives)
    area = metrics.auc(fpr, tpr)
    kept = _visible(fpr, tpr)
    ax = axes_or_new(ax)

    line = RocCurveDisplay(fpr=fpr[kept], tpr=tpr[kept]).plot(ax).line_
    _annotate(line, name, f"AUC = {area:.3f}", (fpr[at], tpr[at]), f"cut-off at {threshold:.3g}")
    ax.plot([0, 1], [0, 1], ":", color="grey", zorder=1)
    label_axes(ax, "False positive rate", f"True positive rate (of {positive})")
    add_legend(ax, loc="lower right")
    return ax


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    name: str | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Precision against recall, with the average precision and the point where the two are equal.

    The dotted line is the precision of guessing. For the parameters see `roc_curve`.

    Examples
    --------
    >>> from fastclf import plot
    >>> ax = plot.precision_recall_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['AP = 0.833', 'break-even at 0.500']
    """
    curve, positive = _curve(y_true, y_score, pos_label, sample_weight)
    even = curves.break_even(curve)
    precision = curves.precision(curve)
    recall = curves.rate(curve.true_positives)
    average = np.einsum("i,i", np.diff(recall), precision[1:])
    kept, ax = _visible(recall, precision)[::-1], axes_or_new(ax)

    line = PrecisionRecallDisplay(precision[kept], recall[kept]).plot(ax).line_
    _annotate(line, name, f"AP = {average:.3f}", (even, even), f"break-even at {even:.3f}")
    ax.axhline(precision[-1], linestyle=":", color="grey", zorder=1)
    label_axes(ax, "Recall", f"Precision (of {positive})")
    add_legend(ax, loc="best")
    return ax


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: Any = None,
    display_labels: Any = None,
    normalize: str | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """`metrics.confusion_matrix` as a shaded grid. `display_labels` rename the classes.

    Examples
    --------
    >>> from fastclf import plot
    >>> [text.get_text() for text in plot.confusion_matrix(list("aab"), list("abb")).texts]
    ['1', '1', '0', '1']
    """
    if labels is None:
        labels = compare_classes(y_true, y_pred, None, "A confusion matrix").classes
    matrix = metrics.confusion_matrix(
        y_true, y_pred, labels=labels, sample_weight=sample_weight, normalize=normalize
    )
    names = [str(name) for name in (labels if display_labels is None else display_labels)]
    if len(names) != len(matrix):
        raise ValueError(f"There are {len(matrix)} classes, but {len(names)} display_labels.")
    ax = axes_or_new(ax)
    ConfusionMatrixDisplay(matrix, display_labels=names).plot(
        ax=ax,
        cmap="Blues",
        include_values=len(names) <= _MOST_WRITTEN,
        values_format=",d" if matrix.dtype.kind == "i" else ".2f" if normalize else ".4g",
        xticks_rotation="vertical" if sum(map(len, names)) > 40 else "horizontal",
        text_kw={"fontsize": min(10, 110 / len(names))},
    )
    literal_ticks(ax.xaxis, ax.yaxis)
    return ax


def _curve(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> tuple[Curve, Any]:
    scored = check_scores(y_true, y_score, sample_weight)
    pos_label = scored.or_greater(pos_label)
    curve = binary_curve(y_true, scored, pos_label, scored.weights)
    require_both_classes(curve, "A curve")
    return curve, pos_label


def _visible(x: Array, y: Array) -> Array:
    """The first, last, lowest and highest point in each narrow strip of a rising `x`."""
    if len(x) <= len(_STRIPS):
        return np.arange(len(x))
    edges = np.unique([0, *x.searchsorted(_STRIPS), len(x)]).tolist()
    strips = itertools.pairwise(edges)
    return np.unique([(a, b - 1, a + y[a:b].argmin(), a + y[a:b].argmax()) for a, b in strips])


def _annotate(line: Any, name: Any, summary: str, point: tuple[float, float], note: str) -> None:
    line.set_label(summary if name is None else f"{name} ({summary})")
    line.axes.plot(
        *point, "o", color=line.get_color(), markeredgecolor="black", label=note, zorder=3
    )
