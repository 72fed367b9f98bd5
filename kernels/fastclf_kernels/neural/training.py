"""Epochs over one set of rows, and the gradient of their whole loss."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastclf_kernels.neural.epoch import CLOCK, Epoch
from fastclf_kernels.neural.inputs import inputs_of
from fastclf_kernels.neural.network import new_network
from fastclf_kernels.neural.optimisers import ADAM, Optimiser
from fastclf_kernels.runtime import Array, Matrix, aligned_zeros, round_up
from fastclf_kernels.runtime.crew import crew_size, run_job
from fastclf_kernels.runtime.threads import checkpoint
from fastclf_kernels.tile import HEIGHT

_CALL_NS = 5e7  # Ctrl-C is noticed between calls
_PRODUCT_NS, _STEP_NS = 0.003, 0.06  # of one byte of weights
_MOST_PATCHES = 64


class Architecture(NamedTuple):
    units: list[int]  # from the inputs to the outputs
    hidden: int
    output: int


class Examples(NamedTuple):
    X: Matrix
    targets: Array  # a row each
    weights: Array
    rows: Array  # those to train on, which all have weight


class Trainer:
    def __init__(
        self,
        architecture: Architecture,
        examples: Examples,
        dtype: DTypeLike,
        batch_size: int,
        method: tuple[int, float, float, float],
        alpha: float,
        loss_scale: float = 1.0,
    ) -> None:
        """`method` is the start of an `Optimiser`."""
        (units, *kinds), (X, targets, weights, rows) = architecture, examples
        self.net = net = new_network(units, batch_size, sp.issparse(X), dtype, *kinds)
        self.clock, self.order = np.zeros(1, CLOCK)[0], rows.copy()
        self.clock["first_loss"] = np.nan
        self.clock["batch_weight"] = weights[rows].sum()
        kind, first_decay, second_decay, epsilon = method
        faintest = 64 * math.sqrt(np.finfo(net.weights.dtype).tiny)
        self.moments = [
            aligned_zeros((len(net.weights) * used,), dtype) for used in (1, kind == ADAM)
        ]
        optimiser = Optimiser(
            kind, first_decay, second_decay, max(epsilon, faintest), faintest, *self.moments
        )

        first_size = X.size / X.shape[0] * net.levels[1]["width"]
        sizes = net.levels["units"][1:-1] @ net.levels["width"][2:]
        row_ns = (2 * first_size + 3 * sizes) * net.weights.itemsize * _PRODUCT_NS + 20
        batch_ns = batch_size * row_ns + net.weights.nbytes * _STEP_NS
        self._rows_a_call = batch_size * int(_CALL_NS / batch_ns + 1)
        self._n_workers = crew_size(batch_ns / 2)
        chunk = round_up(-(-batch_size // 20), 2 * HEIGHT)
        patches = _patches(units)
        self._most_tasks = max(len(patches), -(-batch_size // chunk))
        tiled = patches[patches[:, 0] > sp.issparse(X)]
        room = max(
            net.levels["width"][1], *(tiled[:, 2] + HEIGHT) * net.levels["width"][tiled[:, 0]], 0
        )
        space = aligned_zeros((self._n_workers, round_up(room, 16)), dtype)
        self._epoch = Epoch(
            self.clock,
            inputs_of(X, batch_size),
            targets,
            weights,
            self.order,
            net,
            optimiser,
            alpha,
            loss_scale,
            batch_size,
            chunk,
            patches,
            np.zeros(batch_size),
            np.zeros(len(patches)),
            space,
        )

    def run_epoch(self) -> float:
        """The mean of the batches' objectives, each from before its step. It may not be finite."""
        clock = self.clock
        clock["stop"] = clock["loss"] = 0
        while clock["stop"] < len(self.order) and math.isfinite(clock["loss"]) and checkpoint():
            clock["pause"] = min(int(clock["stop"]) + self._rows_a_call, len(self.order))
            run_job(self._epoch, self._most_tasks, self._n_workers)
        return float(clock["loss"])

    def loss_and_gradient(self, flat: Array) -> tuple[float, Array]:
        """For an optimiser that only sums."""
        self.net.set_weights(flat)
        self.moments[0][:] = 0
        return self.run_epoch(), self.net.read(self.moments[0])


def _patches(units: list[int]) -> Array:
    """Each layer's rows of weights, in runs of whole tiles."""
    patches = []
    for at, (source, _) in enumerate(itertools.pairwise(units), 1):
        height = round_up(source // _MOST_PATCHES + 1, 2 * HEIGHT)
        patches += [
            (at, top, min(height, source + 1 - top)) for top in range(0, source + 1, height)
        ]
    return np.array(patches)
