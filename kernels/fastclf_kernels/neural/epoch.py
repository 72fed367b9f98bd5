"""One pass over the rows, a batch at a time, as a job for a crew. It allocates nothing."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.neural.inputs import Inputs
from fastclf_kernels.neural.network import Network, Operand, multiply
from fastclf_kernels.neural.optimisers import ADAM, SUM, Optimiser, step_row
from fastclf_kernels.neural.propagation import go_back, go_forward, judge_row
from fastclf_kernels.runtime import Array, compiled_methods, inline

IDLE, PROPAGATING, STEPPING = range(3)
CLOCK = np.dtype(
    [(name, np.int64) for name in ("stage", "start", "stop", "pause", "n_steps")]
    + [(name, np.float64) for name in ("base_rate", "rate", "batch_weight", "loss", "first_loss")]
)
"""The batch is `order[start:stop]`. The job returns to Python once it has passed `pause`."""


@compiled_methods
class Epoch(NamedTuple):
    clock: Any
    inputs: Inputs
    targets: Array
    row_weights: Array
    order: Array
    net: Network
    optimiser: Optimiser
    alpha: float
    loss_scale: float
    batch_rows: int
    chunk: int  # rows in a task
    patches: Array  # for each task of weights: a level, its first source unit, and how many
    losses: Array  # of each row of the batch
    squares: Array  # of each patch's weights
    space: Array  # for each worker

    def plan_stage(self) -> int:
        clock = self.clock
        if clock["stage"] == PROPAGATING:
            clock["stage"] = STEPPING
            return len(self.patches)
        if clock["stage"] == STEPPING:
            _end_batch(self)
        if clock["stop"] >= clock["pause"] or not math.isfinite(clock["loss"]):
            return 0
        _begin_batch(self)
        return int(clock["stop"] - clock["start"] - 1) // self.chunk + 1

    def perform(self, task: int, worker: int) -> None:
        if self.clock["stage"] == PROPAGATING:
            _propagate(self, task * self.chunk)
        else:
            _step_patch(self, task, self.space[worker])


@inline
def _begin_batch(epoch: Epoch) -> None:
    clock, (kind, first_decay, second_decay) = epoch.clock, epoch.optimiser[:3]
    clock["start"] = clock["stop"]
    clock["stop"] = min(clock["stop"] + epoch.batch_rows, len(epoch.order))
    clock["stage"], clock["rate"] = PROPAGATING, clock["base_rate"]
    rows = epoch.order[clock["start"] : clock["stop"]]
    epoch.inputs.index_batch(rows)
    if kind != SUM:  # whose batches all count against the weight of the whole data
        clock["n_steps"] += 1
        clock["batch_weight"] = 0.0
        for row in rows:
            clock["batch_weight"] += epoch.row_weights[row]
    if kind == ADAM:  # undo the moments' start from 0
        n_steps = float(clock["n_steps"])
        clock["rate"] *= math.sqrt(1 - second_decay**n_steps) / (1 - first_decay**n_steps)


@inline
def _end_batch(epoch: Epoch) -> None:
    clock, loss = epoch.clock, 0.0
    for slot in range(clock["stop"] - clock["start"]):
        loss += epoch.losses[slot] * epoch.loss_scale
    for squares in epoch.squares:
        loss += squares * _penalty(epoch) / 2
    share = (
        1.0 if epoch.optimiser.kind == SUM else (clock["stop"] - clock["start"]) / len(epoch.order)
    )
    clock["stage"], clock["loss"] = IDLE, clock["loss"] + share * loss
    clock["first_loss"] = loss if math.isnan(clock["first_loss"]) else clock["first_loss"]


@inline
def _penalty(epoch: Epoch) -> float:
    is_charged = epoch.optimiser.kind != SUM or epoch.clock["start"] == 0
    return float(epoch.alpha * is_charged / epoch.clock["batch_weight"])


@inline
def _propagate(epoch: Epoch, top: int) -> None:
    rows = epoch.order[epoch.clock["start"] : epoch.clock["stop"]]
    height = min(epoch.chunk, len(rows) - top)
    for slot in range(top, top + height):
        epoch.inputs.feed(epoch.net, rows[slot], slot)
    go_forward(epoch.net, epoch.inputs.first_tiled(), top, height)
    for slot in range(top, top + height):
        weight = epoch.row_weights[rows[slot]] / epoch.clock["batch_weight"]
        epoch.losses[slot] = judge_row(epoch.net, slot, epoch.targets[rows[slot]], weight)
    go_back(epoch.net, top, height)


@inline
def _step_patch(epoch: Epoch, task: int, space: Array) -> None:
    net, clock, squares = epoch.net, epoch.clock, 0.0
    at, first, height = epoch.patches[task, 0], epoch.patches[task, 1], epoch.patches[task, 2]
    source, level = net.levels[at - 1], net.levels[at]
    width = level["width"]
    pitch = level["pitch"]
    is_tiled = at >= epoch.inputs.first_tiled()
    if is_tiled:
        values = Operand(net.values, source["values"] + first, 1, source["pitch"])
        deltas = Operand(net.deltas, level["values"], pitch, 1)
        multiply(
            values,
            deltas,
            Operand(space, 0, width, 1),
            height,
            width,
            clock["stop"] - clock["start"],
        )
    for unit in range(first, first + height):
        row = level["weights"] + unit * pitch
        start = (unit - first) * width * is_tiled
        is_bias = unit == source["units"]
        if not is_tiled:
            epoch.inputs.input_gradient(net, unit, space, start)
        gradient = space[start : start + width]
        penalty = 0.0 if is_bias else _penalty(epoch)
        size = step_row(epoch.optimiser, clock["rate"], net.weights, row, gradient, penalty)
        squares += 0.0 if is_bias else size
        for k in range(level["units"] if at > 1 and not is_bias else 0):
            net.transposed[level["transposed"] + k * source["pitch"] + unit] = net.weights[row + k]
    epoch.squares[task] = squares
