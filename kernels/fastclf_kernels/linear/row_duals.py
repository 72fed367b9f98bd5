"""The duals of linear support vector machines, solved for one row at a time."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.entries import Entries, add_row
from fastclf_kernels.linear.margin_loss import Margin
from fastclf_kernels.runtime import Array, compiled_methods

_OVERSHOOT, _FLATTEST = 1.15, 1e-300


@compiled_methods
class PullDual(NamedTuple):
    """For a `MarginLoss`.

    The intercept's column is in every row, which slows the descent. So its square may be made less
    than the true `scaling`², and an anchor, to which the intercept is drawn, makes up for that.
    """

    margin: Margin
    targets: Array
    sides: Array
    costs: Array
    lengths: Array  # of the rows, squared
    intercept_gain: float  # the square of the intercept's column
    pulls: Array
    theta: Array
    scaling: float
    anchor: Array

    def move_anchor(self) -> float:
        change = (1 - self.intercept_gain / self.scaling**2) * self.theta[-1] - self.anchor[0]
        self.anchor[0] += change
        self.theta[-1] += change
        return float(abs(change))

    def settle(self, rows: Entries, i: int) -> float:
        (epsilon, softness, cap), pull = self.margin, self.pulls[i]
        low = 0.0 if self.sides[i] > 0 else -cap
        high = 0.0 if self.sides[i] < 0 else cap
        error = self.targets[i] - rows.row_dot(i, self.theta) - self.theta[-1] - softness * pull
        rise = error + (epsilon if pull < 0 else -epsilon) if pull < high else -np.inf
        fall = (epsilon if pull > 0 else -epsilon) - error if pull > low else -np.inf
        if max(rise, fall) > 0:
            curvature = self.costs[i] * (self.lengths[i] + self.intercept_gain) + softness
            curvature /= _OVERSHOOT
            wanted = error + curvature * pull
            wanted = (wanted - min(max(wanted, -epsilon), epsilon)) / max(curvature, _FLATTEST)
            self.pulls[i] = min(max(wanted, low), high)
            amount = self.costs[i] * (self.pulls[i] - pull)
            add_row(rows, i, amount, self.theta)
            self.theta[-1] += amount * self.intercept_gain
        return float(max(rise, fall))


@compiled_methods
class JointDual(NamedTuple):
    """Crammer and Singer's: a row's pulls sum to 0. Its class's is at most 1, and the others 0."""

    labels: Array
    costs: Array
    lengths: Array
    intercept_gain: float
    pulls: Array  # by row and class
    theta: Array  # by class and term
    errors: Array  # space for one row's

    def move_anchor(self) -> float:
        return 0.0

    def settle(self, rows: Entries, i: int) -> float:
        pulls = self.pulls[i]
        errors = self.errors
        label = self.labels[i]
        n_classes = len(self.theta)
        top, lowest, n_movable = -np.inf, np.inf, 0
        for k in range(n_classes):
            errors[k] = (k == label) - rows.row_dot(i, self.theta[k]) - self.theta[k, -1]
            lowest = min(lowest, errors[k])
            if pulls[k] < (k == label):
                top, n_movable = max(top, errors[k]), n_movable + 1
        if top <= lowest:
            return float(-self.slack(pulls, label, lowest) if n_movable == 1 else 0.0)
        # Each class falls from its bound by as much as its point lies below one level.
        curvature = max(self.costs[i] * (self.lengths[i] + self.intercept_gain), 1e-100)
        for k in range(n_classes):
            errors[k] = (errors[k] - lowest) / curvature + pulls[k] - (k == label)
        level, count = np.inf, n_classes + 1
        while True:  # the falls sum to 1 (Michelot, 1986)
            total, n_below = 1.0, 0
            for k in range(n_classes):
                total = total + (errors[k] if errors[k] < level else 0)
                n_below = n_below + (errors[k] < level)
            if not 0 < n_below < count:
                break
            level, count = total / n_below, n_below
        for k in range(n_classes):
            new = (k == label) + min(errors[k] - level, 0.0)
            if new != pulls[k]:
                add_row(rows, i, self.costs[i] * (new - pulls[k]), self.theta[k])
                self.theta[k, -1] += self.costs[i] * (new - pulls[k]) * self.intercept_gain
                pulls[k] = new
        return float(top - lowest)

    def slack(self, pulls: Array, label: int, lowest: float) -> float:
        """How far the classes that rest on their bounds are from leaving them."""
        least = np.inf
        for k in range(len(pulls)):
            least = min(least, self.errors[k] - lowest if pulls[k] == (k == label) else least)
        return least
