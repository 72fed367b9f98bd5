"""Proximal Newton steps by coordinate descent, for L1 problems with many parameters.

Only a working set of columns is swept: those in use, and those whose gradient beats the penalty.
Each coordinate moves together with a free intercept, as if its column were centred. Sweeps crawl
on correlated columns, so once they have cost as much as an exact step on the working set, and that
set is small enough, steps are exact.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.linear.hessians import hessian, row_ns
from fastclf_kernels.linear.losses import ALL
from fastclf_kernels.linear.moments import column_moments
from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.linear.penalty import coordinate_minimum
from fastclf_kernels.linear.quadratic import l1_step
from fastclf_kernels.linear.step import Step
from fastclf_kernels.runtime import Array, kernel, uint64
from fastclf_kernels.runtime.arrays import Csr, as_csr, transposed

# Stop when as many sweeps again, at the latest rate, would add less than this share of the gain.
_FORCING = 0.1
_MOST_SWEEPS = 200
_LARGEST_EXACT, _FACTORISATIONS = 2500, 3  # parameters in an exact step, and its rough work


class _Output(NamedTuple):
    """The quadratic model of one output, with a value for each term."""

    start: Array
    gradient: Array
    means: Array  # of the columns, weighted by curvature
    spreads: Array
    step: Array


class CoordinateStep(Step):
    def __init__(self, objective: Objective) -> None:
        self._objective, design = objective, objective.design
        X = design.X if sp.issparse(design.X) else sp.csr_array(design.X - design.origin)
        ones = sp.csr_array(np.ones((int(design.has_intercept), X.shape[0]), X.dtype))
        self._columns = as_csr(sp.vstack([transposed(X), ones], format="csr"))
        self._random = np.random.default_rng(0)
        self._spent_ns, self._exact_ns, self._was_exact = 0.0, np.inf, False

    def propose(self, point: Point) -> tuple[Array, float]:
        objective, is_free = self._objective, self._objective.has_free_intercept
        l1, l2 = objective.penalty.l1.ravel(), objective.penalty.l2.ravel()
        weights, coupling = point.curvature.diagonal(ALL), point.curvature.coupling(ALL)
        totals, means, spreads = column_moments(objective, weights)
        centred = point.gradient - means * point.gradient[-1]
        is_working = (point.theta != 0) | (abs(centred) > objective.penalty.l1)
        is_working[-1] &= not is_free

        features = np.flatnonzero(is_working[: objective.design.X.shape[1]].any(axis=1))
        size = (len(features) + 1) * len(totals)
        self._exact_ns = (objective.n_rows + _FACTORISATIONS * size) * row_ns(size)
        self._exact_ns = self._exact_ns if len(features) and size <= _LARGEST_EXACT else np.inf
        self._was_exact = self._spent_ns > self._exact_ns
        if self._was_exact:
            return self._exact_step(point, features), 1.0
        n_entries = np.diff(self._columns.indptr) @ is_working.sum(axis=1)
        sweep_ns = 2.0 * n_entries + len(totals) * (40_000 + 5 * objective.n_rows)

        by_term = point.theta, point.gradient, means, spreads, np.zeros(objective.shape)
        outputs = [_Output(*(a[:, k].copy() for a in by_term)) for k in range(len(totals))]
        working_sets = [np.flatnonzero(column) for column in is_working.T]
        weights = np.ascontiguousarray(weights.T)
        coupling = np.zeros_like(weights) if coupling is None else np.ascontiguousarray(coupling.T)
        moves = np.zeros_like(weights)  # of the raw predictions
        coupled = np.zeros(objective.n_rows)  # the sum over the outputs of coupling * moves

        total_gain = 0.0
        for count in range(1, _MOST_SWEEPS + 1):
            gain = 0.0
            for k, output in enumerate(outputs):
                coupled -= coupling[k] * moves[k]
                slopes = weights[k] * moves[k] - coupling[k] * coupled
                terms = self._random.permutation(working_sets[k])
                pull = slopes.sum() + output.gradient[-1]
                rows = _Rows(weights[k], slopes, moves[k], totals[k])
                swept, new_pull = _sweep(self._columns, terms, l1, l2, output, rows, pull)
                gain += swept + is_free * pull * pull / totals[k]
                if is_free:
                    output.step[-1] -= new_pull / totals[k]
                    moves[k] -= new_pull / totals[k]
                coupled += coupling[k] * moves[k]
            total_gain, self._spent_ns = total_gain + gain, self._spent_ns + sweep_ns
            if count * gain <= _FORCING * total_gain:
                break
        return np.column_stack([output.step for output in outputs]), 1.0

    def sharpen(self) -> bool:
        was_sharp, self._spent_ns = self._was_exact or self._exact_ns == np.inf, np.inf
        return not was_sharp

    def _exact_step(self, point: Point, features: Array) -> Array:
        part, step = self._objective.restricted(features), np.zeros(point.theta.shape)
        terms = np.append(features, -1)[: part.shape[0]]
        matrix = hessian(part, point.curvature, part.n_rows)
        step[terms] = l1_step(matrix, point.gradient[terms], part.penalty.l1, point.theta[terms])
        return step


class _Rows(NamedTuple):
    """The quadratic model of one output, with a value for each row."""

    weights: Array  # curvature
    slopes: Array  # how far the derivative has changed since the start
    moves: Array
    total_weight: float


@kernel(reassociate=True)
def _sweep(
    columns: Csr, terms: Array, l1: Array, l2: Array, output: _Output, rows: _Rows, pull: float
) -> tuple[float, float]:
    """Minimise along each term in turn. `pull` is the slope along the intercept, which stays put.

    Returns twice a lower bound on the gain, and the new pull.
    """
    gain = 0.0
    for j in terms:
        entries = range(uint64(columns.indptr[j]), uint64(columns.indptr[j + 1]))
        slope = output.gradient[j] + l2[j] * output.step[j] - output.means[j] * pull
        for at in entries:
            slope += columns.data[at] * rows.slopes[uint64(columns.indices[at])]
        value, curvature = output.start[j] + output.step[j], output.spreads[j] + l2[j]
        new = coordinate_minimum(value, slope, curvature, l1[j])
        change = new - value
        if change:
            output.step[j] = new - output.start[j]
            gain += curvature * change * change
            pull += change * output.means[j] * rows.total_weight
            for at in entries:
                i, move = uint64(columns.indices[at]), change * columns.data[at]
                rows.moves[i] += move
                rows.slopes[i] += move * rows.weights[i]
    return gain, pull
