"""The best Gini stump under any weights, from features that are ranked once.

A *cell* is a feature's value with a class, and cells are numbered in order of value. So a round
adds each row's weight to its cell, and sweeps the cells. The zeros that sparse rows leave out have
a cell for each class, which gets what the others lack.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.boosting.bins import midpoints
from fastclf_kernels.runtime import Array, Matrix, inline, kernel, map_spans
from fastclf_kernels.runtime.arrays import transposed
from fastclf_kernels.sorting import sort_lists
from fastclf_kernels.trees.criteria import Gini, split_cost
from fastclf_kernels.trees.layout import Grove
from fastclf_kernels.trees.nodes import TIE, record_type
from fastclf_kernels.trees.packing import arranged, with_classes

_STUMP_NODE = record_type(f8="threshold weight", i8="left feature start stop", bool="missing_left")


class _Ranks(NamedTuple):
    starts: (
        Array  # of each feature's entries. Its cells start `spare` places later for each before.
    )
    spare: int
    rows: Array  # of the entries; empty if every feature lists every row
    cells: Array  # of the entries
    classes: Array  # of the cells; with all bits flipped for the last of a value
    n_cells: Array
    zeros: Array  # each feature's first cell for unlisted rows, or -1


class RankedRows:
    def __init__(self, X: Matrix, labels: Array, n_classes: int) -> None:
        self._labels, self._n_classes, (n_rows, n_features) = labels, n_classes, X.shape
        self._X, rows, spare = X, np.empty(0, np.int32), 0
        starts = np.arange(n_features + 1) * n_rows
        if sp.issparse(X):
            self._X = columns = transposed(X)
            columns.eliminate_zeros()
            starts = columns.indptr.astype(np.int64)
            rows = columns.indices.astype(np.int32)
            spare = n_classes
            sort_lists(values := columns.data.copy(), rows, starts)
        cells = np.empty(starts[-1], np.uint32)
        classes = np.empty(starts[-1] + spare * n_features, np.int32)
        self._ranks = ranks = _Ranks(
            starts, spare, rows, cells, classes, *np.empty((2, n_features), np.int64)
        )

        def task(start: int, stop: int) -> None:
            latest = np.empty(n_classes, np.int64)
            if sp.issparse(X):
                _number_sparse(ranks, values, labels, latest, start, stop)
            for j in range(start, stop * (not sp.issparse(X))):
                column = X[:, j].copy()
                _number_dense(ranks, j, column, column.argsort(), labels, latest)

        self._feature_ns = starts[-1] / n_features + 10 * n_classes
        map_spans(task, n_features, 20 * self._feature_ns)

    def best_stump(self, weights: Array) -> tuple[Grove, Array]:
        """The stump, and each row's predicted class. Of equal splits the first wins."""
        ranks, n_classes = self._ranks, self._n_classes
        totals = np.zeros((1, n_classes))
        _add_sides(self._labels, weights, np.zeros(len(weights), bool), totals)

        def task(start: int, stop: int) -> tuple[float, int, int]:
            space = np.empty(ranks.n_cells[start:stop].max()), np.empty(n_classes)
            return _search(ranks, weights, totals[0], Gini(n_classes), *space, start, stop)

        cost, feature, last = np.inf, -1, 0
        for found in map_spans(task, len(ranks.n_cells), self._feature_ns, most=8):
            cost, feature, last = found if found[0] < cost - TIE else (cost, feature, last)
        nodes = np.zeros(3, _STUMP_NODE)
        is_right = np.zeros(len(weights), bool)
        nodes["stop"], sums = len(weights), np.zeros((3, n_classes))
        if feature >= 0 and np.count_nonzero(totals) > 1:
            nodes["left"][0], nodes["feature"][0] = 1, feature
            nodes["threshold"][0] = self._divide(feature, last, is_right)
            nodes["stop"][1] = nodes["start"][2] = len(weights) - np.count_nonzero(is_right)
        _add_sides(self._labels, weights, is_right, sums[1:])
        sums[0] = totals[0]
        nodes["weight"] = sums.sum(axis=1)
        nodes["missing_left"] = nodes["weight"][1] > nodes["weight"][2]
        stump, _, leaves = arranged(nodes, None, np.empty(0))
        stump = with_classes(stump._replace(criterion="gini", shape=(1, n_classes)), sums[leaves])
        return stump, sums[1:].argmax(axis=1).astype(np.int32).take(is_right.view(np.uint8))

    def _divide(self, j: int, last: int, is_right: Array) -> float:
        """Mark the rows beyond a cell. Returns the threshold."""
        ranks, own = self._ranks, slice(*self._ranks.starts[j : j + 2])
        cells = ranks.cells[own]
        if not ranks.spare:
            np.greater(cells, last, out=is_right)
            return float(
                midpoints(*self._X[[(cells == last).argmax(), (cells == last + 1).argmax()], j])
            )
        is_right[:], is_right[ranks.rows[own]] = ranks.zeros[j] > last, cells > last
        column = self._X[[j]].toarray()[0]
        return float(midpoints(column[~is_right].max(), column[is_right].min()))


