"""The features of a node's rows, from dense or sparse data. A *position* indexes those rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.layouts import by_row
from fastclf_kernels.runtime import Array, Matrix, compiled_methods, inline, int64, simd, uint64
from fastclf_kernels.runtime.arrays import CACHE_LINE, Csr, as_csr, transposed
from fastclf_kernels.trees.binning import Bins, bin_features, bin_of
from fastclf_kernels.trees.ladder import BATCH, LANES, STRIDE, Pool
from fastclf_kernels.trees.nodes import Record

_SIGN_EDGES = np.array([-5e-324, 0.0, np.inf, np.nan])
_ZERO = 1


class Entries(NamedTuple):
    """Rows that were picked out by bin, with their values."""

    cursors: Array  # where the next row of each bin goes, or -1 if that bin is not wanted
    positions: Array
    values: Array


@inline
def file_entry(entries: Entries, code: int, position: int, value: float) -> None:
    at = uint64(entries.cursors[uint64(code)])
    entries.positions[at], entries.values[at] = position, value
    entries.cursors[uint64(code)] += 1


@compiled_methods
class PlainFeatures(NamedTuple):
    """A copy of dense data by column, for searches that use no histogram."""

    columns: Array
    positions: Array  # 0, 1, 2...

    def batch_size(self) -> int:
        return BATCH

    def prepare(self, batch: Array, rows: Array) -> int:
        """Get ready to read some features. Returns how many are left in `batch` that may vary."""
        return len(batch)

    def read(self, j: int, rows: Array, values: Array) -> None:
        """The values by position."""
        column = self.columns[j]
        for i in range(len(rows)):
            values[i] = column[uint64(rows[i])]

    def decode(self, j: int, key: float) -> float:
        """The value for which `read` gave this."""
        return key

    def listing(self, j: int, rows: Array, entries: Entries) -> tuple[Array, Array]:
        """Values and their positions. Rows that are not listed hold 0."""
        self.read(j, rows, entries.values)
        return entries.values[: len(rows)], self.positions

    def divide(self, node: Record, rows: Array, entries: Entries) -> tuple[int, float, float]:
        """Apply a threshold. Returns how many rows go left, and the nearest value on each side."""
        self.read(node.feature, rows, entries.values)
        return divide_values(rows, entries, node.threshold, node.missing_left)


@compiled_methods
class BinnedFeatures(NamedTuple):
    bins: Bins
    codes: Array  # by feature, and then again by row, which keeps a small node in the cache
    few_rows: int
    X: Array

    def locate(self, j: int, rows: Array) -> tuple[Array, int]:
        """Where a feature's codes start, and how far apart they are."""
        n_rows, n_features = self.X.shape
        if len(rows) <= self.few_rows:
            return self.codes[uint64(self.X.size + j) :], uint64(n_features)
        return self.codes[uint64(j * n_rows) :], uint64(1)

    def batch_size(self) -> int:
        return BATCH

    def prepare(self, batch: Array, rows: Array) -> int:
        return len(batch)

    def tally(self, batch: Array, rows: Array, targets: Any, pool: Pool, search: Record) -> None:
        """Fill a histogram for each of up to BATCH features."""
        width, last = search.width, len(batch) - 1
        (a, stride), (b, _) = self.locate(batch[0], rows), self.locate(batch[min(1, last)], rows)
        (c, _), (d, _) = self.locate(batch[min(2, last)], rows), self.locate(batch[last], rows)
        for output in range(search.n_outputs):
            for i in range(len(rows)):
                at, term = uint64(rows[i]) * stride, targets.contribution(output, i)
                codes = a[at], b[at], c[at], d[at]
                for k in range(BATCH):
                    if k <= last:
                        targets.deposit(pool.cells, (k * STRIDE + codes[k]) * width, term)
                        pool.tallies[uint64(k * STRIDE + codes[k])] += output == 0

    def collect(self, j: int, rows: Array, entries: Entries, spare: Array) -> None:
        """File the rows that are in the wanted bins of feature `j`."""
        (codes, stride), count = self.locate(j, rows), uint64(0)
        for i in range(len(rows)):
            spare[count] = i
            count += uint64(entries.cursors[codes[uint64(rows[i]) * stride]] >= 0)
        for i in spare[:count]:
            row = uint64(rows[uint64(i)])
            file_entry(entries, codes[row * stride], i, self.X[row, uint64(j)])

    def read(self, j: int, rows: Array, values: Array) -> None:
        """The values, or just their codes if those order them as well."""
        codes, stride = self.locate(j, rows)
        edges, is_mixed = self.bins.edges[j], self.bins.is_mixed[j]
        if self.bins.any_mixed[j]:
            for i in range(len(rows)):
                row = uint64(rows[i])
                values[i] = (
                    self.X[row, uint64(j)]
                    if is_mixed[codes[row * stride]]
                    else edges[codes[row * stride]]
                )
        else:
            missing = self.bins.counts[j]
            for i in range(len(rows)):
                code = codes[uint64(rows[i]) * stride]
                values[i] = np.nan if code == missing else code

    def decode(self, j: int, key: float) -> float:
        return key if self.bins.any_mixed[j] else float(self.bins.edges[j, int64(key)])

    def divide(self, node: Record, rows: Array, entries: Entries) -> tuple[int, float, float]:
        """Only rows in the two bins nearest the threshold need their values read."""
        j, cut, (_, spare, nearest) = node.feature, node.threshold, entries
        codes, stride = self.locate(j, rows)
        edges, is_mixed = self.bins.edges[j], self.bins.is_mixed[j]
        last, missing = bin_of(edges, cut), self.bins.counts[j]
        also_left, following, n_nearest = missing if node.missing_left else -1, missing, 0
        near, beyond = last + (not is_mixed[last]), missing
        below, above = -np.inf if is_mixed[last] else cut, np.inf
        n_left, n_right = uint64(0), uint64(0)
        for i in range(len(rows)):
            row = rows[i]
            code = int64(codes[uint64(row) * stride])
            is_left = (code <= last) | (code == also_left)
            if uint64(code - near) < uint64(beyond - near):
                if code == last:
                    value = self.X[uint64(row), uint64(j)]
                    is_left = value <= cut
                    below, above = (
                        max(below, value if is_left else below),
                        min(above, above if is_left else value),
                    )
                else:
                    n_nearest *= code == following
                    following, beyond, nearest[n_nearest] = code, code + is_mixed[code], row
                    n_nearest += 1
            rows[n_left] = spare[n_right] = row
            n_left, n_right = n_left + uint64(is_left), n_right + uint64(not is_left)
        _append(rows[n_left:], spare)
        for i in range(n_nearest if above == np.inf else 0):
            above = min(
                above, self.X[int64(nearest[i]), j] if is_mixed[following] else edges[following]
            )
        return int64(n_left), below, above


