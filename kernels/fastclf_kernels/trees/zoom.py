"""Finding the splits inside bins that hold several values.

Only a bin whose bound beats the best split is opened. Its rows are spread over finer bins, by the
leading bits in which their values differ, and those are scanned and bounded in turn.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, int64, simd, uint64
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.trees.ladder import (
    LANES,
    POOL_STEPS,
    Pool,
    balance,
    climb,
    combine,
    four_steps,
    scan,
)
from fastclf_kernels.trees.nodes import N_CODES, Record, beats, gain_to_beat
from fastclf_kernels.trees.rows import file_entry
from fastclf_kernels.trees.space import Space

_FEWEST_BINS = 64  # each level then settles 5 bits of 64 or more, which bounds the pool
_MAGNITUDE = 2**63 - 1


class Lens(NamedTuple):
    opened: Array  # a stack of (step, the top of the pool when it was opened)
    positions: Array
    keys: Array
    all_mixed: Array


def new_lens(n_rows: int) -> Lens:
    copies = np.empty(n_rows, np.int32), np.empty(n_rows, np.int64)
    return Lens(np.empty((POOL_STEPS, 2), np.int64), *copies, np.ones(N_CODES, bool))


@inline
def zoom(
    lens: Lens,
    features: Any,
    targets: Any,
    space: Space,
    node: Record,
    rows: Array,
    base: int,
    stop: int,
) -> None:
    """Search inside the bins of a scanned ladder. A step's rows are filed at its own counts."""
    search, _, pool, entries = space
    is_mixed, top = features.bins.is_mixed[search.feature], search.top
    width = search.width
    n_open = low = shift = start = end = 0
    while True:
        n_before = n_open
        n_open = _open(lens, pool, entries.cursors, is_mixed, search, node, base, stop, top, n_open)
        if n_open > n_before:
            if end == 0:
                features.collect(search.feature, rows, entries, lens.positions)
            for e in range(start, end):
                code = int64(uint64(lens.keys[e] - low) >> uint64(shift))
                if entries.cursors[code] >= 0:
                    file_entry(entries, code, lens.positions[e], _from_key(lens.keys[e]))
            for at in range(n_before, n_open):
                entries.cursors[pool.bins[lens.opened[at, 0]]] = -1

        low = high = 0
        while low == high:  # until a bin is found that could still win, and has several values
            if n_open == 0:
                return
            n_open -= 1
            step, base = lens.opened[n_open, 0], lens.opened[n_open, 1]
            if beats(search, node, pool.scores[step], pool.weights[step - 1]):
                start = int64(pool.counts[step - 1])
                end = int64(pool.counts[step])
                low, high = _MAGNITUDE, -_MAGNITUDE
                for e in range(start, end):
                    key = lens.keys[e] = _to_key(entries.values[e])
                    lens.positions[e] = entries.positions[e]
                    low = min(low, key)
                    high = max(high, key)

        n_bins = N_CODES if end - start > 8 * _FEWEST_BINS else _FEWEST_BINS
        shift = max(simd.bit_length(high - low) - simd.bit_length(n_bins - 1), 0)
        for output in range(search.n_outputs):
            for e in range(start, end):
                code = int64(uint64(lens.keys[e] - low) >> uint64(shift))
                pool.tallies[code] += output == 0
                targets.deposit(
                    pool.cells, code * width, targets.contribution(output, lens.positions[e])
                )
        combine(pool, search.width, base, step - 1, 0, 0.0)
        top = stop = climb(pool, search.width, 0, n_bins, base)
        winner = scan(targets, pool, search, node, base, stop - 1)
        is_mixed = lens.all_mixed
        if winner:
            node.threshold = _from_key(low + (pool.bins[winner] + 1 << shift) - 1)
        # The last step repeats one that has been tried, so the scan stopped short, and wrote on it.
        pool.counts[stop - 1], pool.weights[stop - 1] = pool.counts[step], pool.weights[step]
        pool.squares[stop - 1] = np.inf


