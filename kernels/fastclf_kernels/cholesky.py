"""Cholesky's factorisation, straight from LAPACK: SciPy's wrappers cost more than a small one."""

import numpy as np
from scipy.linalg import lapack

from fastclf_kernels.runtime import Array

_SINGLE = lapack.spotrf, lapack.spotrs, 2.0**-23
_DOUBLE = lapack.dpotrf, lapack.dpotrs, 2.0**-52


def factorisation_ns(side: int) -> float:
    return side**2 * (0.012 * side + 4)


def balanced(matrix: Array, scales: Array, diagonal: float) -> Array:
    """A symmetric matrix in LAPACK's order, scaled on both sides and with a new diagonal."""
    result = np.multiply(matrix, scales, order="C")
    result *= scales[:, None]
    result.ravel()[:: len(result) + 1] = diagonal
    return np.asarray(result.T)


def inverse_root(matrix: Array) -> Array | None:
    """W such that W @ W.T inverts the matrix, or None if that is not positive definite.

    It is upper triangular, and its squares sum to at least 1 over the least eigenvalue.
    """
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    return None if failed else np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T)


class Factorisation:
    """Solves with a positive semi-definite matrix, however its rows are scaled.

    The least multiple of the diagonal that makes it definite is added.
    """

    def __init__(self, matrix: Array) -> None:
        diagonal = matrix.diagonal()
        self._scale = np.where(diagonal > 0, diagonal, 1.0) ** -0.5
        factorise, self._solve, epsilon = _SINGLE if matrix.dtype == np.float32 else _DOUBLE
        ridge = 32 * epsilon
        while ridge < 100 * len(matrix):
            copy = balanced(matrix, self._scale, 1 + ridge)
            self._factor, failed = factorise(copy, lower=True, clean=False, overwrite_a=True)
            if not failed:
                return
            ridge *= 30
        self._factor = np.eye(len(matrix), dtype=matrix.dtype)  # the matrix has overflowed

    def solve(self, vectors: Array) -> Array:
        """The solution for a vector, or for each row of a matrix."""
        solutions, _ = self._solve(self._factor, (self._scale * vectors).T, lower=True)
        return np.asarray(self._scale * solutions.T, np.float64)
