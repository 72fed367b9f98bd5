"""Rates, partial areas and cut-offs, read from the counts of a `Curve`.

The functions that give whole curves use their argument up: they write over its arrays.
"""

import itertools
import math

import numpy as np

from fastclf_kernels.ranking.sweep import Curve
from fastclf_kernels.runtime import Array, kernel, map_spans, map_tasks, uint64
from fastclf_kernels.runtime.arrays import unit_scale
from fastclf_kernels.runtime.threads import spans


def without_even_steps(curve: Curve) -> Curve:
    """Drop each point after the first two that is reached and left by the same step."""
    return _thinned(curve, 2, by_steps=True)


def without_flat_runs(curve: Curve, n_fixed: int) -> Curve:
    """Drop each point after `n_fixed` that has the same true positives as both its neighbours."""
    return _thinned(curve, n_fixed, by_steps=False)


def _thinned(curve: Curve, n_fixed: int, by_steps: bool) -> Curve:
    is_kept = np.empty(len(curve.thresholds), bool)
    parts = spans(len(curve.thresholds), 2.0, most=8)
    counts = map_tasks(lambda part: _mark(curve, n_fixed, by_steps, is_kept, *part), parts)
    ends = [0, *itertools.accumulate(counts)]
    kept = Curve(*(np.empty(ends[-1], column.dtype) for column in curve))
    map_tasks(
        lambda at: _gather(curve, is_kept, parts[at][0], kept, *ends[at : at + 2]),
        range(len(parts)),
    )
    return kept


@kernel
def _mark(curve: Curve, n_fixed: int, by_steps: bool, is_kept: Array, start: int, stop: int) -> int:
    _, fp, tp = curve
    for i in range(uint64(start), uint64(stop)):
        is_kept[i] = True
    count = stop - start
    for i in range(uint64(max(start, n_fixed)), uint64(min(stop, len(tp) - 1))):
        before, after = i - uint64(1), i + uint64(1)
        bends = (fp[i] - fp[before] != fp[after] - fp[i]) | (
            tp[i] - tp[before] != tp[after] - tp[i]
        )
        is_kept[i] = bends if by_steps else (tp[before] != tp[i]) | (tp[i] != tp[after])
        count -= not is_kept[i]
    return count


@kernel
def _gather(curve: Curve, is_kept: Array, start: int, kept: Curve, first: int, stop: int) -> None:
    i, at = uint64(start), uint64(first)
    while at < uint64(stop):
        kept.thresholds[at] = curve.thresholds[i]
        kept.false_positives[at] = curve.false_positives[i]
        kept.true_positives[at] = curve.true_positives[i]
        i, at = i + uint64(1), at + uint64(is_kept[i])


def rate(counts: Array) -> Array:
    """Running counts as shares of their total; NaN if there is none."""
    total = float(counts[-1]) if counts[-1] > 0 else math.nan
    map_spans(lambda a, b: np.divide(counts[a:b], total, counts[a:b]), len(counts), 0.6, most=8)
    return counts


def rest(counts: Array) -> Array:
    """What running counts have yet to reach, in a new array."""
    total, result = counts[-1], np.empty(len(counts))
    map_spans(lambda a, b: np.subtract(total, counts[a:b], result[a:b]), len(counts), 1.0, most=8)
    return result


def precision(curve: Curve) -> Array:
    """It is 1 at the infinite threshold. This uses up the false positives alone."""
    _, fp, tp = curve
    map_spans(lambda a, b: _to_precision(fp[a:b], tp[a:b]), len(fp), 0.6, most=8)
    fp[0] = 1
    return fp


@kernel
def _to_precision(fp: Array, tp: Array) -> None:
    for i in range(len(fp)):
        fp[i] = tp[i] / (tp[i] + fp[i]) if tp[i] + fp[i] else 0.0


def error_tradeoff(curve: Curve) -> tuple[Array, Array, Array]:
    """Both error rates at rising thresholds, over the stretch in which neither is stuck at 0."""
    thresholds, fp, tp = curve
    part = slice(fp.searchsorted(0, "right") - 1, tp.searchsorted(tp[-1]) + 1)
    n_positive, misses = float(tp[-1]), tp[part]

    def task(start: int, stop: int) -> None:
        share = np.subtract(n_positive, misses[start:stop], misses[start:stop])
        share /= n_positive

    map_spans(task, len(misses), 1.0, most=8)
    return rate(fp)[part][::-1], misses[::-1], thresholds[part][::-1]


def trapezoids(x: Array, y: Array) -> tuple[float, bool]:
    """The area under straight lines through points, and whether `x` keeps to one direction."""
    parts = map_spans(
        lambda a, b: _trapezoids(x[a : b + 1], y[a : b + 1]), len(x) - 1, 0.4, most=16
    )
    areas, rises, falls = zip(*parts, strict=True)
    return sum(areas) / 2, not (any(rises) and any(falls))


@kernel(reassociate=True)
def _trapezoids(x: Array, y: Array) -> tuple[float, bool, bool]:
    total, rises, falls = 0.0, False, False
    for i in range(len(x) - 1):
        step = x[i + 1] - x[i]
        total += abs(step) * (y[i] + y[i + 1])
        rises |= step > 0
        falls |= step < 0
    return total, rises, falls


def partial_roc_area(curve: Curve, max_fpr: float) -> float:
    """The area up to a false positive rate, rescaled so that chance is 0.5 and perfection 1."""
    _, fp, tp = curve
    fpr, tpr = rate(fp), rate(tp)
    beyond = int(fpr.searchsorted(max_fpr, "right"))
    around = slice(beyond - 1, beyond + 1)
    fpr[beyond], tpr[beyond] = max_fpr, np.interp(max_fpr, fpr[around], tpr[around])
    area = np.trapezoid(tpr[: beyond + 1], fpr[: beyond + 1])
    chance = max_fpr**2 / 2
    return float(0.5 + 0.5 * (area - chance) / (max_fpr - chance))


def break_even(curve: Curve) -> float:
    """Precision, and so recall, where as much weight is predicted positive as is positive."""
    _, fp, tp = curve
    return float(np.interp(tp[-1], tp + fp, tp) / tp[-1])


def best_threshold(
    curve: Curve, criterion: str, beta: float, fp_cost: float, fn_cost: float
) -> float:
    """The highest threshold that is best by a criterion. Ties among whole counts are exact."""
    _, fp, tp = curve
    unit = unit_scale(fp[-1] + tp[-1])
    fp, tp = fp * unit, tp * unit
    n_negative, n_positive, fn = fp[-1], tp[-1], tp[-1] - tp
    match criterion:
        case "youden":
            losses = fp * n_positive + fn * n_negative
        case "closest":
            losses = (fp * n_positive) ** 2 + (fn * n_negative) ** 2
        case "fbeta":
            losses = -tp / (beta**2 * n_positive + tp + fp)
        case _:
            losses = fp * fp_cost + fn * fn_cost
    threshold: float = curve.thresholds.item(losses.argmin())
    return threshold
