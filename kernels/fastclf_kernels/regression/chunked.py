"""Least squares on rows in chunks. Its forms are those that need no row to be at hand."""

import operator

import numpy as np

from fastclf_kernels.regression.squares import LeastSquares, kept, triangle_of, triangular
from fastclf_kernels.runtime import Array
from fastclf_kernels.samples import Chunks, Sample, total_weight
from fastclf_kernels.scatter import scatter_matrix


class ChunkedSquares(LeastSquares):
    """One pass finds the covariance. A second, for the triangle, is made if that is too blunt."""

    is_tall, is_direct, is_sparse = True, True, False

    def __init__(self, chunks: Chunks, has_intercept: bool) -> None:
        self._chunks, self.has_intercept, self.dtype = chunks, has_intercept, chunks.dtype
        self.total_weight, self.n_rows = chunks.reduce(_sizes, operator.add)
        self.n_features = chunks.shape[1]
        self.rounding = float(np.finfo(self.dtype).eps)
        self._origin = np.zeros(self.n_features)
        self._forms = {}
        self.n_outputs = len(self.means()) - self.n_features

    def _weighted(self) -> Chunks:
        total = self.total_weight

        def change(part: Sample) -> Sample:
            weights = np.ones(part.shape[0]) if part.weights is None else part.weights
            return part._replace(weights=weights / total)

        return self._chunks.mapped(change)

    @kept
    def _scatter(self) -> tuple[Array, Array]:
        weights, means, products = scatter_matrix(self._weighted(), self.has_intercept)
        return means[0], products / weights[0]

    @kept
    def root(self) -> Array:
        means, has_intercept = self.means(), self.has_intercept
        triangle = self._weighted().reduce(
            lambda part: triangle_of(part, means, has_intercept), lambda a, b: triangular([a, b])
        )
        return triangle[-len(means) :, -len(means) :]

    def mean_squares(self, coef: Array, are_errors: bool) -> Array:
        features, targets = np.hsplit(self.root(), [self.n_features])
        return np.asarray(((features @ coef - (targets if are_errors else 0.0)) ** 2).sum(axis=0))


def _sizes(part: Sample) -> Array:
    count = part.shape[0] if part.weights is None else np.count_nonzero(part.weights)
    return np.array([total_weight(part), count])
