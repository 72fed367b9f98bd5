"""One byte for each value, which keeps the order of the values of a feature.

A feature with few values gets a bin for each. Otherwise bins hold about equal numbers of rows.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, kernel, map_spans, simd
from fastclf_kernels.trees.nodes import N_CODES

_SAMPLE_ROWS = 1 << 16
_BLOCK_VALUES = 1 << 19
_TILE_ROWS = 128
_FAN = 16  # edges are compared at once, and its square is N_CODES


class Bins(NamedTuple):
    """Arrays by feature, and by bin. The bin after a feature's last holds its missing values."""

    counts: Array
    edges: Array  # the largest value that a bin may hold; NaN from the missing bin on
    is_mixed: Array  # whether a bin holds anything but its edge
    any_mixed: Array


def bin_features(X: Array, categories: Mapping[int, int]) -> tuple[Bins, Array, Array]:
    """The bins, and the codes by feature and by row. `categories` counts those of some columns."""
    n_rows, n_features = X.shape
    is_whole = n_rows <= _SAMPLE_ROWS
    sample = X[sampled_rows(n_rows, _SAMPLE_ROWS)]
    counts = np.empty(n_features, np.int64)
    edges = np.full((n_features, N_CODES), np.nan)

    def choose(start: int, stop: int) -> None:
        for block, columns in column_blocks(sample, start, stop):
            columns.sort()
            _choose_edges(columns, is_whole, edges[block], counts[block])

    map_spans(choose, n_features, 8.0 * len(sample))
    for j, count in categories.items():
        counts[j] = count
        edges[j] = np.nan
        edges[j, :count] = np.arange(count)
    by_row = np.empty(X.shape, np.uint8)
    is_mixed = np.zeros(edges.shape, bool)
    by_feature = codes_of(X, counts, edges, is_mixed, by_row)
    return Bins(counts, edges, is_mixed, np.asarray(is_mixed.any(axis=1))), by_feature, by_row


def sampled_rows(n_rows: int, most: int) -> Array | slice:
    return slice(None) if n_rows <= most else np.sort(np.arange(most) * 2654435761 % n_rows)


def column_blocks(X: Array, start: int, stop: int) -> Iterator[tuple[slice, Array]]:
    """Copies of a few columns at a time, as rows."""
    step = _BLOCK_VALUES // len(X)
    for block in (slice(at, min(at + step, stop)) for at in range(start, stop, step)):
        columns = np.empty((block.stop - block.start, len(X)), X.dtype)
        for top in range(0, len(X), 8 * _TILE_ROWS):  # tiles stay in the cache
            columns[:, top : top + 8 * _TILE_ROWS] = X[top : top + 8 * _TILE_ROWS, block].T
        yield block, columns


def codes_of(
    X: Array,
    counts: Array,
    edges: Array,
    is_mixed: Array | None = None,
    by_row: Array | None = None,
) -> Array:
    """By feature and row. This also fills the last two, if they are given."""
    codes = np.empty(X.shape[::-1], np.uint8)
    map_spans(
        lambda a, b: _encode(X, a, b, counts, edges, is_mixed, codes, by_row, np.empty(_FAN)),
        len(X),
        4.0 * X.shape[1],
        _TILE_ROWS,
    )
    return codes


@kernel
def _choose_edges(columns: Array, is_whole: bool, edges: Array, counts: Array) -> None:
    """Each row of `columns` is sorted. Unless they are whole, leave room for the unseen."""
    for j in range(len(columns)):
        values, n_present, n_distinct = columns[j], 0, 0
        for i in range(len(values)):
            n_present += values[i] == values[i]
            n_distinct += values[i] > values[max(i - 1, 0)]
        # The last code is for missing values, unless there are none and no bin need be mixed.
        is_exact = n_present == len(values) and n_distinct < N_CODES
        n_free = N_CODES - (not is_exact) if is_whole else N_CODES - 2
        count = start = 0
        while start < n_present:
            quota = 1 if n_distinct < n_free else (n_present - start) // (n_free - count)
            last = start + max(quota, 1) - 1
            # A value that could fill a bin alone gets one.
            if values[start] < values[last] == values[min(last + quota, n_present - 1)]:
                while count + 1 < n_free and values[last] == values[last + 1]:
                    last -= 1
            # Rare values that the sample lacks are kept out of a full bin, if there is room.
            is_full = values[start] == values[min(start + n_present // 128, n_present - 1)]
            if is_full and not is_whole and count + 2 < n_free != n_distinct + 1:
                edges[j, count] = np.nextafter(np.float64(values[start]), -np.inf)
                count = count + 1
                n_distinct += 1
            edges[j, count], count, start = values[last], count + 1, last + 1
            while start < n_present and values[start] == values[last]:
                start += 1
        if not is_whole:
            edges[j, count], count = np.inf, count + 1
        counts[j] = count


@kernel
def _encode(
    X: Array,
    start: int,
    stop: int,
    counts: Array,
    edges: Array,
    is_mixed: Array | None,
    by_feature: Array,
    by_row: Array | None,
    spare: Array,
) -> None:
    for top in range(start, stop, _TILE_ROWS):
        tile = X[top : min(top + _TILE_ROWS, stop)]
        for j in range(X.shape[1]):
            own, places = edges[j], by_feature[j, top:]
            for k in range(_FAN):
                spare[k] = own[k * _FAN + _FAN - 1]
            for i in range(len(tile)):
                value = tile[i, j]
                first = _FAN * simd.lowest_bit(
                    simd.lanes_not_above(value, simd.load(spare, 0, _FAN))
                )
                code = first + simd.lowest_bit(
                    simd.lanes_not_above(value, simd.load(own, first, _FAN))
                )
                places[i] = code
                if value != value:
                    places[i] = counts[j]
                elif is_mixed is not None:  # noqa: SIM102, as this test is decided at compile time
                    if (own[code] != value) & (not is_mixed[j, code]):
                        is_mixed[j, code] = True
                if by_row is not None:
                    by_row[top + i, j] = places[i]


@inline
def bin_of(edges: Array, value: float) -> int:
    """The first bin whose edge is not below a value."""
    code, step = 0, N_CODES // 2
    while step:
        code, step = code + step * (edges[code + step - 1] < value), step >> 1
    return code
