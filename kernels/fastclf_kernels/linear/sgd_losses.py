"""Losses of one row, each with its slope in the prediction. A class is -1 or 1."""

import math
from typing import NamedTuple

from fastclf_kernels.runtime import compiled_methods


@compiled_methods
class HingeLoss(NamedTuple):
    margin: float

    def loss_and_slope(self, y: float, raw: float) -> tuple[float, float]:
        shortfall = self.margin - y * raw
        return max(shortfall, 0.0), -y if shortfall >= 0 else 0.0


@compiled_methods
class SquaredHingeLoss(NamedTuple):
    knee: float  # the shortfall beyond which it is linear

    def loss_and_slope(self, y: float, raw: float) -> tuple[float, float]:
        shortfall = max(1 - y * raw, 0.0)
        curved = min(shortfall, self.knee)
        return curved * (2 * shortfall - curved), -2 * y * curved


@compiled_methods
class LogisticLoss(NamedTuple):
    is_smooth: bool = True

    def loss_and_slope(self, y: float, raw: float) -> tuple[float, float]:
        odds = math.exp(-abs(raw))
        return max(-y * raw, 0.0) + math.log1p(odds), -y * (odds if y * raw > 0 else 1) / (1 + odds)


@compiled_methods
class HuberLoss(NamedTuple):
    knee: float

    def loss_and_slope(self, y: float, raw: float) -> tuple[float, float]:
        slope = min(max(raw - y, -self.knee), self.knee)
        return slope * (raw - y - slope / 2), slope


@compiled_methods
class InsensitiveLoss(NamedTuple):
    epsilon: float
    is_squared: bool

    def loss_and_slope(self, y: float, raw: float) -> tuple[float, float]:
        excess = max(abs(raw - y) - self.epsilon, 0.0)
        if self.is_squared:
            return excess * excess, math.copysign(2 * excess, raw - y)
        return excess, math.copysign(1.0 if excess > 0 else 0.0, raw - y)
