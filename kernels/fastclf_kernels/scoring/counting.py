"""The one pass that counts labels, and pairs of a true and a predicted label."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, int64, kernel, sum_spans, uint64
from fastclf_kernels.scoring.codes import Codes

_SMALL_TABLE = 1024  # cells; a larger one must be small beside the data
_FEW_LABELS = 20_000  # NumPy counts these about as fast, and needs no compiling
_COPIES = 4  # of a small table, so that a run of equal labels need not wait on one counter


class Tally(NamedTuple):
    """Rows, merged where their labels agree: entry `e` has `weights[e]` rows of one kind."""

    classes: Array  # sorted
    true: Array  # positions in `classes`
    predicted: Array
    weights: Array

    def among(self, position: Array, size: int) -> Tally:
        """Class `c` becomes class `position[c]` of `size`, or loses its weight if that is -1."""
        rows, columns = position[self.true], position[self.predicted]
        weights = self.weights * ((rows | columns) >= 0)
        return Tally(np.arange(size), np.maximum(rows, 0), np.maximum(columns, 0), weights)

    def matrix(self) -> Array:
        size = len(self.classes)
        cells = np.bincount(self.true * size + self.predicted, self.weights, size * size)
        return cells.reshape(size, size)

    def margins(self) -> Array:
        """For each class: the weight that is rightly, truly and predictedly of it."""
        size, (_, true, predicted, weights) = len(self.classes), self
        right = np.bincount(true, weights * (true == predicted), size)
        return np.array(
            [right, np.bincount(true, weights, size), np.bincount(predicted, weights, size)]
        )


def occurring(codes: Codes) -> Array:
    """The positions of the candidates that occur."""
    if codes.all_occur:
        return np.arange(len(codes.candidates))
    return _table(codes, None, None).nonzero()[0]


def class_totals(labels: Array, weights: Array | None, n_classes: int) -> Array:
    """The weight of each class, for labels in `range(n_classes)`."""
    return _table(Codes(labels, 0, np.arange(n_classes)), None, weights)


def tally(true: Codes, predicted: Codes, weights: Array | None) -> Tally:
    """A class that occurs only with weight 0 is still one of the classes."""
    width = len(predicted.candidates)
    if len(true.candidates) * width > max(_SMALL_TABLE, len(true.values) // 4):
        rows, columns = true.positions(), predicted.positions()
        weights = np.ones(len(rows)) if weights is None else weights
        seen = true.candidates[occurring(true)], predicted.candidates[occurring(predicted)]
    else:
        totals = _table(true, predicted, weights)
        shows_all = weights is None or (totals.all() and true.all_occur and predicted.all_occur)
        cells = (totals if shows_all else _table(true, predicted, None)).nonzero()[0]
        (rows, columns), weights = np.divmod(cells, width), totals[cells]
        seen = (
            true.candidates[np.bincount(rows).nonzero()],
            predicted.candidates[np.bincount(columns).nonzero()],
        )
    classes = _distinct(np.concatenate(seen))
    true_at, predicted_at = map(classes.searchsorted, (true.candidates, predicted.candidates))
    return Tally(classes, true_at[rows], predicted_at[columns], weights)


def _distinct(values: Array) -> Array:
    """Sorts in place. `np.unique` takes several times as long on a few values."""
    values.sort()
    is_new = np.empty(len(values), bool)
    is_new[0], is_new[1:] = True, values[1:] != values[:-1]
    return values[is_new]


def _table(first: Codes, second: Codes | None, weights: Array | None) -> Array:
    """The weight of each pair of candidates, flat."""
    n_rows = len(first.values)
    width = 1 if second is None else len(second.candidates)
    size = len(first.candidates) * width
    if n_rows < _FEW_LABELS:
        cells = (
            first.positions() if second is None else first.positions() * width + second.positions()
        )
        return np.bincount(cells, weights, size).astype(np.float64, copy=False)

    offset = first.offset * width + (0 if second is None else second.offset)
    others = None if second is None else second.values

    def task(start: int, stop: int) -> Array:
        tables = np.zeros((_COPIES if size <= _SMALL_TABLE else 1, size))
        _count(first.values, others, width, offset, weights, tables, start, stop)
        return np.asarray(tables.sum(axis=0))

    return sum_spans(task, n_rows, 1.0, most=min(max(n_rows // (8 * size), 2), 16))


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
        tables[i & uint64(len(tables) - 1), uint64(cell)] += 1.0 if weights is None else weights[i]
