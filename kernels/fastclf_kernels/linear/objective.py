"""The function that solvers minimise."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.linear.design import Design
from fastclf_kernels.linear.losses import Curvature, LogLoss
from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.linear.penalty import Penalty
from fastclf_kernels.runtime import Array


class Point(NamedTuple):
    theta: Array
    value: float
    gradient: Array  # of the smooth part: the loss and the L2 penalty
    curvature: Curvature


class Objective:
    """The mean loss plus the penalty."""

    def __init__(self, design: Design, loss: LogLoss, penalty: Penalty) -> None:
        self.design, self.loss, self.penalty = design, loss, penalty
        self.passes = Passes(design.X, design.origin, loss.n_outputs)
        self.n_rows: int = design.X.shape[0]
        self.shape = design.n_terms, loss.n_outputs
        self.has_free_intercept = design.has_intercept and not (penalty.l1[-1] or penalty.l2[-1])

    def at(self, theta: Array) -> Point:
        stage, curvature = self.loss.gradient_stage()
        loss, gradient = self.passes.run(stage, theta)
        value = loss + self.penalty.value(theta)
        return Point(theta, value, gradient + self.penalty.l2 * theta, curvature)

    def baseline(self) -> tuple[Array, float]:
        """The best parameters that ignore the features, and their value."""
        theta = np.zeros(self.shape)
        theta[-1], value = self.loss.best_constant(self.has_free_intercept)
        return theta, value

    def subset(self, rows: Array, multiplicities: Array) -> "Objective":
        """An estimate of this objective from a sample of its rows."""
        loss = self.loss.subset(rows, multiplicities)
        return Objective(self.design.subset(rows), loss, self.penalty)
