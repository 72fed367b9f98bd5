"""How a model's fit changes with its rows, its parameters and its iterations."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import LearningCurveDisplay, ValidationCurveDisplay
from sklearn.pipeline import Pipeline

from fastclf import model_selection
from fastclf.linear_model import LogisticRegression
from fastclf.model_selection._comparison import metric_name
from fastclf.plot._canvas import add_legend, axes_or_new, label_axes, literal_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DOTS = {"marker": "o", "markersize": 4}
_RATES = "learning_rate_init", "eta0", "learning_rate"
_OFF_THE_CHART = 1e100  # a run that diverges is drawn up to here


def learning_curve(
    estimator: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Training and validation scores against the number of rows, with their spread over folds.

    `options` go to `model_selection.learning_curve`, but rows are shuffled unless you say not.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf import plot
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> plot.learning_curve(KNeighborsClassifier(), *load_iris(return_X_y=True)).get_ylabel()
    'accuracy'
    """
    options = {"shuffle": True, "random_state": 0, **options}
    sizes, train, test, *_ = model_selection.learning_curve(estimator, X, y, **options)
    display = LearningCurveDisplay(train_sizes=sizes, train_scores=train, test_scores=test)
    return _draw(display, ax, "Training rows", estimator, options.get("scoring"))


def validation_curve(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    param_name: str,
    param_range: Any,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Training and validation scores against a parameter, whose values need not be numbers.

    `options` go to `model_selection.validation_curve`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf import plot
    >>> from fastclf.linear_model import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> Cs = [0.01, 0.1, 1, 10]
    >>> ax = plot.validation_curve(LogisticRegression(), X, y, param_name="C", param_range=Cs)
    >>> ax.get_xscale()
    'log'
    """
    values = list(param_range)
    train, test = model_selection.validation_curve(
        estimator, X, y, param_name=param_name, param_range=values, **options
    )
    is_numeric = all(
        isinstance(v, Real) and not isinstance(v, bool) and math.isfinite(v) for v in values
    )
    places = np.array(values) if is_numeric else np.arange(len(values))
    order = places.argsort()
    display = ValidationCurveDisplay(
        param_name="", param_range=places[order], train_scores=train[order], test_scores=test[order]
    )
    ax = _draw(display, ax, param_name, estimator, options.get("scoring"))
    if not is_numeric:
        ax.set_xticks(places, [str(value) for value in values])
        literal_ticks(ax.xaxis)
    return ax


def loss_curves(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    learning_rates: Sequence[float] = (0.01, 0.1, 1.0),
    ax: Axes | None = None,
) -> Axes:
    """The loss after each iteration, for each learning rate.

    `estimator` is a model that records `loss_curve_`, or a pipeline that ends in one. It is cloned.
    `LogisticRegression` is given `solver="gd"`, and SGD a constant rate in place of its "optimal"
    schedule. A run that has not converged gives no warning.

    Examples
    --------
    >>> from fastclf import plot
    >>> from fastclf.linear_model import LogisticRegression
    >>> len(plot.loss_curves(LogisticRegression(), [[-1], [1]], [0, 1]).lines)
    3
    """
    curves = [_losses(estimator, X, y, rate) for rate in learning_rates]
    ax = axes_or_new(ax)
    for rate, losses in zip(learning_rates, curves, strict=True):
        ax.plot(np.arange(1, len(losses) + 1), losses, label=f"{rate:g}")
    if all((losses > 0).all() for losses in curves):
        ax.set_yscale("log")
    label_axes(ax, "Iteration", "Loss")
    add_legend(ax, title="Learning rate", title_fontsize="small")
    return ax


def _losses(estimator: Any, X: Any, y: Any, rate: float) -> Any:
    whole = clone(estimator)
    model = whole[-1] if isinstance(whole, Pipeline) else whole
    known = model.get_params(deep=False)
    name = next((name for name in _RATES if name in known), _RATES[-1])
    model.set_params(**{name: rate})
    if isinstance(model, LogisticRegression):
        model.set_params(solver="gd")
    elif name == "eta0" and known.get("learning_rate") == "optimal":  # which ignores the rate
        model.set_params(learning_rate="constant")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        whole.fit(X, y)
    if not hasattr(model, "loss_curve_"):
        raise ValueError(f"{type(model).__name__} records no loss_curve_.")
    losses = np.array(model.loss_curve_)
    return losses[np.logical_and.accumulate(losses < _OFF_THE_CHART)]


def _draw(display: Any, ax: Axes | None, x_label: str, estimator: Any, scoring: Any) -> Axes:
    if len(display.test_scores) < 2:
        raise ValueError("A curve needs at least 2 points.")
    ax = axes_or_new(ax)
    train, test = display.plot(ax, line_kw=_DOTS, fill_between_kw={"alpha": 0.2}).lines_
    train.set_label("training")
    test.set_label("validation")
    stock = "accuracy" if is_classifier(estimator) else "score"
    label_axes(ax, x_label, stock if scoring is None else metric_name(scoring))
    add_legend(ax)
    return ax
