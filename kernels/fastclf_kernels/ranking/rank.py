"""Splitting scores by class, and sorting each class on all threads."""

import itertools
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, kernel, map_tasks, uint64
from fastclf_kernels.runtime.threads import spans, thread_count

_FEW_SCORES, _SHORTEST_PIECE = 1000, 20_000


class Ranked(NamedTuple):
    """One class's scores, in rising order."""

    scores: Array
    weight_from: Array | None  # [i] is the weight of scores[i:]; None if every weight is 1

    @property
    def total(self) -> float:
        return float(len(self.scores) if self.weight_from is None else self.weight_from[0])


def rank(is_positive: Array, scores: Array, weights: Array | None) -> tuple[Ranked, Ranked]:
    """The negatives and the positives. A row of weight 0 is in neither."""
    if weights is None:
        classes = _by_class(is_positive, scores)
        _sort(classes)
        return Ranked(classes[0], None), Ranked(classes[1], None)
    pairs = list(zip(_by_class(is_positive, scores), _by_class(is_positive, weights), strict=True))
    mapping = map_tasks if len(scores) > _SHORTEST_PIECE else map
    negatives, positives = mapping(_rank_weighted, pairs)
    return negatives, positives


def _rank_weighted(pair: tuple[Array, Array]) -> Ranked:
    scores, weights = pair
    order = scores.argsort()
    return Ordering(order, scores[order]).weighted(weights)


class Ordering(NamedTuple):
    """One class's rows by rising score, kept so that other weights need no sorting."""

    rows: Array
    scores: Array

    def weighted(self, weights: Array) -> Ranked:
        scores = np.empty_like(self.scores)
        weight_from = np.empty(len(self.rows) + 1)
        first = _accumulate(self.rows, self.scores, weights, scores, weight_from)
        return Ranked(scores[first:], weight_from[first:])


def orderings(is_positive: Array, scores: Array) -> list[Ordering]:
    """Of the negatives, and of the positives."""
    order = scores.argsort()
    return [Ordering(rows, scores[rows]) for rows in _by_class(is_positive[order], order)]


@kernel
def _accumulate(rows: Array, scores: Array, weights: Array, kept: Array, weight_from: Array) -> int:
    """Fill the outputs from their ends, without the rows of weight 0. Returns where they start."""
    first, total = len(rows), 0.0
    weight_from[first] = total
    for at in range(len(rows) - 1, -1, -1):
        weight = weights[uint64(rows[uint64(at)])]
        total += weight
        kept[uint64(first - 1)] = scores[uint64(at)]
        weight_from[uint64(first - 1)] = total
        first -= weight != 0
    return first


def _by_class(is_positive: Array, values: Array) -> list[Array]:
    if len(values) <= _FEW_SCORES:
        return [values[~is_positive], values[is_positive]]
    parts = spans(len(values), 2.0, most=8)
    before = [0, *itertools.accumulate(int(np.count_nonzero(is_positive[a:b])) for a, b in parts)]
    n_negative = len(values) - before[-1]
    result = np.empty_like(values)

    def task(at: int) -> None:
        (start, stop), n_before = parts[at], before[at]
        part = slice(start, stop)
        _deal(is_positive[part], values[part], result, start - n_before, n_negative + n_before)

    map_tasks(task, range(len(parts)))
    return [result[:n_negative], result[n_negative:]]


@kernel
def _deal(is_positive: Array, values: Array, result: Array, negative: int, positive: int) -> None:
    for i in range(len(values)):
        flag = int(is_positive[i])
        result[uint64(negative + (positive - negative & -flag))] = values[i]
        negative, positive = negative + 1 - flag, positive + flag


def _sort(arrays: list[Array]) -> None:
    """Sort in place. Long arrays are first cut about a rank into pieces that share out evenly."""
    total = sum(map(len, arrays))
    if total < 2 * _SHORTEST_PIECE:
        for array in arrays:
            array.sort()
        return
    n_threads = thread_count()
    longest = max(1.1 * total / n_threads, _SHORTEST_PIECE)

    def cut(piece: Array) -> list[Array]:
        if len(piece) <= longest:
            return [piece]
        shares = int(len(piece) / longest) + 1
        middle = total // n_threads * (shares // 2)
        piece.partition(middle)
        return [piece[:middle], piece[middle:]]

    while max(map(len, arrays)) > longest:
        arrays = [piece for pieces in map_tasks(cut, arrays) for piece in pieces]
    map_tasks(np.ndarray.sort, sorted(arrays, key=len, reverse=True))
