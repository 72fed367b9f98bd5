"""Sums of squares for regression metrics."""

import numpy as np

from fastclf_kernels.runtime import Array, kernel, sum_spans
from fastclf_kernels.runtime.arrays import unit_scale

_SAFE = 1e-200, 1e200


def sums_of_squares(
    true: Array, predicted: Array, weights: Array | None
) -> tuple[Array, Array, Array]:
    """For each column: the summed squared errors, and squared deviations from the mean.

    Both are in the square of a unit, which comes third: 1, unless they would leave float64's range.
    """
    units = np.ones(true.shape[1])
    errors, deviations = _in_units(true, predicted, weights, units)
    if not ((_SAFE[0] < deviations) & (deviations < _SAFE[1])).all():
        units = 1 / unit_scale(np.abs(true).max(axis=0))
        errors, deviations = _in_units(true, predicted, weights, units)
    return errors, deviations, units


def _in_units(true: Array, predicted: Array, weights: Array | None, units: Array) -> Array:
    n_rows, n_outputs = true.shape
    total_weight = n_rows if weights is None else weights.sum()

    def sums(centres: Array) -> Array:
        def task(start: int, stop: int) -> Array:
            part = np.zeros((3, n_outputs))
            _add(true, predicted, weights, 1 / units, centres, part, start, stop)
            return part

        return sum_spans(task, n_rows, 1.0 * n_outputs, most=64)

    # The mean is found relative to one of the values, so a constant column deviates by exactly 0.
    anchors = true[0 if weights is None else weights.argmax()] / units
    return sums(anchors + sums(anchors)[2] / total_weight)[:2]


@kernel
def _add(
    true: Array,
    predicted: Array,
    weights: Array | None,
    scales: Array,
    centres: Array,
    sums: Array,
    start: int,
    stop: int,
) -> None:
    for k in range(true.shape[1]):
        errors = squares = deviations = 0.0
        for i in range(start, stop):
            weight, value = 1.0 if weights is None else weights[i], true[i, k] * scales[k]
            error, deviation = value - predicted[i, k] * scales[k], value - centres[k]
            errors += weight * error * error
            squares += weight * deviation * deviation
            deviations += weight * deviation
        sums[0, k], sums[1, k], sums[2, k] = errors, squares, deviations
