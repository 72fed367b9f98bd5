"""One weighted least-squares problem, and its reduced forms."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastclf_kernels.layouts import shifted
from fastclf_kernels.linear.design import raw_design
from fastclf_kernels.linear.hessians import gram
from fastclf_kernels.linear.passes import Passes
from fastclf_kernels.preprocessing.statistics import column_statistics
from fastclf_kernels.row_blocks import blocks
from fastclf_kernels.runtime import Array, Matrix, map_spans, sum_spans
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.samples import Sample
from fastclf_kernels.scanning import NonFiniteError, all_finite
from fastclf_kernels.scatter import scatter_matrix

WELL_CONDITIONED = 1e-7  # the least eigenvalue, over the largest, that normal equations may have
_LARGEST_SPARSE = 1500  # rows or columns, of sparse data that is solved directly
_FEWEST_DIGITS = 1e-6  # a sum that cancels to this share of its terms has ten digits left
_VISIBLE_ROUNDING = 1e-4  # of the target's spread
_FAR = 100  # spreads from 0
_MOST_CANCELLED = 30  # times over, by centring a sparse column's squares afterwards


def triangular(parts: list[Array]) -> Array:
    """R of the QR factorisation of these rows."""
    return np.asarray(np.linalg.qr(np.vstack(parts), "r"))


def triangle_of(sample: Sample, means: Array, has_intercept: bool) -> Array:
    """R for the centred, weighted rows.

    With an intercept, the roots of the weights come first. That takes out what rounding left of
    the means.
    """
    width, n_rows = sample.width, sample.shape[0]
    order = np.roll(np.arange(width + 1), 1)[not has_intercept :]

    def task(start: int, stop: int) -> Array:
        triangle: Array = np.zeros((len(order), len(order)))
        for block in blocks(sample, means[None], start, stop, height=max(8 * width, 512)):
            triangle = triangular([triangle, block[:, order]])
        return triangle

    most = min(n_rows // (8 * width) + 1, 8)
    return triangular(map_spans(task, n_rows, 0.2 * width**2, most=most))


def kept[Result](method: Callable[[Any], Result]) -> Callable[[Any], Result]:
    @functools.wraps(method)
    def once(self: Any) -> Any:
        return self.form(method)

    return once


class LeastSquares:
    """Every form has the columns of `X` and then of `Y`, centred if there is an intercept."""

    def __init__(self, X: Matrix, Y: Array, weights: Array | None, has_intercept: bool) -> None:
        self.X = X
        self.Y = np.ascontiguousarray(Y, np.float64)
        self.has_intercept = has_intercept
        self.total_weight = float(len(Y) if weights is None else weights.sum())
        self._weights = None if weights is None else weights / self.total_weight
        self.n_rows = len(Y) if self._weights is None else int(np.count_nonzero(self._weights))
        self.n_features, self.n_outputs = X.shape[1], self.Y.shape[1]
        self.dtype, self.is_sparse = X.dtype, sp.issparse(X)
        self.is_tall = self.n_features < self.n_rows
        self.is_direct = not self.is_sparse or min(self.n_rows, self.n_features) <= _LARGEST_SPARSE
        self.rounding = float(np.finfo(X.dtype).eps)
        self._forms: dict[Any, Any] = {}
        is_read_whole = self.is_tall and not self.is_sparse and self.n_rows == len(Y)
        if not (is_read_whole or all_finite(X.data if self.is_sparse else X, allow_nan=False)):
            raise NonFiniteError
        self._origin = np.zeros(self.n_features)
        if self.is_sparse and has_intercept:
            self._move_far_columns()

    def _move_far_columns(self) -> None:
        """Sparse columns are centred only after their products, which a timestamp would swamp."""
        means, variances = (part[: self.n_features] for part in self.means_and_variances())
        self._origin = np.where(abs(means) > _FAR * np.sqrt(variances), means, 0.0)
        if self._origin.any():
            self.X, self._forms = shifted(self.X, self._origin), {}

    def form[Result](self, make: Callable[[Any], Result]) -> Result:
        """`make(self)`, which is made only once."""
        if make not in self._forms:
            self._forms[make] = make(self)
        result: Result = self._forms[make]
        return result

    @kept
    def weights(self) -> Array:
        return np.full(len(self.Y), 1 / len(self.Y)) if self._weights is None else self._weights

    @kept
    def _scatter(self) -> tuple[Array, Array]:
        if self.is_sparse:
            means = self.means_and_variances()[0]
            weights = self.weights()
            n = self.n_features
            raw = gram(raw_design(self.X, False), weights, len(weights))
            matrix = raw - np.outer(means[:n], means[:n])
            centred = self.Y - means[n:]
            if (raw.diagonal() <= _MOST_CANCELLED * matrix.diagonal()).all():
                cross = self.correlate(centred)
                own = centred.T @ (weights[:, None] * centred)
                return means, np.block([[matrix, cross], [cross.T, own]])
        weights, means, products = scatter_matrix(
            Sample(self.X, self.Y, self._weights), self.has_intercept
        )
        return means[0], products / weights[0]

    def covariance(self) -> Array:
        return self._scatter()[1]

    @kept
    def means_and_variances(self) -> tuple[Array, Array]:
        """Without an intercept, 0 and the mean squares."""
        if self.is_tall and not self.is_sparse:
            return self._scatter()[0], self.covariance().diagonal()
        parts = [column_statistics(part, self._weights) for part in (self.X, self.Y)]
        weights, means, squares = map(np.concatenate, zip(*parts, strict=True))
        if not np.isfinite(squares).all():
            raise NonFiniteError("The squares of the data overflow: scale it down.")
        variances = squares / weights
        return (means, variances) if self.has_intercept else (0 * means, variances + means**2)

    def means(self) -> Array:
        return self.means_and_variances()[0]

    def centres(self) -> Array:
        """The means of the features as they were given, before any was moved."""
        return np.asarray(self.means()[: self.n_features] + self._origin)

    def intercepts(self, coef: Array) -> Array:
        return np.asarray(self.means()[self.n_features :] - self.centres() @ coef)

    def stored_weights(self, coef: Array) -> tuple[Array, Array]:
        """Coefficients and intercepts by output, in the dtype of `X` unless that would show."""
        dtype, n = self.dtype, self.n_features
        if dtype == np.float32:
            means, variances = self.means_and_variances()
            errors = self.rounding * (abs(means[:n]) + np.sqrt(variances[:n])) @ abs(coef)
            is_hidden = (errors <= _VISIBLE_ROUNDING * np.sqrt(variances[n:])).all()
            dtype = dtype if is_hidden and abs(coef).max() < 1e38 else np.float64
        return np.ascontiguousarray(coef.T, dtype), self.intercepts(coef).astype(dtype)

    def mean_squared_errors(self, coef: Array, intercepts: Array) -> Array:
        """Of the one output, for each column of `coef`. This problem must have an intercept."""
        if self.is_tall and self.n_features <= 4 * coef.shape[1]:
            terms = np.vstack([coef, -np.ones(len(intercepts))])
            covariance = self.covariance()
            errors = np.einsum("jk,jk->k", terms, covariance @ terms)
            if (errors > _FEWEST_DIGITS * (covariance.diagonal() ** 0.5 @ abs(terms)) ** 2).all():
                return np.asarray(errors + (intercepts - self.intercepts(coef)) ** 2)
        used = np.flatnonzero(coef.any(axis=1))
        residuals = self.X[:, used] @ coef[used] + (intercepts + self._origin @ coef) - self.Y
        return np.asarray(self.weights() @ np.square(residuals, out=residuals))

    def blocks(self, start: int, stop: int, height: int = 0) -> Iterator[Array]:
        """Centred rows, times the roots of their weights; then a column of those roots."""
        return blocks(
            Sample(self.X, self.Y, self.weights()), self.means()[None], start, stop, height
        )

    @kept
    def root(self) -> Array:
        """R of a QR factorisation. If there are fewer rows than columns, the rows themselves."""
        if not self.is_tall:
            return np.asarray(next(self.blocks(0, len(self.Y), len(self.Y)))[:, :-1])
        sample = Sample(self.X, self.Y, self.weights())
        width = len(self.means())
        return triangle_of(sample, self.means(), self.has_intercept)[-width:, -width:]

    def mean_squares(self, coef: Array, are_errors: bool) -> Array:
        """Of the centred columns times each column of `coef`, less the targets if `are_errors`."""
        targets = self.Y - self.means()[self.n_features :] if are_errors else 0.0
        return np.asarray(self.weights() @ (self.combine(coef) - targets) ** 2)

    @kept
    def kernel(self) -> tuple[Array, Array, Array]:
        """For the rows of `X` that have weight: their products, targets and roots of weight.

        Centring makes the matrix singular along the roots. That direction gets the mean eigenvalue.
        """
        rows, n = np.flatnonzero(self.weights()), self.n_features
        roots, means = np.sqrt(self.weights()[rows]), self.means()
        if (
            self.is_sparse
            and means[:n] @ means[:n] <= _MOST_CANCELLED * self.means_and_variances()[1][:n].sum()
        ):
            X = self.X[rows].astype(np.float64)
            shifts = X @ means[:n] - means[:n] @ means[:n] / 2
            matrix = (dense(X @ X.T) - shifts - shifts[:, None]) * roots * roots[:, None]
        else:
            wide = (
                self.root() if not self.is_tall else next(self.blocks(0, len(self.Y), len(self.Y)))
            )
            matrix = sum_spans(
                lambda a, b: wide[:, a:b] @ wide[:, a:b].T, n, 0.02 * len(rows) ** 2, most=4
            )
        if self.has_intercept:
            matrix += np.outer(roots * (matrix.trace() / len(rows)), roots)
        return matrix, (self.Y[rows] - means[n:]) * roots[:, None], roots

    def from_duals(self, duals: Array) -> Array:
        """The coefficients that combine the weighted rows in these amounts."""
        if not self.is_sparse:
            return np.asarray(self.root()[:, : self.n_features].T @ duals)
        spread = np.zeros((len(self.Y), duals.shape[1]))
        spread[self.weights() > 0] = duals / self.kernel()[2][:, None]
        return self.correlate(spread)

    def correlate(self, values: Array) -> Array:
        """The weighted products of the centred columns of sparse `X` with some others."""
        weighted = self.weights()[:, None] * values
        return np.asarray(
            self.X.T @ weighted - np.outer(self.means()[: self.n_features], weighted.sum(axis=0))
        )

    def combine(self, coef: Array) -> Array:
        """The centred columns of `X`, times `coef`."""
        means = self.means()[: self.n_features]
        theta = np.vstack([coef, -means @ coef * self.is_sparse])
        return Passes(self.X, means, coef.shape[1]).products(theta)
