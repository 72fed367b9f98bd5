"""The features of a node's rows, from sparse data. Its methods are those of `dense`."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, compiled_methods, inline
from fastclf_kernels.runtime.arrays import Csr, as_csr, transposed
from fastclf_kernels.trees.binning import Bins
from fastclf_kernels.trees.ladder import STRIDE, Pool
from fastclf_kernels.trees.nodes import Record
from fastclf_kernels.trees.rows import Entries, divide_values, file_entry

_SIGN_EDGES = np.array([-5e-324, 0.0, np.inf, np.nan])
_ZERO = 1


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
            row = rows[i]
            self.marks[row] = mark + i
            in_rows += self.by_row.indptr[row + 1] - self.by_row.indptr[row]
        for j in batch:
            length = self.by_column.indptr[j + 1] - self.by_column.indptr[j]
            self.starts[j] = self.listed.cursors[j] = at
            self.is_wanted[j] = True
            at = at + min(length, len(rows))
            in_columns = in_columns + length
        if in_rows < in_columns:
            data, indices, indptr, _ = self.by_row
            for i in range(len(rows)):
                for e in range(indptr[rows[i]], indptr[rows[i] + 1]):
                    if self.is_wanted[indices[e]]:
                        file_entry(self.listed, indices[e], i, data[e])
        else:
            data, indices, indptr, _ = self.by_column
            for j in batch:
                to = self.starts[j]
                for e in range(indptr[j], indptr[j + 1]):
                    position = self.marks[indices[e]] - mark
                    self.listed.positions[to], self.listed.values[to] = position, data[e]
                    to += position >= 0
                self.listed.cursors[j] = to
        for j in batch:
            self.is_wanted[j], batch[count] = False, j
            count += self.listed.cursors[j] > self.starts[j]
        return count

    def tally(self, batch: Array, rows: Array, targets: Any, pool: Pool, search: Record) -> None:
        width = search.width
        for k in range(len(batch)):
            start, stop = self.starts[batch[k]], self.listed.cursors[batch[k]]
            for e in range(start, stop):
                cell = k * STRIDE + _sign_code(self.listed.values[e])
                pool.tallies[cell] += 1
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
        for e in range(self.starts[j], self.listed.cursors[j]):
            code = _sign_code(self.listed.values[e])
            if entries.cursors[code] >= 0:
                file_entry(entries, code, self.listed.positions[e], self.listed.values[e])

    def read(self, j: int, rows: Array, values: Array) -> None:
        for i in range(len(rows)):
            values[i] = 0.0
        for e in range(self.starts[j], self.listed.cursors[j]):
            values[self.listed.positions[e]] = self.listed.values[e]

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


@inline
def _sign_code(value: float) -> int:
    return (value >= 0) + (value > 0) + 3 * (value != value)


def sparse_features(X: Matrix) -> SparseFeatures:
    columns, n_features = transposed(X), X.shape[1]
    rows = X if columns.nnz == X.nnz else transposed(columns)  # with no entry repeated
    edges, is_mixed = (np.tile(row, (n_features, 1)) for row in (_SIGN_EDGES, _SIGN_EDGES != 0))
    is_mixed[:, -1] = False
    bins = Bins(np.full(n_features, 3), edges, is_mixed, np.ones(n_features, bool))
    if (columns.data == 1).all():  # as one-hot columns are
        edges[:, 2], is_mixed[:], bins.any_mixed[:] = 1.0, False, False
    return with_scratch(bins, as_csr(rows), as_csr(columns))


def with_scratch(bins: Bins, rows: Csr, columns: Csr) -> SparseFeatures:
    """Each thread needs its own."""
    starts, cursors = np.empty((2, rows.n_columns), np.int64)
    listed = Entries(
        cursors,
        np.empty(len(rows.data) + 1, np.int32),
        np.empty(len(rows.data) + 1),
        np.empty(0, np.uint8),
    )
    marks = np.zeros(columns.n_columns + 1, np.int64)
    is_wanted = np.zeros(rows.n_columns, bool)
    return SparseFeatures(bins, rows, columns, marks, starts, listed, is_wanted, starts[:1].copy())
