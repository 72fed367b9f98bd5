"""The coordinates that solvers work in.

Newton's method is indifferent to the units of a column, but floating point is not. A column far
from zero, such as a timestamp, is measured from an origin within its range. One whose square would
overflow or vanish is scaled by a power of two.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastclf_kernels.layouts import shifted
from fastclf_kernels.runtime import Array, Matrix, kernel
from fastclf_kernels.runtime.arrays import canonical, dense, unit_scale

SAMPLE_ROWS = 256
_EXTREME = 1e12  # squares must fit float32 too
_FAR = 100  # times its range; only a column this far from 0 is worth a copy of a sparse matrix


class Design(NamedTuple):
    """Solvers see the columns `X - origin`, then a column of ones if there is an intercept.

    Those equal `(caller's columns - offset) * scale`.
    """

    X: Matrix
    origin: Array  # 0 for sparse data
    offset: Array
    scale: Array
    has_intercept: bool

    @property
    def n_terms(self) -> int:
        return int(self.X.shape[1]) + self.has_intercept

    def subset(self, rows: Array) -> Design:
        return self._replace(X=self.X[rows])

    def terms(self, features: Array) -> Array:
        """The rows of theta that belong to some features, and to the intercept."""
        return np.append(features, self.X.shape[1]) if self.has_intercept else features

    def restricted(self, features: Array) -> Design:
        X = self.X[:, features] if sp.issparse(self.X) else self.X.take(features, axis=1)
        return Design(
            X,
            self.origin[features],
            self.offset[features],
            self.scale[features],
            self.has_intercept,
        )

    def peaks(self) -> Array:
        """A column with the largest magnitude of each term."""
        low, high = (end - self.origin for end in _column_ranges(self.X))
        return np.append(np.maximum(-low, high), 1.0)[: self.n_terms, None]

    def block(self, rows: Array | slice, factors: Array, dtype: DTypeLike = np.float64) -> Array:
        """Some rows as solvers see them, each times a factor, in a dense array."""
        block = np.empty((len(factors), self.n_terms), dtype)
        if isinstance(rows, slice) or sp.issparse(self.X):
            _fill(dense(self.X[rows]), np.arange(len(factors)), self.origin, factors, block)
        else:
            _fill(self.X, rows, self.origin, factors, block)
        return block

    def to_theta(self, coef: Array, intercept: Array) -> Array:
        slopes = (coef / self.scale).T
        return np.vstack([slopes, intercept + coef @ self.offset]) if self.has_intercept else slopes

    def from_theta(self, theta: Array) -> tuple[Array, Array]:
        """The caller's coefficients, of shape (n_outputs, n_features), and intercepts."""
        coef = np.ascontiguousarray(theta[: len(self.scale)].T * self.scale)
        return coef, theta[-1] - coef @ self.offset if self.has_intercept else np.zeros(len(coef))


@kernel
def _fill(X: Array, rows: Array, origin: Array, factors: Array, block: Array) -> None:
    for at in range(len(rows)):
        block[at, -1] = factors[at]  # the intercept's, unless a feature takes its place
        for j in range(X.shape[1]):
            block[at, j] = (X[rows[at], j] - origin[j]) * factors[at]


def raw_design(X: Matrix, has_intercept: bool) -> Design:
    zeros = np.zeros(X.shape[1])
    return Design(X, zeros, zeros, zeros + 1, has_intercept)


def conditioned_design(
    X: Matrix, weights: Array, has_intercept: bool, may_shift: bool, least_unit: float
) -> Design:
    """Choose coordinates from a sample. No column is scaled up by more than 1 / `least_unit`."""
    rows = np.arange(0, X.shape[0], X.shape[0] // SAMPLE_ROWS + 1)
    if not weights[rows].all():
        rows = np.flatnonzero(weights)
        rows = rows[:: len(rows) // SAMPLE_ROWS + 1]
    low, high = _column_ranges(canonical(X[rows]))
    # The value in range that is nearest to 0 leaves zeros in place, and makes a constant exactly 0.
    offset = np.clip(0.0, low, high) * may_shift
    if sp.issparse(X):
        offset *= np.abs(offset) / _FAR > high - low
    unit = np.maximum(np.maximum(np.abs(low - offset), np.abs(high - offset)), least_unit)
    is_extreme = (unit > _EXTREME) | ((unit < 1 / _EXTREME) & (low < high))
    scale = np.where(is_extreme, unit_scale(unit), 1.0)

    return measured_design(X, offset, scale, has_intercept)


def measured_design(X: Matrix, offset: Array, scale: Array, has_intercept: bool) -> Design:
    is_scaled = (scale != 1).any()
    if not sp.issparse(X):
        return Design(X * scale if is_scaled else X, offset * scale, offset, scale, has_intercept)
    if offset.any() or is_scaled:
        X = sp.csr_array(shifted(X, offset) @ sp.diags_array(scale))
    return Design(X, np.zeros(len(scale)), offset, scale, has_intercept)


def _column_ranges(X: Matrix) -> tuple[Array, Array]:
    if not sp.issparse(X):
        return X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
    has_zero = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
    low = np.where(has_zero, 0.0, np.inf)
    high = np.where(has_zero, 0.0, -np.inf)
    values = X.data.astype(np.float64)
    np.minimum.at(low, X.indices, values)
    np.maximum.at(high, X.indices, values)
    return low, high
