"""The sums of squares behind R² and explained variance, for targets as `residuals` takes them."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.centring import centre
from fastclf_kernels.runtime import Array, inline, kernel, sum_spans, uint64
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.scoring.residuals import BLOCK_VALUES

_SAFE = 1e-200, 1e200


class Variation(NamedTuple):
    """Sums of squares for each output, in the square of its unit."""

    of_errors: Array
    of_truth: Array  # about its mean
    units: Array  # 1, unless the sums would leave float64's range


def variation(
    true: Array, predicted: Array, weights: Array | None, centres_errors: bool
) -> Variation:
    """`centres_errors` takes the errors about their mean, too."""
    units = np.ones(true.size // len(true))
    sums = _in_units(true, predicted, weights, units, centres_errors)
    if not all(_SAFE[0] < deviations < _SAFE[1] for deviations in sums[1].tolist()):
        units = np.atleast_1d(
            1 / unit_scale(abs(true if weights is None else true[weights != 0]).max(axis=0))
        )
        sums = _in_units(true, predicted, weights, 1 / units, centres_errors)
    return Variation(sums[0], sums[1], units)


def _in_units(
    true: Array, predicted: Array, weights: Array | None, scales: Array, centres_errors: bool
) -> Array:
    """The variables are each output's errors, and then each one's true values."""
    origins = np.empty(2 * len(scales))
    anchor = 0 if weights is None else int(weights.argmax())
    _set_origins(true, predicted, scales, anchor, centres_errors, origins)

    def task(start: int, stop: int) -> Array:
        sums = np.zeros((3, len(origins)))
        _add_powers(true, predicted, weights, scales, origins, centres_errors, sums, start, stop)
        return sums

    _, squares = centre(lambda: sum_spans(task, len(true), 0.5 * len(scales), most=16), origins)
    return np.asarray(squares.reshape(2, -1))


@kernel
def _set_origins(
    true: Array, predicted: Array, scales: Array, i: int, centres_errors: bool, origins: Array
) -> None:
    for k in range(len(scales)):
        error, value = _deviations(true, predicted, i, k, scales[k], 0.0, 0.0)
        origins[k] = error if centres_errors else 0.0
        origins[len(scales) + k] = value


@kernel(reassociate=True)
def _add_powers(
    true: Array,
    predicted: Array,
    weights: Array | None,
    scales: Array,
    origins: Array,
    centres_errors: bool,
    sums: Array,
    start: int,
    stop: int,
) -> None:
    step = BLOCK_VALUES // len(scales) + 1
    for first in range(start, stop, step):
        for k in range(len(scales)):
            v = len(scales) + k
            total = errors = values = error_squares = value_squares = 0.0
            for i in range(uint64(first), uint64(min(first + step, stop))):
                weight = 1.0 if weights is None else weights[i]
                error, value = _deviations(true, predicted, i, k, scales[k], origins[k], origins[v])
                total += weight
                errors += weight * error
                values += weight * value
                error_squares += weight * error * error
                value_squares += weight * value * value
            _add_column(sums, k, total if centres_errors else 0.0, errors, error_squares)
            _add_column(sums, v, total, values, value_squares)


@inline
def _deviations(
    true: Array, predicted: Array, i: int, k: int, scale: float, of_errors: float, of_values: float
) -> tuple[float, float]:
    """An error and a true value, less their origins. Here no sum may be reordered."""
    value = _target(true, i, k) * scale
    return value - _target(predicted, i, k) * scale - of_errors, value - of_values


@inline
def _add_column(sums: Array, j: int, weight: float, total: float, squares: float) -> None:
    sums[0, j] += weight
    sums[1, j] += total
    sums[2, j] += squares


@inline
def _target(targets: Array, i: int, k: int) -> float:
    return np.float64(targets[i] if targets.ndim == 1 else targets[i, k])
