"""The features of a node's rows, from dense data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.layouts import by_row
from fastclf_kernels.runtime import Array, compiled_methods, int64, simd
from fastclf_kernels.runtime.arrays import CACHE_LINE
from fastclf_kernels.trees.binning import Bins, bin_features, bin_of
from fastclf_kernels.trees.ladder import BATCH, STRIDE, Pool
from fastclf_kernels.trees.nodes import DENSE_DRAWS, N_CODES, Record
from fastclf_kernels.trees.rows import Entries, divide_rows, divide_values, file_entry

_AHEAD = 24  # rows, whose codes are fetched early
_CACHED_CODES = 4 << 20  # with more, each of a batch's features is worth fetching early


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
            return self.by_row[j:], self.n_features
        return self.by_feature[(j * self.n_rows) :], 1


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
            values[i] = column[rows[i] * stride]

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
        width = search.width
        last = len(batch) - 1
        is_wide = self.X.size > _CACHED_CODES
        a, stride = self.codes.locate(batch[0], rows)
        b = self.codes.locate(batch[min(1, last)], rows)[0]
        c = self.codes.locate(batch[min(2, last)], rows)[0]
        d = self.codes.locate(batch[last], rows)[0]
        for output in range(search.n_outputs):
            at = rows[0] * stride
            next_codes = a[at], b[at], c[at], d[at]
            for i in range(len(rows)):
                # The next row's codes are read before this one's stores, lest they wait for those.
                at = rows[min(i + 1, len(rows) - 1)] * stride
                term = targets.contribution(output, i)
                codes, next_codes = next_codes, (a[at], b[at], c[at], d[at])
                ahead = rows[min(i + _AHEAD, len(rows) - 1)] * stride
                simd.prefetch(a, ahead)
                if is_wide:
                    for column in (b, c, d):
                        simd.prefetch(column, ahead)
                for k in range(BATCH):
                    if k <= last:
                        targets.deposit(pool.cells, (k * STRIDE + codes[k]) * width, term)
                        pool.tallies[k * STRIDE + codes[k]] += output == 0

    def collect(self, j: int, rows: Array, entries: Entries, spare: Array) -> None:
        """File the rows that are in the wanted bins of feature `j`."""
        (codes, stride), count = self.codes.locate(j, rows), 0
        for i in range(len(rows)):
            if entries.cursors[codes[rows[i] * stride]] >= 0:
                spare[count], count = i, count + 1
                simd.prefetch(self.X, rows[i] * self.X.shape[1] + j)
        for i in spare[:count]:
            file_entry(entries, codes[rows[i] * stride], i, self.X[rows[i], j])

    def read(self, j: int, rows: Array, values: Array) -> None:
        """The values, or just their codes if those order them as well."""
        codes, stride = self.codes.locate(j, rows)
        edges, is_mixed, missing = self.bins.edges[j], self.bins.is_mixed[j], self.bins.counts[j]
        if self.bins.any_mixed[j]:
            for i in range(len(rows)):
                code = codes[rows[i] * stride]
                values[i] = self.X[rows[i], j] if is_mixed[code] else edges[code]
        else:
            for i in range(len(rows)):
                code = codes[rows[i] * stride]
                values[i] = np.nan if code == missing else code

    def decode(self, j: int, key: float) -> float:
        return key if self.bins.any_mixed[j] else float(self.bins.edges[j, int64(key)])

    def divide(self, node: Record, rows: Array, entries: Entries) -> tuple[int, float, float]:
        """Only rows in the two bins nearest the threshold need their values read."""
        j, cut, n = node.feature, node.threshold, len(rows)
        edges, is_mixed, missing = self.bins.edges[j], self.bins.is_mixed[j], self.bins.counts[j]
        (codes, stride), own = self.codes.locate(j, rows), entries.codes
        for i in range(n):
            own[i] = codes[rows[i] * stride]
        last, gap = np.uint8(bin_of(edges, cut)), np.uint8(N_CODES - 1)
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
                        i, bits = first + simd.lowest_bit(bits), bits & bits - 1
                        value = self.X[rows[i], j]
                        own[i] = last + (value > cut)
                        below = max(below, value if value <= cut else below)
                        above = min(above, value if value > cut else above)
        if following < missing and not is_mixed[following]:
            above = min(above, edges[following])
        return divide_rows(rows, own, last, entries.positions), below, above


def plain_features(X: Array, n_drawn: int) -> PlainFeatures:
    return PlainFeatures(_two_ways(by_row(X.T), X, n_drawn), np.arange(len(X), dtype=np.int32))


def binned_features(X: Array, categories: Mapping[int, int], n_drawn: int) -> BinnedFeatures:
    bins, by_feature, codes = bin_features(X, categories)
    return BinnedFeatures(bins, _two_ways(by_feature, codes, n_drawn), X)
