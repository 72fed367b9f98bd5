"""Stochastic gradient descent on one output: epochs, and when to stop."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.entries import entries_of, shuffle
from fastclf_kernels.linear.sgd_epoch import LEARNER, Learner, Schedule, run_steps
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
    weights: Array,
    loss: Any,
    schedule: Schedule,
    stopping: Stopping,
    learner: Learner,
    seed: Any,
    held_out: Callable[[Array, float], float] | None,
    advance: Callable[[], None],
) -> tuple[list[float], bool]:
    """The objective after each epoch, and whether the rule stopped it. No seed means no shuffling.

    `held_out` scores coefficients and an intercept, to stop by in place of the objective.
    """
    rows = entries_of(X)
    order, total = np.flatnonzero(weights).astype(np.int32), weights.sum()
    generator = None if seed is None else np.random.SFC64(seed)
    step, numbers = _CALL_VALUES // (X.size // len(y) + 10) + 1, learner.numbers
    curve: list[float] = []
    best, n_stalled = np.inf, 0
    while len(curve) < stopping.max_epochs:
        if generator:
            shuffle(order, generator)
        parts = (order[at : at + step] for at in range(0, len(order), step) if checkpoint())
        losses = sum(run_steps(rows, y, weights, part, loss, schedule, learner) for part in parts)
        with np.errstate(over="ignore", invalid="ignore"):
            penalty = schedule.l2 / 2 * (learner.values @ learner.values)
        if not np.isfinite(penalty + numbers["intercept"]):
            raise DivergenceError(f"The weights overflowed in epoch {len(curve) + 1}.")
        penalty += schedule.l1 * abs(learner.values).sum() if schedule.l1 else 0
        curve.append(float(losses / (total or 1) + penalty))
        advance()

        figure = curve[-1] if held_out is None else -held_out(*learned(learner))
        is_stalled = stopping.tol is not None and figure > best - stopping.tol
        best, n_stalled = min(best, figure), n_stalled + 1 if is_stalled else 0
        if n_stalled >= stopping.patience:
            if not (stopping.is_adaptive and numbers["rate"] > _SLOWEST_RATE):
                return curve, True
            numbers["rate"], n_stalled = numbers["rate"] / _SLOWING, 0
    return curve, False