@compiled_methods
class SparseFeatures(NamedTuple):
    """Every feature has three bins: below 0, 0, and above it."""

    bins: Bins
    by_row: Csr
    by_column: Csr
    marks: Array  # by row: its position plus the last mark, which grows with every use
    starts: Array  # by feature, of its part of `listed`
    listed: Entries  # whose cursors are by feature, and stay where each part stops
    is_wanted: Array
    single: Array

    def batch_size(self) -> int:
        return len(self.starts)

    def prepare(self, batch: Array, rows: Array) -> int:
        """List the stored entries, by whichever of the rows and the columns has fewer."""
        mark = self.marks[-1] = self.marks[-1] + self.by_column.n_columns
        in_rows = in_columns = at = count = 0
        for i in range(len(rows)):
            row = uint64(rows[i])
            self.marks[row] = mark + i
            in_rows += self.by_row.indptr[row + uint64(1)] - self.by_row.indptr[row]
        for j in batch:
            length = self.by_column.indptr[j + 1] - self.by_column.indptr[j]
            self.starts[j] = self.listed.cursors[j] = at
            self.is_wanted[j], at, in_columns = (
                True,
                at + min(length, len(rows)),
                in_columns + length,
            )
        if in_rows < in_columns:
            data, indices, indptr, _ = self.by_row
            for i in range(len(rows)):
                for e in range(uint64(indptr[rows[i]]), uint64(indptr[rows[i] + 1])):
                    if self.is_wanted[uint64(indices[e])]:
                        file_entry(self.listed, indices[e], i, data[e])
        else:
            data, indices, indptr, _ = self.by_column
            for j in batch:
                to = uint64(self.starts[j])
                for e in range(uint64(indptr[j]), uint64(indptr[j + 1])):
                    position = self.marks[uint64(indices[e])] - mark
                    self.listed.positions[to], self.listed.values[to] = position, data[e]
                    to += uint64(position >= 0)
                self.listed.cursors[j] = to
        for j in batch:
            self.is_wanted[j], batch[count] = False, j
            count += self.listed.cursors[j] > self.starts[j]
        return count

    def tally(self, batch: Array, rows: Array, targets: Any, pool: Pool, search: Record) -> None:
        width = search.width
        for k in range(len(batch)):
            start, stop = self.starts[batch[k]], self.listed.cursors[batch[k]]
            for e in range(uint64(start), uint64(stop)):
                cell = k * STRIDE + _sign_code(self.listed.values[e])
                pool.tallies[uint64(cell)] += 1
                for output in range(search.n_outputs):
                    term = targets.contribution(output, self.listed.positions[e])
                    targets.deposit(pool.cells, cell * width, term)
            if stop - start < len(rows):
                pool.tallies[k * STRIDE + _ZERO] += len(rows) - (stop - start)
                cells = pool.cells[k * STRIDE * width :]
                for lane in range(width):
                    others = cells[lane] + cells[2 * width + lane] + cells[3 * width + lane]
                    cells[_ZERO * width + lane] = pool.lanes.totals[lane] - others

    def collect(self, j: int, rows: Array, entries: Entries, spare: Array) -> None:
        for e in range(uint64(self.starts[j]), uint64(self.listed.cursors[j])):
            code = _sign_code(self.listed.values[e])
            if entries.cursors[uint64(code)] >= 0:
                file_entry(entries, code, self.listed.positions[e], self.listed.values[e])

    def read(self, j: int, rows: Array, values: Array) -> None:
        for i in range(len(rows)):
            values[i] = 0.0
        for e in range(uint64(self.starts[j]), uint64(self.listed.cursors[j])):
            values[uint64(self.listed.positions[e])] = self.listed.values[e]

    def decode(self, j: int, key: float) -> float:
        return key

    def listing(self, j: int, rows: Array, entries: Entries) -> tuple[Array, Array]:
        start, stop = self.starts[j], self.listed.cursors[j]
        return self.listed.values[start:stop], self.listed.positions[start:stop]

    def divide(self, node: Record, rows: Array, entries: Entries) -> tuple[int, float, float]:
        self.single[0] = node.feature
        self.prepare(self.single, rows)
        self.read(node.feature, rows, entries.values)
        return divide_values(rows, entries, node.threshold, node.missing_left)


