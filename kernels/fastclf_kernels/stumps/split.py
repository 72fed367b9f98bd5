"""The best single split of a training set, and routing rows by it."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.runtime import Array, Matrix, map_spans, sum_spans
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.scanning import NonFiniteError, all_finite
from fastclf_kernels.scoring.counting import class_totals
from fastclf_kernels.stumps.columns import column, columns_of
from fastclf_kernels.stumps.scan import Targets, scan, whole_ranges
from fastclf_kernels.stumps.screen import can_screen, screen
from fastclf_kernels.trees.criteria import Criterion

_SCAN_NS = 40  # per value, to sort it and try it
_SMALL_JOB_NS = 200_000  # not worth a screen, or compiling one


class Split(NamedTuple):
    """Rows with `x[feature] > threshold` go right."""

    feature: int
    threshold: float
    missing_left: bool


def best_split(
    X: Matrix, labels: Array, weights: Array | None, criterion: Criterion
) -> tuple[Split, Array]:
    """The split of least cost, and the class weights on its left and right.

    Ties go to the lowest feature, then the lowest threshold, then missing values on the left.
    If the feature had no missing values, they go to the heavier side. If no feature varies,
    every row goes left. Infinity in `X` raises `NonFiniteError`.
    """
    targets = _targets(labels, weights, criterion.n_classes)
    n_features = X.shape[1]
    feature_ns = _SCAN_NS * X.size / n_features
    numbers, ranges = np.arange(n_features), whole_ranges(n_features)
    is_large = feature_ns * n_features > _SMALL_JOB_NS
    is_screened = is_large and not sp.issparse(X) and can_screen(len(labels), criterion.n_classes)
    is_all_binned = is_screened and targets.n_present == len(labels)
    if not (is_all_binned or all_finite(X.data if sp.issparse(X) else X, allow_nan=True)):
        raise NonFiniteError
    if is_screened:
        X, numbers, ranges = screen(X, targets, criterion)
    found = scan(columns_of(X), targets, criterion, ranges, feature_ns)
    if not math.isfinite(least := found.costs.min(initial=np.inf)):
        return Split(0, math.inf, True), np.array([targets.totals, 0 * targets.totals])

    at = int((found.costs <= least + targets.tolerance).argmax())
    feature, threshold = ranges.features[at], float(found.thresholds[at]) + 0.0  # not -0.0
    split = Split(int(numbers[feature]), threshold, bool(found.missing_left[at]))
    left, right, missing = _class_weights(X, feature, threshold, targets)
    if not missing.any():
        split = split._replace(missing_left=bool(left.sum() >= right.sum()))
    sides = [left + missing, right] if split.missing_left else [left, right + missing]
    return split, np.array(sides)


def goes_right(X: Matrix, split: Split, dtype: np.dtype[Any]) -> Array:
    """Route rows by a split that was found on data of `dtype`.

    If either is float32 both are rounded to it. The threshold is a training value, so otherwise a
    mere change of dtype could send the rows that hold that value the other way.
    """
    coarser = min(X.dtype, dtype)

    def task(start: int, stop: int) -> Array:
        values = column(X[start:stop], split.feature).astype(coarser, copy=False)
        return np.asarray(values > threshold if split.missing_left else ~(values <= threshold))

    with np.errstate(over="ignore"):
        threshold = coarser.type(split.threshold)
        return np.concatenate(map_spans(task, X.shape[0], 3.0))


def _targets(labels: Array, weights: Array | None, n_classes: int) -> Targets:
    n_roundings = 16 + n_classes
    totals = class_totals(labels, weights, n_classes)
    if weights is None:
        weights, n_present = np.ones(1), len(labels)
    else:
        n_present = int(np.count_nonzero(weights))
        if (weights != np.floor(weights)).any() or weights.sum() > 2.0**53:
            n_roundings += n_present  # sums of whole numbers are exact, and others are not
    # A power of two brings the total near 1 exactly, so that squares and logarithms stay small.
    unit = unit_scale(totals.sum())
    return Targets(labels, weights * unit, totals * unit, n_present, n_roundings * 2.0**-51)


def _class_weights(X: Matrix, feature: int, threshold: float, targets: Targets) -> Array:
    """Of the rows up to the threshold, above it, and missing."""
    n_classes = len(targets.totals)

    def task(start: int, stop: int) -> Array:
        values = column(X[start:stop], feature)
        side = (values > threshold).view(np.int8) + 2 * np.isnan(values).view(np.int8)
        cells = side.astype(np.intp) * n_classes + targets.labels[start:stop]
        if len(targets.weights) == 1:
            return np.asarray(np.bincount(cells, None, 3 * n_classes) * targets.weights)
        return np.bincount(cells, targets.weights[start:stop], 3 * n_classes)

    return sum_spans(task, X.shape[0], 4.0, most=16).reshape(3, n_classes)


def class_shares(class_weights: Array) -> Array:
    """Each side's probabilities. An empty side takes the other's."""
    filled = np.where(class_weights.any(axis=1, keepdims=True), class_weights, class_weights[::-1])
    return np.asarray(filled / filled.sum(axis=1, keepdims=True))
