"""Losses of predicted probabilities."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from fastclf._boundary.outcomes import real_values
from fastclf._boundary.parameters import BOOLEAN, one_of
from fastclf.metrics._comparison import require_label
from fastclf.metrics._row_losses import ascending, summarise
from fastclf.metrics._scored import Scored, with_truth
from fastclf.metrics._undefined import undefined
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring import row_losses
from fastclf_kernels.scoring.codes import Codes
from fastclf_kernels.scoring.counting import class_totals

_EPSILON = {size: float(np.finfo(f"f{size}").eps) for size in (4, 8)}
_SCALE_BY_HALF = BOOLEAN | one_of("auto")


def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_pred: Any = "deprecated",
) -> float:
    """The mean of -log(the probability given to the true class).

    Probabilities are kept one rounding error away from 0 and 1, so that the loss is finite.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,), or an indicator matrix
        The true labels.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        A probability for each class, in sorted order; or that of the greater of two classes.
    normalize : bool, default=True
        If False, give the sum.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.
    labels : array-like, default=None
        All the classes, if `y_true` lacks some.
    y_pred
        Another name for `y_proba`.

    Examples
    --------
    >>> from fastclf.metrics import log_loss
    >>> round(log_loss(["ham", "spam"], [[0.5, 0.5], [0.5, 0.5]]), 4)
    0.6931
    """
    BOOLEAN.check("log_loss", "normalize", normalize)
    forecast = _forecast(y_true, _either(y_proba, y_pred), sample_weight, labels)
    return forecast.surprise() / (forecast.scored.total_weight if normalize else 1)


def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared distance between the probabilities and the true class's indicator.

    A vector holds the probabilities of `pos_label`, which by default is the greater of two numbers.
    `scale_by_half` brings the range from [0, 2] to [0, 1]; "auto" does so for two classes. For the
    other parameters see `log_loss`.

    Examples
    --------
    >>> from fastclf.metrics import brier_score_loss
    >>> brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    _SCALE_BY_HALF.check("brier_score_loss", "scale_by_half", scale_by_half)
    forecast = _forecast(y_true, y_proba, sample_weight, labels, pos_label, takes_pos_label=True)
    is_halved = len(forecast.classes) == 2 if scale_by_half == "auto" else scale_by_half
    return forecast.squared_error() / forecast.scored.total_weight / (2 if is_halved else 1)


def d2_log_loss_score(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_pred: Any = "deprecated",
) -> float:
    """1 - `log_loss` / the log loss of always predicting the classes' frequencies.

    Examples
    --------
    >>> from fastclf.metrics import d2_log_loss_score
    >>> d2_log_loss_score([0, 1], [0.75, 0.25])
    -1.0
    """
    forecast = _forecast(y_true, _either(y_proba, y_pred), sample_weight, labels)
    loss, priors = forecast.surprise(), forecast.priors()
    return _skill(loss / forecast.scored.total_weight, -xlogy(priors, priors).sum())


def d2_brier_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> float:
    """1 - `brier_score_loss` / the Brier loss of always predicting the classes' frequencies.

    Examples
    --------
    >>> from fastclf.metrics import d2_brier_score
    >>> d2_brier_score([0, 1], [0.5, 1.0])
    0.5
    """
    forecast = _forecast(y_true, y_proba, sample_weight, labels, pos_label, takes_pos_label=True)
    loss, priors = forecast.squared_error(), forecast.priors()
    return _skill(loss / forecast.scored.total_weight, (priors * (1 - priors)).sum())


class _Forecast(NamedTuple):
    scored: Scored
    classes: list[Any]  # of the columns; for a vector, the negative and the positive

    def surprise(self) -> float:
        loss = row_losses.Surprise(_EPSILON[self.scored.scores.itemsize])
        return self._total(loss, counts_absent_labels=False)

    def squared_error(self) -> float:
        return self._total(row_losses.Brier(), counts_absent_labels=True)

    def priors(self) -> Array:
        truth, weights = self.scored.truth, self.scored.weights
        if not isinstance(truth, Codes):
            return np.asarray(np.average(truth, axis=0, weights=weights))
        totals = class_totals(truth.positions(), weights, len(truth.candidates))
        return np.asarray(totals / totals.sum())

    def _total(self, loss: row_losses.RowLoss, counts_absent_labels: bool) -> float:
        truth, _, scores, weights = self.scored[:4]
        summary = summarise(loss, self.scored, self.classes, "y_proba")
        if summary.lowest < 0 or summary.highest > 1:
            outlier = summary.lowest if summary.lowest < 0 else summary.highest
            raise ValueError(f"y_proba must hold probabilities, from 0 to 1, but has {outlier}.")
        if scores.ndim == 2 and summary.imbalance > math.sqrt(_EPSILON[scores.itemsize]):
            warnings.warn("The rows of y_proba do not sum to one.", stacklevel=4)
        if isinstance(truth, Codes):
            return summary.total
        return row_losses.over_cells(loss, scores, truth, weights, counts_absent_labels)


def _forecast(
    y_true: Any,
    y_proba: Any,
    sample_weight: Any,
    labels: Any,
    pos_label: Any = None,
    takes_pos_label: bool = False,
) -> _Forecast:
    scored = with_truth(y_true, real_values(y_proba, "y_proba", finite=False), sample_weight)
    if not isinstance(scored.truth, Codes):
        return _Forecast(*_with_indicator(scored))
    if takes_pos_label and scored.scores.ndim == 1:
        return _Forecast(scored, _negative_and_positive(scored.classes, pos_label))
    in_order = None if labels is None else ascending(labels, scored)
    if in_order and list(labels) != in_order:
        warnings.warn(f"y_proba's columns are taken to be sorted, as {in_order}.", stacklevel=3)
    return _Forecast(scored, scored.column_classes(in_order))


def _with_indicator(scored: Scored) -> tuple[Scored, list[Any]]:
    if scored.scores.ndim == 1:
        scored = scored._replace(scores=np.column_stack([1 - scored.scores, scored.scores]))
    scored.require_shape_of(np.asarray(scored.truth))
    return scored, list(range(scored.scores.shape[1]))


def _negative_and_positive(classes: list[Any], pos_label: Any) -> list[Any]:
    if len(classes) > 2:
        raise ValueError(f"y_true has {len(classes)} classes, so y_proba needs a column for each.")
    if pos_label is None and isinstance(classes[0], str | bytes):
        raise ValueError(f"y_true has the labels {classes}: say which is the pos_label.")
    if pos_label is None:
        pos_label = 1 if classes in ([0], [-1]) else classes[-1]
    require_label(pos_label, classes)
    return [next((label for label in classes if label != pos_label), None), pos_label]


def _either(y_proba: Any, y_pred: Any) -> Any:
    if (y_proba is None) == isinstance(y_pred, str):
        raise ValueError("Pass the probabilities once: as y_proba, or as y_pred.")
    return y_pred if y_proba is None else y_proba


def _skill(loss: float, baseline: float) -> float:
    return (
        float(1 - loss / baseline) if baseline > 0 else undefined("D^2 needs two classes in y_true")
    )