@inline
def _open(
    lens: Lens,
    pool: Pool,
    cursors: Array,
    is_mixed: Array,
    search: Record,
    node: Record,
    base: int,
    stop: int,
    top: int,
    n_open: int,
) -> int:
    """Push the steps whose bins could hide a winner, and ask for their rows."""
    bar = gain_to_beat(search, node)
    total = node.weight
    longest = math.sqrt(search.reach)
    for first in range(base + 1, stop, LANES):
        bounds = _rough_bounds(pool, search, total, longest, first)
        bits = ~simd.lanes_not_above(bounds, bar) & (1 << min(stop - first, LANES)) - 1
        if bits:
            bounds = min(bounds, _close_bounds(pool, search, total, first))
            bits &= ~simd.lanes_not_above(bounds, bar)
            simd.store(pool.scores, first, bounds)
        while bits:
            step, bits = first + simd.lowest_bit(bits), bits & bits - 1
            if is_mixed[pool.bins[step]]:
                cursors[pool.bins[step]] = pool.counts[step - 1]
                lens.opened[n_open, 0], lens.opened[n_open, 1], n_open = step, top, n_open + 1
    return n_open


@inline
def _rough_bounds(pool: Pool, search: Record, total: float, longest: float, first: int) -> Block:
    """The most that a split inside each of four bins can gain, from the `longest` residual.

    The excess on the left lies within half a bin's weight of residuals from one end of the bin.
    That says nothing beside an empty side, whose excess is no more than its own weight of
    residuals.
    """
    low = simd.load(pool.weights, first - 1, LANES)
    high = simd.load(pool.weights, first, LANES)
    at_ends = max(simd.load(pool.squares, first - 1, LANES), simd.load(pool.squares, first, LANES))
    excess = simd.fma(high - low, longest / 2, math.sqrt(at_ends))
    lighter = max(min(high, total - low), 0.0)
    bounds = min(
        excess * excess / min(balance(low, total), balance(high, total)),
        search.reach * total * lighter / max(total - lighter, 1e-300),
    )
    fewest = max(simd.load(pool.counts, first - 1, LANES) + 1.0, search.min_rows)
    most = min(simd.load(pool.counts, first, LANES) - 1.0, search.n_rows - search.min_rows)
    return simd.where(most - fewest + 1.0, bounds, -np.inf)


@inline
def _close_bounds(pool: Pool, search: Record, total: float, first: int) -> Block:
    """The same, from what the bins hold.

    Across a bin, a lane's excess moves from d0 to d1, and by `travel` in all. So it is never larger
    than (|d0 + d1| + travel) / 2.
    """
    width, lanes, spread = search.width, pool.lanes, search.spread_lane
    before = simd.load_rows(pool.weights, first - 1, 1, LANES, 1)
    after = simd.load_rows(pool.weights, first, 1, LANES, 1)
    squares = simd.spread(0.0, LANES, LANES)
    for lane in range(0, width, LANES):
        shares = simd.load(lanes.shares, lane, LANES)
        ends = four_steps(pool, width, first - 1, lane) + four_steps(pool, width, first, lane)
        inside = four_steps(pool, width, first, lane + spread)
        inside -= four_steps(pool, width, first - 1, lane + spread)
        travel = simd.fma(inside, 1.0 - 2.0 * shares, shares * (after - before))
        most = abs(simd.fma(before + after, -shares, ends)) + travel
        squares = simd.fma(most * simd.load(lanes.steepnesses, lane, LANES), most, squares)
    low = simd.load(pool.weights, first - 1, LANES)
    high = simd.load(pool.weights, first, LANES)
    return 0.25 * simd.row_totals(squares) / min(balance(low, total), balance(high, total))


@inline
def _to_key(value: float) -> int:
    """An integer that orders as the value does."""
    bits: int = np.float64(value).view(np.int64)  # type: ignore[assignment]
    return bits if bits >= 0 else -(bits & _MAGNITUDE)


@inline
def _from_key(key: int) -> float:
    size: float = np.int64(abs(key)).view(np.float64)
    return size if key >= 0 else -size
