"""Multi-label targets: matrices that flag which labels each row has."""

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans, sum_spans, uint64

_BLOCK_FLAGS = 8192  # rows are taken a cached block at a time, once for each column


def to_flags(values: Array) -> Array | None:
    """Which of a contiguous array's values are 1. None unless the rest are all 0, or all -1."""
    flags = np.empty(values.shape, bool)
    flat, flat_flags = values.reshape(-1), flags.reshape(-1)

    def holds_only_ones_and(other: int) -> bool:
        def task(start: int, stop: int) -> bool:
            part = flat[start:stop]
            is_one = np.equal(part, 1, out=flat_flags[start:stop])
            return bool(np.count_nonzero(is_one) + np.count_nonzero(part == other) == len(part))

        return all(map_spans(task, len(flat), 1.0, most=256))

    return flags if holds_only_ones_and(0) or holds_only_ones_and(-1) else None


def label_margins(true: Matrix, predicted: Matrix, weights: Array | None) -> Array:
    """Like `Tally.margins`, for the columns of two boolean matrices, both dense or both CSR."""
    if not isinstance(true, np.ndarray):
        weights = np.ones(true.shape[0]) if weights is None else weights
        return np.array([weights @ side for side in (true * predicted, true, predicted)])

    def task(start: int, stop: int) -> Array:
        margins = np.zeros((3, true.shape[1]))
        _add_rows(true, predicted, weights, margins, start, stop)
        return margins

    return sum_spans(task, len(true), 3.0 + true.shape[1])


def row_margins(true: Matrix, predicted: Matrix) -> Array:
    """For each row, how many labels it rightly, truly and predictedly has."""
    if not isinstance(true, np.ndarray):
        return np.array(
            [side.sum(axis=1) for side in (true * predicted, true, predicted)], np.int32
        )
    margins = np.empty((3, len(true)), np.int32)
    map_spans(
        lambda a, b: _count_rows(true, predicted, margins, a, b), len(true), 3 + true.shape[1]
    )
    return margins


@kernel
def _add_rows(
    true: Array, predicted: Array, weights: Array | None, margins: Array, start: int, stop: int
) -> None:
    step = _BLOCK_FLAGS // true.shape[1] + 8
    for first in range(start, stop, step):
        for j in range(true.shape[1]):
            n_right = n_true = n_predicted = 0
            for i in range(uint64(first), uint64(min(first + step, stop))):
                weight = 1 if weights is None else weights[i]
                n_right += weight * (true[i, j] & predicted[i, j])
                n_true += weight * true[i, j]
                n_predicted += weight * predicted[i, j]
            margins[0, j] += n_right
            margins[1, j] += n_true
            margins[2, j] += n_predicted


@kernel
def _count_rows(true: Array, predicted: Array, margins: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        n_right = n_true = n_predicted = 0
        for j in range(true.shape[1]):
            n_right += true[i, j] & predicted[i, j]
            n_true += true[i, j]
            n_predicted += predicted[i, j]
        margins[0, i], margins[1, i], margins[2, i] = n_right, n_true, n_predicted
