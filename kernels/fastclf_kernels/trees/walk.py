"""Walking rows down stored trees.

A *walker* is one row in one tree. Many take a step together, so that none waits for its own loads,
and none needs a branch. A walker's state is its split, with the number of leaves that it has passed
in the upper half, and the sign bit set once it has reached one.

If rows outnumber a tree's splits, they are instead *sifted*: each split divides a list of them.
"""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, inline, int64, kernel
from fastclf_kernels.runtime.arrays import Csr, as_csr
from fastclf_kernels.trees.layout import (
    FLAG_BITS,
    IS_CATEGORICAL,
    MISSING_GOES_LEFT,
    Grove,
)
from fastclf_kernels.trees.nodes import Record, is_listed

_WALKERS = 512  # that step together
_BLOCK_BYTES = 128 << 10  # of rows that go down one tree after another
_SIFTED_BLOCKS = 16  # longer lists are worth the slower cache
LOW_HALF, _MOVING = 2**32 - 1, 2**63 - 1
_STRIDE = 4  # steps between one thinning of the walkers and the next


class _Routes(NamedTuple):
    splits: Array
    roots: Array
    masks: Array | None
    mask_starts: Array


def final_states(grove: Grove, X: Matrix, rows: Array) -> Array:
    """By tree, the state in which each of some rows of `X` ends."""
    routes = _Routes(
        grove.splits, grove.roots, grove.masks if len(grove.masks) else None, grove.mask_starts
    )
    states = np.empty(grove.n_trees * len(rows), np.int64)
    size = min(_BLOCK_BYTES // (X.shape[1] * X.dtype.itemsize) + 1, len(rows))
    sifted = min(max(_SIFTED_BLOCKS * size, _WALKERS), len(rows))
    if isinstance(X, np.ndarray) and sifted >= max(_WALKERS, len(grove.splits) / grove.n_trees):
        space = [np.empty(shape, np.int64) for shape in ((2, sifted), sifted, (sifted + 1, 4))]
        _sift(routes, X, rows, states, *space)
    elif isinstance(X, np.ndarray):
        size = max(size, _WALKERS // 4)
        _walk_dense(routes, X, rows, size, states, np.empty((3, size + _WALKERS), np.int64))
    else:
        block = np.zeros((size, X.shape[1]), X.dtype)
        walkers = np.empty((3, size + _WALKERS), np.int64)
        _walk_sparse(routes, as_csr(X), rows, block, np.arange(size), states, walkers)
    return states.reshape(grove.n_trees, -1)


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
            root = int64(roots[tree])
            own = states[tree * len(rows) :]
            count = min(len(sides), len(rows) - first)
            for i in range(count):
                lists[0, i] = rows[first + i] << 32 | first + i
            state = root + tree << 32 | root | int64(root == roots[tree + 1]) << 63
            start, stop, turn, depth = 0, count, 0, 0
            while True:
                items, divided = lists[turn, start:stop], lists[1 - turn]
                if state < 0:
                    for item in items:
                        own[item & LOW_HALF] = state & _MOVING
                    if depth == 0:
                        break
                    depth -= 1
                    state = stack[depth, 0]
                    start = stack[depth, 1]
                    stop = stack[depth, 2]
                    turn = stack[depth, 3]
                    continue
                split, middle = splits[state & LOW_HALF], start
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
                stack[depth, 0] = right
                stack[depth, 1] = middle
                stack[depth, 2] = stop
                stack[depth, 3] = turn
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
                    split = splits[state & LOW_HALF & is_moving]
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
