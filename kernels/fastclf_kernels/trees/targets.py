"""What a tree learns, and how a row adds to a step's lanes.

`summarise` reads a node's rows once, and keeps by position what the search needs of each. Outputs
that are pure at the node, and classes that it lacks, get no lanes, so deep nodes are narrow.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, round_up, simd
from fastclf_kernels.trees.criteria import split_cost
from fastclf_kernels.trees.ladder import LANES, Lanes
from fastclf_kernels.trees.nodes import TIE, Record

_PARTS = 4  # a class's weight is summed in parts, so that each addition need not await the last
_MOST_CANCELLED = 1e-6  # a mean so much nearer to 0 than to its origin is summed again
_TWO_VECTORS = 2 * LANES
_RISING, _FALLING, _UNIT = np.array([[0.0, 1, 1, 0], [0, 1, -1, 0], [1, 0, 0, 0]])


@compiled_methods
class ClassTargets(NamedTuple):
    """A lane holds the weight of one class of one output."""

    criterion: Any
    labels: Array  # by output and row
    weights: Array
    near_labels: Array
    near_weights: Array
    parts: Array  # all 0 between uses
    lane_of: Array  # by output and label
    first_lanes: Array  # of each output, and one past the last
    second_share: Array

    def summarise(
        self, rows: Array, lanes: Lanes, search: Record, node: Record, values: Array
    ) -> None:
        n_classes, n_mixed, width = self.criterion.n_classes, 0, 0
        node.cost = search.reach = search.origin = search.spread_lane = 0
        for output in range(len(self.labels)):
            labels, near_labels = self.labels[output], self.near_labels[n_mixed]
            for i in range(len(rows)):
                near_labels[i], self.near_weights[i] = labels[rows[i]], self.weights[rows[i]]
            for i in range(len(rows)):
                self.parts[near_labels[i] * _PARTS + (i & _PARTS - 1)] += self.near_weights[i]
            stop, weight, summary = width, 0.0, 0.0
            for k in range(n_classes):
                total = simd.total(simd.load(self.parts, k * _PARTS, _PARTS))
                simd.store(self.parts, k * _PARTS, simd.spread(0.0, 1, _PARTS))
                values[output * n_classes + k] = lanes.totals[stop] = total
                self.lane_of[n_mixed, k], stop, weight = stop, stop + (total > 0), weight + total
                summary = self.criterion.include(summary, 0.0, total)
            node.weight = weight
            if stop > width + 1:
                node.cost += self.criterion.cost(summary, weight)
                farthest = -np.inf
                for lane in range(width, stop):
                    share = lanes.shares[lane] = lanes.totals[lane] / weight
                    steepness = lanes.steepnesses[lane] = self.criterion.steepness(share)
                    farthest = max(farthest, steepness * (1 - 2 * share))
                    search.reach += steepness * share * share
                search.reach += farthest
                n_mixed, width = n_mixed + 1, stop
                self.first_lanes[n_mixed] = width
        search.n_outputs, search.width = n_mixed, (width + LANES - 1) & -LANES
        search.tolerance, search.is_one_number = TIE * node.weight * n_mixed, width == 2
        self.second_share[0] = lanes.shares[1]
        for lane in range(search.width):
            lanes.weighing[lane] = (lane < self.first_lanes[1]) * 1.0
            if lane >= width:
                lanes.totals[lane] = lanes.shares[lane] = lanes.steepnesses[lane] = 0.0

    def contribution(self, output: int, i: int) -> Any:
        """What the row at position `i` adds to a step."""
        label = self.near_labels[output, i]
        return self.lane_of[output, label], self.near_weights[i]

    def deposit(self, sums: Array, at: int, term: Any) -> None:
        sums[at + term[0]] += term[1]

    def gain(self, sums: Array, weight: float, lanes: Lanes, search: Record, node: Record) -> float:
        gain: float = node.cost
        for output in range(search.n_outputs):
            start, stop = self.first_lanes[output], self.first_lanes[output + 1]
            gain -= split_cost(self.criterion, sums[start:], lanes.totals[start:stop])
        return gain

    def sweep(self, order: Array, sweep: Any, lanes: Lanes, search: Record, node: Record) -> None:
        """Judge the split after each position in `order`, by growing a side from each end."""
        gains, weights, lefts, rights = sweep
        n, held, width = len(order), self.parts, search.width
        for count in range(n):
            gains[count] = node.cost
        for output in range(search.n_outputs):
            left = right = left_weight = right_weight = 0.0
            for count in range(1, n):
                lane, weight = self.contribution(output, order[count - 1])
                old = held[lane]
                held[lane], left_weight = old + weight, left_weight + weight
                left = self.criterion.include(left, old, old + weight)
                gains[count] -= self.criterion.cost(left, left_weight)
                weights[count] = left_weight
                lane, weight = self.contribution(output, order[n - count])
                old = held[width + lane]
                held[width + lane], right_weight = old + weight, right_weight + weight
                right = self.criterion.include(right, old, old + weight)
                gains[n - count] -= self.criterion.cost(right, right_weight)
                if search.direction:
                    lefts[count] = held[1] / left_weight
                    rights[n - count] = held[width + 1] / right_weight
        for lane in range(0, width, LANES):
            simd.store(held, 2 * lane, simd.spread(0.0, 1, _TWO_VECTORS))

    def observation(self, i: int) -> tuple[float, float]:
        """The weight of the row at a position, and its residual in lane 1."""
        lane, weight = self.contribution(0, i)
        return weight, (lane == 1) - self.second_share[0]

    def leading_lanes(self, i: int) -> tuple[float, float]:
        """What the row at a position adds to lanes 0 and 1."""
        lane, weight = self.contribution(0, i)
        return weight * (lane == 0), weight * (lane == 1)

    def telling_lanes(self, search: Record) -> tuple[int, int, int, bool]:
        """The range of lanes by whose means to order categories, and whether that is enough."""
        n_lanes = self.first_lanes[search.n_outputs]
        return 1 if n_lanes == 2 else 0, n_lanes, 1, n_lanes == 2


@compiled_methods
class NumericTargets(NamedTuple):
    """Each output has a vector of lanes: weight, residual from the node's mean, and its size."""

    criterion: Any
    y: Array  # by output and row
    weights: Array
    residuals: Array
    near_weights: Array
    means: Array
    has_zeros: Array

    def summarise(
        self, rows: Array, lanes: Lanes, search: Record, node: Record, values: Array
    ) -> None:
        n_mixed, node.cost, search.reach, search.spread_lane = 0, 0.0, 0.0, 1
        for output in range(len(self.y)):
            y, residuals = self.y[output], self.residuals[n_mixed]
            origin = y[rows[0]]  # so a pure node's mean is exact, and an offset costs no digits
            for _ in range(2):
                weight, total, is_mixed, has_zeros = 0.0, 0.0, False, False
                for i in range(len(rows)):
                    value, row_weight = y[rows[i]], self.weights[rows[i]]
                    residuals[i], self.near_weights[i] = value - origin, row_weight
                    weight, total = weight + row_weight, total + row_weight * (value - origin)
                    is_mixed, has_zeros = is_mixed | (value != origin), has_zeros | (value == 0)
                shift, node.weight = total / weight, weight
                mean = values[output] = self.means[n_mixed] = search.origin = origin + shift
                if abs(mean) >= _MOST_CANCELLED * abs(origin):
                    break
                origin = 0.0
            self.has_zeros[n_mixed] = has_zeros
            if is_mixed:
                cost = farthest = 0.0
                for i in range(len(rows)):
                    residual = residuals[i] = residuals[i] - shift
                    cost += self.near_weights[i] * self.criterion.divergence(residual, mean)
                    farthest = max(farthest, residual * residual)
                at, steepness = n_mixed * LANES, self.criterion.steepness(mean)
                lanes.totals[at], lanes.steepnesses[at + 1] = weight, steepness
                node.cost, search.reach = node.cost + cost, search.reach + steepness * farthest
                n_mixed += 1
        search.n_outputs, search.width, lanes.weighing[0] = n_mixed, n_mixed * LANES, 1.0
        search.tolerance, search.is_one_number = TIE * node.cost, n_mixed == 1

    def contribution(self, output: int, i: int) -> Any:
        residual = simd.load(self.residuals, output * self.residuals.shape[1] + i, 1)
        rising = simd.load(_RISING, 0, LANES)
        falling = simd.load(_FALLING, 0, LANES)
        per_unit = max(residual * rising, residual * falling) + simd.load(_UNIT, 0, LANES)
        return output * LANES, per_unit * simd.load(self.near_weights, i, 1)

    def deposit(self, sums: Array, at: int, term: Any) -> None:
        simd.store(sums, at + term[0], simd.load(sums, at + term[0], LANES) + term[1])

    def gain(self, sums: Array, weight: float, lanes: Lanes, search: Record, node: Record) -> float:
        gain = 0.0
        for output in range(search.n_outputs):
            excess, mean = sums[output * LANES + 1], self.means[output]
            gain += self.criterion.split_gain(
                excess, weight, node.weight, mean, self.has_zeros[output]
            )
        return min(gain, float(node.cost))

    def sweep(self, order: Array, sweep: Any, lanes: Lanes, search: Record, node: Record) -> None:
        gains, weights, lefts, rights = sweep
        total, cost = node.weight, node.cost
        for output in range(search.n_outputs):
            residuals, mean, weight, excess = self.residuals[output], self.means[output], 0.0, 0.0
            has_zeros = self.has_zeros[output]
            for i in range(len(order) - 1):
                at, count = order[i], i + 1
                weight += self.near_weights[at]
                excess += self.near_weights[at] * residuals[at]
                gain = self.criterion.split_gain(excess, weight, total, mean, has_zeros)
                gains[count] = min(gain + gains[count] if output else gain, cost)
                weights[count], lefts[count] = weight, excess
        for count in range(1, len(order) if search.direction else 0):
            rights[count] = search.origin - lefts[count] / (total - weights[count])
            lefts[count] = search.origin + lefts[count] / weights[count]

    def observation(self, i: int) -> tuple[float, float]:
        return self.near_weights[i], self.residuals[0, i]

    def leading_lanes(self, i: int) -> tuple[float, float]:
        return self.near_weights[i], self.near_weights[i] * self.residuals[0, i]

    def telling_lanes(self, search: Record) -> tuple[int, int, int, bool]:
        may_refuse = self.criterion.degree == 1 and self.has_zeros[0]  # Poisson, a side of zeros
        return 1, search.width, LANES, search.is_one_number and not may_refuse


def class_targets(criterion: Any, labels: Array, weights: Array) -> tuple[ClassTargets, int]:
    """Targets with scratch space of their own, and the most lanes that they use."""
    n_outputs, n_classes = len(labels), criterion.n_classes
    near = np.empty_like(labels), np.empty_like(weights)
    lanes = np.empty((n_outputs, n_classes), np.int32), np.zeros(n_outputs + 1, np.int64)
    width = round_up(n_outputs * n_classes, LANES)
    return ClassTargets(
        criterion, labels, weights, *near, np.zeros(width * _PARTS), *lanes, np.zeros(1)
    ), width


def numeric_targets(criterion: Any, y: Array, weights: Array) -> tuple[NumericTargets, int]:
    near = np.empty_like(y), np.empty_like(weights)
    return NumericTargets(
        criterion, y, weights, *near, np.empty(len(y)), np.empty(len(y), bool)
    ), len(y) * LANES
