"""Labelled rows, ready to draw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from fastclf._boundary import training_features
from fastclf._boundary.labels import encode_labels, label_array
from fastclf._boundary.outcomes import require_same_length
from fastclf.plot._canvas import class_colours
from fastclf_kernels.runtime import Array
from fastclf_kernels.runtime.arrays import dense

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 20_000  # in one scatter
_MOST_CLASSES = 50


class Table(NamedTuple):
    columns: list[Array]
    names: list[str]
    classes: Array
    members: list[Array]  # each class's rows

    def scatter(self, ax: Axes, x: int, y: int, size: float = 16) -> None:
        """Larger classes go beneath. Of very many rows, each class shows a random sample."""
        rng = np.random.default_rng(0)
        colours = class_colours(len(self.classes))
        n_rows = len(self.columns[0])
        most = n_rows if n_rows <= _MOST_POINTS else _MOST_POINTS // len(self.classes)
        for label, rows, colour in zip(self.classes, self.members, colours, strict=True):
            shown = rng.choice(rows, most, replace=False) if len(rows) > most else rows
            ax.scatter(
                self.columns[x][shown],
                self.columns[y][shown],
                size if n_rows < 2000 else size / 3,
                color=colour,
                alpha=0.8,
                linewidths=0,
                label=str(label) or " ",
                zorder=1.5 - len(rows) / n_rows / 4,
            )

    def histogram(self, ax: Axes, x: int, edge: float | None = None) -> None:
        """`edge` is a value at which one bin should end."""
        values = self.columns[x]
        colours = class_colours(len(self.classes))
        low, high = self.limits(x, margin=0)
        bins = np.linspace(low, high, min(max(math.isqrt(len(values)), 10), 50) + 1)
        if edge is not None and low <= edge <= high:
            step = bins[1] - bins[0]
            bins = edge + step * np.arange(
                np.floor((low - edge) / step - 1e-9), (high - edge) / step + 1
            )
        for label, rows, colour in zip(self.classes, self.members, colours, strict=True):
            # Negated, so that a bin holds its right edge, as the left side of a split does.
            counts = np.histogram(-values[rows], -bins[::-1])[0][::-1]
            ax.stairs(counts, bins, fill=True, color=colour, alpha=0.55, label=str(label) or " ")

    def limits(self, x: int, margin: float) -> tuple[float, float]:
        values = self.columns[x]
        low, high = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)]).tolist()
        pad = margin * (high - low) if low < high else max(0.5, 1e-6 * abs(low))
        return low - pad, high + pad


def check_table(X: Any, y: Any, features: Sequence[Any] | None, feature_names: Any) -> Table:
    """`features` are the numbers or names of the columns to keep; None is all."""
    names = getattr(X, "columns", None) if feature_names is None else feature_names
    is_frame = hasattr(X, "columns")
    rows = X if is_frame else training_features(BaseEstimator(), X, finite=False)
    width = rows.shape[1]
    names = [f"x[{j}]" for j in range(width)] if names is None else [str(name) for name in names]
    if len(names) != width:
        raise ValueError(f"{len(names)} names were given for {width} features.")
    chosen = [
        _place(feature, names) for feature in (range(width) if features is None else features)
    ]
    kept = getattr(rows, "iloc", rows)[:, chosen]
    values = dense(training_features(BaseEstimator(), kept, finite="allow-nan"))

    labels = label_array(y).squeeze()
    if labels.ndim != 1:
        raise ValueError(f"y should be a 1d array of classes, but has shape {labels.shape}.")
    require_same_length(X=values, y=labels)
    classes, codes = encode_labels(labels)
    if len(classes) > _MOST_CLASSES:
        raise ValueError(f"y has {len(classes)} classes, and a plot can show {_MOST_CLASSES}.")
    members = [np.flatnonzero(codes == code) for code in range(len(classes))]
    return Table(list(values.T), [names[j] for j in chosen], classes, members)


def _place(feature: Any, names: list[str]) -> int:
    if isinstance(feature, Integral) and -len(names) <= int(feature) < len(names):
        return int(feature) % len(names)
    if feature not in names:
        raise ValueError(f"X has no column {feature!r}: it has {len(names)}, from {names[0]!r}.")
    return names.index(feature)
