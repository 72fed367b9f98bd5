"""Sorting inside compiled code, where NumPy's own sort cannot be called."""

from typing import Any

import numpy as np

from fastclf_kernels.runtime import Array, inline, int64, kernel, map_spans, uint64

_SHORT = 16


def sort_stack() -> Array:
    """Working space for `sort_pairs`."""
    return np.empty(64, np.int64)


def sort_lists(keys: Array, ties: Array, indptr: Array) -> None:
    """Apply `sort_pairs` between each two successive offsets."""
    n_lists = len(indptr) - 1

    def task(start: int, stop: int) -> None:
        _sort_lists(keys, ties, indptr[start : stop + 1], sort_stack())

    map_spans(task, n_lists, 15.0 * len(keys) / n_lists)


@kernel
def _sort_lists(keys: Array, ties: Array, indptr: Array, stack: Array) -> None:
    for i in range(len(indptr) - 1):
        sort_pairs(keys, ties, indptr[i], indptr[i + 1], stack)


@inline
def comes_after(key: Any, tie: Any, other_key: Any, other_tie: Any) -> Any:
    return (key > other_key) | ((key == other_key) & (tie > other_tie))


@inline
def sort_pairs(keys: Array, ties: Array, start: int, stop: int, stack: Array) -> None:
    """Sort distinct pairs in place, by key and then by tie: a quicksort with no branch on the data.

    The longer part waits on the stack, which therefore never holds more than log2(length) parts.
    """
    depth, low, high = 0, start, stop
    while high - low > _SHORT or depth > 0:
        if high - low <= _SHORT:
            depth -= 2
            low, high = stack[depth], stack[depth + 1]
            continue
        pivot = low + ((low + high) * 2654435761 >> 7 & 0xFFFFFFFF) % (high - low)  # at random
        key, tie, middle = keys[pivot], ties[pivot], uint64(low)
        keys[pivot], ties[pivot] = keys[high - 1], ties[high - 1]
        for i in range(uint64(low), uint64(high - 1)):
            this_key, this_tie = keys[i], ties[i]
            keys[i], ties[i] = keys[middle], ties[middle]
            keys[middle], ties[middle] = this_key, this_tie
            middle += uint64(comes_after(key, tie, this_key, this_tie))
        keys[high - 1], ties[high - 1] = keys[middle], ties[middle]
        keys[middle], ties[middle] = key, tie
        cut = int64(middle)
        if cut - low > high - cut:
            stack[depth], stack[depth + 1], low = low, cut, cut + 1
        else:
            stack[depth], stack[depth + 1], high = cut + 1, high, cut
        depth += 2

    for i in range(start + 1, stop):  # no pair is now more than _SHORT places from home
        key, tie, at = keys[i], ties[i], i
        while at > start and comes_after(keys[at - 1], ties[at - 1], key, tie):
            keys[at], ties[at] = keys[at - 1], ties[at - 1]
            at -= 1
        keys[at], ties[at] = key, tie
