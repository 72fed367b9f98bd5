"""Absolute error, which no histogram sums.

A sweep starts with every row in a list that is linked in order of the target. Rows leave one by
one, and the median moves along the list to keep the weights balanced: about a place for each.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, inline
from fastclf_kernels.trees.criteria import AbsoluteCost
from fastclf_kernels.trees.ladder import LANES, Lanes
from fastclf_kernels.trees.nodes import TIE, Record
from fastclf_kernels.trees.ordering import PADDING, Sorter, new_ordering, put_in_order

_HALF = 0.5 * (1 - TIE)  # of the weight, less what rounding can take


@compiled_methods
class MedianTargets(NamedTuple):
    """By output: the node's residuals from its median in rising order, and their weights."""

    y: Array
    weights: Array
    residuals: Array
    ranked_weights: Array
    places: Array  # by output and position: in that order
    links: Array  # the place before each place, and the one after; the ends link to place n
    unordered: Array
    ordering: Sorter

    def summarise(
        self, rows: Array, lanes: Lanes, search: Record, node: Record, values: Array
    ) -> None:
        n, n_mixed, node.cost = len(rows), 0, 0.0
        for output in range(len(self.y)):
            y, weights = self.residuals[n_mixed], self.ranked_weights[n_mixed]
            for i in range(n):
                self.unordered[i] = self.y[output, rows[i]]
            put_in_order(self.ordering, self.unordered, n)
            total = 0.0
            for place in range(n):
                i = self.ordering.positions[place]
                self.places[n_mixed, i], y[place] = place, self.ordering.values[place]
                weights[place] = self.weights[rows[i]]
                total += weights[place]
            middle, through = 0, weights[0]
            while through < _HALF * total:
                middle, through = middle + 1, through + weights[middle + 1]
            upper = min(middle + (total - through >= _HALF * total), n - 1)
            median = values[output] = search.origin = (y[middle] + y[upper]) / 2
            for place in range(n):
                y[place] -= median
                node.cost += weights[place] * abs(y[place])
            node.weight, n_mixed = total, n_mixed + (y[0] < y[n - 1])
        search.n_outputs, search.tolerance = n_mixed, TIE * node.cost

    def sweep(self, order: Array, sweep: Any, lanes: Lanes, search: Record, node: Record) -> None:
        weight = 0.0
        for i in range(len(order) - 1):
            weight += self.observation(order[i])[0]
            sweep.gains[i + 1], sweep.weights[i + 1] = node.cost, weight
        for turn in range(2 * search.n_outputs):
            medians = sweep.rights if turn & 1 else sweep.lefts
            _shrink(self, turn >> 1, turn & 1, order, sweep.gains, medians, search)

    def observation(self, i: int) -> tuple[float, float]:
        place = self.places[0, i]
        return self.ranked_weights[0, place], self.residuals[0, place]


@inline
def _shrink(
    targets: MedianTargets,
    output: int,
    side: int,
    order: Array,
    gains: Array,
    medians: Array,
    search: Record,
) -> None:
    """Subtract the cost of one side of every split. The right, 1, loses rows from its front."""
    y, weights = targets.residuals[output], targets.ranked_weights[output]
    before, after, n = targets.links[0], targets.links[1], len(order)
    weight = total = weight_below = total_below = 0.0
    for place in range(n):
        before[place], after[place] = place - 1, place + 1
        weight, total = weight + weights[place], total + weights[place] * y[place]
    before[0], middle = n, 0
    for n_gone in range(1, n):
        count = n_gone if side else n - n_gone
        place = targets.places[output, order[count - side]]
        lost, is_below = weights[place], place < middle
        weight, total = weight - lost, total - lost * y[place]
        weight_below = weight_below - lost * is_below
        total_below = total_below - lost * y[place] * is_below
        after[before[place]], before[after[place]] = after[place], before[place]
        if place == middle and after[place] < n:
            middle = after[place]
        while before[middle] < n and (place == middle or weight_below >= _HALF * weight):
            middle = before[middle]
            weight_below -= weights[middle]
            total_below -= weights[middle] * y[middle]
        while after[middle] < n and weight_below + weights[middle] < _HALF * weight:
            weight_below += weights[middle]
            total_below += weights[middle] * y[middle]
            middle = after[middle]
        gains[count] -= total - 2 * total_below + y[middle] * (2 * weight_below - weight)
        if search.direction:
            is_even = (
                after[middle] < n and weight - weight_below - weights[middle] >= _HALF * weight
            )
            upper = after[middle] if is_even else middle
            medians[count] = search.origin + (y[middle] + y[upper]) / 2


def median_targets(_: AbsoluteCost, y: Array, weights: Array) -> tuple[MedianTargets, int]:
    n = len(weights)
    ranked = np.empty_like(y), np.empty_like(y), np.empty(y.shape, np.int32)
    links = np.empty((2, n + 1), np.uint32)
    unordered = np.zeros(n + PADDING)
    return MedianTargets(y, weights, *ranked, links, unordered, new_ordering(n, False)), LANES
