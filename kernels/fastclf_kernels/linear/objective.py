"""The function that solvers minimise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclf_kernels.linear.design import Design
from fastclf_kernels.linear.losses import Curvature, Loss
from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.linear.penalty import Penalty
from fastclf_kernels.linear.sampling import sample_rows
from fastclf_kernels.runtime import Array

ROUNDING = 1e-14  # changes in a value below this share of it cannot be told from noise
_LOOSEST_BALANCE = 0.02  # of the slopes against an L1 penalty


class Point(NamedTuple):
    theta: Array
    value: float
    gradient: Array  # of the smooth part: the loss and the L2 penalty
    curvature: Curvature


class Objective:
    """The mean loss plus the penalty.

    Unless it `holds_rows`, solvers may read them only through its methods.
    """

    holds_rows = True

    def __init__(self, design: Design, loss: Loss, penalty: Penalty) -> None:
        self.design, self.loss, self.penalty = design, loss, penalty
        self.passes = Passes(design.X, design.origin, loss.n_outputs)
        self.n_rows: int = design.X.shape[0]
        self.pass_ns = self.passes.ns
        self.shape = design.n_terms, loss.n_outputs
        self.has_free_intercept = design.has_intercept and not (penalty.l1[-1] or penalty.l2[-1])

    def at(self, theta: Array) -> Point:
        stage, curvature = self.loss.gradient_stage()
        loss, gradient = self.passes.run(stage, theta)
        value = loss + self.penalty.value(theta)
        return Point(theta, value, gradient + self.penalty.l2 * theta, curvature)

    def summed(self, measure: Callable[..., Array], *curvatures: Curvature) -> Array:
        """`measure(objective, *curvatures)`, a weighted mean over the rows with no penalty."""
        return measure(self, *curvatures)

    def at_hand(self, curvature: Curvature, n_sampled: int) -> tuple[Objective, Curvature]:
        """The quickest stand-in from which to sample so many rows, and its own curvature."""
        return self, curvature

    def peaks(self) -> Array:
        return self.design.peaks()

    def slope(self, point: Point, step: Array) -> float:
        """The change over a step, if the smooth part were linear."""
        return float(np.vdot(point.gradient, step)) + self.penalty.l1_change(point.theta, step)

    def canonical(self, theta: Array) -> Array:
        """Of the parameters that have the same loss, those with the least penalty."""
        return theta - self.penalty.best_shift(theta) if self.loss.ignores_shifts else theta

    def is_surely_near_optimum(self, point: Point, gap: float) -> bool:
        """Whether a large gain is ruled out, whatever the loss's curvature.

        With an L2 part at most |slopes|² / (2 l2) remains. With an L1 part, at most the share of
        the value by which the slopes exceed it. And no more than the value itself can be gained.
        """
        terms = slice(0, len(point.theta) - self.has_free_intercept)
        slopes = self.penalty.slopes(point.theta, point.gradient)[terms]
        l1, l2 = self.penalty.l1[terms], self.penalty.l2[terms]
        if not self.penalty.is_smooth and (abs(slopes) <= _LOOSEST_BALANCE * l1).all():
            return True
        return point.value <= gap or bool(l2.all() and np.vdot(slopes, slopes / l2) <= 2 * gap)

    def baseline(self) -> tuple[Array, float]:
        """The best parameters that ignore the features, and their value."""
        theta = np.zeros(self.shape)
        theta[-1], value = self.loss.best_constant(self.has_free_intercept)
        return theta, value

    def restricted(self, features: Array) -> Objective:
        """The objective over some of the features, and the intercept."""
        terms = self.design.terms(features)
        penalty = Penalty(self.penalty.l1[terms], self.penalty.l2[terms])
        return Objective(self.design.restricted(features), self.loss, penalty)

    def sampled(self, size: int) -> Objective:
        """An estimate of this objective from a sample of its rows."""
        rows, multiplicities = sample_rows(self.loss.importance(), size)
        loss = self.loss.subset(rows, multiplicities)
        return Objective(self.design.subset(rows), loss, self.penalty)
