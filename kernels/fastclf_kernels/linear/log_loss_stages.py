"""The compiled row stages of the log loss, which give its value, gradient and curvature.

Weights sum to 1. Small losses and gradients keep their relative accuracy, so that nearly separable
data converges too: nothing is found by subtracting from 1.
"""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.linear.rows import LANES, TILE
from fastclf_kernels.runtime import Array, compiled_methods, simd
from fastclf_kernels.runtime.vector_math import exp, log1p

# A badly wrong row has a slope but no curvature, which would ask for an endless step.
LEAST_CURVATURE = 1e-7  # times the slope


@compiled_methods
class BinaryGradient(NamedTuple):
    signed_weights: Array  # positive for the second class
    curvature: Array  # receives each row's second derivative

    def transform(self, raw: Array, first: int, count: int) -> float:
        # Whole tiles, as the backward product reads them: rows past the end must become 0.
        losses = simd.spread(0.0, 1, TILE)
        for i in range(0, count, TILE):
            signed = simd.load(self.signed_weights, first + i, TILE)
            score, weight = simd.load(raw, i, TILE), abs(signed)
            margin = simd.where(signed, score, simd.where(weight, -score, 0.0))
            odds = exp(-abs(margin))
            likelier = 1.0 / (1.0 + odds)
            losses = simd.fma(weight, max(-margin, 0.0) + log1p(odds), losses)
            error = simd.where(margin, odds * likelier, likelier)
            simd.store(raw, i, -signed * error)
            curvature = max(odds * likelier * likelier, LEAST_CURVATURE * error)
            simd.store(self.curvature, first + i, weight * curvature)
        return float(simd.total(losses))

    def curvature_at(self, i: int, k: int) -> float:
        return float(self.curvature[i])


@compiled_methods
class MultinomialGradient(NamedTuple):
    labels: Array
    weights: Array
    padding: Array  # 0 for each class, then -inf
    probabilities: Array  # receives them

    def transform(self, raw: Array, first: int, count: int) -> float:
        width, spare = raw.shape[1], raw.size // 2
        losses = 0.0
        for i in range(count):
            row, label, weight = i * width, self.labels[first + i], self.weights[first + i]
            top = simd.spread(-np.inf, 1, LANES)
            for k in range(0, width, LANES):
                top = max(top, simd.load(raw, row + k, LANES) + simd.load(self.padding, k, LANES))
            peak = simd.largest(top)
            for k in range(0, width, LANES):
                scores = simd.where(weight, simd.load(raw, row + k, LANES) - peak, 0.0)
                simd.store(raw, spare + row + k, exp(scores + simd.load(self.padding, k, LANES)))
            losses += weight * (peak - raw[i, label]) if weight else 0.0

        half = len(raw) // 2
        for i in range(count):
            label, weight = self.labels[first + i], self.weights[first + i]
            others = 0.0
            for k in range(width):
                others += 0.0 if k == label else raw[half + i, k]
            own = raw[half + i, label]
            share = 1 / (own + others)
            for k in range(0, width, LANES):
                probabilities = simd.load(raw, spare + i * width + k, LANES) * share
                simd.store(self.probabilities, (first + i) * width + k, probabilities)
                simd.store(raw, i * width + k, probabilities * weight)
            raw[i, label] = -weight * others * share
            raw.flat[spare + i] = others + (own - 1)  # the total less 1; row i is done with

        logs = simd.spread(0.0, 1, LANES)
        for i in range(0, count, LANES):
            excess = simd.load_first(raw, spare + i, min(LANES, count - i), LANES)
            logs = simd.fma(simd.load(self.weights, first + i, LANES), log1p(excess), logs)
        return float(losses + simd.total(logs))

    def curvature_at(self, i: int, k: int) -> float:
        return float(self.weights[i] * self.probabilities[i, k] * (1 - self.probabilities[i, k]))
