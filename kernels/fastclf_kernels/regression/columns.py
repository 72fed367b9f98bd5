"""The three ways in which coordinate descent sees the centred, weighted columns.

Each gives a column's `pull`, its product with the residuals, and can `advance` those along a
column.
"""

import weakref
from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.entries import DenseEntries, SparseEntries
from fastclf_kernels.layouts import by_row
from fastclf_kernels.regression.squares import LeastSquares
from fastclf_kernels.runtime import Array, compiled_methods
from fastclf_kernels.runtime.arrays import Csr, as_csr, dense, transposed

_WIDEST_COVARIANCE, _WIDEST_SPARSE = 1000, 200


@compiled_methods
class ByCovariance(NamedTuple):
    matrix: Array
    state: Array  # every column's pull

    def pull(self, j: int) -> float:
        return float(self.state[j])

    def advance(self, j: int, change: float) -> None:
        for k in range(len(self.state)):
            self.state[k] -= change * self.matrix[j, k]


@compiled_methods
class ByDenseColumn(NamedTuple):
    matrix: Array  # a row for each column
    state: Array  # the residuals

    def pull(self, j: int) -> float:
        return DenseEntries(self.matrix).row_dot(j, self.state)

    def advance(self, j: int, change: float) -> None:
        for i in range(len(self.state)):
            self.state[i] -= change * self.matrix[j, i]


@compiled_methods
class BySparseColumn(NamedTuple):
    """Columns are not centred, so the residuals lack an intercept, which a pull allows for."""

    matrix: Csr  # a row for each column
    means: Array
    weights: Array
    state: Array  # the residuals times the weights, and then their sum

    def pull(self, j: int) -> float:
        return float(
            SparseEntries(self.matrix).row_dot(j, self.state) - self.means[j] * self.state[-1]
        )

    def advance(self, j: int, change: float) -> None:
        data, indices, indptr, _ = self.matrix
        self.state[-1] -= change * self.means[j]
        for e in range(indptr[j], indptr[j + 1]):
            self.state[indices[e]] -= change * data[e] * self.weights[indices[e]]


class Coordinates:
    """One problem's columns, in the form that suits it, for any output and starting point."""

    def __init__(self, problem: LeastSquares) -> None:
        # The problem keeps this, so a strong reference would leave its data to the collector.
        self.problem, n = weakref.proxy(problem), problem.n_features
        means, variances = problem.means_and_variances()
        self.variances = np.ascontiguousarray(variances[:n])
        self.totals = variances[n:]
        widest = _WIDEST_SPARSE if problem.is_sparse else _WIDEST_COVARIANCE
        self._kind: Any = BySparseColumn if problem.is_sparse else ByDenseColumn
        if problem.is_tall and n <= widest:
            covariance, self._kind = problem.covariance(), ByCovariance
            self._matrix = np.ascontiguousarray(covariance[:n, :n])
            self.cross = covariance[:n, n:]
        elif problem.is_sparse:
            self._matrix = transposed(problem.X)
            self._targets = problem.Y - means[n:]
            self.cross = problem.correlate(self._targets)
        else:
            rows = next(problem.blocks(0, len(problem.Y), len(problem.Y)))
            self._matrix = by_row(rows[:, :n].T)
            self._targets = rows[:, n:-1].copy()
            self.cross = self._matrix @ self._targets

    def at(self, output: int, coef: Array) -> Any:
        if self._kind is ByCovariance:
            return ByCovariance(self._matrix, self.cross[:, output] - self._matrix @ coef)
        used = np.flatnonzero(coef)
        residuals = self._targets[:, output] - coef[used] @ self._matrix[used]
        if self._kind is ByDenseColumn:
            return ByDenseColumn(self._matrix, residuals)
        weights, means = self.problem.weights(), self.problem.means()
        state = np.append(weights * residuals, weights @ residuals)
        return BySparseColumn(as_csr(self._matrix), means, weights, state)

    def covariance(self, features: Array) -> Array:
        if self._kind is ByCovariance:
            return np.asarray(self._matrix[features][:, features])
        columns = self._matrix[features]
        if self._kind is ByDenseColumn:
            return np.asarray(columns @ columns.T)
        means = self.problem.means()[features]
        return np.asarray(
            dense((columns * self.problem.weights()) @ columns.T) - np.outer(means, means)
        )

    def exact_step_sweeps(self, n_used: int) -> float:
        """About how many sweeps over so many columns cost as much as solving for them."""
        length = self._matrix.size / len(self.variances) + 8
        products = (
            0
            if self._kind is ByCovariance
            else n_used * length * (3 if self.problem.is_sparse else 0.1)
        )
        return (4e5 / n_used + products + 0.5 * n_used**2) / length
