"""The median absolute error, without storing or ordering all the errors."""

import math

import numpy as np

from fastclf_kernels.runtime import Array, kernel, map_spans, simd

_FEW_ROWS = 50_000
_SAMPLE = 4096
_BRACKET = 3 * math.isqrt(_SAMPLE) // 2  # three standard errors of the sample median's rank
_LANES, _GROUP = 2 * simd.DOUBLES, 64


def median_error(true: Array, predicted: Array, weights: Array | None) -> float:
    """Of two vectors; not finite if any error is not. An even split gives the mean of its sides."""
    n_rows = len(true)
    if weights is None and n_rows > _FEW_ROWS:
        n_below, errors = _bracketed(true, predicted)
        if n_below <= (n_rows - 1) // 2 and n_rows // 2 < n_below + len(errors):
            return _middle(errors, n_rows, n_below)
    errors = _errors(true, predicted)
    return _middle(errors, n_rows, 0) if weights is None else _weighted_middle(errors, weights)


def medians(values: Array, weights: Array | None) -> Array:
    """Of a vector, or of each column of a matrix."""
    columns = values.reshape(len(values), -1).T.astype(np.float64, order="C")
    if weights is None:
        return np.array([_middle(column, len(column), 0) for column in columns])
    return np.array([_weighted_middle(column, weights) for column in columns])


def _errors(true: Array, predicted: Array) -> Array:
    errors = np.empty(len(true))
    _fill_errors(true, predicted, errors)
    return errors


@kernel
def _fill_errors(true: Array, predicted: Array, errors: Array) -> None:
    for i in range(len(errors)):
        errors[i] = abs(np.float64(true[i]) - predicted[i])


def _middle(errors: Array, n_rows: int, n_below: int) -> float:
    """The median of `n_rows` errors, given those that follow the `n_below` smallest."""
    if not math.isfinite(largest := errors[errors.argmax()]):
        return float(largest)
    upper = n_rows // 2 - n_below
    errors.partition(upper)
    lower = upper if n_rows % 2 else errors[:upper].argmax()
    return float(errors[lower] / 2 + errors[upper] / 2)


def _weighted_middle(errors: Array, weights: Array) -> float:
    if not math.isfinite(largest := errors[errors.argmax()]):
        return float(largest)
    # Sums this close, as a share, are equal. Those of whole numbers are exact.
    n_roundings = len(errors) if np.count_nonzero(weights != np.rint(weights)) else 1
    tie = n_roundings * np.finfo(np.float64).eps
    half, below = weights.sum() / 2, 0.0
    if len(errors) > _FEW_ROWS:
        low, high = _bracket(errors[:: len(errors) // _SAMPLE].copy())
        is_below = errors < low
        inside = np.flatnonzero(is_below ^ (errors <= high))
        passed = (weights * is_below).sum()
        if passed < half * (1 - 2 * tie) and half * (1 + 2 * tie) < passed + weights[inside].sum():
            errors, weights, below = errors[inside], weights[inside], passed
    order = errors.argsort()
    totals = below + weights[order].cumsum()
    lower, upper = order[totals.searchsorted(half * np.array([1 - tie, 1 + tie]))]
    return float(errors[lower] / 2 + errors[upper] / 2)


def _bracket(sample: Array) -> tuple[float, float]:
    sample.sort()
    return sample[len(sample) // 2 - _BRACKET], sample[len(sample) // 2 + _BRACKET]


def _bracketed(true: Array, predicted: Array) -> tuple[int, Array]:
    """How many errors lie below a range in which a sample puts the median, and those within it."""
    rows = slice(0, None, len(true) // _SAMPLE)
    low, high = _bracket(_errors(true[rows].copy(), predicted[rows].copy()))

    def task(start: int, stop: int) -> tuple[int, Array]:
        kept = np.empty(stop - start)
        n_below, n_kept = _sift(true[start:stop], predicted[start:stop], low, high, kept)
        return n_below, kept[:n_kept]

    counts, parts = zip(*map_spans(task, len(true), 0.7, most=16), strict=True)
    return sum(counts), np.concatenate(parts)


@kernel
def _sift(true: Array, predicted: Array, low: float, high: float, kept: Array) -> tuple[int, int]:
    """Keep the errors in [low, high], and any that is not finite. Count those below."""
    n_kept, n_below, whole = 0, 0, len(true) - len(true) % _GROUP
    for first in range(0, len(true), _GROUP):
        suspects = 0 if first < whole else (1 << len(true) - whole) - 1
        below = simd.spread(0.0, 1, _LANES)
        for lane in range(0, _GROUP if first < whole else 0, _LANES):
            values = simd.widen(simd.load(true, first + lane, _LANES))
            errors = abs(values - simd.load(predicted, first + lane, _LANES))
            errors += errors - errors  # infinity becomes NaN, which passes both tests
            inside = simd.lanes_not_above(low, errors) & simd.lanes_not_above(errors, high)
            suspects |= inside << lane
            below += simd.where(low - errors, 1.0, 0.0)
        n_below += int(simd.total(below))
        while suspects:
            i = first + simd.lowest_bit(suspects)
            suspects &= suspects - 1
            error = abs(np.float64(true[i]) - predicted[i])
            kept[n_kept] = error
            n_below += error < low
            n_kept += not (error < low or high < error < np.inf)
    return n_below, n_kept
