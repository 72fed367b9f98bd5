"""The one pass that counts labels, and pairs of a true and a predicted label."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, int64, kernel, sum_spans, uint64
from fastclf_kernels.scoring.codes import Codes

_LARGEST_TABLE = 1 << 16
_FEW_LABELS = 100_000  # NumPy counts these about as fast, and needs no compiling
_COPIES = 4  # of the table, so that a run of equal labels need not wait on one counter


class Tally(NamedTuple):
    """Rows, merged where their labels agree: entry `e` has `weights[e]` rows of one kind."""

    classes: Array  # sorted
    true: Array  # positions in `classes`
    predicted: Array
    weights: Array

    def matrix(self, position: Array, size: int) -> Array:
        """The confusion matrix, with class `c` at `position[c]`, or left out if that is -1."""
        rows, columns = position[self.true], position[self.predicted]
        kept = (rows >= 0) & (columns >= 0)
        cells = np.bincount((rows * size + columns)[kept], self.weights[kept], size * size)
        return cells.reshape(size, size).astype(np.float64, copy=False)

    def margins(self) -> Array:
        """For each class: the weight that is rightly, truly and predictedly of it."""
        size, is_right = len(self.classes), self.true == self.predicted
        right = np.bincount(self.true[is_right], self.weights[is_right], size)
        true, predicted = (np.bincount(side, self.weights, size) for side in self[1:3])
        return np.array([right, true, predicted])


def occurring(codes: Codes) -> Array:
    """The positions of the candidates that occur."""
    if codes.all_occur:
        return np.arange(len(codes.candidates))
    return np.flatnonzero(_table(codes, None, None))


def class_totals(labels: Array, weights: Array | None, n_classes: int) -> Array:
    """The weight of each class, for labels in `range(n_classes)`."""
    if len(labels) < _FEW_LABELS:
        return np.bincount(labels, weights, n_classes).astype(np.float64)
    return _table(Codes(labels, 0, np.arange(n_classes)), None, weights)


def tally(true: Codes, predicted: Codes, weights: Array | None) -> Tally:
    """A class that occurs only with weight 0 is still one of the classes."""
    width = len(predicted.candidates)
    if len(true.candidates) * width > min(_LARGEST_TABLE, len(true.values) // 256):
        rows, columns = true.positions(), predicted.positions()
        weights = np.ones(len(rows)) if weights is None else weights
        seen = true.candidates[occurring(true)], predicted.candidates[occurring(predicted)]
    else:
        counts = _table(true, predicted, None)
        cells = np.flatnonzero(counts)
        weights = (counts if weights is None else _table(true, predicted, weights))[cells]
        rows, columns = np.divmod(cells, width)
        seen = true.candidates[rows], predicted.candidates[columns]
    classes = np.union1d(*seen)
    true_at, predicted_at = (np.searchsorted(classes, c.candidates) for c in (true, predicted))
    return Tally(classes, true_at[rows], predicted_at[columns], weights)


def _table(first: Codes, second: Codes | None, weights: Array | None) -> Array:
    """The weight of each pair of candidates, flat."""
    width = 1 if second is None else len(second.candidates)
    size = len(first.candidates) * width
    offset = first.offset * width + (0 if second is None else second.offset)
    others = None if second is None else second.values

    def task(start: int, stop: int) -> Array:
        tables = np.zeros((_COPIES, size))
        _count(first.values, others, width, offset, weights, tables, start, stop)
        return np.asarray(tables.sum(axis=0))

    return sum_spans(task, len(first.values), 1.0, most=16)


@kernel
def _count(
    first: Array,
    second: Array | None,
    width: int,
    offset: int,
    weights: Array | None,
    tables: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(uint64(start), uint64(stop)):
        cell = int64(first[i]) * width - offset
        if second is not None:
            cell += int64(second[i])
        tables[i % uint64(_COPIES), uint64(cell)] += 1.0 if weights is None else weights[i]


def indicator_margins(true: Array, predicted: Array, weights: Array | None, by_row: bool) -> Array:
    """Like `Tally.margins`, for each column or row of two boolean matrices, dense or CSR."""
    sides = true * predicted, true, predicted
    if by_row:
        return np.array([side @ np.ones(side.shape[1], np.int32) for side in sides], np.float64)
    weights = np.ones(true.shape[0]) if weights is None else weights
    if isinstance(true, np.ndarray):
        return np.array([np.einsum("i,ij->j", weights, side) for side in sides])
    return np.array([weights @ side for side in sides])
