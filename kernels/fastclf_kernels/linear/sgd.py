"""Stochastic gradient descent on one output: epochs, and when to stop."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.entries import entries_of
from fastclf_kernels.linear.sgd_epoch import LEARNER, Learner, Schedule, run_steps
from fastclf_kernels.randomness import permutation
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.runtime.threads import checkpoint

_CALL_VALUES = 20_000_000  # Ctrl-C is noticed between calls
_SLOWEST_RATE, _SLOWING = 1e-6, 5


class Stopping(NamedTuple):
    max_epochs: int
    tol: float | None
    patience: int  # epochs without a gain of `tol`
    is_adaptive: bool  # whether the rate then drops, before the end


class DivergenceError(ValueError):
    pass


def head_start(loss: Any, alpha: float) -> float:
    """The optimal schedule starts at the rate that suits weights of a typical size (Bottou)."""
    if not alpha:
        return 0.0
    typical = alpha**-0.25
    first_rate = typical / max(1.0, loss.loss_and_slope(1.0, -typical)[1])
    return float(1 / (first_rate * alpha))


def new_learner(coef: Array, intercept: float) -> Learner:
    numbers = np.zeros(1, LEARNER)[0]
    numbers["t"], numbers["scale"], numbers["intercept"] = 1, 1, intercept
    return Learner(numbers, coef.astype(np.float64), np.zeros(len(coef)), np.zeros(len(coef)))


def learned(learner: Learner) -> tuple[Array, float]:
    """The coefficients and the intercept: their averages, once there are any."""
    numbers = learner.numbers
    if count := numbers["n_averaged"]:
        return learner.sums / count, float(numbers["intercept_sum"] / count)
    return learner.values, float(numbers["intercept"])


def train(
    X: Matrix,
    y: Array,
    weights: Array | None,
    loss: Any,
    schedule: Schedule,
    stopping: Stopping,
    learner: Learner,
    seed: int | None,
    held_out: Callable[[Array, float], float] | None,
    advance: Callable[[], None],
) -> tuple[list[float], bool]:
    """The objective after each epoch, and whether the rule stopped it. No seed means no shuffling.

    `held_out` scores coefficients and an intercept, to stop by in place of the objective.
    """
    rows = entries_of(X)
    order = np.arange(len(y), dtype=np.int32)
    total = float(len(y) if weights is None else weights.sum())
    weights = np.empty(0) if weights is None else weights
    shuffle = None if seed is None else permutation(len(y), seed)
    step = _CALL_VALUES // (X.size // len(y) + 10) + 1
    numbers = learner.numbers
    curve: list[float] = []
    best, n_stalled = np.inf, 0
    while len(curve) < stopping.max_epochs:
        order = order if shuffle is None else order[shuffle]  # `take` would widen all indices
        losses = 0.0
        for at in range(0, len(order), step):
            checkpoint()
            losses += run_steps(rows, y, weights, order[at : at + step], loss, schedule, learner)
        if math.isnan(losses):
            raise DivergenceError(f"The weights overflowed in epoch {len(curve) + 1}.")
        curve.append(losses / (total or 1))
        advance()

        figure = curve[-1] if held_out is None else -held_out(*learned(learner))
        is_stalled = stopping.tol is not None and figure > best - stopping.tol
        best = min(best, figure)
        n_stalled = n_stalled + 1 if is_stalled else 0
        if n_stalled >= stopping.patience:
            if not (stopping.is_adaptive and numbers["rate"] > _SLOWEST_RATE):
                return curve, True
            numbers["rate"], n_stalled = numbers["rate"] / _SLOWING, 0
    return curve, False
