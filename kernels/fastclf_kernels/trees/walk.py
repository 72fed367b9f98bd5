"""Prediction: walking rows down stored trees.

A *walker* is one row in one tree. Many take a step together, so that none waits for its own loads,
and none needs a branch. A walker's state is its split, with the number of leaves that it has passed
in the upper half, and the sign bit set once it has reached one.

If rows outnumber a tree's splits, they are instead *sifted*: each split divides a list of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, inline, int64, kernel, map_spans
from fastclf_kernels.runtime.arrays import Csr, as_csr
from fastclf_kernels.runtime.threads import thread_count
from fastclf_kernels.trees.layout import (
    FLAG_BITS,
    IS_CATEGORICAL,
    IS_MIXED,
    MISSING_GOES_LEFT,
    Grove,
    class_weights,
)
from fastclf_kernels.trees.nodes import Record, is_listed

_WALKERS = 512  # that step together
_BLOCK_BYTES = 128 << 10  # of rows that go down one tree after another
_BLOCK_STATES = 1 << 20
_SIFTED_BLOCKS = 16  # longer lists are worth the slower cache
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
    totals, grove = np.zeros((X.shape[0], grove.shape[0] * grove.shape[1])), _for_rows(grove, X)

    def finish(start: int, states: Array) -> None:
        add_values(grove, states, totals[start : start + states.shape[1]], grove.n_trees)

    _in_blocks(grove, X, finish)
    return totals


def summed_values(grove: Grove, X: Matrix, start: Array) -> Array:
    """By row and output. The trees take turns to add to each output, from its start."""
    totals = np.tile(start, (X.shape[0], 1))
    if grove.n_trees:
        _in_blocks(grove, X, lambda at, states: _add_in_turn(grove.values, states, totals[at:]))
    return totals


def summed_votes(grove: Grove, X: Matrix, weights: Array) -> Array:
    """By row and class, the weight of the trees that find it likeliest."""
    totals, classes = np.zeros((X.shape[0], grove.shape[1])), class_weights(grove).argmax(axis=1)
    _in_blocks(grove, X, lambda at, states: _add_votes(classes, weights, states, totals[at:]))
    return totals


def likeliest_classes(grove: Grove, X: Matrix) -> Array:
    """By row and output, the first class of the highest mean probability."""
    (n_outputs, n_classes), width = grove.shape, grove.shape[0] * grove.shape[1]
    classes, grove = np.empty((X.shape[0], n_outputs), np.intp), _for_rows(grove, X)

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


def _for_rows(grove: Grove, X: Matrix) -> Grove:
    """With a row of shares for each leaf, if leaves are mixed and the rows would repay that."""
    n_leaves, width = len(grove.weights), grove.shape[0] * grove.shape[1]
    is_mixed = len(grove.amounts) > 1.2 * n_leaves and 4 * len(grove.amounts) > n_leaves * width
    if not is_mixed or X.shape[0] * grove.n_trees < max(2 * n_leaves, 10_000):
        return grove
    return grove._replace(
        values=class_weights(grove) / grove.weights[:, None], starts=grove.starts[:0]
    )


def _in_blocks(grove: Grove, X: Matrix, finish: Callable[[int, Array], None]) -> None:
    n_trees = grove.n_trees

    def task(start: int, stop: int) -> None:
        for at in range(start, stop, size):
            finish(at, final_states(grove, X, np.arange(at, min(at + size, stop))))

    size = max(_BLOCK_STATES // max(n_trees, 32, grove.shape[0] * grove.shape[1]), 1)
    map_spans(
        task, X.shape[0], _WALK_NS * n_trees, most=min(max(X.shape[0] // 4096, thread_count()), 32)
    )


def final_states(grove: Grove, X: Matrix, rows: Array) -> Array:
    """By tree, the state in which each of some rows of `X` ends."""
    routes, states = (
        _Routes(
            grove.splits, grove.roots, grove.masks if len(grove.masks) else None, grove.mask_starts
        ),
        np.empty(grove.n_trees * len(rows), np.int64),
    )
    size = min(_BLOCK_BYTES // (X.shape[1] * X.dtype.itemsize) + 1, len(rows))
    sifted = min(max(_SIFTED_BLOCKS * size, _WALKERS), len(rows))
    if isinstance(X, np.ndarray) and sifted >= max(_WALKERS, len(grove.splits) / grove.n_trees):
        space = [np.empty(shape, np.int64) for shape in ((2, sifted), sifted, (sifted + 1, 4))]
        _sift(routes, X, rows, states, *space)
    elif isinstance(X, np.ndarray):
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
def _sift(
    routes: _Routes, X: Array, rows: Array, states: Array, lists: Array, sides: Array, stack: Array
) -> None:
    """Divide a list at each split. An item is a row's place, with the row in the upper half."""
    splits, roots, masks, mask_starts = routes
    for first in range(0, len(rows), len(sides)):
        for tree in range(len(roots) - 1):
            root, own, count = (
                int64(roots[tree]),
                states[tree * len(rows) :],
                min(len(sides), len(rows) - first),
            )
            for i in range(count):
                lists[0, i] = rows[first + i] << 32 | first + i
            state = root + tree << 32 | root | int64(root == roots[tree + 1]) << 63
            start, stop, turn, depth = 0, count, 0, 0
            while True:
                items, divided = lists[turn, start:stop], lists[1 - turn]
                if state < 0:
                    for item in items:
                        own[item & _LOW_HALF] = state & _MOVING
                    if depth == 0:
                        break
                    depth -= 1
                    state, start, stop, turn = (
                        stack[depth, 0],
                        stack[depth, 1],
                        stack[depth, 2],
                        stack[depth, 3],
                    )
                    continue
                split, middle = splits[state & _LOW_HALF], start
                feature, threshold, test = split.test >> FLAG_BITS, split.threshold, split.test
                for i in range(len(items)):
                    sides[i] = _side(
                        test, threshold, X[items[i] >> 32, feature], masks, mask_starts, tree
                    )
                for i in range(len(items)):  # left from the front, and right from the back
                    divided[middle] = divided[stop - 1 - i + middle - start] = items[i]
                    middle += 1 - sides[i]
                turn, right = 1 - turn, state + _step(split, 1)
                if middle == start:
                    state = right
                    continue
                stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = (
                    right,
                    middle,
                    stop,
                    turn,
                )
                state, stop, depth = state + _step(split, 0), middle, depth + (middle < stop)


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
                    owner = places[w] // n_columns & is_moving  # split 0 has the first masks
                    side = _side(split.test, split.threshold, value, masks, mask_starts, owner)
                    own_states[w] = state + (_step(split, side) & is_moving)
            n_active, count = count, 0
            for w in range(n_active):
                state, place = own_states[w], places[w]
                states[place] = state & _MOVING
                own_states[count], own_rows[count], places[count] = state, own_rows[w], place
                count += state >= 0


@inline
def _step(split: Record, side: int) -> int:
    """What going to one side adds to a state."""
    return int64((split.jump * (2**32 + 1) - 1 & -side) + 1 | int64(split.test) >> side << 63)


@inline
def _side(
    test: int, threshold: float, value: float, masks: Array | None, mask_starts: Array, tree: int
) -> int:
    """1 for the right."""
    if value != value:
        return int64(not test & MISSING_GOES_LEFT)
    if masks is not None:  # noqa: SIM102, as this test is decided at compile time
        if test & IS_CATEGORICAL:
            return 1 - is_listed(masks, mask_starts[tree] + int64(threshold), value)
    return int64(value > threshold)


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


@kernel
def _add_in_turn(values: Array, states: Array, totals: Array) -> None:
    for tree in range(len(states)):
        k = tree % totals.shape[1]
        for i in range(states.shape[1]):
            totals[i, k] += values[states[tree, i] >> 32, 0]


@kernel
def _add_votes(classes: Array, weights: Array, states: Array, totals: Array) -> None:
    for tree in range(len(states)):
        for i in range(states.shape[1]):
            totals[i, classes[states[tree, i] >> 32]] += weights[tree]
