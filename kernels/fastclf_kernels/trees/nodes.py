"""The nodes of a growing tree, and the rule by which one split beats another."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.randomness import random_bits
from fastclf_kernels.runtime import Array, inline, int64, uint64

type Record = Any
"""One element of a structured array. Compiled code passes it by address."""

N_CODES = 256
DENSE_DRAWS = 16  # features that a node draws at a time
SUBSET_BYTES = N_CODES // 8
TIE = 2.0**-44  # gains that differ by this share of a node's scale differ by rounding alone
NO_MISSING, MISSING_RIGHT, MISSING_LEFT = range(3)


def record_type(**names_by_type: str) -> np.dtype[Any]:
    fields = [(name, kind) for kind, names in names_by_type.items() for name in names.split()]
    return np.dtype(fields, align=True)


# A node owns `rows[start:stop]`. Its children are `left` and `left + 1`; a leaf has `left` = 0.
# Its value must lie between `lower` and `upper`, and its children's either side of `middle`.
# `rank` is the place of `feature` in the node's random order of features.
NODE = record_type(
    f8="weight cost gain threshold left_weight lower middle upper",
    u8="seed",
    i4="start stop depth left feature rank",
    i2="variant",
    bool="missing_left is_searched",
)

# What a search keeps at hand: limits, facts about its node, and the feature that it is trying.
# A `variant` is a place for missing values, or an order of categories.
SEARCH = record_type(
    f8="min_rows min_weight n_rows tolerance reach origin",
    i8="width n_outputs spread_lane feature rank variant direction top n_stashed",
    bool="varies is_one_number",
)


class Nodes(NamedTuple):
    records: Array
    values: Array  # for each node and output, the weight of each class or else the prediction
    subsets: Array | None  # for each node, a bit for each category that goes left
    n_used: Array


@inline
def uniform(search: Record, node: Record, index: int) -> float:
    """A random number in [0, 1), from a sequence that belongs to this node and feature."""
    return (random_bits(random_bits(node.seed, -3 - search.rank), index) >> uint64(11)) * 2.0**-53


@inline
def is_listed(subset: Array, start: int, category: float) -> int:
    """1 if a category's bit is set, in the subset that begins at byte `start`."""
    return int64(subset[start + (int64(category) >> 3)] >> (int64(category) & 7) & 1)


@inline
def gain_to_beat(search: Record, node: Record) -> float:
    """No split of the current feature can win unless it gains more than this."""
    bar: float = node.gain + (search.tolerance if search.rank > node.rank else -search.tolerance)
    return bar


@inline
def beats(search: Record, node: Record, gain: float, weight: float) -> bool:
    """Ties go to the lowest rank, then variant, then left weight, in whatever order they come."""
    lead = (node.rank - search.rank) * 2**31 + node.variant - search.variant
    is_earlier = (lead > 0) | (lead == 0) & (weight < node.left_weight)
    wins: bool = gain > node.gain + (1 - 2 * is_earlier) * search.tolerance
    return wins


@inline
def is_perfect(search: Record, node: Record) -> bool:
    """Whether no later feature could do better."""
    return bool(node.gain >= node.cost - search.tolerance)


@inline
def offer(
    search: Record, node: Record, gain: float, weight: float, left: float, right: float
) -> bool:
    """Make this the node's split if it is allowed and wins. The caller then sets the threshold.

    `weight` is that of the left side, and `left` and `right` are the predictions.
    """
    is_allowed = min(weight, node.weight - weight) >= search.min_weight
    if search.direction != 0:
        is_allowed &= (node.lower <= min(left, right)) & (max(left, right) <= node.upper)
        is_allowed &= search.direction * (right - left) >= 0
    if not is_allowed & beats(search, node, gain, weight):
        return False
    node.gain = max(gain, node.gain)
    node.left_weight = weight
    node.middle = (left + right) / 2
    node.feature, node.rank, node.variant = search.feature, search.rank, search.variant
    is_heavier = (search.variant == NO_MISSING) & (2 * weight > node.weight)
    node.missing_left = (search.variant == MISSING_LEFT) | is_heavier
    return True
