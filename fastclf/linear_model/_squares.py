"""What the least-squares models share: posing the problem, and storing its solution."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import MultiOutputMixin

from fastclf._base import TwoStageFit
from fastclf._boundary import regression_targets, sample_weights, training_features
from fastclf._boundary.features import checked_by_kernel
from fastclf._boundary.parameters import BOOLEAN, N_JOBS
from fastclf._boundary.samples import numeric_chunks
from fastclf.linear_model._base import LinearRegressor
from fastclf_kernels.regression.chunked import ChunkedSquares
from fastclf_kernels.regression.squares import LeastSquares
from fastclf_kernels.runtime import Array, Matrix, serial_blas
from fastclf_kernels.samples import gathered

SQUARES_RULES = {"fit_intercept": BOOLEAN, "copy_X": BOOLEAN, "positive": BOOLEAN, "n_jobs": N_JOBS}
_WIDEST_CHUNKS = 10_000  # each chunk makes a matrix of this side


class Posed(NamedTuple):
    problem: LeastSquares
    is_vector: bool  # whether `y` was


@contextlib.contextmanager
def solving(problem: LeastSquares) -> Iterator[None]:
    """The scope in which a problem is reduced and solved. Those passes also check `X`."""
    is_chunked = isinstance(problem, ChunkedSquares)  # those are checked where they lie
    with serial_blas(), contextlib.nullcontext() if is_chunked else checked_by_kernel(problem.X):
        yield


def regression_data(
    model: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[Matrix, Array, Array | None]:
    X = training_features(model, X, finite=False)
    return X, regression_targets(model, y, X.shape[0]), sample_weights(sample_weight, X.shape[0])


def pose(model: Any, X: Matrix, y: Array, weights: Array | None) -> Posed:
    with checked_by_kernel(X):
        problem = LeastSquares(X, y.reshape(len(y), -1), weights, bool(model.fit_intercept))
    return Posed(problem, y.ndim == 1)


def pose_chunks(model: Any, X: Any, y: Any, sample_weight: Any) -> Posed:
    chunks = numeric_chunks(model, X, y, sample_weight)
    has_intercept = bool(model.fit_intercept)
    if chunks.shape[0] <= chunks.shape[1]:  # the rows take less room than their covariance would
        rows, targets, weights, *_ = gathered(chunks)
        return Posed(LeastSquares(rows, targets, weights, has_intercept), np.ndim(y) == 1)
    if chunks.shape[1] > _WIDEST_CHUNKS:
        raise ValueError(
            f"X has {chunks.shape[1]:,} columns, and least squares on chunks takes up to "
            f"{_WIDEST_CHUNKS:,}. Load it into memory, as a sparse matrix if it is one."
        )
    return Posed(ChunkedSquares(chunks, has_intercept), np.ndim(y) == 1)


class SquaresRegressor(MultiOutputMixin, TwoStageFit, LinearRegressor):
    def _digest(self, X: Any, y: Any, sample_weight: Any) -> Posed:
        return pose(self, *regression_data(self, X, y, sample_weight))

    def _store(self, posed: Posed, coef: Array) -> None:
        rows, intercepts = posed.problem.stored_weights(coef)
        self.coef_ = rows[0] if len(rows) == 1 else rows
        intercepts = intercepts[0] if posed.is_vector else intercepts
        self.intercept_ = intercepts if posed.problem.has_intercept else 0.0
