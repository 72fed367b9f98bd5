"""The best split of a node on one feature, from its histogram.

A leaf of gradient G and curvature H takes the value v = -G / (H + l2), within its bounds. That
lowers the loss by half of its *score*, -(2 G + (H + l2) v) v, which is at most G² / (H + l2).
"""

import numpy as np

from fastclf_kernels.boosting.bins import Binned
from fastclf_kernels.boosting.histograms import LANES
from fastclf_kernels.boosting.nursery import GrowthLimits
from fastclf_kernels.runtime import Array, inline, simd
from fastclf_kernels.trees.nodes import N_CODES, TIE, Record, is_listed

type Sums = tuple[float, float, float]

_LEAST_SUPPORT = 10  # rows of the node's mean curvature; a rarer category always goes right


@inline
def leaf_value(limits: GrowthLimits, node: Record, gradient: float, curvature: float) -> float:
    return float(min(max(-gradient / max(curvature + limits.l2, 1e-300), node.lower), node.upper))


@inline
def _score(limits: GrowthLimits, gradient: float, curvature: float, value: float) -> float:
    return -(2 * gradient + (curvature + limits.l2) * value) * value


@inline
def try_feature(
    limits: GrowthLimits,
    bins: Binned,
    j: int,
    histogram: Array,
    best: Record,
    subset: Array,
    space: Array,
    order: Array,
) -> None:
    """`best` is a copy of the node. It takes any split that gains more than its own.

    Numbers are tried with the missing rows on the right, and then on the left. Categories are taken
    from one end of their order, and then from the other.
    """
    missing, is_categorical, n_ordered = bins.counts[j], bins.n_categories[j] > 0, 0
    missed = _bin(histogram, missing)
    if is_categorical:
        n_ordered = _order_categories(limits, best, histogram, missing + 1, space, order)
    for turn in range(1 + (missed[2] > 0 or is_categorical)):
        sums = histogram
        base = missed if turn and not is_categorical else (0.0, 0.0, 0.0)
        if is_categorical:
            sums = space[N_CODES : N_CODES + len(histogram)]
            _take_categories(histogram, order[:n_ordered], turn, sums)
        last = _best_cut(limits, best, j, sums, base, space)
        if last >= 0:
            best.feature, best.code, best.threshold = j, last, bins.edges[j, last]
            best.missing_left = turn == 1 if missed[2] else 2 * best.n_left > best.stop - best.start
            if is_categorical:
                _list_categories(
                    subset, order[n_ordered - 1 - last : n_ordered] if turn else order[: last + 1]
                )
                best.missing_left = (
                    is_listed(subset, 0, missing) > 0 if missed[2] else best.missing_left
                )


@inline
def _bin(histogram: Array, code: int) -> Sums:
    length = len(histogram) // 3
    return (
        _step(histogram, code),
        _step(histogram[length:], code),
        _step(histogram[2 * length :], code),
    )


@inline
def _step(sums: Array, code: int) -> float:
    return float(sums[code] - (sums[code - 1] if code else 0.0))


@inline
def _best_cut(
    limits: GrowthLimits, best: Record, j: int, sums: Array, base: Sums, bounds: Array
) -> int:
    """The last bin on the left of a better split, or -1. `base` is on the left of every cut."""
    length = len(sums) // 3
    own = _score(limits, best.gradient, best.weight, best.value)
    last = -1
    top = _bound_scores(limits, best, sums, base, bounds)
    if not top > _to_beat(own, best):
        return -1
    likeliest = 0
    while bounds[likeliest] < top:
        likeliest += 1
    for turn in range(length + 1):  # the others matter only if a constraint spoils the likeliest
        at = turn - 1 if turn else likeliest
        if bounds[at] > _to_beat(own, best) and _offer(
            limits, best, j, sums[at] + base[0], sums[length + at] + base[1], own
        ):
            last, best.n_left = at, sums[2 * length + at] + base[2]
        if own + best.gain >= top * (1 - TIE):
            break
    while last > 0 and sums[2 * length + last - 1] == sums[2 * length + last]:  # an empty bin
        last -= 1
    return last


@inline
def _to_beat(own: float, best: Record) -> float:
    """Never below 0, which marks a forbidden cut, though a bounded node's own score may be."""
    return float(max((own + best.gain) * (1 - TIE), 0.0))


@inline
def _bound_scores(
    limits: GrowthLimits, node: Record, sums: Array, base: Sums, bounds: Array
) -> float:
    """Each cut's score if its values had no bounds, or 0 if it is not allowed; and the highest."""
    length, top = len(sums) // 3, simd.spread(0.0, 1, LANES)
    for at in range(0, length, LANES):
        gradient = simd.load(sums, at, LANES) + base[0]
        curvature = simd.load(sums, length + at, LANES) + base[1]
        n_rows = simd.load(sums, 2 * length + at, LANES) + base[2]
        rest = node.gradient - gradient
        left = curvature + limits.l2
        right = node.weight - curvature + limits.l2
        scores = (gradient * gradient * right + rest * rest * left) / (left * right)
        scores = simd.where(
            min(n_rows, node.stop - node.start - n_rows) - (limits.least_rows - 1), scores, 0.0
        )
        scores = simd.where(
            min(curvature, node.weight - curvature) - limits.least_curvature, scores, 0.0
        )
        simd.store(bounds, at, scores)
        top = max(top, scores)
    return float(simd.largest(top))


@inline
def _offer(
    limits: GrowthLimits, best: Record, j: int, gradient: float, curvature: float, own: float
) -> bool:
    other_gradient, other_curvature = best.gradient - gradient, best.weight - curvature
    left = leaf_value(limits, best, gradient, curvature)
    right = leaf_value(limits, best, other_gradient, other_curvature)
    gain = (
        _score(limits, gradient, curvature, left)
        + _score(limits, other_gradient, other_curvature, right)
        - own
    )
    if not gain > max(best.gain, TIE * abs(own)) or limits.directions[j] * (right - left) < 0:
        return False
    best.gain, best.left_gradient, best.left_weight = gain, gradient, curvature
    best.left_value, best.right_value = left, right
    return True


@inline
def _order_categories(
    limits: GrowthLimits, node: Record, histogram: Array, n_codes: int, ratios: Array, order: Array
) -> int:
    """By their smoothed values (Fisher, 1958). Returns how many have enough support."""
    count, least = 0, _LEAST_SUPPORT * node.weight / (node.stop - node.start) * (1 - 1e-9)
    for code in range(n_codes):
        gradient, curvature, n_rows = _bin(histogram, code)
        if curvature >= least and n_rows > 0:
            ratio, at = gradient / (curvature + limits.category_prior), count
            while at > 0 and ratios[at - 1] > ratio:
                ratios[at], order[at], at = ratios[at - 1], order[at - 1], at - 1
            ratios[at], order[at], count = ratio, code, count + 1
    return count


@inline
def _take_categories(histogram: Array, order: Array, from_end: int, sums: Array) -> None:
    """Running sums over up to half of the categories. Beyond those, no rows are on the left."""
    length = len(sums) // 3
    for start in range(0, len(sums), length):
        total = 0.0
        for at in range(length):
            is_taken = at < (len(order) + 1) // 2
            if is_taken:
                total += _step(histogram[start:], order[len(order) - 1 - at if from_end else at])
            sums[start + at] = total * is_taken


@inline
def _list_categories(subset: Array, codes: Array) -> None:
    for at in range(len(subset)):
        subset[at] = 0
    for code in codes:
        subset[code >> 3] |= np.uint8(1 << (code & 7))
