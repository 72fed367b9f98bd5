"""What stored trees predict, from the states in which rows end their walks."""

from collections.abc import Callable

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans
from fastclf_kernels.runtime.threads import thread_count
from fastclf_kernels.trees.layout import IS_MIXED, Grove, class_weights
from fastclf_kernels.trees.walk import LOW_HALF, final_states

_BLOCK_STATES = 1 << 20
_WALK_NS = 30


def mean_values(grove: Grove, X: Matrix) -> Array:
    """The mean of the trees' predictions, by row and by output and class."""
    totals = np.zeros((X.shape[0], grove.shape[0] * grove.shape[1]))
    grove = _for_rows(grove, X)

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
    totals = np.zeros((X.shape[0], grove.shape[1]))
    classes = class_weights(grove).argmax(axis=1)
    _in_blocks(grove, X, lambda at, states: _add_votes(classes, weights, states, totals[at:]))
    return totals


def likeliest_classes(grove: Grove, X: Matrix) -> Array:
    """By row and output, the first class of the highest mean probability."""
    (n_outputs, n_classes), width = grove.shape, grove.shape[0] * grove.shape[1]
    classes = np.empty((X.shape[0], n_outputs), np.intp)
    grove = _for_rows(grove, X)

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
        np.subtract(((states >> 32) + (states & LOW_HALF)).T, firsts, out=block)

    _in_blocks(grove, X, finish)
    return numbers


def _for_rows(grove: Grove, X: Matrix) -> Grove:
    """With a row of shares for each leaf, if leaves are mixed and the rows would repay that."""
    n_leaves = len(grove.weights)
    width = grove.shape[0] * grove.shape[1]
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