Features: TypeAlias = PlainFeatures | BinnedFeatures | SparseFeatures


@inline
def divide_values(
    rows: Array, entries: Entries, cut: float, missing_left: bool
) -> tuple[int, float, float]:
    """Move the rows whose values go left to the front. Both sides keep their order."""
    _, spare, values = entries
    n_left, n_right = uint64(0), uint64(0)
    for i in range(len(rows)):
        is_left = (values[i] <= cut) | (missing_left & (values[i] != values[i]))
        rows[n_left] = spare[n_right] = rows[i]
        n_left, n_right = n_left + uint64(is_left), n_right + uint64(not is_left)
    _append(rows[n_left:], spare)
    below, above = simd.spread(-np.inf, 1, LANES), simd.spread(np.inf, 1, LANES)
    simd.store(values, len(rows), simd.spread(np.nan, 1, LANES))
    for i in range(0, len(rows), LANES):
        four = simd.load(values, i, LANES)
        below = max(below, simd.where(four - cut, -np.inf, four))
        above = min(above, simd.where(four - cut, four, np.inf))
    return int64(n_left), simd.largest(below), simd.smallest(above)


@inline
def _append(rows: Array, spare: Array) -> None:
    for i in range(len(rows)):
        rows[i] = spare[i]


@inline
def _sign_code(value: float) -> int:
    return (value >= 0) + (value > 0) + 3 * (value != value)


def features_of(
    X: Matrix, categories: Mapping[int, int], is_binned: bool, n_drawn: int
) -> Features:
    if not sp.issparse(X):
        if is_binned:
            # Reading by row touches fewer cache lines below this, counting some reuse.
            few_rows = 2 * n_drawn * len(X) // (X.shape[1] + CACHE_LINE)
            return BinnedFeatures(*bin_features(X, categories), few_rows, X)
        return PlainFeatures(by_row(X.T), np.arange(len(X), dtype=np.int32))
    columns, n_features = transposed(X), X.shape[1]
    rows = X if columns.nnz == X.nnz else transposed(columns)  # with no entry repeated
    edges, is_mixed = (np.tile(row, (n_features, 1)) for row in (_SIGN_EDGES, _SIGN_EDGES != 0))
    is_mixed[:, -1] = False
    bins = Bins(np.full(n_features, 3), edges, is_mixed, np.ones(n_features, bool))
    if (columns.data == 1).all():  # as one-hot columns are
        edges[:, 2], is_mixed[:], bins.any_mixed[:] = 1.0, False, False
    return _sparse_features(bins, as_csr(rows), as_csr(columns))


def for_one_thread(features: Features) -> Features:
    return _sparse_features(*features[:3]) if isinstance(features, SparseFeatures) else features


def _sparse_features(bins: Bins, rows: Csr, columns: Csr) -> SparseFeatures:
    starts, cursors = np.empty((2, rows.n_columns), np.int64)
    listed = Entries(cursors, np.empty(len(rows.data) + 1, np.int32), np.empty(len(rows.data) + 1))
    marks, is_wanted = np.zeros(columns.n_columns + 1, np.int64), np.zeros(rows.n_columns, bool)
    return SparseFeatures(bins, rows, columns, marks, starts, listed, is_wanted, starts[:1].copy())
