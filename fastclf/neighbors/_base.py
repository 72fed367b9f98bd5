"""What the neighbour estimators share: the stored rows, their index, and k-nearest queries."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags

from fastclf._base import Estimator, Shortcut, is_ours, sparse_output
from fastclf._boundary import prediction_features, training_features
from fastclf._boundary.features import Finite, require_fitted
from fastclf._boundary.parameters import CALLABLE, DICT, N_JOBS, NONE, Rule, integer, one_of
from fastclf.neighbors._metrics import METRIC, ORDER, effective_metric, make_index
from fastclf_kernels.neighbors.index import Index
from fastclf_kernels.neighbors.remembering import RememberingIndex
from fastclf_kernels.neighbors.votes import finite_weights, inverse_distances, without_self
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.runtime.arrays import canonical

MODE = one_of("connectivity", "distance")


class Neighbors(MultiOutputMixin, Estimator):
    _fit_X: Matrix
    _fitted_marker = "n_samples_fit_"
    _rules: ClassVar[dict[str, Rule]] = {
        "n_neighbors": integer(1) | NONE,
        "algorithm": one_of("auto", "ball_tree", "kd_tree", "brute"),
        "leaf_size": integer(1),
        "metric": METRIC,
        "p": ORDER | NONE,
        "metric_params": DICT | NONE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        n_neighbors: int | None,
        algorithm: str,
        leaf_size: int,
        metric: Any,
        p: float | None,
        metric_params: dict[str, Any] | None,
        n_jobs: int | None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Find the nearest training rows of each query, nearest first; ties go to the earliest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries. None asks for the neighbours of each training row, apart from itself.
        n_neighbors : int, default=None
            How many to find, if not the model's own number.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only with `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
            Row numbers in the training data.
        """
        distances, indices = (
            np.require(a, requirements="W") for a in self._nearest(X, n_neighbors)
        )
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The result of `kneighbors` as a CSR matrix of shape (n_queries, n_samples_fit_).

        Each neighbour is stored as 1 or, with `mode="distance"`, as its distance.
        """
        MODE.check("kneighbors_graph", "mode", mode)
        distances, indices = self.kneighbors(X, n_neighbors)
        indptr = np.arange(0, indices.size + 1, indices.shape[1])
        return self._graph(distances.ravel(), indices.ravel(), indptr, mode)

    def _nearest(self, X: Any, n_neighbors: int | None) -> tuple[Array, Array]:
        queries = self._queries(X)
        k = self._neighbor_count(n_neighbors, queries, is_training=X is None)
        with self._threads():
            found = self._index().nearest(queries, k + (X is None))
        return without_self(*found) if X is None else found

    def _store_rows(self, X: Any) -> None:
        if "p" in (self.metric_params or ()) and self.p is not None:
            message = "The p in metric_params overrides the model's own p. Set p=None."
            warnings.warn(message, SyntaxWarning, stacklevel=3)
        effective = effective_metric(self.metric, self.p, self.metric_params)
        self.effective_metric_, self.effective_metric_params_ = effective
        rows = self._checked(training_features, X._fit_X if isinstance(X, Neighbors) else X)
        self._fit_X, self.n_samples_fit_ = rows, rows.shape[0]
        self._built: list[Index] = []  # a cache, which is not pickled
        self._index()

    def _index(self) -> Index:
        if not self._built:
            metric, params = self.effective_metric_, self.effective_metric_params_
            self._built.append(make_index(self._fit_X, metric, params, self.algorithm))
        return self._built[0]

    def _queries(self, X: Any) -> Matrix:
        require_fitted(self)
        return self._fit_X if X is None else self._checked(prediction_features, X)

    def _checked(self, boundary: Callable[..., Matrix], X: Any) -> Matrix:
        metric = self.effective_metric_
        if metric == "precomputed" and sp.issparse(X) and X.format in ("bsr", "dia", "dok"):
            raise TypeError(
                f"The {X.format} format cannot tell a distance of 0 from none: use CSR."
            )
        finite: Finite = "allow-nan" if metric == "nan_euclidean" else True
        is_spmatrix = isinstance(X, sp.spmatrix)
        X = boundary(self, X, finite=finite)
        if is_spmatrix and not isinstance(metric, str):  # to the user's function, * means a product
            X = sp.csr_matrix(X)
        if metric == "precomputed" and (X.data if sp.issparse(X) else X).min(initial=0) < 0:
            raise ValueError("Negative values in data: a precomputed distance cannot be below 0.")
        return canonical(X)

    def _neighbor_count(self, requested: int | None, queries: Matrix, is_training: bool) -> int:
        k = self.n_neighbors if requested is None else requested
        integer(1).check("kneighbors", "n_neighbors", k)
        assert k is not None
        available = self.n_samples_fit_ - is_training
        if k > available:
            raise ValueError(
                f"n_neighbors = {k} is more than the {available} rows that can be neighbours "
                f"(n_samples_fit = {self.n_samples_fit_})."
            )
        if self.effective_metric_ == "precomputed" and sp.issparse(queries):
            stored = np.diff(queries.indptr)
            if stored.min() < k + is_training:
                raise ValueError(
                    f"{k + is_training} neighbours are needed for each query, but row "
                    f"{stored.argmin()} of the precomputed graph stores {stored.min()}."
                )
        return int(k)

    def _graph(self, distances: Array, indices: Array, indptr: Array, mode: str) -> Any:
        values = distances if mode == "distance" else np.ones(len(indices))
        shape = len(indptr) - 1, self.n_samples_fit_
        return sparse_output((values, indices, indptr), shape)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {**state, "_built": []} if "_built" in state else state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


class WeightedNeighbors(Neighbors):
    """A model that predicts from its neighbours' targets."""

    _rules: ClassVar[dict[str, Rule]] = {
        **Neighbors._rules,
        "weights": one_of("uniform", "distance") | CALLABLE | NONE,
    }
    weights: Any

    def _shortcut(self) -> Shortcut:
        # Without a row, balanced weights and a Mahalanobis origin change, and so does a table.
        is_stable = getattr(self, "class_weight", None) != "balanced" and not callable(self.weights)
        leaves_one_out = is_stable and self.metric not in ("mahalanobis", "precomputed")
        return Shortcut(frozenset({"n_neighbors", "weights"}), self._fit_alike, leaves_one_out)

    @staticmethod
    def _fit_alike(models: list[Any], X: Any, y: Any) -> Iterator[Any]:
        """All share the rows, and one search for the most neighbours that any of them wants."""
        for model in models:
            model._check_parameters()
        first = models[0].fit(X, y)
        counts = [model.n_neighbors for model in models if model.n_neighbors]
        most = max((k for k in counts if k < first.n_samples_fit_), default=0)
        if len(models) > 1:
            first._built[0] = RememberingIndex(first._index(), most)
        for model in models:
            vars(model).update(vars(first), n_neighbors=model.n_neighbors, weights=model.weights)
            yield model

    def _weighted_neighbors(self, X: ArrayLike | None) -> tuple[Array, Array | None]:
        """The neighbours' row numbers, and their weights unless all are equal."""
        distances, indices = self._nearest(X, None) if is_ours(self) else self.kneighbors(X)
        self._rules["weights"].check(type(self).__name__, "weights", self.weights)
        if not callable(self.weights):
            return indices, inverse_distances(distances) if self.weights == "distance" else None
        weights = np.asarray(self.weights(distances.copy()), np.float64)
        try:
            weights = finite_weights(np.broadcast_to(weights, distances.shape))
        except ValueError:
            raise ValueError(
                f"weights() gave shape {weights.shape}, not {distances.shape}."
            ) from None
        totals = weights.sum(axis=1)
        if (bad := ~np.isfinite(totals) | (totals == 0)).any():
            raise ValueError(f"weights() gave NaN or zero weights to query {bad.argmax()}.")
        return indices, weights
