"""Least squares with L1 and L2 penalties: half the mean square + l1 |coef| + l2 coef² / 2.

Coordinate descent sweeps the columns in use, and all of them whenever those have settled. It crawls
on correlated columns, so from time to time the columns in use are solved for exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.linear.penalty import coordinate_minimum
from fastclf_kernels.linear.quadratic import minimise
from fastclf_kernels.regression.columns import Coordinates
from fastclf_kernels.regression.squares import LeastSquares
from fastclf_kernels.runtime import Array, inline, kernel
from fastclf_kernels.runtime.threads import checkpoint

_FIRST_SWEEPS, _MOST_SWEEPS = 30, 300  # in a call, after which Ctrl-C is noticed
_LARGEST_EXACT = 2500
_ROUNDING = 1e-15


class NetPenalty(NamedTuple):
    l1: float
    l2: float
    least: float  # that a coefficient may be: 0 or -inf


class Progress(NamedTuple):
    n_sweeps: int
    gap: float  # no coefficients have an objective lower by more than this
    is_converged: bool


class Descent:
    """The coefficients of one output, which each fit takes on from the last."""

    def __init__(self, coordinates: Coordinates, output: int, start: Array | None = None) -> None:
        self._coordinates, self._output = coordinates, output
        is_varied = coordinates.variances > 0
        self.coef = np.zeros(len(is_varied)) if start is None else np.where(is_varied, start, 0.0)
        self._cross = np.ascontiguousarray(coordinates.cross[:, output])
        self._columns = coordinates.at(output, self.coef)
        self._used = np.empty(len(is_varied), np.int64)

    def fit(
        self, penalty: NetPenalty, tol: float, max_sweeps: int, polishes: bool = False
    ) -> Progress:
        """Stop when the gap is within `tol` of the target's variance, and no step is as large.

        `polishes` then solves exactly, if that costs no more than a few more sweeps would.
        """
        n_sweeps, waited, budget = 0, 0, _FIRST_SWEEPS
        while checkpoint():
            count, gap, is_converged = self._sweeps(
                penalty, tol, min(budget, max_sweeps - n_sweeps)
            )
            n_sweeps, waited = n_sweeps + count, waited + count
            if n_sweeps >= max_sweeps or (is_converged and not polishes):
                break
            used = np.flatnonzero(self.coef)
            price = (
                self._coordinates.exact_step_sweeps(len(used))
                if 0 < len(used) <= _LARGEST_EXACT
                else np.inf
            )
            if is_converged:
                if (len(used) <= 100 or price <= n_sweeps) and gap > 0 and len(used):
                    self._solve(used, penalty)
                    gap = self._sweeps(penalty, tol, 1)[1]
                break
            # As the sweeps run out, exact steps come sooner, whatever they cost.
            patience = min(price, (max_sweeps - n_sweeps) / 4)
            if price < np.inf and waited >= patience:
                self._solve(used, penalty)
                waited = 0
            budget = int(min(max(patience - waited, 5), _MOST_SWEEPS))
        return Progress(n_sweeps, gap, is_converged)

    def _sweeps(self, penalty: NetPenalty, tol: float, most: int) -> tuple[int, float, bool]:
        variances, total = self._coordinates.variances, self._coordinates.totals[self._output]
        arrays = self.coef, variances, self._cross, self._used
        return _descend(self._columns, penalty, *arrays, total, max(tol, _ROUNDING), most)

    def _solve(self, used: Array, penalty: NetPenalty) -> None:
        matrix = self._coordinates.covariance(used)
        start = self.coef[used]
        matrix.flat[:: len(used) + 1] += penalty.l2
        best = minimise(
            matrix, matrix @ start - self._cross[used], np.full(len(used), penalty.l1), start
        )
        is_low = best < penalty.least
        share = (start[is_low] / (start - best)[is_low]).min(initial=1.0)  # as far as is allowed
        self.coef[used] = np.maximum(
            best if share == 1 else start + share * (best - start), penalty.least
        )
        self._columns = self._coordinates.at(self._output, self.coef)


def held_out_errors(
    whole: LeastSquares,
    train: Array,
    test: Array,
    paths: list[list[NetPenalty]],
    tol: float,
    max_sweeps: int,
) -> tuple[Array, list[Progress]]:
    """The mean squared error on the test rows, of fits to the others along each path."""
    rows, weights = np.arange(len(whole.Y)), whole.weights()
    training = weights * np.bincount(rows[train], minlength=len(rows))
    test = rows[test]
    if not (training.any() and weights[test].any()):
        raise ValueError("The training rows and the test rows of each fold need some weight.")
    problem = LeastSquares(whole.X, whole.Y, training, whole.has_intercept)
    held_out = LeastSquares(whole.X[test], whole.Y[test], weights[test], has_intercept=True)
    errors, reports = [], []
    for path in paths:
        descent = Descent(problem.form(Coordinates), 0)
        coef = np.empty((len(path), whole.n_features))
        for at, penalty in enumerate(path):
            reports.append(descent.fit(penalty, tol, max_sweeps))
            coef[at] = descent.coef
        errors.append(held_out.mean_squared_errors(coef.T, problem.intercepts(coef.T)))
    return np.array(errors), reports


@kernel
def _descend(
    columns: Any,
    penalty: NetPenalty,
    coef: Array,
    variances: Array,
    cross: Array,
    used: Array,
    total: float,
    tol: float,
    most: int,
) -> tuple[int, float, bool]:
    n_used, is_full = 0, True
    for sweep in range(1, most + 1):
        largest = largest_change = 0.0
        count, n_used = len(coef) if is_full else n_used, 0
        for at in range(count):
            j = at if is_full else used[at]
            if variances[j] > 0:
                slope = penalty.l2 * coef[j] - columns.pull(j)
                steepness = variances[j] + penalty.l2
                new = max(coordinate_minimum(coef[j], slope, steepness, penalty.l1), penalty.least)
                change, coef[j], used[n_used] = new - coef[j], new, j
                if change:
                    columns.advance(j, change)
                largest_change = max(largest_change, change * change * variances[j])
                largest = max(largest, new * new * variances[j])
                n_used = n_used + (new != 0)
        is_settled = largest_change <= tol * tol * largest
        if (is_settled and is_full) or sweep == most:
            gap = _gap(columns, penalty, coef, variances, cross, total)
            is_converged = is_full and gap <= tol * total and (is_settled or gap <= 1e-13 * total)
            if is_converged or sweep == most:
                return sweep, gap, is_converged
        is_full = is_settled or sweep % 10 == 0 or sweep + 1 == most
    return 0, np.inf, False


@inline
def _gap(
    columns: Any, penalty: NetPenalty, coef: Array, variances: Array, cross: Array, total: float
) -> float:
    """The lesser of two duality gaps: the residuals shrunk until feasible, and as they are."""
    l1, l2, least = penalty
    squares, size, norm, aligned, strongest, excess = total, 0.0, 0.0, 0.0, 0.0, 0.0
    for j in range(len(coef)):
        pull = columns.pull(j) if variances[j] > 0 else 0.0
        squares, aligned = squares - coef[j] * (cross[j] + pull), aligned + coef[j] * pull
        size, norm = size + abs(coef[j]), norm + coef[j] ** 2
        net = pull - l2 * coef[j]
        strongest = max(strongest, net if least == 0 else abs(net))
        excess += max((pull if least == 0 else abs(pull)) - l1, 0.0) ** 2
    share = l1 / strongest if strongest > l1 else 1.0
    gap = (
        (1 - share) ** 2 / 2 * max(squares, 0.0)
        + l1 * size
        - share * aligned
        + (1 + share**2) / 2 * l2 * norm
    )
    if l2 > 0:
        gap = min(gap, l1 * size + l2 * norm / 2 - aligned + excess / (2 * l2))
    return max(gap, 0.0)
