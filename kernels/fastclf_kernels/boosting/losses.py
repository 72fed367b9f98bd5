"""Each row's gradient and curvature. Losses are stages, as those of the linear models are."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from fastclf_kernels.boosting.bins import in_order, midpoints, straddling
from fastclf_kernels.linear.losses import LogLoss, RowWeights
from fastclf_kernels.linear.passes import BLOCK_MULTIPLE, Stage, padded_outputs
from fastclf_kernels.linear.rows import TILE
from fastclf_kernels.runtime import Array, compiled_methods, kernel, map_items, map_spans, simd

_BLOCK_ROWS = 16 * BLOCK_MULTIPLE


class CurvedStage(Stage, Protocol):
    def curvature_at(self, i: int, k: int) -> float:
        """The second derivative of a row's weighted loss in one output, once it is transformed."""


@compiled_methods
class NumberGradient(NamedTuple):
    kind: Any  # one of the `number_losses`
    targets: Array
    weights: Array
    curvature: Array

    def transform(self, raw: Array, first: int, count: int) -> float:
        losses = simd.spread(0.0, 1, TILE)
        for i in range(0, count, TILE):
            y = simd.load(self.targets, first + i, TILE)
            weight = simd.load(self.weights, first + i, TILE)
            score = simd.where(weight, simd.load(raw, i, TILE), 0.0)
            loss, slope, curvature = self.kind.loss_terms(y, score)
            losses = simd.fma(weight, loss, losses)
            simd.store(raw, i, weight * slope)
            simd.store(self.curvature, first + i, weight * curvature)
        return float(simd.total(losses))

    def curvature_at(self, i: int, k: int) -> float:
        return float(self.curvature[i])


class NumberLoss(RowWeights):
    def __init__(self, targets: Array, weights: Array | None, kind: Any) -> None:
        super().__init__(weights, len(targets))
        self.kind, self._is_even = kind, weights is None
        self.quantile: float | None = getattr(kind, "quantile", None)
        self.targets = np.zeros(len(self._weights))
        self.targets[: len(targets)] = targets

    def best_constant(self, is_free: bool) -> tuple[Array, None]:
        rows = np.arange(len(self.weights))
        if self.quantile is not None:
            return self.best_steps([rows], np.zeros(len(rows))), None
        origin = self.targets[[self.weights.argmax()]]  # a light row could swamp the mean
        mean = origin + self.weights @ (self.targets[rows] - origin)
        return np.log(mean) if self.kind.has_logs else mean, None

    def best_steps(self, leaves: list[Array], raw: Array) -> Array:
        """For a loss with a quantile. Each leaf is a list of rows."""
        residuals = self.targets[: len(raw)] - raw
        share = np.array([self.quantile])

        def ends(rows: Array) -> Array:
            weights = None if self._is_even else self.weights.take(rows)
            return straddling(*in_order(residuals.take(rows), weights), share)

        return midpoints(*np.hstack(map_items(ends, leaves, 2.0 * len(raw) / len(leaves))))

    def gradient_stage(self) -> tuple[Stage, None]:
        stored = np.empty(len(self.targets))
        return NumberGradient(self.kind, self.targets, self._weights, stored), None


class Predictions:
    """The raw predictions for some rows, by output, and their loss."""

    def __init__(self, loss: LogLoss | NumberLoss, raw: Array) -> None:
        self.loss = loss
        self.raw = raw
        self._stage = loss.gradient_stage()[0]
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
                gradient = block[i] if block.ndim == 1 else block[i, k]
                curvature = stage.curvature_at(first + i, k)
                own[i, 0], own[i, 1] = gradient, curvature
    return loss
