"""The losses of linear support vector machines, as one family.

A row's *excess* u is its error `target - raw`, shrunk towards 0 by `epsilon`. Its loss is the most
that `p * u - softness * p² / 2` can be, over the *pulls* p that it is allowed. Those lie within
`cap` of 0, and for a class on that class's side. A softness of 1/2 and no cap gives u², and a
softness of 0 with a cap of 1 gives |u|.
"""

from typing import NamedTuple, Self

import numpy as np

from fastclf_kernels.linear.losses import Curvature, Loss, OneCurvature
from fastclf_kernels.linear.passes import Stage
from fastclf_kernels.linear.rows import TILE
from fastclf_kernels.runtime import Array, compiled_methods, simd


class Margin(NamedTuple):
    epsilon: float
    softness: float
    cap: float

    def excess(self, errors: Array) -> Array:
        return np.asarray(errors - errors.clip(-self.epsilon, self.epsilon))

    def limits(self, sides: Array) -> tuple[Array, Array]:
        """The least and the greatest pull. A side is 1 or -1 for a class, and 0 for a number."""
        return np.where(sides > 0, 0.0, -self.cap), np.where(sides < 0, 0.0, self.cap)


class MarginLoss(Loss):
    def __init__(self, targets: Array, sides: Array, weights: Array | None, margin: Margin) -> None:
        super().__init__(weights, len(targets))
        self.margin = margin
        self._columns = np.zeros((2, len(self._weights)))
        self.targets, self.sides = self._columns[:, : len(targets)]
        self.targets[:], self.sides[:] = targets, sides
        if margin.cap < np.inf:  # few rows have any curvature, and those have a great deal
            self.hessian_worth = 60

    def subset(self, rows: Array, multiplicities: Array) -> Self:
        weights = self.weights[rows] * multiplicities
        return type(self)(self.targets[rows], self.sides[rows], weights, self.margin)

    def pulls(self, raw: Array | float) -> Array:
        excess = self.margin.excess(self.targets - raw)
        return np.asarray((excess / self.margin.softness).clip(*self.margin.limits(self.sides)))

    def best_constant(self, is_free: bool) -> tuple[Array, float]:
        """The intercept is always penalised."""
        pulls, excess = self.pulls(0.0), self.margin.excess(self.targets)
        return np.zeros(1), float(
            self.weights * pulls @ (excess - self.margin.softness / 2 * pulls)
        )

    def gradient_stage(self) -> tuple[Stage, Curvature]:
        targets, sides = self._columns
        stored = np.empty(len(self._weights))
        stage = MarginGradient(targets, sides, self._weights, self.margin, stored)
        return stage, OneCurvature(stored[: len(self.weights), None])


@compiled_methods
class MarginGradient(NamedTuple):
    targets: Array
    sides: Array
    weights: Array
    margin: Margin
    curvature: Array  # receives each row's second derivative

    def transform(self, raw: Array, first: int, count: int) -> float:
        epsilon, softness, cap = self.margin
        losses = simd.spread(0.0, 1, TILE)
        for i in range(0, count, TILE):
            weight = simd.load(self.weights, first + i, TILE)
            side = simd.load(self.sides, first + i, TILE)
            error = simd.load(self.targets, first + i, TILE) - simd.load(raw, i, TILE)
            excess = simd.where(weight, error - min(max(error, -epsilon), epsilon), 0.0)
            wanted = excess * (1 / softness)
            pull = min(max(wanted, simd.where(side, 0.0, -cap)), simd.where(-side, 0.0, cap))
            losses = simd.fma(weight * pull, excess - softness / 2 * pull, losses)
            simd.store(raw, i, -weight * pull)
            is_curved = (abs(error) - epsilon if epsilon else weight) * (1.0 - (pull != wanted))
            simd.store(
                self.curvature, first + i, simd.where(is_curved, weight * (1 / softness), 0.0)
            )
        return float(simd.total(losses))
