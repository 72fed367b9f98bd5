"""Which features a node may split on, and leaves that keep a tree monotonic."""

import math

import numpy as np

from fastclf_kernels.boosting.nursery import GrowthLimits, Nursery
from fastclf_kernels.randomness import random_bits
from fastclf_kernels.runtime import Array, inline, uint64


@inline
def allow_features(limits: GrowthLimits, nursery: Nursery, at: int, is_allowed: Array) -> None:
    """Those that may meet the features on its path; and of them, a random share."""
    nodes, n_used = nursery.nodes, 0
    for j in range(len(is_allowed)):
        is_allowed[j] = False
    ancestor = nodes[at].parent
    while ancestor >= 0:
        n_used += not is_allowed[nodes[ancestor].feature]
        is_allowed[nodes[ancestor].feature], ancestor = True, nodes[ancestor].parent
    for s in range(len(limits.sets) * (n_used < limits.most_interacting)):
        ancestor = nodes[at].parent
        while ancestor >= 0 and limits.sets[s, nodes[ancestor].feature]:
            ancestor = nodes[ancestor].parent
        for j in range(len(is_allowed) * (ancestor < 0)):
            is_allowed[j] |= limits.sets[s, j]
    if limits.feature_share == 1:
        return
    n_left, seed = 0, random_bits(nursery.progress.seed, at)
    for j in range(len(is_allowed)):
        n_left += is_allowed[j]
    n_wanted = math.ceil(limits.feature_share * n_left)
    for j in range(len(is_allowed)):
        if is_allowed[j]:
            is_allowed[j] = random_bits(seed, j) % uint64(n_left) < n_wanted
            n_left, n_wanted = n_left - 1, n_wanted - is_allowed[j]


def make_monotonic(nodes: Array, directions: Array) -> None:
    """After the leaves have been given other values: bound them anew, by the means of subtrees."""
    parents = np.flatnonzero(nodes["left"])
    values, weights, lower, upper = (nodes[name] for name in ("value", "weight", "lower", "upper"))
    for at in parents[::-1]:
        both = slice(nodes["left"][at], nodes["left"][at] + 2)
        values[at] = np.average(values[both], weights=weights[both])
    for at in parents:
        left, direction = nodes["left"][at], directions[nodes["feature"][at]]
        lower[left : left + 2], upper[left : left + 2] = lower[at], upper[at]
        if direction:
            middle = values[left : left + 2].clip(lower[at], upper[at]).mean()
            upper[left + (direction < 0)] = lower[left + (direction > 0)] = middle
    values[:] = values.clip(lower, upper)
