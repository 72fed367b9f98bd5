"""Linear support vector machines, from arrays to coefficients.

Wide problems start with descent on the dual, which is quick on rows such as text. The others, and
those on which it crawls, go to the Newton method that logistic regression uses.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclf_kernels.layouts import compressed
from fastclf_kernels.linear.dual_descent import RowDual, descend, squared_lengths
from fastclf_kernels.linear.margin_loss import Margin, MarginLoss
from fastclf_kernels.linear.newton import has_cheap_hessian, newton
from fastclf_kernels.linear.objective import ROUNDING, Objective
from fastclf_kernels.linear.problem import Settings, compact, objective_of
from fastclf_kernels.linear.row_duals import JointDual, PullDual
from fastclf_kernels.linear.solution import Outcome, solve
from fastclf_kernels.runtime import Array, Matrix, map_items
from fastclf_kernels.scanning import NonFiniteError

# Of the dual, after which Newton's method is likely to be quicker.
_FEW_PASSES, _WIDE_PASSES = 40, 300
_SHARPER = 1e-3  # times the usual violation, at which the gap is worth measuring
_SOFTENING_NS = 1e6  # the method of multipliers seldom takes less
_STIFFEST = 20
_HARDENING, _HARDEST = 0.3, 1e-7
_LARGEST_POLISHED, _POLISHED = 100, 1e-12
_JOINT_PASSES = 10  # in one iteration
_WIDEST_SPREAD = 10  # median deviations, beyond which the mean one is due to outliers


class Hyperplanes(NamedTuple):
    coef: Array
    intercept: Array
    n_iter: int
    is_converged: bool


class MarginProblems:
    """Problems on the same rows, with the same settings."""

    def __init__(self, X: Matrix, settings: Settings, report: Callable[[], None]) -> None:
        self._n_features, self._settings, self._report = X.shape[1], settings, report
        self._X, self._used = compact(compressed(X), needs_canonical=settings.l1_ratio > 0)
        self._intercept_gain = float(settings.fit_intercept and settings.intercept_scaling**2)

    @functools.cached_property
    def _lengths(self) -> Array:
        lengths = squared_lengths(self._X)
        if not np.isfinite(lengths).all():
            raise NonFiniteError("The squares of X overflow: scale it down.")
        return lengths

    @np.errstate(all="ignore")  # trial steps may overflow, and are rejected by their values
    def fit(self, targets: Array, sides: Array, weights: Array, margin: Margin) -> Hyperplanes:
        loss = MarginLoss(targets, sides, weights, margin)
        objective = objective_of(self._X, loss, self._settings)
        unit = 1.0 if sides.any() else min(_spreads(targets, loss.weights))
        theta, pulls, n_passes = None, np.zeros(len(targets)), 0
        if most := min(self._dual_passes(objective, loss), self._settings.max_iter / 2):
            dual = self._dual(loss, weights, pulls)
            is_narrow = has_cheap_hessian(objective)
            by_mean = not (is_narrow or sides.any())
            n_passes, is_converged = self._descend(dual, unit * _SHARPER**is_narrow, by_mean, most)
            slopes, intercept = dual.theta[None, :-1], dual.theta[-1:]
            theta = objective.design.to_theta(slopes, intercept)
            if is_converged and is_narrow:  # which is held to the rule of Newton's method
                errors = targets - objective.passes.products(theta)[:, 0]
                is_converged = _is_settled(
                    objective, loss, theta, errors, pulls, self._gap_tol(loss, unit)
                )
            if is_converged:
                return self._fitted(slopes, intercept, n_passes, True)
        budget = self._settings.max_iter - n_passes
        if margin.softness:
            theta, count, is_converged = self._newton(objective, theta, self._settings.tol, budget)
        else:
            theta, count, is_converged = self._soften(objective, loss, theta, pulls, unit, budget)
        return self._fitted(*objective.design.from_theta(theta), n_passes + count, is_converged)

    def _dual_passes(self, objective: Objective, loss: MarginLoss) -> float:
        """How many to try, before turning to Newton's method."""
        softness = loss.margin.softness
        is_direct = has_cheap_hessian(objective)
        if not objective.penalty.is_smooth or (softness and is_direct):
            return 0
        if not softness:
            return max(_FEW_PASSES, _SOFTENING_NS / objective.pass_ns) if is_direct else np.inf
        n_rows, n_features = self._X.shape
        if n_rows < n_features:
            return _WIDE_PASSES
        # Where rows are far from independent, only the softness conditions the dual.
        stiffness = self._settings.C * loss.total_weight * (loss.weights @ self._lengths) / n_rows
        return _FEW_PASSES if stiffness < _STIFFEST * softness else 0

    def fit_classes(
        self, labels: Array, given: Array, factors: Array, margin: Margin
    ) -> list[Hyperplanes]:
        """Each class against the rest. With more than two, its factor counts only for itself."""
        weights = given * factors[labels]
        if len(factors) == 2:
            return [self._against_rest(labels == 1, weights, margin)]

        def fit_one(k: int) -> Hyperplanes:
            return self._against_rest(labels == k, np.where(labels == k, weights, given), margin)

        return map_items(fit_one, range(len(factors)), 2.0 * self._X.size)

    def _against_rest(self, is_own: Array, weights: Array, margin: Margin) -> Hyperplanes:
        signs = np.where(is_own, 1.0, -1.0)
        return self.fit(signs, signs, weights, margin)

    def fit_jointly(self, labels: Array, n_classes: int, weights: Array) -> Hyperplanes:
        """By Crammer and Singer's objective."""
        if n_classes == 2:  # the two functions are opposite, so each is half of their difference
            return self._against_rest(labels == 1, 2 * weights, Margin(0.0, 0.0, 1.0))
        terms = np.zeros((n_classes, self._X.shape[1] + 1))
        pulls = np.zeros((len(labels), n_classes))
        costs, gain = self._settings.C * weights, self._intercept_gain
        dual = JointDual(labels, costs, self._lengths, gain, pulls, terms, np.empty(n_classes))
        n_passes, is_converged = self._descend(
            dual, 1.0, False, _JOINT_PASSES * self._settings.max_iter
        )
        return self._fitted(
            terms[:, :-1], terms[:, -1], -(-n_passes // _JOINT_PASSES), is_converged
        )

    def _fitted(
        self, slopes: Array, intercept: Array, count: int, is_converged: bool
    ) -> Hyperplanes:
        coef = np.zeros((len(slopes), self._n_features))
        coef[:, self._used] = slopes
        return Hyperplanes(
            coef, intercept.copy(), min(max(count, 1), self._settings.max_iter), is_converged
        )

    def _dual(self, loss: MarginLoss, weights: Array, pulls: Array) -> PullDual:
        costs, scaling = self._settings.C * weights, self._settings.intercept_scaling
        # Small beside a row, but enough for the rows to outweigh the anchor.
        gain = float(
            min(self._intercept_gain, max(0.05, self._lengths.mean() / 20, 100 / costs.sum()))
        )
        rows = (loss.targets, loss.sides, costs, self._lengths)
        theta = np.zeros(self._X.shape[1] + 1)
        return PullDual(loss.margin, *rows, gain, pulls, theta, scaling, np.zeros(1))

    def _descend(self, dual: RowDual, unit: float, by_mean: bool, most: float) -> tuple[int, bool]:
        tol = self._settings.tol * unit / 2  # liblinear bounds the range of the signed violations
        n_passes, is_converged = descend(self._X, dual, tol, by_mean, most, self._report)
        if is_converged and len(dual.costs) <= _LARGEST_POLISHED:  # which costs little
            descend(self._X, dual, _POLISHED * unit, by_mean, 5 * n_passes + 10, self._report)
        return int(n_passes), is_converged

    def _newton(
        self, objective: Objective, start: Array | None, tol: float, most: int
    ) -> tuple[Array, int, bool]:
        found = solve(newton(objective, start, tol), most, lambda _: self._report())
        return found.theta, len(found.values), found.outcome is Outcome.CONVERGED

    def _gap_tol(self, loss: MarginLoss, unit: float) -> float:
        """`tol`, less what outliers add to the objective."""
        spread = 1.0 if loss.sides.any() else _spreads(loss.targets, loss.weights)[0]
        return float(self._settings.tol * (unit / spread) ** 0.5)

    def _soften(
        self,
        objective: Objective,
        loss: MarginLoss,
        theta: Array | None,
        pulls: Array,
        unit: float,
        most: int,
    ) -> tuple[Array, int, bool]:
        """A loss with a corner, as a series of smooth ones: the method of multipliers.

        Each is charged for moving the pulls from where the last one left them.
        """
        softness, total, tol = unit, 0, self._gap_tol(loss, unit)
        while True:
            margin = loss.margin._replace(softness=softness)
            soft = MarginLoss(loss.targets + softness * pulls, loss.sides, loss.weights, margin)
            smooth = Objective(objective.design, soft, objective.penalty)
            theta, count, is_solved = self._newton(smooth, theta, tol, most - total)
            raw = objective.passes.products(theta)[:, 0]
            total += max(count, 1)
            pulls, errors = soft.pulls(raw), loss.targets - raw
            is_converged = is_solved and _is_settled(objective, loss, theta, errors, pulls, tol)
            if is_converged or total >= most:
                return theta, total, is_converged
            softness = max(softness * _HARDENING, _HARDEST * unit)


def _is_settled(
    objective: Objective, loss: MarginLoss, theta: Array, errors: Array, pulls: Array, tol: float
) -> bool:
    """Whether the gap between the primal and the dual is within `tol`² of the objective."""
    low, high = loss.margin.limits(loss.sides)
    excess = loss.margin.excess(errors)
    losses = np.maximum(low * excess, high * excess)
    gap = loss.weights @ (losses - pulls * errors + loss.margin.epsilon * abs(pulls))
    value = loss.weights @ losses + objective.penalty.value(theta)
    return bool(gap <= max(tol**2, 100 * ROUNDING) * value)


def _spreads(targets: Array, weights: Array) -> tuple[float, float]:
    """The mean size of an error, and a limit on the typical size that outliers cannot raise."""
    mean = float(weights @ abs(targets - weights @ targets) or abs(targets).max() or 1)
    present = targets[weights > 0]
    gaps = abs(present - np.median(present))
    return mean, _WIDEST_SPREAD * float(np.median(gaps[gaps > 0])) if gaps.any() else mean
