"""Each row's gradient and curvature. Losses are stages, as those of the linear models are."""

from typing import NamedTuple, Protocol

import numpy as np

from fastclf_kernels.boosting.bins import in_order, quantiles
from fastclf_kernels.linear.losses import LogLoss, RowWeights
from fastclf_kernels.linear.passes import BLOCK_MULTIPLE, Stage, padded_outputs
from fastclf_kernels.linear.rows import TILE
from fastclf_kernels.runtime import Array, compiled_methods, kernel, map_spans, simd
from fastclf_kernels.runtime.vector_math import exp

SQUARED, PINBALL, POISSON, GAMMA = range(4)
_BLOCK_ROWS = 16 * BLOCK_MULTIPLE


class CurvedStage(Stage, Protocol):
    def curvature_at(self, i: int, k: int) -> float:
        """The second derivative of a row's weighted loss in one output, once it is transformed."""


@compiled_methods
class NumberGradient(NamedTuple):
    """The deviances lack the terms that depend on the target alone. Their raw scores are logs."""

    kind: int
    quantile: float
    targets: Array
    weights: Array
    curvature: Array

    def transform(self, raw: Array, first: int, count: int) -> float:
        losses = simd.spread(0.0, 1, TILE)
        for i in range(0, count, TILE):
            y, weight = (
                simd.load(self.targets, first + i, TILE),
                simd.load(self.weights, first + i, TILE),
            )
            score = simd.where(weight, simd.load(raw, i, TILE), 0.0)
            slope, curvature = score - y, simd.spread(1.0, 1, TILE)
            loss = slope * slope / 2
            if self.kind == PINBALL:
                slope = simd.where(slope, 1 - self.quantile, -self.quantile)
                loss = slope * (score - y)
            elif self.kind != SQUARED:
                small = exp(-abs(score))
                mean = simd.where(score, 1.0 / small, small)
                if self.kind == POISSON:
                    loss, slope, curvature = mean - y * score, mean - y, mean
                else:
                    curvature = y / mean
                    loss, slope = score + curvature, 1.0 - curvature
            losses = simd.fma(weight, loss, losses)
            simd.store(raw, i, weight * slope)
            simd.store(self.curvature, first + i, weight * curvature)
        return float(simd.total(losses))

    def curvature_at(self, i: int, k: int) -> float:
        return float(self.curvature[i])


class NumberLoss(RowWeights):
    def __init__(self, targets: Array, weights: Array | None, kind: int, quantile: float) -> None:
        super().__init__(weights, len(targets))
        self.kind, self.quantile, self._is_even = kind, quantile, weights is None
        self.targets = np.zeros(len(self._weights))
        self.targets[: len(targets)] = targets

    def best_constant(self, is_free: bool) -> tuple[Array, None]:
        rows = np.arange(len(self.weights))
        if self.kind == PINBALL:
            return self.best_step(rows, np.zeros(len(rows))), None
        origin = self.targets[[self.weights.argmax()]]  # a light row could swamp the mean
        mean = origin + self.weights @ (self.targets[rows] - origin)
        return mean if self.kind == SQUARED else np.log(mean), None

    def best_step(self, rows: Array, raw: Array) -> Array:
        """For the pinball loss, whose curvature says nothing."""
        weights = None if self._is_even else self.weights[rows]
        return quantiles(
            *in_order(self.targets[rows] - raw[rows], weights), np.array([self.quantile])
        )

    def gradient_stage(self) -> tuple[Stage, None]:
        stored = np.empty(len(self.targets))
        return NumberGradient(self.kind, self.quantile, self.targets, self._weights, stored), None


class Predictions:
    """The raw predictions for some rows, by output, and their loss."""

    def __init__(self, loss: LogLoss | NumberLoss, raw: Array) -> None:
        self.loss, self.raw, self._stage = loss, raw, loss.gradient_stage()[0]
        self.pairs = np.empty((*raw.shape, 2))

    def differentiate(self) -> float:
        """Fill the `pairs` of gradient and curvature. Returns the mean loss."""

        def task(start: int, stop: int) -> float:
            block = np.zeros((2 * _BLOCK_ROWS, *padded_outputs(len(self.raw))))
            return _differentiate(self._stage, self.raw, self.pairs, block, start, stop)  # type: ignore[arg-type]

        return sum(map_spans(task, self.raw.shape[1], 2.0 * len(self.raw), BLOCK_MULTIPLE, most=4))


@kernel
def _differentiate(
    stage: CurvedStage, raw: Array, pairs: Array, block: Array, start: int, stop: int
) -> float:
    loss = 0.0
    for first in range(start, stop, _BLOCK_ROWS):
        count = min(_BLOCK_ROWS, stop - first)
        for k in range(len(raw)):
            for i in range(count):
                if block.ndim == 1:
                    block[i] = raw[k, first + i]
                else:
                    block[i, k] = raw[k, first + i]
        loss += stage.transform(block, first, count)
        for k in range(len(raw)):
            own = pairs[k, first:]
            for i in range(count):
                gradient, curvature = (
                    block[i] if block.ndim == 1 else block[i, k],
                    stage.curvature_at(first + i, k),
                )
                own[i, 0], own[i, 1] = gradient, curvature
    return loss
