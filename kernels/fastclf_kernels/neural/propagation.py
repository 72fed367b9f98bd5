"""A chunk of a batch's rows, forward to their losses and back to every level's deltas."""

import math

from fastclf_kernels.linear.sgd_losses import LogisticLoss
from fastclf_kernels.neural.network import (
    EXP,
    IDENTITY,
    LOGISTIC,
    RELU,
    SOFTMAX,
    TANH,
    Network,
    Operand,
    multiply,
)
from fastclf_kernels.runtime import Array, inline, simd
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.runtime.vector_math import exp, tanh


@inline
def go_forward(net: Network, first_tiled: int, top: int, height: int) -> None:
    """The last level is left raw."""
    lanes = simd.vector(net.values)
    for at in range(1, len(net.levels)):
        source, level = net.levels[at - 1], net.levels[at]
        start, pitch = level["values"] + top * level["pitch"], level["pitch"]
        if at >= first_tiled:
            values = Operand(
                net.values, source["values"] + top * source["pitch"], source["pitch"], 1
            )
            weights = Operand(net.weights, level["weights"], pitch, 1)
            multiply(
                values,
                weights,
                Operand(net.values, start, pitch, 1),
                height,
                level["width"],
                source["units"] + 1,
            )
        for row in range(start, start + height * pitch * (at + 1 < len(net.levels)), pitch):
            for k in range(row, row + level["width"], lanes):
                simd.store(net.values, k, _activated(net.hidden, simd.load(net.values, k, lanes)))
            net.values[row + level["units"]] = 1


@inline
def go_back(net: Network, top: int, height: int) -> None:
    lanes = simd.vector(net.values)
    for at in range(len(net.levels) - 2, 0, -1):
        level, later = net.levels[at], net.levels[at + 1]
        start, pitch = level["values"] + top * level["pitch"], level["pitch"]
        deltas = Operand(net.deltas, later["values"] + top * later["pitch"], later["pitch"], 1)
        weights = Operand(net.transposed, later["transposed"], pitch, 1)
        multiply(
            deltas,
            weights,
            Operand(net.deltas, start, pitch, 1),
            height,
            level["width"],
            later["units"],
        )
        for row in range(start, start + height * pitch, pitch):
            for k in range(row, row + level["width"], lanes):
                slopes = _slopes(net.hidden, simd.load(net.values, k, lanes))
                simd.store(net.deltas, k, simd.load(net.deltas, k, lanes) * slopes)


@inline
def _activated(kind: int, raw: Block) -> Block:
    if kind == RELU:
        return max(raw, 0.0)
    if kind == TANH:
        return tanh(raw)
    if kind == LOGISTIC:
        odds = exp(-abs(raw))
        return simd.where(raw, 1.0, odds) / (1.0 + odds)
    return raw


@inline
def _slopes(kind: int, values: Block) -> Block:
    if kind == RELU:
        return simd.where(values, 1.0, 0.0)
    if kind == TANH:
        return 1.0 - values * values
    return values * (1.0 - values) if kind == LOGISTIC else values * 0.0 + 1.0


@inline
def judge_row(net: Network, slot: int, targets: Array, weight: float) -> float:
    """A row's weighted loss. This sets its last deltas. A softmax's one target is the class."""
    level = net.levels[len(net.levels) - 1]
    start = level["values"] + slot * level["pitch"]
    raw, deltas, total = net.values[start:], net.deltas[start:], 0.0
    if net.output == SOFTMAX:
        return weight * _softmax_loss(raw, deltas, level["units"], int(targets[0]), weight)
    for k in range(level["units"]):
        loss, slope = _loss_and_slope(net.output, float(targets[k]), float(raw[k]))
        total, deltas[k] = total + loss, weight * slope
    return weight * total


@inline
def _loss_and_slope(kind: int, y: float, raw: float) -> tuple[float, float]:
    if kind == IDENTITY:
        return (raw - y) ** 2 / 2, raw - y
    if kind == EXP:  # half of the Poisson deviance
        mean = math.exp(raw)
        return mean - y + (y * (math.log(y) - raw) if y > 0 else 0.0), mean - y
    return LogisticLoss(True).loss_and_slope(2 * y - 1, raw)


@inline
def _softmax_loss(raw: Array, deltas: Array, n_classes: int, label: int, weight: float) -> float:
    peak = raw[0]
    own = raw[label]
    total = 0.0
    lanes = simd.vector(raw)
    for k in range(n_classes):
        peak = max(peak, raw[k])
    for k in range(0, n_classes, lanes):
        simd.store(raw, k, exp(min(simd.load(raw, k, lanes) - peak, 0.0)))
    for k in range(n_classes):
        total += raw[k]
    for k in range(n_classes):
        deltas[k] = raw[k] * (weight / total) - weight * (k == label)
    return float(math.log(total) + (peak - own))
