"""Proximal Newton steps by coordinate descent, for L1 problems with many parameters.

Only a working set of columns is swept: those in use, and those whose gradient beats the penalty.
Each coordinate moves together with a free intercept, as if its column were centred. Sweeps crawl
on correlated columns, so the heaviest few are solved for together. And once sweeps have cost as
much as an exact step on the whole working set, steps are exact, if that set is small enough.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.layouts import by_row, nonzeros
from fastclf_kernels.linear.design import Design
from fastclf_kernels.linear.hessians import gram, hessian, row_ns
from fastclf_kernels.linear.losses import ALL
from fastclf_kernels.linear.moments import column_moments, heavy_features
from fastclf_kernels.linear.objective import Objective, Point
from fastclf_kernels.linear.penalty import coordinate_minimum
from fastclf_kernels.linear.quadratic import l1_step, minimise
from fastclf_kernels.linear.step import Step
from fastclf_kernels.runtime import Array, Matrix, kernel, uint64
from fastclf_kernels.runtime.arrays import Csr, as_csr, transposed

# Stop when as many sweeps again, at the latest rate, would add less than this share of the gain.
_FORCING = 0.1
_MOST_SWEEPS = 200
_SWEEP_NS = 400_000  # for each output, apart from its entries
_LARGEST_EXACT, _FACTORISATIONS = 2500, 3  # parameters in an exact step, and its rough work


class _Output(NamedTuple):
    """The quadratic model of one output, with a value for each term."""

    start: Array
    gradient: Array
    means: Array  # of the columns, weighted by curvature
    spreads: Array
    step: Array


class _Rows(NamedTuple):
    """The quadratic model of one output, with a value for each row."""

    weights: Array  # curvature
    slopes: Array  # how far the derivative has changed since the start
    moves: Array
    total_weight: float


class _HeavyBlock:
    """The intercept and the `heavy_features`, which are solved for together after each sweep."""

    def __init__(self, objective: Objective, columns: Matrix, spreads: Array) -> None:
        features = heavy_features(objective, spreads)
        self._part = objective.restricted(features)
        self.terms = objective.design.terms(features)
        self._columns = columns[self.terms]
        self._l1, self._l2 = self._part.penalty.l1[:, 0], self._part.penalty.l2[:, 0]
        self.nnz: int = self._columns.nnz

    def hessian(self, weights: Array) -> Array:
        return np.asarray(gram(self._part.design, weights, len(weights)) + np.diag(self._l2))

    def solve(self, matrix: Array, output: _Output, rows: _Rows) -> float:
        """Move to the minimum over these terms. Returns twice the gain."""
        start, step = output.start[self.terms], output.step[self.terms]
        slopes = output.gradient[self.terms] + self._l2 * step + self._columns @ rows.slopes
        output.step[self.terms] = minimise(matrix, slopes, self._l1, start + step) - start
        change = output.step[self.terms] - step
        rows.moves[:] += change @ self._columns
        if self._part.has_free_intercept:  # the sweep has counted on that move already
            return float(change @ matrix @ change - (matrix[-1] @ change) ** 2 / rows.total_weight)
        return float(change @ matrix @ change)


def _by_term(design: Design) -> Matrix:
    """A sparse row for each term."""
    X = design.X
    if sp.issparse(X):
        ones = sp.csr_array(np.ones((int(design.has_intercept), X.shape[0]), X.dtype))
        return sp.vstack([transposed(X), ones], format="csr")
    terms = np.ones((design.n_terms, len(X)))
    np.subtract(by_row(X.T), design.origin[:, None], out=terms[: X.shape[1]])
    return nonzeros(terms)


class CoordinateStep(Step):
    def __init__(self, objective: Objective) -> None:
        self._objective, self._columns = objective, _by_term(objective.design)
        self._heavy: _HeavyBlock | None = None
        self._random = np.random.default_rng(0)
        self._spent_ns, self._may_turn_exact = 0.0, False

    def propose(self, point: Point) -> tuple[Array, float]:
        objective = self._objective
        totals, means, spreads = moments = column_moments(objective, point.curvature)
        centred = point.gradient - means * point.gradient[-1]
        is_working = (point.theta != 0) | (abs(centred) > objective.penalty.l1)

        features = np.flatnonzero(is_working[: objective.design.X.shape[1]].any(axis=1))
        size = (len(features) + 1) * len(totals)
        self._may_turn_exact = len(features) > 0 and size <= _LARGEST_EXACT
        exact_ns = (objective.n_rows + _FACTORISATIONS * size) * row_ns(size)
        if self._may_turn_exact and self._spent_ns > exact_ns:
            self._may_turn_exact = False
            return self._exact_step(point, features), 1.0

        heavy = self._heavy or _HeavyBlock(objective, self._columns, spreads)
        self._heavy, is_working[heavy.terms] = heavy, False
        step, n_sweeps = self._swept_step(point, moments, is_working, heavy)
        n_entries = np.diff(self._columns.indptr) @ is_working.sum(axis=1) + heavy.nnz * len(totals)
        self._spent_ns += n_sweeps * (2.0 * n_entries + len(totals) * _SWEEP_NS)
        return step, 1.0

    def sharpen(self) -> bool:
        self._spent_ns = np.inf
        return self._may_turn_exact

    def _exact_step(self, point: Point, features: Array) -> Array:
        part = self._objective.restricted(features)
        step = np.zeros(point.theta.shape)
        terms = self._objective.design.terms(features)
        matrix = hessian(part, point.curvature, part.n_rows)
        step[terms] = l1_step(matrix, point.gradient[terms], part.penalty.l1, point.theta[terms])
        return step

    def _swept_step(
        self,
        point: Point,
        moments: tuple[Array, Array, Array],
        is_working: Array,
        heavy: _HeavyBlock,
    ) -> tuple[Array, int]:
        """The step, and how many sweeps it took."""
        objective = self._objective
        columns = as_csr(self._columns)
        totals, means, spreads = moments
        l1 = objective.penalty.l1.ravel()
        l2 = objective.penalty.l2.ravel()
        by_term = point.theta, point.gradient, means, spreads, np.zeros(objective.shape)
        outputs = [_Output(*(a[:, k].copy() for a in by_term)) for k in range(len(totals))]
        working_sets = [np.flatnonzero(column) for column in is_working.T]
        weights = np.ascontiguousarray(point.curvature.diagonal(ALL).T)
        coupling = point.curvature.coupling(ALL)
        coupling = np.zeros_like(weights) if coupling is None else np.ascontiguousarray(coupling.T)
        hessians = [heavy.hessian(curvatures) for curvatures in weights]
        moves = np.zeros_like(weights)  # of the raw predictions
        coupled = np.zeros(objective.n_rows)  # the sum over the outputs of coupling * moves

        total_gain = 0.0
        for count in range(1, _MOST_SWEEPS + 1):
            gain = 0.0
            for k, output in enumerate(outputs):
                coupled -= coupling[k] * moves[k]
                slopes = weights[k] * moves[k] - coupling[k] * coupled
                rows = _Rows(weights[k], slopes, moves[k], totals[k])
                terms = self._random.permutation(working_sets[k])
                pull = slopes.sum()
                gain += _sweep(columns, terms, l1, l2, output, rows, pull + output.gradient[-1])
                gain += heavy.solve(hessians[k], output, rows)
                coupled += coupling[k] * moves[k]
            total_gain += gain
            if count * gain <= _FORCING * total_gain:
                break
        return np.column_stack([output.step for output in outputs]), count


@kernel(reassociate=True)
def _sweep(
    columns: Csr, terms: Array, l1: Array, l2: Array, output: _Output, rows: _Rows, pull: float
) -> float:
    """Minimise along each term in turn. `pull` is the slope along the intercept, which stays put.

    Returns twice a lower bound on the gain.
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
    return gain
