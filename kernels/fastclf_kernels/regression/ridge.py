"""Least squares with an L2 penalty, and its leave-one-out errors."""

import functools

import numpy as np
from scipy.linalg import blas, lapack

from fastclf_kernels.cholesky import balanced, factorisation_ns, inverse_root
from fastclf_kernels.regression.iterative import conjugate_gradients
from fastclf_kernels.regression.ordinary import ordinary
from fastclf_kernels.regression.squares import WELL_CONDITIONED, LeastSquares
from fastclf_kernels.runtime import Array, map_items, map_spans

_EPSILON = np.finfo(np.float64).eps
_FEW_ALPHAS = 6  # a factorisation for each costs less than the eigenvectors, which serve all


def ridge(
    problem: LeastSquares, alphas: Array, tol: float, max_iter: int | None
) -> tuple[Array, int, bool]:
    """The coefficients, the steps taken, and whether they sufficed. Each output has an alpha."""
    if not problem.is_direct:
        return conjugate_gradients(problem, alphas, tol, max_iter)
    coef = np.empty((problem.n_features, len(alphas)))
    for alpha in set(alphas.tolist()):
        solution = _direct(problem, alpha) if alpha else ordinary(problem, tol).coef
        coef[:, alphas == alpha] = solution[:, alphas == alpha]
    return coef, 1, True


def _direct(problem: LeastSquares, alpha: float) -> Array:
    n = problem.n_features
    if not problem.is_tall:
        matrix, targets, _ = problem.kernel()
        if (duals := _solve_if_safe(matrix, alpha, targets)) is not None:
            return problem.from_duals(duals)
    else:
        covariance = problem.covariance()
        if (coef := _solve_if_safe(covariance[:n, :n], alpha, covariance[:n, n:])) is not None:
            return coef
    left, singular, right = problem.form(_graded_svd)
    return np.asarray(right * (singular / (singular**2 + alpha)) @ (left.T @ problem.root()[:, n:]))


def _graded_svd(problem: LeastSquares) -> tuple[Array, Array, Array]:
    """U, s and V by Jacobi's method, which keeps small columns' digits beside huge ones."""
    root = problem.root()[:, : problem.n_features]
    is_flipped = len(root) < root.shape[1]
    values, left, right, work, *_ = lapack.dgejsv(
        root.T if is_flipped else root, joba=2, jobt=0, jobp=0
    )
    left, right = (right, left) if is_flipped else (left, right)
    values *= work[0] / work[1]
    noise = _EPSILON * (8 + len(root)) * np.sqrt((root**2).sum(axis=0) @ right**2)
    return left, values * (values > noise), right


def _solve_if_safe(matrix: Array, alpha: float, targets: Array) -> Array | None:
    """Solve with `matrix + alpha I` by Cholesky's method, unless that loses too many digits."""
    scales = (matrix.diagonal() + alpha) ** -0.5
    copy = balanced(matrix, scales, 1.0)
    norm = lapack.dlange("1", copy)
    factor, failed = lapack.dpotrf(copy, lower=True, clean=False, overwrite_a=True)
    # That estimate is in the 1-norm, in which a matrix looks worse than it is.
    if failed or lapack.dpocon(factor, norm, "L")[0] < WELL_CONDITIONED / 10:
        return None
    solutions, _ = lapack.dpotrs(factor, scales[:, None] * targets, lower=True)
    return np.asarray(scales[:, None] * solutions)


def left_out_errors(problem: LeastSquares, alphas: Array) -> Array:
    """By alpha, row and output: the target, less what a fit to the other rows predicts.

    It is the row's residual over `1 - leverage`. Rows of no weight get 0.
    """
    errors = np.zeros((len(alphas), *problem.Y.shape))
    is_present = problem.weights() > 0
    errors[:, is_present] = (_tall_errors if problem.is_tall else _wide_errors)(problem, alphas)
    return errors


def _tall_errors(problem: LeastSquares, alphas: Array) -> Array:
    n, covariance = problem.n_features, problem.covariance()
    values, vectors = np.linalg.eigh(covariance[:n, :n])
    cross = vectors.T @ covariance[:n, n:]
    if values[0] + alphas.min() < WELL_CONDITIONED * values[-1]:
        left, singular, vectors = problem.form(_graded_svd)
        values = singular**2
        cross = singular[:, None] * (left.T @ problem.root()[:, n:])
    inverses = 1 / (values[:, None] + alphas)
    coef = (inverses[:, :, None] * cross[:, None]).reshape(n, -1)

    def task(start: int, stop: int) -> list[Array]:
        parts = []
        for block in problem.blocks(start, stop):
            turned, roots = block[:, :n] @ vectors, block[:, -1:]
            residuals = block[:, None, n:-1] - (turned @ coef).reshape(
                len(block), len(alphas), cross.shape[1]
            )
            spare = 1 - problem.has_intercept * roots**2 - np.square(turned, out=turned) @ inverses
            parts.append(residuals / (spare * roots)[..., None])
        return parts

    spans = map_spans(task, len(problem.Y), n * (0.05 * n + 0.2 * coef.shape[1] + 2))
    return np.concatenate([part for parts in spans for part in parts]).swapaxes(0, 1)


def _wide_errors(problem: LeastSquares, alphas: Array) -> Array:
    """From what each direction leaves unfitted, as `1 - leverage` would cancel."""
    matrix, targets, roots = problem.kernel()
    if len(alphas) <= _FEW_ALPHAS:
        task = functools.partial(_errors_by_cholesky, problem)
        found = map_items(task, alphas.tolist(), 2 * factorisation_ns(len(matrix)))
        if all(errors is not None for errors in found):
            return np.array(found)
    values, vectors = np.linalg.eigh(matrix)
    if values[0] + alphas.min() < WELL_CONDITIONED * values[-1]:
        vectors, singular, _ = problem.form(_graded_svd)
        values = singular**2
    if problem.has_intercept:  # which fits the roots' direction in full
        vectors = vectors - np.outer(roots, roots @ vectors)
    unfitted = alphas[:, None] / (values.clip(0) + alphas[:, None])
    residuals = vectors @ (unfitted[..., None] * (vectors.T @ targets))
    return np.asarray(residuals / (unfitted @ vectors.T**2 * roots)[..., None])


def _errors_by_cholesky(problem: LeastSquares, alpha: float) -> Array | None:
    """None if that would lose too many digits."""
    matrix, targets, roots = problem.kernel()
    penalised = matrix.copy()
    penalised.flat[:: len(matrix) + 1] += alpha
    factor = inverse_root(penalised)
    largest = lapack.dlange("1", penalised.T)
    if factor is None or not np.einsum("ij,ij", factor, factor) * largest < 1 / WELL_CONDITIONED:
        return None
    if problem.has_intercept:
        factor = blas.dger(-1.0, roots @ factor, roots, a=factor.T, overwrite_a=True).T
    spare = np.einsum("ij,ij->i", factor, factor)
    return np.asarray(factor @ (factor.T @ targets) / (spare * roots)[:, None])
