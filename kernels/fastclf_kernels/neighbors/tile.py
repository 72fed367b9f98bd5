"""Brute force: a tile of scores lives and dies in registers, and only survivors are measured.

Training rows are packed a few megabytes at a time, so there is no second copy of the data. A
*panel* holds WIDTH rows feature by feature, and ends with their half squared norms.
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
    int64,
    kernel,
    map_spans,
    round_up,
    simd,
    uint64,
)

# The scores take three quarters of the registers; one step's operands take the rest.
HEIGHT, WIDTH = 6, simd.FLOATS * simd.REGISTERS // 8
PRODUCT_NS = 0.17 / simd.FLOATS  # the cost of one feature of one pair
_PACKED_BYTES = 8 << 20  # of training rows, or of queries, at a time
_CACHED_BYTES = 128 << 10  # of panels, which every tile of queries passes before they leave L2


class _Queries(NamedTuple):
    first: int
    negated: Array  # float32 coordinates times -1, by tile, then feature as listed, then query
    features: Array  # for each tile, those that its scores depend on
    n_features: Array
    norms: Array  # in the frame, before any projection
    half_squares: Array  # of `negated`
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


def _prepare(X: Array, first: int, screen: Screen, basis: Array | None) -> _Queries:
    padded, depth = round_up(len(X), HEIGHT), X.shape[1] if basis is None else basis.shape[1]
    negated = np.empty((padded // HEIGHT, depth, HEIGHT), np.float32)
    features, n_features = np.empty(negated.shape[:2], np.uint32), np.empty(len(negated), np.int64)
    norms, half_squares = np.empty((2, len(X)))

    def prepare(start: int, stop: int) -> None:
        moved = in_frame(X[start:stop], screen.frame)
        norms[start:stop] = np.sqrt(np.einsum("ij,ij->i", moved, moved, dtype=np.float64))
        moved = moved if basis is None else moved @ basis
        tiles = slice(start // HEIGHT, None)
        skips_zeros = isinstance(screen, ProductScreen)
        _pack_queries(moved, skips_zeros, negated[tiles], features[tiles], n_features[tiles])
        half_squares[start:stop] = np.einsum("ij,ij->i", moved, moved, dtype=np.float64) / 2

    map_spans(prepare, len(X), 4.0 * X.shape[1], multiple=HEIGHT)
    limits = np.full(padded, -np.inf, np.float32)
    return _Queries(first, negated, features, n_features, norms, half_squares, limits)


def _search_batch(
    pairs: DensePairs, screen: Screen, basis: Array | None, queries: _Queries, found: Collector
) -> None:
    (n_rows, n_features), depth = pairs.rows.shape, queries.negated.shape[1]
    n_panels = -(-n_rows // WIDTH)
    panel_bytes = 4 * WIDTH * (depth + 1)
    per_chunk = min(n_panels, _PACKED_BYTES // panel_bytes + 1)
    panels = aligned_zeros((per_chunk, depth + 1, WIDTH), np.float32)
    # On sorted data each row would beat the last, and all would be measured. So jump about.
    origins = _scattered(n_panels) * WIDTH

    def pack(start: int, stop: int) -> None:
        step = _CACHED_BYTES // (WIDTH * n_features) + 1
        for at in range(start, stop, step):
            part = slice(at, min(at + step, stop))
            moved = np.empty((len(chunk[part]) * WIDTH, n_features), np.float32)
            _gather_panels(pairs.rows, chunk[part], screen.frame, moved)
            _transpose_panels(moved if basis is None else moved @ basis, panels[part])

    def sweep(start: int, stop: int) -> None:
        scores = np.empty((HEIGHT, WIDTH), np.float32)
        group = _CACHED_BYTES // panel_bytes + 1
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
def _pack_queries(
    moved: Array, skips_zeros: bool, negated: Array, features: Array, n_features: Array
) -> None:
    """A feature that is 0 in a whole tile, as most one-hot ones are, adds nothing to a product."""
    for t in range((len(moved) + HEIGHT - 1) // HEIGHT):
        count = 0
        for j in range(moved.shape[1]):
            is_needed = not skips_zeros
            for lane in range(HEIGHT):
                negated[t, count, lane] = -moved[min(t * HEIGHT + lane, len(moved) - 1), j]
                is_needed |= negated[t, count, lane] != 0
            features[t, count] = j
            count += is_needed
        n_features[t] = count


@kernel
def _set_limits(screen: Screen, queries: _Queries, found: Collector) -> None:
    for at in range(len(queries.norms)):
        _set_limit(screen, queries, at, found)


@inline
def _set_limit(screen: Screen, queries: _Queries, at: int, found: Collector) -> None:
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
    queries: _Queries,
    panels: Array,
    origins: Array,
    group: int,
    scores: Array,
    found: Collector,
    start: int,
    stop: int,
) -> None:
    depth = queries.negated.shape[1]
    for first in range(0, len(origins), group):
        for top in range(start, stop, HEIGHT):
            t = uint64(top // HEIGHT)
            for p in range(first, min(first + group, len(origins))):
                panel = p * (depth + 1) * WIDTH
                half_squares = simd.load(panels, panel + depth * WIDTH, WIDTH)
                tile = simd.spread(screen.first_score(half_squares), HEIGHT, WIDTH)
                for at in range(queries.n_features[t]):
                    column = simd.load_rows(
                        queries.negated, top * depth + at * HEIGHT, 1, HEIGHT, 1
                    )
                    row = simd.load(panels, panel + int64(queries.features[t, at]) * WIDTH, WIDTH)
                    tile = screen.next_score(tile, column, row)
                if simd.lanes_not_above(tile, simd.load_rows(queries.limits, top, 1, HEIGHT, 1)):
                    simd.store_rows(scores, 0, WIDTH, tile)
                    _measure_survivors(pairs, screen, queries, scores, top, origins[p], found)


@inline
def _measure_survivors(
    pairs: DensePairs,
    screen: Screen,
    queries: _Queries,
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
