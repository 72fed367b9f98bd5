"""Losses of a row of class scores, given which column is the true class's.

A matrix of one column holds the second of two classes' scores.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, int64, kernel, map_spans, uint64
from fastclf_kernels.scoring.codes import Codes


class RowLoss(Protocol):
    """One with no parameters has a `tag`, as a compiled class needs a field."""

    def of_row(self, scores: Array, i: int, column: int) -> float: ...


@compiled_methods
class Surprise(NamedTuple):
    """-log(the true class's probability), which is kept `margin` away from 0 and from 1."""

    margin: float

    def of_row(self, scores: Array, i: int, column: int) -> float:
        if scores.shape[1] == 1:
            chance = abs(np.float64(scores[i, 0]) - (1 - column))
        else:
            chance = np.float64(scores[i, uint64(column)])
        return -math.log(min(max(chance, self.margin), 1 - self.margin))


@compiled_methods
class Brier(NamedTuple):
    tag: int = 0

    def of_row(self, scores: Array, i: int, column: int) -> float:
        if scores.shape[1] == 1:
            return float(2 * (np.float64(scores[i, 0]) - column) ** 2)
        total = (1 - np.float64(scores[i, uint64(column)])) ** 2
        for k in range(scores.shape[1] - 1):
            total += np.float64(scores[i, uint64(k + (k >= column))]) ** 2
        return float(total)


@compiled_methods
class Hinge(NamedTuple):
    """How far the true class's lead over its best rival falls short of 1."""

    tag: int = 0

    def of_row(self, scores: Array, i: int, column: int) -> float:
        if scores.shape[1] == 1:
            return float(max(1 - np.float64(scores[i, 0]) * (2 * column - 1), 0.0))
        rival = -math.inf
        for k in range(scores.shape[1] - 1):
            score = scores[i, uint64(k + (k >= column))]
            rival = score if score > rival else rival
        return float(max(1 - (scores[i, uint64(column)] - rival), 0.0))


@compiled_methods
class TopHit(NamedTuple):
    """1 if the true class is among the best `k`. Of tied classes, the later ranks higher."""

    k: int
    threshold: float  # above which a lone column favours the second class

    def of_row(self, scores: Array, i: int, column: int) -> float:
        if scores.shape[1] == 1:
            return 1.0 * (self.k > 1 or (scores[i, 0] > self.threshold) == column)
        own, n_ahead = scores[i, uint64(column)], 0
        for k in range(scores.shape[1]):
            n_ahead += (scores[i, k] > own) | ((scores[i, k] == own) & (k > column))
        return 1.0 * (n_ahead < self.k)


class RowTotals(NamedTuple):
    """The summed loss, and what the pass saw of the scores."""

    total: float
    lowest: float
    highest: float
    imbalance: float  # the furthest that a row's sum is from 1
    is_finite: bool


def summarise(
    loss: RowLoss, scores: Array, truth: Codes, columns: Array, weights: Array | None
) -> RowTotals:
    """`columns` gives the column of each candidate label in `truth`."""

    def task(start: int, stop: int) -> tuple[float, float, float, float, float]:
        return _summarise(loss, scores, truth.values, truth.offset, columns, weights, start, stop)

    parts = map_spans(task, len(scores), 3.0 + scores.shape[1])
    totals, lows, highs, gaps, checks = zip(*parts, strict=True)
    return RowTotals(sum(totals), min(lows), max(highs), max(gaps), sum(checks) == 0)


@kernel
def _summarise(
    loss: RowLoss,
    scores: Array,
    labels: Array,
    offset: int,
    columns: Array,
    weights: Array | None,
    start: int,
    stop: int,
) -> tuple[float, float, float, float, float]:
    total, lowest, highest, imbalance, check = 0.0, math.inf, -math.inf, 0.0, 0.0
    for i in range(uint64(start), uint64(stop)):
        value = loss.of_row(scores, i, columns[uint64(int64(labels[i]) - offset)])
        total += value if weights is None else weights[i] * value
        low = high = row_sum = np.float64(scores[i, 0])
        for k in range(1, scores.shape[1]):
            score = scores[i, uint64(k)]
            low = score if score < low else low
            high = score if score > high else high
            row_sum += score
        lowest = low if low < lowest else lowest
        highest = high if high > highest else highest
        imbalance = abs(row_sum - 1) if abs(row_sum - 1) > imbalance else imbalance
        check += row_sum * 0
    return total, lowest, highest, imbalance, check


def imbalance(scores: Array) -> float:
    """The furthest that a row's sum is from 1."""

    def task(start: int, stop: int) -> float:
        return float(abs(np.einsum("ij->i", scores[start:stop]) - 1).max())

    return max(map_spans(task, len(scores), 3.0 + scores.shape[1]))


def over_cells(
    loss: RowLoss, scores: Array, flags: Array, weights: Array | None, counts_absent: bool
) -> float:
    """The loss against an indicator, in which each flagged cell is a two-class problem of its own.

    With `counts_absent` the other cells are too, and as each has two sides it counts for half.
    """
    shares = np.ones(flags.shape) / 2 if counts_absent else flags.astype(np.float64)
    shares *= 1.0 if weights is None else weights[:, None]
    both = np.arange(2)
    truth = Codes(flags.reshape(-1).view(np.int8), 0, both)
    return summarise(loss, scores.reshape(-1, 1), truth, both, shares.reshape(-1)).total
