"""The losses of boosted regression. Each gives its value, slope and curvature in a raw score.

A loss has a `degree` in the targets' unit. If it `has_logs`, a score is the logarithm of a mean,
terms of the target alone are left out, and `unmet` checks the targets' range. If it has a
`quantile`, it has no curvature, and its leaves take that quantile of their residuals.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastclf_kernels.linear.rows import TILE
from fastclf_kernels.runtime import compiled_methods, inline, simd
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.runtime.vector_math import exp

type Terms = tuple[Block, Block, Block]


@compiled_methods
class HalfSquare(NamedTuple):
    degree: int = 2
    has_logs: bool = False

    def loss_terms(self, y: Block, score: Block) -> Terms:
        slope = score - y
        return slope * slope / 2, slope, simd.spread(1.0, 1, TILE)


@compiled_methods
class Pinball(NamedTuple):
    quantile: float
    degree: int = 1
    has_logs: bool = False

    def loss_terms(self, y: Block, score: Block) -> Terms:
        slope = simd.where(score - y, 1 - self.quantile, -self.quantile)
        return slope * (score - y), slope, simd.spread(1.0, 1, TILE)


@compiled_methods
class HalfPoisson(NamedTuple):
    degree: int = 1
    has_logs: bool = True

    def loss_terms(self, y: Block, score: Block) -> Terms:
        mean = _mean(score)
        return mean - y * score, mean - y, mean

    @staticmethod
    def unmet(lowest: float, highest: float) -> str | None:
        return None if lowest >= 0 < highest else "never negative, nor all 0"


@compiled_methods
class HalfGamma(NamedTuple):
    degree: int = 0
    has_logs: bool = True

    def loss_terms(self, y: Block, score: Block) -> Terms:
        ratio = y / _mean(score)
        return score + ratio, 1.0 - ratio, ratio

    @staticmethod
    def unmet(lowest: float, highest: float) -> str | None:
        return None if lowest > 0 else "positive"


# Each is made from the model's `quantile`.
NUMBER_LOSSES: dict[str, Callable[[Any], Any]] = {
    "squared_error": lambda _: HalfSquare(),
    "absolute_error": lambda _: Pinball(0.5),  # which is half of it
    "quantile": lambda quantile: Pinball(float(quantile)),
    "poisson": lambda _: HalfPoisson(),
    "gamma": lambda _: HalfGamma(),
}


@inline
def _mean(score: Block) -> Block:
    small = exp(-abs(score))
    return simd.where(score, 1.0 / small, small)
