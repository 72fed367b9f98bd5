"""Histograms, their running sums, and the choice of the best among those.

A *step* sums the rows on the left of one candidate split: their count, and `width` lanes whose
meaning the targets decide. A *ladder* is a base step, then one step for each bin that has rows.
All ladders of a search lie end to end in one pool.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, aligned_zeros, inline, int64, simd
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.trees.nodes import N_CODES, Record, beats, gain_to_beat, offer

LANES = 4
BATCH = 4  # histograms fill together, so that a run of equal codes does not wait on one sum
STRIDE = N_CODES + 4  # between histograms; not a power of two, which would alias in the cache
STASHED_STEPS = 16 * N_CODES
POOL_STEPS = STASHED_STEPS + 32 * STRIDE  # and room for a batch, and for the deepest zoom
_TINY = 1e-300


class Lanes(NamedTuple):
    """What the lanes of a step mean at the current node."""

    totals: Array
    weighing: Array  # its product with a step is that step's weight
    shares: Array  # what a unit of weight holds on average
    steepnesses: Array


class Pool(NamedTuple):
    cells: Array  # by histogram, bin and lane; all 0 between uses
    tallies: Array  # the rows in each bin
    sums: Array  # by step and lane
    counts: Array
    weights: Array
    squares: Array  # of the lanes' excess over their shares
    scores: Array
    bins: Array
    lanes: Lanes


def new_pool(width: int, has_ladders: bool) -> Pool:
    n_cells, n_steps = (BATCH * STRIDE, POOL_STEPS) if has_ladders else (0, 1)
    cells, sums = (aligned_zeros((n * width,)) for n in (n_cells, n_steps))
    tallies = np.zeros(n_cells, np.uint32)
    bins = np.zeros(n_steps, np.uint8)
    counts, weights, squares, scores = np.zeros((4, n_steps))
    return Pool(
        cells, tallies, sums, counts, weights, squares, scores, bins, Lanes(*np.zeros((4, width)))
    )


@inline
def climb(pool: Pool, width: int, histogram: int, n_bins: int, base: int) -> int:
    """Empty a histogram into the steps that follow `base`. Returns where they stop."""
    origin, stop, count = histogram * STRIDE, base + 1, pool.counts[base]
    for first in range(0, n_bins, 64):
        bits = simd.unequal_bits(pool.tallies, origin + first, 0)
        while bits:
            code = first + simd.lowest_bit(bits)
            count += pool.tallies[origin + code]
            pool.tallies[origin + code] = 0
            pool.counts[stop], pool.bins[stop] = count, code
            bits, stop = bits & bits - 1, stop + 1
    for lane in range(0, width, LANES):
        running = simd.load(pool.sums, base * width + lane, LANES)
        for step in range(base + 1, stop):
            cell = (origin + pool.bins[step]) * width + lane
            running += simd.load(pool.cells, cell, LANES)
            simd.store(pool.cells, cell, simd.spread(0.0, 1, LANES))
            simd.store(pool.sums, step * width + lane, running)
    return stop


@inline
def combine(pool: Pool, width: int, target: int, first: int, second: int, factor: float) -> None:
    """Set step `target` to `first + factor * second`. Step 0 is always empty."""
    for lane in range(0, width, LANES):
        added = factor * simd.load(pool.sums, second * width + lane, LANES)
        total = simd.load(pool.sums, first * width + lane, LANES) + added
        simd.store(pool.sums, target * width + lane, total)
    pool.counts[target] = pool.counts[first] + factor * pool.counts[second]
    pool.weights[target] = pool.weights[first] + factor * pool.weights[second]
    pool.bins[target], pool.squares[target] = pool.bins[first], np.inf


@inline
def four_steps(pool: Pool, width: int, step: int, lane: int) -> Block:
    return simd.load_rows(pool.sums, step * width + lane, width, LANES, LANES)


@inline
def balance(weight: Block, total: float) -> Block:
    """1 / (1 / left weight + 1 / right weight), which divides the squares in a gain."""
    return max(weight * (total - weight) * (1 / total), _TINY)


@inline
def scan(targets: Any, pool: Pool, search: Record, node: Record, base: int, stop: int) -> int:
    """Offer each step of the topmost ladder that could win. Returns the one that did, or 0."""
    search.varies |= (stop > base + 1) & (pool.counts[base + 1] < search.n_rows)
    top, winner = _score(pool, search, node.weight, base, stop), 0
    if top > gain_to_beat(search, node):
        leader = base + 1
        while pool.scores[leader] != top:
            leader += 1
        bar = gain_to_beat(search, node)
        for turn in range(base, stop):
            step = leader if turn == base else turn  # going first, it rules out most others
            score, weight = pool.scores[step], pool.weights[step]
            if score > bar and beats(search, node, score, weight):
                pool.scores[step] = -np.inf
                sums = pool.sums[int64(step) * search.width :]
                if offer_sums(targets, sums, weight, pool.lanes, search, node):
                    winner, bar = int64(step), gain_to_beat(search, node)
    return winner


@inline
def offer_sums(
    targets: Any, sums: Array, weight: float, lanes: Lanes, search: Record, node: Record
) -> bool:
    """`offer` the split whose left side has these sums."""
    left = search.origin + sums[1] / weight
    right = search.origin + (lanes.totals[1] - sums[1]) / (node.weight - weight)
    return offer(search, node, targets.gain(sums, weight, lanes, search, node), weight, left, right)


@inline
def _score(pool: Pool, search: Record, total: float, base: int, stop: int) -> float:
    """Weigh each step, and bound its gain by the criterion's quadratic. Returns the highest."""
    width = search.width
    lanes = pool.lanes
    top = simd.spread(-np.inf, 1, LANES)
    n_rows, too_few = search.n_rows, search.min_rows - 1
    simd.store(pool.counts, stop, simd.spread(0.0, 1, LANES))
    for step in range(base + 1, stop, LANES):
        weights = squares = simd.spread(0.0, LANES, LANES)
        for lane in range(0, width, LANES):
            weighing = simd.load(lanes.weighing, lane, LANES)
            weights = simd.fma(four_steps(pool, width, step, lane), weighing, weights)
        weight = simd.row_totals(weights)
        simd.store(pool.weights, step, weight)
        column = simd.load_rows(pool.weights, step, 1, LANES, 1)
        for lane in range(0, width, LANES):
            shares = -simd.load(lanes.shares, lane, LANES)
            excess = simd.fma(column, shares, four_steps(pool, width, step, lane))
            squares = simd.fma(excess * simd.load(lanes.steepnesses, lane, LANES), excess, squares)
        counts = simd.load(pool.counts, step, LANES)
        simd.store(pool.squares, step, simd.row_totals(squares))
        scores = simd.row_totals(squares) / balance(weight, total)
        scores = simd.where(min(counts, n_rows - counts) - too_few, scores, -np.inf)
        simd.store(pool.scores, step, scores)
        top = max(top, scores)
    highest: float = simd.largest(top)
    return highest
