"""Rates, partial areas and cut-offs, read from the counts of a `Curve`."""

import math

import numpy as np

from fastclf_kernels.ranking.sweep import Curve
from fastclf_kernels.runtime import Array
from fastclf_kernels.runtime.arrays import unit_scale


def from_origin(curve: Curve) -> Curve:
    """The curve after an infinite threshold, at which nothing is predicted positive."""
    firsts = np.array([np.inf, 0.0, 0.0])
    return Curve(*(np.append(first, column) for first, column in zip(firsts, curve, strict=True)))


def without_even_steps(curve: Curve) -> Curve:
    """Drop each point that is reached and left by the same step."""
    fp_steps, tp_steps = np.diff(curve.false_positives), np.diff(curve.true_positives)
    return _keep(curve, (fp_steps[1:] != fp_steps[:-1]) | (tp_steps[1:] != tp_steps[:-1]))


def without_flat_runs(curve: Curve) -> Curve:
    """Drop each point that has the same true positives as both of its neighbours."""
    rises = curve.true_positives[1:] != curve.true_positives[:-1]
    return _keep(curve, rises[1:] | rises[:-1])


def _keep(curve: Curve, is_inner_kept: Array) -> Curve:
    if is_inner_kept.all():
        return curve
    kept = np.flatnonzero(np.concatenate([[True], is_inner_kept, [True]]))
    return Curve(*(column[kept] for column in curve))


def rate(counts: Array) -> Array:
    """Running counts as shares of their total; NaN if there is none."""
    return np.asarray(counts / counts[-1]) if counts[-1] > 0 else np.full(len(counts), np.nan)


def precision(curve: Curve) -> Array:
    predicted: Array = curve.true_positives + curve.false_positives
    np.divide(curve.true_positives, predicted, out=predicted, where=predicted != 0)
    return predicted


def error_tradeoff(curve: Curve) -> tuple[Array, Array, Array]:
    """Both error rates at rising thresholds, over the stretch in which neither is stuck at 0."""
    thresholds, fp, tp = curve
    first, last = np.count_nonzero(fp <= 0) - 1, np.count_nonzero(tp < tp[-1])
    part = slice(first, last + 1)
    return (fp[part] / fp[-1])[::-1], ((tp[-1] - tp[part]) / tp[-1])[::-1], thresholds[part][::-1]


def partial_roc_area(curve: Curve, max_fpr: float) -> float:
    """The area up to a false positive rate, rescaled so that chance is 0.5 and perfection 1."""
    _, fp, tp = from_origin(curve)
    fpr, tpr = rate(fp), rate(tp)
    beyond = int(fpr.searchsorted(max_fpr, "right"))
    around = slice(beyond - 1, beyond + 1)
    fpr[beyond], tpr[beyond] = max_fpr, np.interp(max_fpr, fpr[around], tpr[around])
    area, chance = np.trapezoid(tpr[: beyond + 1], fpr[: beyond + 1]), max_fpr**2 / 2
    return float(0.5 + 0.5 * (area - chance) / (max_fpr - chance))


def break_even(curve: Curve) -> float:
    """Precision, and so recall, where as much weight is predicted positive as is positive."""
    _, fp, tp = from_origin(curve)
    return float(np.interp(tp[-1], tp + fp, tp) / tp[-1])


def best_threshold(
    curve: Curve, criterion: str, beta: float, fp_cost: float, fn_cost: float
) -> float:
    """The highest threshold that is best by a criterion. Ties among whole counts are exact."""
    _, fp, tp = from_origin(curve)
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
    best = losses.argmin()
    return curve.thresholds[best - 1].item() if best else math.inf
