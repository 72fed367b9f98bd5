"""Neighbour queries with no target."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fastclf._boundary.parameters import BOOLEAN, NONE, Rule, number, one_of
from fastclf.neighbors._base import MODE, Neighbors
from fastclf_kernels.neighbors.ragged import Ragged

_RADIUS = number(0, ends="[]")


class NearestNeighbors(Neighbors):
    """Find the nearest training rows, or those within a radius, exactly.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows `kneighbors` finds.
    radius : float, default=1.0
        How far `radius_neighbors` looks.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        The route, which never changes the answer. "auto" and "ball_tree" take the faster of brute
        force and a KD-tree. Metrics and sparse data that have no tree are searched by brute force.
    leaf_size : int, default=30
        Has no effect: a leaf is sized to fit the vector registers.
    metric : str, callable or DistanceMetric, default="minkowski"
        Any of scikit-learn's or SciPy's names, or a function of two rows. With "precomputed", `X`
        holds the distances to the training rows; if it is sparse, only its entries are neighbours.
    p : float, default=2
        The order of the Minkowski metric: 1 is Manhattan, and 2 is Euclidean.
    metric_params : dict, default=None
        Further arguments of the metric, such as `w`, `V` or `VI`.
    n_jobs : int, default=None
        How many threads to use. None and -1 use every core that the process is granted.

    Attributes
    ----------
    effective_metric_ : str or callable
        The metric, with "minkowski" replaced by its usual name for p = 1, 2 and infinity.
    effective_metric_params_ : dict
        Its parameters.
    n_samples_fit_, n_features_in_ : int
        The shape of the training data.
    feature_names_in_ : ndarray of str
        Its column names, if it had any.

    Examples
    --------
    >>> from fastclf.neighbors import NearestNeighbors
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [6, 8]])
    >>> search.kneighbors([[0, 0]])
    (array([[0., 5.]]), array([[0, 1]]))
    >>> search.radius_neighbors([[6, 8]], radius=5, return_distance=False)[0]
    array([1, 2])
    """

    _rules: ClassVar[dict[str, Rule]] = {**Neighbors._rules, "radius": _RADIUS | NONE}

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_neighbors, algorithm, leaf_size, metric, p, metric_params, n_jobs)
        self.radius = radius

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Store the rows `X`. `y` is ignored."""
        with self._fitting():
            self._store_rows(X)
        return self

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows within a radius of each query, the boundary included.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries. None asks for the neighbours of each training row, apart from itself.
        radius : float or array-like of shape (n_queries,), default=None
            How far to look, if not the model's own radius.
        return_distance : bool, default=True
            Whether to return the distances too.
        sort_results : bool, default=False
            Whether neighbours come nearest first, rather than in the order of their rows.

        Returns
        -------
        distances : ndarray of shape (n_queries,)
            An array for each query. Only with `return_distance`.
        indices : ndarray of shape (n_queries,)
            An array of training row numbers for each query.
        """
        found = self._within(X, radius, sort_results)
        indices = found.split(found.indices)
        return (found.split(found.distances), indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The result of `radius_neighbors` as a CSR matrix of shape (n_queries, n_samples_fit_).

        Each neighbour is stored as 1 or, with `mode="distance"`, as its distance.
        """
        MODE.check("radius_neighbors_graph", "mode", mode)
        return self._graph(*self._within(X, radius, sort_results), mode)

    def _within(self, X: ArrayLike | None, radius: Any, by_distance: bool) -> Ragged:
        queries = self._queries(X)
        radius = self.radius if radius is None else radius
        if np.shape(radius) not in ((), queries.shape[:1]):
            raise ValueError("radius must be one number, or one for each query.")
        _RADIUS.check("radius_neighbors", "radius", np.min(radius))
        with self._threads():
            found = self._index().within(queries, radius)
            return (found.without_self() if X is None else found).in_order(by_distance)


def kneighbors_graph(
    X: ArrayLike | NearestNeighbors,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The graph that links each row of `X` to its nearest rows, as a CSR matrix.

    `include_self` lets a row be its own neighbour; "auto" does so for `mode="connectivity"` only.
    The other parameters are those of `NearestNeighbors` and its `kneighbors_graph`.

    Examples
    --------
    >>> from fastclf.neighbors import kneighbors_graph
    >>> kneighbors_graph([[0], [1], [5]], 1).indices.tolist()
    [1, 0, 1]
    """
    search, queries = _self_search(X, mode, include_self, n_jobs, metric, p, metric_params)
    return search.kneighbors_graph(queries, n_neighbors, mode)


def radius_neighbors_graph(
    X: ArrayLike | NearestNeighbors,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The graph that links each row of `X` to the rows within `radius`: see `kneighbors_graph`.

    Examples
    --------
    >>> from fastclf.neighbors import radius_neighbors_graph
    >>> radius_neighbors_graph([[0], [1], [5]], 2).nnz
    2
    """
    search, queries = _self_search(X, mode, include_self, n_jobs, metric, p, metric_params)
    return search.radius_neighbors_graph(queries, radius, mode)


def _self_search(
    X: Any, mode: str, include_self: Any, n_jobs: int | None, metric: Any, p: float, params: Any
) -> tuple[NearestNeighbors, Any]:
    """A fitted search over `X`, and the queries that ask it about its own rows."""
    (BOOLEAN | one_of("auto")).check("a neighbour graph", "include_self", include_self)
    search = NearestNeighbors(metric=metric, p=p, metric_params=params, n_jobs=n_jobs)
    if isinstance(X, Neighbors) and not _has_metric(X, metric, p, params or {}):
        raise ValueError("metric, p and metric_params must be those of the fitted model in X.")
    search.fit(X).__dict__.pop("feature_names_in_", None)  # its own rows, as queries, have none
    keeps_self = mode == "connectivity" if include_self == "auto" else include_self
    return search, search._fit_X if keeps_self else None


def _has_metric(model: Neighbors, metric: Any, p: float, params: dict[str, Any]) -> bool:
    own = model.metric_params or {}
    is_alike = (model.metric, model.p, own.keys()) == (metric, p, params.keys())
    return is_alike and all(np.array_equal(own[key], params[key]) for key in own)
