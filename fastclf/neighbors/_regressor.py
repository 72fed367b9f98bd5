"""Regression by the mean of the nearest rows."""

from typing import Any, Self

from numpy.typing import ArrayLike

from fastclf._base import Regressor
from fastclf._blockwise import blockwise
from fastclf._boundary import regression_targets
from fastclf.neighbors._base import WeightedNeighbors
from fastclf_kernels.neighbors.votes import weighted_means
from fastclf_kernels.runtime import Array


class KNeighborsRegressor(Regressor, WeightedNeighbors):
    """Predict the mean target of the nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows to average.
    weights : {"uniform", "distance"}, callable or None, default="uniform"
        A plain mean, weights in proportion to 1 / distance, or a function from an array of
        distances to an array of weights.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        How to search: see `NearestNeighbors`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in `NearestNeighbors`.

    Examples
    --------
    >>> from fastclf.neighbors import KNeighborsRegressor
    >>> KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 90]).predict([[0.4]])
    array([15.])
    """

    def __init__(
        self,
        n_neighbors: int | None = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_neighbors, algorithm, leaf_size, metric, p, metric_params, n_jobs)
        self.weights = weights

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store the rows `X` and their targets `y`, which has a column for each output."""
        with self._fitting():
            self._store_rows(X)
            self._y = regression_targets(self, y, self.n_samples_fit_)
        return self

    @blockwise
    def predict(self, X: ArrayLike | None) -> Array:
        """The weighted mean for each row. None predicts each training row from the others."""
        indices, weights = self._weighted_neighbors(X)
        return weighted_means(self._y, indices, weights)
