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
from fastclf_kernels.trees.nodes import DENSE_DRAWS, N_CODES, Record

_SIGN_EDGES = np.array([-5e-324, 0.0, np.inf, np.nan])
_ZERO = 1
_AHEAD = 24  # rows


class Entries(NamedTuple):
    """Rows that were picked out by bin, with their values."""

    cursors: Array  # where the next row of each bin goes, or -1 if that bin is not wanted
    positions: Array
    values: Array
    codes: Array  # by position, for dividing rows


@inline
def file_entry(entries: Entries, code: int, position: int, value: float) -> None:
    at = uint64(entries.cursors[uint64(code)])
    entries.positions[at], entries.values[at] = position, value
    entries.cursors[uint64(code)] += 1


@compiled_methods
class TwoWays(NamedTuple):
    """A matrix, flat by feature and flat by row. By row, a small node stays in the cache."""

    by_feature: Array
    by_row: Array
    n_rows: int
    n_features: int
    few_rows: int

    def locate(self, j: int, rows: Array) -> tuple[Array, int]:
        """Where a feature starts, and how far apart its rows are."""
        if len(rows) <= self.few_rows:
            return self.by_row[uint64(j) :], uint64(self.n_features)
        return self.by_feature[uint64(j * self.n_rows) :], uint64(1)


def _two_ways(by_feature: Array, by_row: Array, n_drawn: int) -> TwoWays:
    n_rows, n_features = by_row.shape
    # Below this, reading by row touches fewer cache lines, counting some reuse by the children.
    few_rows = 2 * n_drawn * n_rows // (n_features + CACHE_LINE // by_row.itemsize)
    return TwoWays(by_feature.ravel(), by_row.ravel(), n_rows, n_features, few_rows)