@kernel
def _number_dense(
    ranks: _Ranks, j: int, column: Array, order: Array, labels: Array, latest: Array
) -> None:
    cells, classes = ranks.cells[ranks.starts[j] :], ranks.classes[ranks.starts[j] :]
    first = count = 0
    _forget(latest)
    for at in range(len(order)):
        cells[order[at]], count = _cell(labels[order[at]], first, count, latest, classes)
        if at + 1 == len(order) or column[order[at + 1]] != column[order[at]]:
            classes[count - 1], first = ~classes[count - 1], count
    ranks.n_cells[j], ranks.zeros[j] = count, -1


@kernel
def _number_sparse(
    ranks: _Ranks, values: Array, labels: Array, latest: Array, start: int, stop: int
) -> None:
    for j in range(start, stop):
        begin, end = ranks.starts[j], ranks.starts[j + 1]
        classes, first, count, ranks.zeros[j] = ranks.classes[begin + j * ranks.spare :], 0, 0, -1
        _forget(latest)
        for at in range(begin, end + 1):
            if end - begin < len(labels) and ranks.zeros[j] < 0 and (at == end or values[at] > 0):
                for k in range(ranks.spare):
                    classes[count + k] = k if k + 1 < ranks.spare else ~k
                ranks.zeros[j], first, count = count, count + ranks.spare, count + ranks.spare
            if at < end:
                ranks.cells[at], count = _cell(
                    labels[ranks.rows[at]], first, count, latest, classes
                )
                if at + 1 == end or values[at + 1] != values[at]:
                    classes[count - 1], first = ~classes[count - 1], count
        ranks.n_cells[j] = count


@inline
def _forget(latest: Array) -> None:
    for k in range(len(latest)):
        latest[k] = -1


@inline
def _cell(label: int, first: int, count: int, latest: Array, classes: Array) -> tuple[int, int]:
    """A class's cell among one value's, which begin at `first`; and the count of all cells."""
    if latest[label] < first:
        latest[label], classes[count], count = count, label, count + 1
    return latest[label], count


@kernel
def _search(
    ranks: _Ranks,
    weights: Array,
    totals: Array,
    criterion: Gini,
    sums: Array,
    left: Array,
    start: int,
    stop: int,
) -> tuple[float, int, int]:
    """The least cost, its feature and its last cell on the left. The weights sum to about 1."""
    best, feature, last = np.inf, -1, 0
    for j in range(start, stop):
        begin, count = ranks.starts[j], ranks.n_cells[j]
        cells = ranks.cells[begin : ranks.starts[j + 1]]
        classes = ranks.classes[begin + j * ranks.spare :]
        for at in range(count):
            sums[at] = 0
        for at in range(len(cells)):
            sums[cells[at]] += weights[ranks.rows[begin + at] if ranks.spare else at]
        for k in range(len(left)):
            left[k] = 0
        if ranks.zeros[j] >= 0:
            _fill_zeros(sums[:count], classes, ranks.zeros[j], totals, left)
        for at in range(count - 1):
            left[max(classes[at], ~classes[at])] += sums[at]
            if classes[at] < 0:
                cost = split_cost(criterion, left, totals)
                if cost < best - TIE:
                    best, feature, last = cost, j, at
    return best, feature, last


@inline
def _fill_zeros(sums: Array, classes: Array, first: int, totals: Array, zeros: Array) -> None:
    for at in range(len(sums)):
        zeros[max(classes[at], ~classes[at])] += sums[at]
    for k in range(len(totals)):
        sums[first + k], zeros[k] = max(totals[k] - zeros[k], 0.0), 0.0


@kernel
def _add_sides(labels: Array, weights: Array, is_right: Array, sums: Array) -> None:
    for i in range(len(labels)):
        sums[np.int64(is_right[i]), labels[i]] += weights[i]
