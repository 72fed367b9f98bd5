"""Least squares with no penalty. Of equally good coefficients, the shortest.

Rank is judged with every column scaled to length 1, so no column is lost for its unit.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from fastclf_kernels.cholesky import inverse_root
from fastclf_kernels.regression.iterative import conjugate_gradients
from fastclf_kernels.regression.squares import WELL_CONDITIONED, LeastSquares
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.runtime.arrays import unit_scale

_EPSILON = np.finfo(np.float64).eps
_NULL_EIGENVALUE, _NULL_LENGTH = 1e-12, 1e-11  # of the scaled covariance; and of the data along it
_NEARLY_COLLINEAR = 1e-3
_ALIKE = 10  # the ratio of lengths
_SAMPLE_ROWS, _EXTREME = 256, 1e100


class Ordinary(NamedTuple):
    coef: Array
    is_converged: bool = True
    # Known only for a direct solution: a factor F such that F @ F.T inverts the covariance...
    factor: Array | None = None
    singular: Array | None = None
    is_collinear: Array | None = None  # ...and which columns have no coefficient of their own
    residuals: Array | None = None  # the mean square, by output
    rank: int | None = None


def in_safe_units(values: Matrix) -> tuple[Matrix, Array]:
    """The columns times powers of two, where their squares would overflow or vanish; and those."""
    sample = abs(values[:: values.shape[0] // _SAMPLE_ROWS + 1]).max(axis=0)
    sizes = np.asarray(sample.toarray() if sp.issparse(sample) else sample, np.float64).ravel()
    is_extreme = (sizes > _EXTREME) | ((sizes < 1 / _EXTREME) & (sizes > 0))
    if not is_extreme.any():
        return values, np.ones(len(sizes))
    units = np.where(is_extreme, unit_scale(sizes), 1.0)
    return sp.csr_array(values * units) if sp.issparse(values) else values * units, units


def ordinary(problem: LeastSquares, tol: float, max_iter: int | None = None) -> Ordinary:
    if not problem.is_direct:
        coef, _, is_converged = conjugate_gradients(
            problem, np.zeros(problem.n_outputs), tol, max_iter
        )
        return Ordinary(coef, is_converged)
    if problem.is_tall:
        return _by_cholesky(problem) or _from_covariance(problem) or _from_root(problem)
    return _from_kernel(problem) or _from_root(problem)


def non_negative(problem: LeastSquares, alphas: Array) -> Array:
    """With no coefficient below 0, and an L2 penalty for each output."""
    from scipy.optimize import nnls  # slow to import, and seldom needed

    n, root = problem.n_features, problem.root()
    lengths = _lengths(problem)
    columns = []
    for target, alpha in zip(root[:, n:].T, alphas, strict=True):
        matrix = np.vstack([root[:, :n], np.sqrt(alpha) * np.eye(n)]) if alpha else root[:, :n]
        padded = np.pad(target, (0, len(matrix) - len(target)))
        columns.append(nnls(matrix / lengths, padded, maxiter=30 * n)[0] / lengths)
    return np.column_stack(columns)


def _lengths(problem: LeastSquares) -> Array:
    variances = problem.means_and_variances()[1][: problem.n_features]
    return np.sqrt(np.where(variances > 0, variances, 1.0))


def _noise(problem: LeastSquares, directions: Array | None = None) -> Array:
    """How long the scaled data may be along each direction or column, from its rounding alone."""
    offsets = problem.centres() / _lengths(problem)
    offsets *= problem.means_and_variances()[1][: problem.n_features] > 0
    squares = 1 + offsets**2
    sizes = np.sqrt(squares if directions is None else squares @ directions**2)
    # A float32 column may span few of its own steps, as dates do, and still be exact.
    return np.asarray(
        np.maximum(_EPSILON * sizes, (problem.rounding * sizes).clip(max=_NEARLY_COLLINEAR))
    )


def _eigenvalues(problem: LeastSquares) -> Array | None:
    """Those of the covariance, largest first, unless unlike lengths would blur the small ones."""
    n, lengths = problem.n_features, _lengths(problem)
    if lengths.max() >= _ALIKE * lengths.min():
        return None
    return np.linalg.eigvalsh(problem.covariance()[:n, :n])[::-1]


def _by_cholesky(problem: LeastSquares) -> Ordinary | None:
    """If the eigenvalues alone show that nothing is collinear, no costly vectors are needed."""
    n, values = problem.n_features, problem.form(_eigenvalues)
    if values is None or not values[-1] > _ALIKE**2 * WELL_CONDITIONED * values[0]:
        return None
    if values[-1] ** 0.5 <= 4 * _lengths(problem).max() * _noise(problem).max():
        return None
    if (factor := inverse_root(problem.covariance()[:n, :n])) is None:
        return None
    coef, residuals = _projected(problem, factor)
    return Ordinary(coef, True, factor, np.sqrt(values), np.zeros(n, bool), residuals, n)


def _projected(problem: LeastSquares, factor: Array) -> tuple[Array, Array]:
    """The coefficients and the mean squared residuals, given `Ordinary.factor`."""
    n, covariance = problem.n_features, problem.covariance()
    projections = factor.T @ covariance[:n, n:]
    totals = covariance.diagonal()[n:]
    residuals = totals - (projections**2).sum(axis=0)
    coef = factor @ projections
    if (residuals < 1e-6 * totals).any():  # the subtraction has lost their digits
        residuals = problem.mean_squares(coef, are_errors=True)
    return coef, residuals


def _from_covariance(problem: LeastSquares) -> Ordinary | None:
    """The normal equations, if each direction is either well determined or plainly collinear."""
    n = problem.n_features
    covariance = problem.covariance()
    lengths = _lengths(problem)
    values, vectors = np.linalg.eigh(covariance[:n, :n] / lengths / lengths[:, None])
    is_kept = values > WELL_CONDITIONED * values[-1]
    singular, null = np.sqrt(values[is_kept]), vectors[:, ~is_kept]
    if (singular <= 4 * _noise(problem, vectors[:, is_kept])).any():
        return None
    blur = _EPSILON * n * values[-1] / values[is_kept].min(initial=np.inf)
    if null.size:
        if values[~is_kept].max() > _NULL_EIGENVALUE * values[-1]:
            return None
        squares = problem.mean_squares(null / lengths[:, None], are_errors=False)
        if squares.max() > _NULL_LENGTH**2:
            return None
        blur += squares.max() ** 0.5 / singular.min(initial=np.inf)
    factor = vectors[:, is_kept] / singular / lengths[:, None]
    coef, residuals = _projected(problem, factor)
    if (unscaled := problem.form(_eigenvalues)) is not None:
        spectrum = np.sqrt(unscaled[: len(singular)].clip(0))
    else:  # squares would lose the small ones
        spectrum = np.linalg.svd((vectors[:, is_kept] * singular).T * lengths, compute_uv=False)
    return _shortest(
        coef, factor, np.pad(spectrum, (0, n - len(spectrum))), null, blur, lengths, residuals
    )


def _from_kernel(problem: LeastSquares) -> Ordinary | None:
    matrix, targets, _ = problem.kernel()
    values = np.linalg.eigvalsh(matrix)
    if not values[0] > WELL_CONDITIONED * values[-1]:
        return None
    coef = problem.from_duals(scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrix), targets))
    if problem.has_intercept:
        values[abs(values - matrix.trace() / (len(matrix) + 1)).argmin()] = 0  # the roots' own
    return Ordinary(
        coef, singular=np.sqrt(np.sort(values)[::-1]), rank=int(np.count_nonzero(values))
    )


def _from_root(problem: LeastSquares) -> Ordinary:
    n = problem.n_features
    root = problem.root()
    lengths = _lengths(problem)
    left, singular, right = np.linalg.svd(root[:, :n] / lengths, full_matrices=False)
    is_kept = singular > 4 * _noise(problem, right.T) + _EPSILON * (8 + n) * singular[0]
    projections = left[:, is_kept].T @ root[:, n:]
    factor = right[is_kept].T / singular[is_kept] / lengths[:, None]
    spectrum = np.linalg.svd(root[:, :n], compute_uv=False)
    if problem.is_tall:
        residuals = ((root[:, n:] - left[:, is_kept] @ projections) ** 2).sum(axis=0)
        blur = (singular[~is_kept].sum() + _EPSILON * n) / singular[is_kept].min(initial=np.inf)
        return _shortest(
            factor @ projections, factor, spectrum, right[~is_kept].T, blur, lengths, residuals
        )
    # The shortest lie in the rows' span. With the long columns first, QR keeps the short ones.
    order = np.argsort(-lengths)
    coef = np.empty((n, projections.shape[1]))
    basis, triangle = np.linalg.qr((right[is_kept] * lengths).T[order])
    coef[order] = basis @ np.linalg.solve(triangle.T, projections / singular[is_kept, None])
    return Ordinary(coef, singular=spectrum, rank=int(is_kept.sum()))


def _shortest(
    coef: Array,
    factor: Array,
    singular: Array,
    null: Array,
    blur: float,
    lengths: Array,
    residuals: Array,
) -> Ordinary:
    """Take out whatever lies along collinear combinations, in the caller's units.

    `blur` is the error in those combinations. A column whose part is not well above it has none.
    """
    least = min(30 * blur, _NEARLY_COLLINEAR)
    is_collinear = np.linalg.norm(null, axis=1) > least
    if is_collinear.any():
        # In echelon form each combination has its own few columns, whatever their units.
        _, _, pivots = scipy.linalg.qr(null.T, pivoting=True, mode="economic")
        echelon = np.linalg.solve(null[pivots[: null.shape[1]]].T, null.T).T
        moves = np.where(abs(echelon) > least, echelon, 0) / lengths[:, None]
        moves /= np.linalg.norm(moves, axis=0)
        coef = coef - moves @ np.linalg.lstsq(moves, coef)[0]
    return Ordinary(coef, True, factor, singular, is_collinear, residuals, factor.shape[1])
