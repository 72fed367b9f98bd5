"""The elastic-net penalty, which covers L1, L2 and none."""

import numpy as np

from fastclf_kernels.runtime import Array, inline


class Penalty:
    """sum(l1 * |theta| + l2 * theta ** 2 / 2), with a column of strengths for the rows of theta."""

    def __init__(self, l1: Array, l2: Array) -> None:
        self.l1, self.l2, self.is_smooth = l1, l2, not l1.any()

    def value(self, theta: Array) -> float:
        smooth = float(np.vdot(self.l2 * theta, theta)) / 2
        return smooth if self.is_smooth else smooth + float((self.l1 * abs(theta)).sum())

    def l1_change(self, theta: Array, step: Array) -> float:
        return 0.0 if self.is_smooth else float((self.l1 * (abs(theta + step) - abs(theta))).sum())

    def slopes(self, theta: Array, gradient: Array) -> Array:
        """The smallest subgradient, given the smooth part's gradient. It is 0 at the optimum."""
        if self.is_smooth:
            return gradient
        return np.where(theta == 0, self.shrink(gradient, 1), gradient + self.l1 * np.sign(theta))

    def shrink(self, theta: Array, step: float | Array) -> Array:
        """The proximal map of the L1 part."""
        return np.asarray(theta - theta.clip(-step * self.l1, step * self.l1))

    def best_shift(self, theta: Array) -> Array:
        """For each row, the number whose subtraction from every output leaves the least penalty.

        For L2 that is the mean, and for L1 the median. In general it is the median of the K values
        and of K + 1 points spaced 2 l1 / (K l2) apart around their mean.
        """
        mean, count = theta.mean(axis=1, keepdims=True), theta.shape[1]
        if self.is_smooth:
            return np.asarray(mean)
        ratio = self.l1 / np.where(self.l2 > 0, self.l2, np.inf)
        points = np.hstack([theta, mean + ratio * np.linspace(-1, 1, count + 1)])
        ordered = np.sort(theta, axis=1)
        # Under L1 alone, anything between the two middle values is as good. Move the least.
        median = np.clip(0.0, ordered[:, [(count - 1) // 2]], ordered[:, [count // 2]])
        is_lasso = (self.l1 > 0) & (self.l2 == 0)
        return np.where(is_lasso, median, np.sort(points, axis=1)[:, [count]])


@inline
def coordinate_minimum(value: float, slope: float, curvature: float, l1: float) -> float:
    """The x that minimises slope (x - value) + curvature (x - value)² / 2 + l1 |x|."""
    pull = curvature * value - slope
    return (pull - min(max(pull, -l1), l1)) / curvature if curvature > 0 else value
