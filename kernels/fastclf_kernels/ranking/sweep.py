"""The merge that lowers a threshold through every distinct score."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from fastclf_kernels.ranking.rank import Ranked
from fastclf_kernels.runtime import Array, inline, kernel, map_tasks, uint64
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.runtime.threads import spans


class Curve(NamedTuple):
    """The weight of each class that scores at least each threshold.

    Thresholds fall from infinity, at which nothing is predicted positive.
    """

    thresholds: Array
    false_positives: Array
    true_positives: Array


class Areas(NamedTuple):
    """Each is NaN if a class that it needs has no weight."""

    roc: float
    average_precision: float


def areas(negatives: Ranked, positives: Ranked) -> Areas:
    # Scaling by a power of two keeps products of weights in range, and sums of counts exact.
    unit = (
        1.0
        if positives.weight_from is None
        else float(unit_scale(negatives.total + positives.total))
    )
    parts = _run(negatives, positives, _cuts(negatives, positives), unit, None)
    _, roc, precision = map(math.fsum, zip(*parts, strict=True))
    pairs = (negatives.total * unit) * (positives.total * unit)
    return Areas(
        roc / 2 / pairs if pairs else math.nan,
        precision / positives.total if positives.total else math.nan,
    )


def curve(negatives: Ranked, positives: Ranked) -> Curve:
    size = 1 + len(negatives.scores) + len(positives.scores)
    cuts = _cuts(negatives, positives)
    slots = Curve(np.empty(size, positives.scores.dtype), np.empty(size), np.empty(size))
    slots.thresholds[0], slots.false_positives[0], slots.true_positives[0] = np.inf, 0, 0
    counts = [count for count, _, _ in _run(negatives, positives, cuts, 1.0, slots)]
    if 1 + sum(counts) == size:
        return slots
    starts = [size - sum(n_below) for n_below in cuts]
    filled = [slice(1), *(slice(at, at + count) for at, count in zip(starts, counts, strict=False))]
    return Curve(*(np.concatenate([column[part] for part in filled]) for column in slots))


def _run(
    negatives: Ranked,
    positives: Ranked,
    cuts: list[tuple[int, int]],
    unit: float,
    slots: Curve | None,
) -> list[tuple[int, float, float]]:
    stretches = list(itertools.pairwise(cuts))
    return map_tasks(lambda ends: _sweep(negatives, positives, *ends, unit, slots), stretches)


def _cuts(negatives: Ranked, positives: Ranked) -> list[tuple[int, int]]:
    """Positions in both classes, from the top down, that part no equal scores."""
    sides = negatives.scores, positives.scores
    longer = max(sides, key=len)
    levels = [longer[start] for start, _ in spans(len(longer), 8.0, most=8)[:0:-1]]
    inner = [(int(sides[0].searchsorted(at)), int(sides[1].searchsorted(at))) for at in levels]
    return [(len(sides[0]), len(sides[1])), *inner, (0, 0)]


@kernel
def _sweep(
    negatives: Ranked,
    positives: Ranked,
    top: tuple[int, int],
    bottom: tuple[int, int],
    unit: float,
    slots: Curve | None,
) -> tuple[int, float, float]:
    """Pass the scores between two cuts, without a branch on them.

    Returns the number of thresholds and, unless it fills `slots`, twice the ROC area in units
    squared and the area under precision against true positives.
    """
    i, j = top
    at = first = 1 + len(negatives.scores) - i + len(positives.scores) - j
    fp = _weight_from(negatives.scores, negatives.weight_from, i)
    tp = _weight_from(positives.scores, positives.weight_from, j)
    negative = _below(negatives.scores, i)
    positive = _below(positives.scores, j)
    roc_area = precision_area = 0.0
    for _ in range(i - bottom[0] + j - bottom[1]):
        threshold = max(negative, positive)
        takes_positive = int(positive > negative)
        i, j = i - 1 + takes_positive, j - takes_positive
        negative = _below(negatives.scores, i)
        positive = _below(positives.scores, j)
        is_last_tie = max(negative, positive) < threshold
        new_fp = _weight_from(negatives.scores, negatives.weight_from, i) if is_last_tie else fp
        new_tp = _weight_from(positives.scores, positives.weight_from, j) if is_last_tie else tp
        if slots is None:
            roc_area += ((new_fp - fp) * unit) * ((new_tp + tp) * unit)
            predicted = new_tp + new_fp
            precision_area += (new_tp - tp) * (new_tp / (predicted + (predicted == 0)))
        else:
            slots.thresholds[uint64(at)] = threshold + 0.0
            slots.false_positives[uint64(at)], slots.true_positives[uint64(at)] = new_fp, new_tp
        fp, tp, at = new_fp, new_tp, at + is_last_tie
    return at - first, roc_area, precision_area


@inline
def _below(scores: Array, i: int) -> float:
    return scores[uint64(i - 1)] if i > 0 else -np.inf


@inline
def _weight_from(scores: Array, weight_from: Array | None, i: int) -> float:
    return float(len(scores) - i) if weight_from is None else weight_from[uint64(i)]
