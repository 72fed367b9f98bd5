"""Classes in the space of their features, and how a model divides it."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from fastclf._boundary import prediction_features
from fastclf._boundary.labels import classes_and_codes, listed
from fastclf._boundary.parameters import integer
from fastclf.metrics._comparison import places
from fastclf.plot._canvas import (
    add_legend,
    axes_or_new,
    class_colours,
    label_axes,
    literal,
    new_axes,
)
from fastclf.plot._table import check_table
from fastclf.tree import DecisionStumpClassifier
from fastclf_kernels.runtime import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PAIRED = 10  # features


def class_scatter(
    X: ArrayLike,
    y: ArrayLike,
    *,
    features: Sequence[int | str] = (0, 1),
    feature_names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Two features against each other, with a colour for each class.

    Parameters
    ----------
    X, y : array-like
        The rows and their classes. Of more than 20,000 rows, a sample of each class is drawn.
    features : pair of int or str, default=(0, 1)
        The columns, by number or by name.
    feature_names : list of str, default=None
        The names of all the columns of `X`, if not a frame's own.
    ax : matplotlib Axes, default=None
        Where to draw. By default a new figure is made.

    Examples
    --------
    >>> from fastclf import plot
    >>> plot.class_scatter([[0, 1], [2, 3]], ["a", "b"], feature_names=["age", "pay"]).get_xlabel()
    'age'
    """
    if len(features) != 2:
        raise ValueError(f"A scatter needs 2 features, not {features!r}.")
    table = check_table(X, y, features, feature_names)
    ax = axes_or_new(ax)
    table.scatter(ax, 0, 1)
    label_axes(ax, *table.names)
    add_legend(ax)
    return ax


def pair_plot(
    X: ArrayLike,
    y: ArrayLike,
    *,
    features: Sequence[int | str] | None = None,
    feature_names: Sequence[str] | None = None,
    ax: Any = None,
) -> Array:
    """A grid of `class_scatter` for each pair of up to 10 features, with histograms between them.

    `ax` is a square array of axes, with a row for each feature, and so is the result.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf import plot
    >>> plot.pair_plot(*load_iris(return_X_y=True), features=[2, 3]).shape
    (2, 2)
    """
    table = check_table(X, y, features, feature_names)
    n = len(table.names)
    if n > _MOST_PAIRED:
        raise ValueError(
            f"A pair plot can show {_MOST_PAIRED} features, not {n}: choose `features`."
        )
    grid = (
        new_axes(n, n, figsize=(2 * n + 1,) * 2, squeeze=False) if ax is None else np.atleast_2d(ax)
    )
    if grid.shape != (n, n):
        raise ValueError(f"{n} features need axes of shape {(n, n)}, not {grid.shape}.")
    for row, column in itertools.product(range(n), repeat=2):
        panel = grid[row, column]
        if row == column:
            table.histogram(panel, column)
            panel.set_yticks([])  # they would count rows, beside a label that names the feature
        else:
            table.scatter(panel, column, row, size=8)
            panel.set_ylim(table.limits(row, margin=0.05))
        panel.set_xlim(table.limits(column, margin=0.05))
        panel.tick_params(labelbottom=row == n - 1, labelleft=column == (row == 0))
        label_axes(panel, table.names[column] * (row == n - 1), table.names[row] * (column == 0))
    add_legend(grid[0, 0])
    return np.asarray(grid)


def decision_boundary(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    resolution: int = 300,
    feature_names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The class that a fitted model of two features predicts at each point, under the rows.

    `resolution` is the number of points along each side. For the rest see `class_scatter`.

    Examples
    --------
    >>> from fastclf import plot
    >>> from fastclf.neighbors import KNeighborsClassifier
    >>> X, y = [[0, 1], [2, 3]], ["a", "b"]
    >>> len(plot.decision_boundary(KNeighborsClassifier(1).fit(X, y), X, y).images)
    1
    """
    integer(2).check("decision_boundary", "resolution", resolution)
    table = check_table(X, y, None, feature_names)
    if len(table.names) != 2 or not is_classifier(model):
        raise ValueError("A decision boundary needs a classifier, fitted on exactly 2 features.")
    if getattr(model, "is_categorical_", None) is not None:
        raise ValueError(
            "A decision boundary needs numeric features, and this model has categories."
        )
    limits = table.limits(0, margin=0.08), table.limits(1, margin=0.08)
    centres = (np.linspace(*ends, 2 * resolution + 1)[1::2] for ends in limits)
    points: Any = np.column_stack([side.ravel() for side in np.meshgrid(*centres)])
    if hasattr(X, "columns"):
        frame: Any = type(X)
        points = frame(dict(zip(X.columns, points.T, strict=True)))
    predicted, codes = classes_and_codes(model.predict(points))
    # A class that y lacks has place -1, and is grey.
    palette = np.vstack([class_colours(len(table.classes)), [0.5, 0.5, 0.5, 1]])
    colours = palette[places(listed(predicted), listed(table.classes))][codes]

    ax = axes_or_new(ax)
    image = colours.reshape(resolution, resolution, 4)
    extent = (*limits[0], *limits[1])
    ax.imshow(image, alpha=0.25, origin="lower", extent=extent, aspect="auto")
    table.scatter(ax, 0, 1)
    label_axes(ax, *table.names)
    add_legend(ax)
    return ax


def stump_threshold(
    stump: DecisionStumpClassifier,
    X: ArrayLike,
    y: ArrayLike,
    *,
    feature_names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each class's histogram of the feature that a fitted stump tests, with its threshold and rule.

    Examples
    --------
    >>> from fastclf import plot
    >>> from fastclf.tree import DecisionStumpClassifier
    >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
    >>> plot.stump_threshold(DecisionStumpClassifier().fit(X, y), X, y).get_title()
    'if x[0] > 2.0: high, else: low'
    """
    if not isinstance(stump, DecisionStumpClassifier):
        raise TypeError(f"stump_threshold needs a DecisionStumpClassifier, not {stump!r}.")
    prediction_features(stump, X, finite=False)
    table = check_table(X, y, [stump.feature_], feature_names)
    ax = axes_or_new(ax)
    table.histogram(ax, 0, edge=stump.threshold_)
    if np.isfinite(stump.threshold_):
        ax.axvline(stump.threshold_, color="black", linestyle="--", label="threshold")
    label_axes(ax, table.names[0], "Rows")
    literal([ax.set_title(textwrap.fill(stump.rule(feature_names), 44), fontsize="medium")])
    add_legend(ax)
    return ax
