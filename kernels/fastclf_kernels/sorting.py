"""Sorting inside compiled code, where NumPy's own sort cannot be called."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, int64, kernel, map_spans, uint64

_SHORT = 12


class SortSpace(NamedTuple):
    stack: Array
    keys: Array
    ties: Array


def sort_space(keys: Array, ties: Array, longest: int) -> SortSpace:
    """What `sort_pairs` needs to sort up to `longest` pairs."""
    stack = np.empty(128, np.int64)
    return SortSpace(stack, np.empty(longest, keys.dtype), np.empty(longest, ties.dtype))


def sort_lists(keys: Array, ties: Array, indptr: Array) -> None:
    """Apply `sort_pairs` between each two successive offsets."""
    n_lists = len(indptr) - 1

    def task(start: int, stop: int) -> None:
        offsets = indptr[start : stop + 1]
        space = sort_space(keys, ties, (offsets[1:] - offsets[:-1]).max())
        _sort_lists(keys, ties, offsets, space)

    map_spans(task, n_lists, 15.0 * len(keys) / n_lists)


@kernel
def _sort_lists(keys: Array, ties: Array, indptr: Array, space: SortSpace) -> None:
    for i in range(len(indptr) - 1):
        sort_pairs(keys, ties, indptr[i], indptr[i + 1], space)


@inline
def comes_after(key: Any, tie: Any, other_key: Any, other_tie: Any) -> Any:
    return (key > other_key) | ((key == other_key) & (tie > other_tie))


@inline
def sort_pairs(keys: Array, ties: Array, start: int, stop: int, space: SortSpace) -> None:
    """Sort distinct pairs in place, by key and then by tie: a quicksort that hardly branches.

    The longer part waits on the stack, which therefore never holds more than log2(length) parts.
    """
    stack, depth, low, high = space.stack, 0, start, stop
    while high - low > _SHORT or depth > 0:
        if high - low <= _SHORT:
            depth -= 2
            low, high = stack[depth], stack[depth + 1]
            continue
        pivot = low + ((low + high) * 2654435761 >> 7 & 0xFFFFFFFF) % (high - low)  # at random
        key, tie = keys[pivot], ties[pivot]
        keys[pivot], ties[pivot] = keys[high - 1], ties[high - 1]
        before, n_after = uint64(low), uint64(0)
        for i in range(uint64(low), uint64(high - 1)):
            is_after = comes_after(keys[i], ties[i], key, tie)
            keys[before] = space.keys[n_after] = keys[i]
            ties[before] = space.ties[n_after] = ties[i]
            before = before + uint64(not is_after)
            n_after = n_after + uint64(is_after)
        keys[before], ties[before], cut = key, tie, int64(before)
        for i in range(n_after):
            to = before + uint64(1) + i
            keys[to], ties[to] = space.keys[i], space.ties[i]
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