@compiled_methods
class PlainFeatures(NamedTuple):
    """Dense data, for searches that use no histogram."""

    X: TwoWays
    positions: Array  # 0, 1, 2...

    def batch_size(self) -> int:
        return DENSE_DRAWS

    def prepare(self, batch: Array, rows: Array) -> int:
        """Get ready to read some features. Returns how many are left in `batch` that may vary."""
        return len(batch)

    def read(self, j: int, rows: Array, values: Array) -> None:
        """The values by position."""
        column, stride = self.X.locate(j, rows)
        for i in range(len(rows)):
            values[i] = column[uint64(rows[i]) * stride]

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
    codes: TwoWays
    X: Array

    def batch_size(self) -> int:
        return DENSE_DRAWS

    def prepare(self, batch: Array, rows: Array) -> int:
        return len(batch)

    def tally(self, batch: Array, rows: Array, targets: Any, pool: Pool, search: Record) -> None:
        """Fill a histogram for each of up to BATCH features."""
        width, last = search.width, len(batch) - 1
        (a, stride), (b, _) = self.codes.locate(batch[0], rows), self.codes.locate(batch[min(1, last)], rows)
        (c, _), (d, _) = self.codes.locate(batch[min(2, last)], rows), self.codes.locate(batch[last], rows)
        for output in range(search.n_outputs):
            for i in range(len(rows)):
                at, term = uint64(rows[i]) * stride, targets.contribution(output, i)
                codes = a[at], b[at], c[at], d[at]
                ahead = int64(rows[uint64(min(i + _AHEAD, len(rows) - 1))]) * int64(stride)
                for column in (a, b, c, d):
                    simd.prefetch(column, ahead)
                for k in range(BATCH):
                    if k <= last:
                        targets.deposit(pool.cells, (k * STRIDE + codes[k]) * width, term)
                        pool.tallies[uint64(k * STRIDE + codes[k])] += output == 0

    def collect(self, j: int, rows: Array, entries: Entries, spare: Array) -> None:
        """File the rows that are in the wanted bins of feature `j`."""
        (codes, stride), count = self.codes.locate(j, rows), uint64(0)
        for i in range(len(rows)):
            spare[count] = i
            count += uint64(entries.cursors[codes[uint64(rows[i]) * stride]] >= 0)
        for i in spare[:count]:
            row = uint64(rows[uint64(i)])
            file_entry(entries, codes[row * stride], i, self.X[row, uint64(j)])

    def read(self, j: int, rows: Array, values: Array) -> None:
        """The values, or just their codes if those order them as well."""
        codes, stride = self.codes.locate(j, rows)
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
        j, cut, n, (_, spare, _, own) = node.feature, node.threshold, len(rows), entries
        codes, stride = self.codes.locate(j, rows)
        edges, is_mixed, missing = self.bins.edges[j], self.bins.is_mixed[j], self.bins.counts[j]
        last, gap = np.uint8(bin_of(edges, cut)), np.uint8(N_CODES - 1)
        for i in range(n):
            own[i] = codes[uint64(rows[i]) * stride]
        has_missing_left = node.missing_left & (missing < N_CODES)
        for i in range(n):
            gap = np.minimum(gap, np.uint8(own[i] - last - 1))
            own[i] *= not (has_missing_left & (own[i] == np.uint8(missing)))
        following = int64(last) + 1 + gap  # the next bin with rows, if it is not past the last
        below, above = -np.inf if is_mixed[last] else cut, np.inf
        for code in (int64(last), following):
            if code < missing and is_mixed[code] and above == np.inf:
                for first in range(0, n, 64):
                    bits = ~simd.unequal_bits(own, first, code) & (2 << min(n - first, 64) - 1) - 1
                    while bits:
                        i, bits = uint64(first + simd.lowest_bit(bits)), bits & bits - 1
                        value = self.X[uint64(rows[i]), uint64(j)]
                        own[i] = last + (value > cut)
                        below = max(below, value if value <= cut else below)
                        above = min(above, value if value > cut else above)
        if following < missing and not is_mixed[following]:
            above = min(above, edges[following])
        return _divide_rows(rows, own, last, spare), below, above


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
    """Apply a threshold to the values by position."""
    _, spare, values, sides = entries
    for i in range(len(rows)):
        sides[i] = not (values[i] <= cut) | (missing_left & (values[i] != values[i]))
    n_left = _divide_rows(rows, sides, np.uint8(0), spare)
    below, above = simd.spread(-np.inf, 1, LANES), simd.spread(np.inf, 1, LANES)
    simd.store(values, len(rows), simd.spread(np.nan, 1, LANES))
    for i in range(0, len(rows), LANES):
        four = simd.load(values, i, LANES)
        below = max(below, simd.where(four - cut, -np.inf, four))
        above = min(above, simd.where(four - cut, four, np.inf))
    return int64(n_left), simd.largest(below), simd.smallest(above)


@inline
def _divide_rows(rows: Array, codes: Array, last: Any, spare: Array) -> int:
    """Move the rows whose codes reach `last` to the front. Both sides keep their order."""
    n_left = uint64(0)
    for i in range(len(rows)):
        row, is_left = rows[i], codes[i] <= last
        rows[n_left] = spare[uint64(i) - n_left] = row
        n_left += uint64(is_left)
    rights = rows[n_left:]
    for i in range(len(rights)):
        rights[i] = spare[i]
    return int64(n_left)


@inline
def _sign_code(value: float) -> int:
    return (value >= 0) + (value > 0) + 3 * (value != value)


def features_of(
    X: Matrix, categories: Mapping[int, int], is_binned: bool, n_drawn: int
) -> Features:
    if not sp.issparse(X):
        if is_binned:
            bins, *codes = bin_features(X, categories)
            return BinnedFeatures(bins, _two_ways(codes[0], codes[1], n_drawn), X)
        return PlainFeatures(_two_ways(by_row(X.T), X, n_drawn), np.arange(len(X), dtype=np.int32))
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
    listed = Entries(cursors, np.empty(len(rows.data) + 1, np.int32), np.empty(len(rows.data) + 1), np.empty(0, np.uint8))
    marks, is_wanted = np.zeros(columns.n_columns + 1, np.int64), np.zeros(rows.n_columns, bool)
    return SparseFeatures(bins, rows, columns, marks, starts, listed, is_wanted, starts[:1].copy())
