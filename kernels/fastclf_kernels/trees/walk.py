"""Prediction: walking rows down stored trees.

A *walker* is one row in one tree. Many take a step together, so that none waits for its own loads,
and none needs a branch. A walker's state is its split, with the number of leaves that it has passed
in the upper half, and the sign bit set once it has reached one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, inline, int64, kernel, map_spans
from fastclf_kernels.runtime.arrays import Csr, as_csr
from fastclf_kernels.trees.layout import (
    FLAG_BITS,
    IS_CATEGORICAL,
    IS_MIXED,
    MISSING_GOES_LEFT,
    Grove,
)
from fastclf_kernels.trees.nodes import Record

_WALKERS = 512  # that step together
_BLOCK_BYTES = 128 << 10  # of rows that go down one tree after another
_BLOCK_STATES = 1 << 18
_WALK_NS = 30
_LOW_HALF, _MOVING = 2**32 - 1, 2**63 - 1
_STRIDE = 4  # steps between one thinning of the walkers and the next


class _Routes(NamedTuple):
    splits: Array
    roots: Array
    masks: Array | None
    mask_starts: Array


def mean_values(grove: Grove, X: Matrix) -> Array:
    """The mean of the trees' predictions, by row and by output and class."""
    totals = np.zeros((X.shape[0], grove.shape[0] * grove.shape[1]))

    def finish(start: int, states: Array) -> None:
        add_values(grove, states, totals[start : start + states.shape[1]], grove.n_trees)

    _in_blocks(grove, X, finish)
    return totals


def likeliest_classes(grove: Grove, X: Matrix) -> Array:
    """By row and output, the first class of the highest mean probability."""
    (n_outputs, n_classes), width = grove.shape, grove.shape[0] * grove.shape[1]
    classes = np.empty((X.shape[0], n_outputs), np.intp)

    def finish(start: int, states: Array) -> None:
        totals = np.zeros((states.shape[1], width))
        add_values(grove, states, totals, grove.n_trees)
        totals.reshape(-1, n_outputs, n_classes).argmax(2, classes[start : start + len(totals)])

    _in_blocks(grove, X, finish)
    return classes


def leaf_numbers(grove: Grove, X: Matrix) -> Array:
    """By row and tree, the leaf's number among its tree's nodes."""
    numbers = np.empty((X.shape[0], grove.n_trees), np.intp)
    firsts = 2 * grove.roots[:-1].astype(np.intp) + np.arange(grove.n_trees)

    def finish(start: int, states: Array) -> None:
        block = numbers[start : start + states.shape[1]]
        np.subtract(((states >> 32) + (states & _LOW_HALF)).T, firsts, out=block)

    _in_blocks(grove, X, finish)
    return numbers


