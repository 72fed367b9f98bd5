"""Quasi-Newton steps (preconditioned L-BFGS), for smooth problems with many parameters.

The preconditioner starts as a diagonal. Whenever the passes since the last change have cost about
as much as Gram matrices would, it becomes those, from a larger sample each time. So an easy problem
never pays for them, and a hard one pays at most as much again as its passes cost.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy

from fastclf_kernels.linear import preconditioners
from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.linear.step import Step
from fastclf_kernels.runtime import Array

_LEAST_MEMORY, _MOST_MEMORY = 4, 20  # between them, as many secants as cost a twentieth of a pass
_SECANT_NS = 1.2  # per parameter
_ROWS_PER_TERM, _SAMPLE_GROWTH = 2, 1.5
_FIRST_STEP = 0.25  # with no secant to set the scale, a full step tends to overshoot
_RATE_WINDOW = 6  # steps over which the rate of convergence is judged
_SLOWEST_RATE = 0.999


class _Secant(NamedTuple):
    step: Array
    change: Array  # of the gradient
    curvature: float  # their product


class LbfgsStep(Step):
    steps_per_iteration = 10  # about as much progress, and work, as one exact Newton step
    is_newton = False

    def __init__(self, objective: Objective) -> None:
        self._objective, self._n_sampled = objective, _ROWS_PER_TERM * objective.shape[0]
        memory = objective.pass_ns / 20 / (_SECANT_NS * math.prod(objective.shape))
        self._secants: deque[_Secant] = deque(
            maxlen=int(np.clip(memory, _LEAST_MEMORY, _MOST_MEMORY))
        )
        self._gains: deque[float] = deque(maxlen=_RATE_WINDOW)
        self._last: Point | None = None
        self._spent_ns, self._value_at_build, self._has_grams = 0.0, np.inf, False

    def propose(self, point: Point) -> tuple[Array, float]:
        self._remember(point)
        self._update_preconditioner(point)
        step = self._two_loops(-point.gradient.ravel()).reshape(point.theta.shape)
        self._gains.append(abs(float(np.vdot(step, point.gradient))))
        # Gains shrink about geometrically, so those still to come sum to 1 / (1 - rate) of this.
        rate = _SLOWEST_RATE
        if len(self._gains) > 1 and self._gains[0] > 0:
            rate = min(rate, (self._gains[-1] / self._gains[0]) ** (1 / (len(self._gains) - 1)))
        return step, 1 / (1 - rate)

    def sharpen(self) -> bool:
        if self._has_grams:
            return False
        self._spent_ns = np.inf
        self._secants.clear()
        self._gains.clear()
        return True

    def _remember(self, point: Point) -> None:
        if self._last is not None:
            step = (point.theta - self._last.theta).ravel()
            change = (point.gradient - self._last.gradient).ravel()
            if (curvature := float(step @ change)) > 0:
                self._secants.append(_Secant(step, change, curvature))
        self._last = point

    def _update_preconditioner(self, point: Point) -> None:
        objective = self._objective
        self._spent_ns += objective.pass_ns
        if self._spent_ns > preconditioners.gram_blocks_ns(objective, self._n_sampled):
            self._precondition = preconditioners.gram_blocks(objective, point, self._n_sampled)
            self._n_sampled = int(self._n_sampled * _SAMPLE_GROWTH)
            self._spent_ns, self._has_grams = 0.0, True
        elif not self._has_grams and point.value < self._value_at_build / 4:
            self._precondition = preconditioners.diagonal(objective, point)
            self._value_at_build = point.value

    def _two_loops(self, vector: Array) -> Array:
        """The estimated inverse Hessian times a vector, which is overwritten."""
        shares = []
        for secant in reversed(self._secants):
            shares.append(secant.step @ vector / secant.curvature)
            vector = daxpy(secant.change, vector, a=-shares[-1])
        if self._secants:
            latest = self._secants[-1]
            step, scaled_change = self._scaled(np.array([vector, latest.change]))
            step *= latest.curvature / (latest.change @ scaled_change)
        else:
            step = self._scaled(vector[None])[0] * _FIRST_STEP
        for secant, share in zip(self._secants, reversed(shares), strict=True):
            step = daxpy(secant.step, step, a=share - secant.change @ step / secant.curvature)
        return np.asarray(step)

    def _scaled(self, vectors: Array) -> Array:
        steps = self._precondition(vectors.reshape(-1, *self._objective.shape))
        if self._objective.loss.ignores_shifts:
            steps -= steps @ np.full(2 * steps.shape[-1:], 1 / steps.shape[-1])  # each row's mean
        return steps.reshape(vectors.shape)
