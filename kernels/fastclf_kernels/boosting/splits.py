"""The best split of a node on one feature, from its histogram.

A leaf of gradient G and curvature H takes the value v = -G / (H + l2), within its bounds. That lowers
the loss by half of its *score*, -(2 G + (H + l2) v) v, which is at most G² / (H + l2).
"""

import numpy as np

from fastclf_kernels.boosting.nursery import CELL, GroupedColumns, GrowthLimits
from fastclf_kernels.runtime import Array, inline
from fastclf_kernels.trees.nodes import TIE, Record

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
    columns: GroupedColumns,
    j: int,
    histogram: Array,
    best: Record,
    subset: Array,
    ratios: Array,
    order: Array,
) -> None:
    """`best` is a copy of the node. It takes any split that gains more than its own."""
    cells, missing, is_categorical = (
        histogram[columns.offsets[j] :],
        columns.counts[j],
        columns.n_categories[j] > 0,
    )
    has_missing, count = cells[CELL * missing + 2] > 0, missing
    if is_categorical:
        count = _order_categories(limits, best, cells, missing + 1, ratios, order)
    # Numbers are tried with the missing rows on the right, and then on the left. Categories are
    # taken from one end of their order, and then from the other.
    for turn in range(1 + (has_missing or is_categorical)):
        gradient = curvature = n_rows = 0.0
        if turn and not is_categorical:
            gradient, curvature, n_rows = (
                cells[CELL * missing],
                cells[CELL * missing + 1],
                cells[CELL * missing + 2],
            )
        before, last = best.gain, 0
        total, weight, most_rows = (
            best.gradient,
            best.weight + 2 * limits.l2,
            best.stop - best.start - limits.least_rows,
        )
        own = _score(limits, total, best.weight, best.value)
        bar = (own + best.gain) * (1 - TIE)
        for at in range((count + 1 - turn) // 2 if is_categorical else count):
            code = order[count - 1 - at if turn else at] if is_categorical else at
            gradient, curvature = gradient + cells[CELL * code], curvature + cells[CELL * code + 1]
            n_rows += cells[CELL * code + 2]
            left, rest = curvature + limits.l2, total - gradient
            could_win = gradient * gradient * (weight - left) + rest * rest * left > bar * left * (
                weight - left
            )
            is_valid = (
                (limits.least_rows <= n_rows) & (n_rows <= most_rows) & (cells[CELL * code + 2] > 0)
            )
            if could_win & is_valid and _offer(limits, best, j, gradient, curvature, own):
                best.n_left, last, bar = n_rows, at, (own + best.gain) * (1 - TIE)
        if best.gain > before:
            best.feature, best.threshold = j, columns.edges[j, last]
            best.missing_left = (
                turn == 1 if has_missing else 2 * best.n_left > best.stop - best.start
            )
            best.code = last
            if is_categorical:
                _list_categories(
                    subset, order[count - 1 - last : count] if turn else order[: last + 1]
                )
                if has_missing:
                    best.missing_left = subset[missing >> 3] >> (missing & 7) & 1


@inline
def _offer(
    limits: GrowthLimits, best: Record, j: int, gradient: float, curvature: float, own: float
) -> bool:
    other_gradient, other_curvature = best.gradient - gradient, best.weight - curvature
    if min(curvature, other_curvature) < limits.least_curvature:
        return False
    left, right = (
        leaf_value(limits, best, gradient, curvature),
        leaf_value(limits, best, other_gradient, other_curvature),
    )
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
    limits: GrowthLimits, node: Record, cells: Array, n_codes: int, ratios: Array, order: Array
) -> int:
    """By their smoothed values (Fisher, 1958). Returns how many have enough support."""
    count, least = 0, _LEAST_SUPPORT * node.weight / (node.stop - node.start) * (1 - 1e-9)
    for code in range(n_codes):
        if cells[CELL * code + 1] >= least:
            ratio, at = cells[CELL * code] / (cells[CELL * code + 1] + limits.category_prior), count
            while at > 0 and ratios[at - 1] > ratio:
                ratios[at], order[at], at = ratios[at - 1], order[at - 1], at - 1
            ratios[at], order[at], count = ratio, code, count + 1
    return count


@inline
def _list_categories(subset: Array, codes: Array) -> None:
    for at in range(len(subset)):
        subset[at] = 0
    for code in codes:
        subset[code >> 3] |= np.uint8(1 << (code & 7))
