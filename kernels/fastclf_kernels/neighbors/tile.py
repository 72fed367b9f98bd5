"""Brute force: a tile of scores lives and dies in registers, and only survivors are measured.

Training rows are packed a few megabytes at a time, so there is no second copy of the data. A
panel ends with its rows' half squared norms.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclf_kernels.neighbors.collectors import Collector
from fastclf_kernels.neighbors.metrics import Euclidean
from fastclf_kernels.neighbors.pairs import DensePairs
from fastclf_kernels.neighbors.screens import (
    EPSILON,
    Frame,
    GapScreen,
    ProductScreen,
    Screen,
    summation_error,
)
from fastclf_kernels.runtime import (
    Array,
    aligned_zeros,
    inline,
    kernel,
    map_spans,
    round_up,
    simd,
)
from fastclf_kernels.tile import (
    CACHED_BYTES,
    HEIGHT,
    Queries,
    empty_queries,
    fold_panel,
    pack_queries,
    strip_width,
)

WIDTH = strip_width(np.float32)
PRODUCT_NS = 0.17 / simd.FLOATS  # the cost of one feature of one pair
_PACKED_BYTES = 8 << 20  # of training rows, or of queries, at a time


class _Batch(NamedTuple):
    first: int
    packed: Queries
    norms: Array  # in the frame, before any projection
    half_squares: Array  # of the packed coordinates
    limits: Array  # float32; padding has -inf


def search(pairs: DensePairs, frame: Frame, basis: Array | None, found: Collector) -> None:
    """Search all rows. With an orthonormal `basis`, screen their projections onto its columns."""
    n_features = pairs.rows.shape[1]
    depth = n_features if basis is None else basis.shape[1]
    if basis is not None:  # each coordinate is a float32 dot product with a rounded unit vector
        drift = frame.drift + math.sqrt(depth) * (summation_error(n_features) + EPSILON)
        frame = frame._replace(drift=drift)
    kind = ProductScreen if isinstance(pairs.metric, Euclidean) else GapScreen
    screen = kind(frame, pairs.metric, summation_error(depth))

    batch = round_up(_PACKED_BYTES // (4 * depth) + 1, HEIGHT)
    for first in range(0, len(pairs.queries), batch):
        queries = _prepare(pairs.queries[first : first + batch], first, screen, basis)
        _set_limits(screen, queries, found)
        _search_batch(pairs, screen, basis, queries, found)


def in_frame(X: Array, frame: Frame) -> Array:
    coordinates = np.empty(X.shape, np.float32)
    _move_to_frame(X, frame, coordinates)
    return coordinates


def needed_features(queries: Array, frame: Frame) -> int:
    """About how many features a tile of these queries has that are not all 0."""
    return int(np.count_nonzero(in_frame(queries[:HEIGHT], frame).any(axis=0)))


def _prepare(X: Array, first: int, screen: Screen, basis: Array | None) -> _Batch:
    padded = round_up(len(X), HEIGHT)
    depth = X.shape[1] if basis is None else basis.shape[1]
    packed = empty_queries(len(X), depth, np.float32)
    norms, half_squares = np.empty((2, len(X)))

    def prepare(start: int, stop: int) -> None:
        moved = in_frame(X[start:stop], screen.frame)
        norms[start:stop] = np.sqrt(np.einsum("ij,ij->i", moved, moved, dtype=np.float64))
        moved = moved if basis is None else moved @ basis
        pack_queries(moved, isinstance(screen, ProductScreen), packed, start // HEIGHT)
        half_squares[start:stop] = np.einsum("ij,ij->i", moved, moved, dtype=np.float64) / 2

    map_spans(prepare, len(X), 4.0 * X.shape[1], multiple=HEIGHT)
    limits = np.full(padded, -np.inf, np.float32)
    return _Batch(first, packed, norms, half_squares, limits)


def _search_batch(
    pairs: DensePairs, screen: Screen, basis: Array | None, queries: _Batch, found: Collector
) -> None:
    (n_rows, n_features), depth = pairs.rows.shape, queries.packed.negated.shape[1]
    n_panels = -(-n_rows // WIDTH)
    panel_bytes = 4 * WIDTH * (depth + 1)
    per_chunk = min(n_panels, _PACKED_BYTES // panel_bytes + 1)
    panels = aligned_zeros((per_chunk, depth + 1, WIDTH), np.float32)
    # On sorted data each row would beat the last, and all would be measured. So jump about.
    origins = _scattered(n_panels) * WIDTH

    def pack(start: int, stop: int) -> None:
        step = CACHED_BYTES // (WIDTH * n_features) + 1
        for at in range(start, stop, step):
            part = slice(at, min(at + step, stop))
            moved = np.empty((len(chunk[part]) * WIDTH, n_features), np.float32)
            _gather_panels(pairs.rows, chunk[part], screen.frame, moved)
            _transpose_panels(moved if basis is None else moved @ basis, panels[part])

    def sweep(start: int, stop: int) -> None:
        scores = np.empty((HEIGHT, WIDTH), np.float32)
        group = CACHED_BYTES // panel_bytes + 1
        _sweep(pairs, screen, queries, panels, chunk, group, scores, found, start, stop)

    for first in range(0, n_panels, per_chunk):
        chunk = origins[first : first + per_chunk]
        map_spans(pack, len(chunk), 1.0 * WIDTH * n_features)
        query_ns = len(chunk) * WIDTH * (depth + 4) * PRODUCT_NS + 500
        map_spans(sweep, len(queries.norms), query_ns, multiple=HEIGHT, most=16)


def _scattered(count: int) -> Array:
    """A permutation of `range(count)` whose every prefix is spread evenly."""
    step = round(count * 0.618)
    while math.gcd(step, count) != 1:
        step += 1
    return np.arange(count) * step % count


@kernel
def _move_to_frame(X: Array, frame: Frame, moved: Array) -> None:
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            moved[i, j] = frame.coordinate(X, i, j)


@kernel
def _set_limits(screen: Screen, queries: _Batch, found: Collector) -> None:
    for at in range(len(queries.norms)):
        _set_limit(screen, queries, at, found)


@inline
def _set_limit(screen: Screen, queries: _Batch, at: int, found: Collector) -> None:
    horizon = found.horizon(queries.first + at)
    queries.limits[at] = screen.limit(horizon, queries.norms[at], queries.half_squares[at])


@kernel
def _gather_panels(X: Array, origins: Array, frame: Frame, moved: Array) -> None:
    for at in range(len(moved)):
        i = min(origins[at // WIDTH] + at % WIDTH, len(X) - 1)  # the last row pads the last panel
        for j in range(X.shape[1]):
            moved[at, j] = frame.coordinate(X, i, j)


@kernel
def _transpose_panels(moved: Array, panels: Array) -> None:
    depth = moved.shape[1]
    for p in range(len(panels)):
        for j in range(depth):
            for lane in range(WIDTH):
                panels[p, j, lane] = moved[p * WIDTH + lane, j]
        squares = simd.spread(0.0, 1, WIDTH)
        for j in range(depth):
            x = simd.widen(simd.load(panels, (p * (depth + 1) + j) * WIDTH, WIDTH))
            squares = simd.fma(x, x, squares)
        simd.store(panels, (p * (depth + 1) + depth) * WIDTH, squares * 0.5)


@kernel
def _sweep(
    pairs: DensePairs,
    screen: Screen,
    queries: _Batch,
    panels: Array,
    origins: Array,
    group: int,
    scores: Array,
    found: Collector,
    start: int,
    stop: int,
) -> None:
    depth = queries.packed.negated.shape[1]
    for first in range(0, len(origins), group):
        for top in range(start, stop, HEIGHT):
            for p in range(first, min(first + group, len(origins))):
                half_squares = simd.load(panels, (p * (depth + 1) + depth) * WIDTH, WIDTH)
                scored = screen.first_score(half_squares)
                tile = fold_panel(screen, scored, queries.packed, top // HEIGHT, panels, p)
                if simd.lanes_not_above(tile, simd.load_rows(queries.limits, top, 1, HEIGHT, 1)):
                    simd.store_rows(scores, 0, WIDTH, tile)
                    _measure_survivors(pairs, screen, queries, scores, top, origins[p], found)


@inline
def _measure_survivors(
    pairs: DensePairs,
    screen: Screen,
    queries: _Batch,
    scores: Array,
    top: int,
    origin: int,
    found: Collector,
) -> None:
    for at in range(top, min(top + HEIGHT, len(queries.norms))):
        q = queries.first + at
        row = simd.load(scores, (at - top) * WIDTH, WIDTH)
        survivors = simd.lanes_not_above(row, queries.limits[at])
        if survivors:
            while survivors:
                i = origin + simd.lowest_bit(survivors)
                survivors &= survivors - 1
                if i < len(pairs.rows):
                    found.offer(q, i, pairs.measure(q, i))
            _set_limit(screen, queries, at, found)