def _in_blocks(grove: Grove, X: Matrix, finish: Callable[[int, Array], None]) -> None:
    n_trees = grove.n_trees

    def task(start: int, stop: int) -> None:
        for at in range(start, stop, size):
            finish(at, final_states(grove, X, np.arange(at, min(at + size, stop))))

    size = max(_BLOCK_STATES // max(n_trees, 16, grove.shape[0] * grove.shape[1]), 1)
    map_spans(task, X.shape[0], _WALK_NS * n_trees)


def final_states(grove: Grove, X: Matrix, rows: Array) -> Array:
    """By tree, the state in which each of some rows of `X` ends."""
    routes, states = (
        _Routes(
            grove.splits, grove.roots, grove.masks if len(grove.masks) else None, grove.mask_starts
        ),
        np.empty(grove.n_trees * len(rows), np.int64),
    )
    size = min(_BLOCK_BYTES // (X.shape[1] * X.dtype.itemsize) + 1, len(rows))
    if isinstance(X, np.ndarray):
        size = max(size, _WALKERS // 4)
        _walk_dense(routes, X, rows, size, states, np.empty((3, size + _WALKERS), np.int64))
    else:
        block, walkers = (
            np.zeros((size, X.shape[1]), X.dtype),
            np.empty((3, size + _WALKERS), np.int64),
        )
        _walk_sparse(routes, as_csr(X), rows, block, np.arange(size), states, walkers)
    return states.reshape(grove.n_trees, -1)


def add_values(grove: Grove, states: Array, totals: Array, divisor: int = 1) -> None:
    """Add the trees' predictions to the totals in order, and divide those."""
    if grove.lists_classes:
        _add_shares(
            grove.sole, grove.starts, grove.classes, grove.amounts, grove.weights, states, totals
        )
    else:
        _add_rows(grove.values, states, totals)
    if divisor > 1:
        totals /= divisor


@kernel
def _walk_dense(
    routes: _Routes, X: Array, rows: Array, size: int, states: Array, walkers: Array
) -> None:
    for start in range(0, len(rows), size):
        _walk(routes, X, rows[start : start + size], start, states, walkers)


@kernel
def _walk_sparse(
    routes: _Routes, X: Csr, rows: Array, block: Array, places: Array, states: Array, walkers: Array
) -> None:
    """Spread a few rows at a time over a block of zeros."""
    for start in range(0, len(rows), len(block)):
        count = min(len(block), len(rows) - start)
        for i in range(count):
            for e in range(X.indptr[rows[start + i]], X.indptr[rows[start + i] + 1]):
                block[i, X.indices[e]] += X.data[e]
        _walk(routes, block, places[:count], start, states, walkers)
        for i in range(count):
            for e in range(X.indptr[rows[start + i]], X.indptr[rows[start + i] + 1]):
                block[i, X.indices[e]] = 0


@inline
def _walk(
    routes: _Routes, X: Array, rows: Array, column: int, states: Array, walkers: Array
) -> None:
    """Fill `states`, which is by tree and row, from `column` on."""
    splits, roots, masks, mask_starts = routes
    own_states, own_rows, places = walkers[0], walkers[1], walkers[2]
    n_trees, count = len(roots) - 1, 0
    n_columns = len(states) // n_trees
    for tree in range(n_trees):
        root, first = int64(roots[tree]), tree * n_columns + column
        for i in range(len(rows)):
            states[first + i] = own_states[count + i] = root + tree << 32 | root
            own_rows[count + i], places[count + i] = rows[i], first + i
        count += len(rows) * (root < roots[tree + 1])
        while count >= _WALKERS // 4 or (count > 0 and tree == n_trees - 1):
            for _ in range(_STRIDE):
                for w in range(count):
                    state = own_states[w]
                    is_moving = ~state >> 63  # all ones, or 0
                    split = splits[state & _LOW_HALF & is_moving]
                    value = X[own_rows[w], split.test >> FLAG_BITS]
                    side = _side(split, value, masks, mask_starts, places[w] // n_columns)
                    step = (split.jump * (2**32 + 1) - 1 & -side) + 1
                    own_states[w] = state + ((step | int64(split.test) >> side << 63) & is_moving)
            n_active, count = count, 0
            for w in range(n_active):
                state, place = own_states[w], places[w]
                states[place] = state & _MOVING
                own_states[count], own_rows[count], places[count] = state, own_rows[w], place
                count += state >= 0


@inline
def _side(split: Record, value: float, masks: Array | None, mask_starts: Array, tree: int) -> int:
    """1 for the right."""
    if value != value:
        return int64(not split.test & MISSING_GOES_LEFT)
    if masks is not None:  # noqa: SIM102, as this test is decided at compile time
        if split.test & IS_CATEGORICAL:
            mask = masks[mask_starts[tree] + int64(split.threshold) + (int64(value) >> 3)]
            return int64(~mask >> (int64(value) & 7) & 1)
    return int64(value > split.threshold)


@kernel
def _add_shares(
    sole: Array,
    starts: Array,
    classes: Array,
    amounts: Array,
    weights: Array,
    states: Array,
    totals: Array,
) -> None:
    for tree in range(len(states)):
        for i in range(len(totals)):
            leaf = states[tree, i] >> 32
            if sole[leaf] != IS_MIXED:
                totals[i, sole[leaf]] += 1.0
                continue
            for e in range(starts[leaf], starts[leaf + 1]):
                totals[i, classes[e]] += np.float64(amounts[e]) / weights[leaf]


@kernel
def _add_rows(values: Array, states: Array, totals: Array) -> None:
    for k in range(totals.shape[1]):
        for tree in range(len(states)):
            for i in range(len(totals)):
                totals[i, k] += values[states[tree, i] >> 32, k]
