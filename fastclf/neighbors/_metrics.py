"""From the name and parameters of a metric to an index that searches by it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from fastclf._boundary.features import plain, refuse_non_finite
from fastclf._boundary.parameters import CALLABLE, Rule, number, one_of
from fastclf_kernels.neighbors import embeddings, metrics
from fastclf_kernels.neighbors.embeddings import EmbeddedIndex
from fastclf_kernels.neighbors.index import Index, build_index
from fastclf_kernels.neighbors.tables import PrecomputedIndex, TableIndex, nan_euclidean
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.runtime.arrays import dense

_NAMED_ORDERS = {2: "euclidean", 1: "manhattan", math.inf: "chebyshev"}
_ORDERS = {"l2": 2, "l1": 1, "cityblock": 1, "infinity": math.inf}
_ORDERS |= {name: p for p, name in _NAMED_ORDERS.items()}
_BOOLEAN = "dice", "jaccard", "rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath", "yule"
_SCIPY = "braycurtis", "canberra", "jensenshannon", *_BOOLEAN
_COMPILED = "minkowski", "p", "sqeuclidean", "cosine", "correlation", "hamming", "haversine"
_OTHERS = "seuclidean", "mahalanobis", "nan_euclidean", "precomputed", "pyfunc"
_SPARSE = {*_ORDERS, "minkowski", "sqeuclidean", "seuclidean", "cosine", "hamming", "precomputed"}
_MOST_DENSIFIED = 1 << 27  # values of a sparse matrix, for the other metrics: 1 GiB

ORDER = number(0, ends="(]")
METRIC = (
    one_of(*sorted([*_ORDERS, *_SCIPY, *_COMPILED, *_OTHERS]))
    | CALLABLE
    | Rule(lambda metric: hasattr(metric, "pairwise"), "a DistanceMetric")
)


def effective_metric(
    metric: Any, p: float | None, params: dict[str, Any] | None
) -> tuple[Any, dict[str, Any]]:
    """The metric and its parameters, with a Minkowski metric under its own name if it has one."""
    params = dict(params or {})
    if metric not in ("minkowski", "p"):
        return metric, params
    p, w = params.pop("p", p), params.pop("w", None)
    ORDER.check("the Minkowski metric", "p", p)
    if w is None and p in _NAMED_ORDERS:
        return _NAMED_ORDERS[p], params
    return "minkowski", {**params, "p": p, "w": w}


def make_index(X: Matrix, metric: Any, params: dict[str, Any], algorithm: str) -> Index:
    """An index over `X`, for the result of `effective_metric`."""
    if metric == "pyfunc":
        params = dict(params)
        metric = _required(params, "func", metric)
    if not isinstance(metric, str):
        return TableIndex(X.shape[0], _foreign_table(X, metric, params), pair_ns=0.0)
    unused = dict(params)
    index = _named_index(X, metric, unused, algorithm)
    if unused:
        raise ValueError(f"The {metric} metric does not take the metric_params {sorted(unused)}.")
    return index


def _named_index(X: Matrix, name: str, params: dict[str, Any], algorithm: str) -> Index:
    """The index for a metric's name. The parameters that it uses are removed from `params`."""
    n_rows, width = X.shape

    if sp.issparse(X) and name not in _SPARSE and n_rows * width > _MOST_DENSIFIED:
        raise ValueError(f"The {name} metric needs dense rows, and X is too large: {X.shape}.")
    match name:
        case "precomputed":
            if n_rows != width:
                raise ValueError(f"A precomputed matrix must be square to fit on, not {X.shape}.")
            return PrecomputedIndex(n_rows)
        case "minkowski":
            w = params.pop("w") if params["w"] is None else _per_feature(params, "w", name, width)
            return build_index(X, metrics.minkowski(params.pop("p"), width, w), algorithm)
        case "seuclidean":
            variances = _per_feature(params, "V", name, width)
            if variances.min() < np.finfo(float).tiny:
                raise ValueError("V must be positive, but a feature has a variance of 0.")
            return build_index(X, metrics.minkowski(2, width, 1 / variances), algorithm)
        case "mahalanobis":
            if "V" in params and "VI" not in params:
                params["VI"] = np.linalg.inv(_numbers(params, "V", name, (width, width)))
            root = embeddings.square_root(_numbers(params, "VI", name, (width, width)))
            mapping = embeddings.linear_map(X, root)
            return EmbeddedIndex(X, mapping, metrics.minkowski(2, width), algorithm)
        case "sqeuclidean":
            return build_index(X, metrics.SquaredEuclidean(2.0, width), algorithm)
        case "cosine" | "correlation":
            embed = embeddings.unit_rows if name == "cosine" else embeddings.unit_deviations
            return EmbeddedIndex(X, embed, metrics.Cosine(2.0, width), algorithm)
        case "haversine":
            if width != 2:
                raise ValueError(f"The haversine metric needs 2 columns, but X has {width}.")
            return EmbeddedIndex(X, embeddings.on_sphere, metrics.GreatCircle(2.0, 3), algorithm)
        case "nan_euclidean":
            rows = dense(X)
            return TableIndex(n_rows, lambda queries: nan_euclidean(dense(queries), rows), width)
        case "hamming" if "w" not in params:
            return build_index(X, metrics.Hamming(0.0, width), algorithm)
        case _ if name in _ORDERS:
            return build_index(X, metrics.minkowski(_ORDERS[name], width), algorithm)
    takes_weights = "w" in params and name != "jensenshannon"
    options = {"w": _per_feature(params, "w", name, width)} if takes_weights else {}
    return TableIndex(n_rows, _scipy_table(X, name, options), pair_ns=width)


def _scipy_table(X: Matrix, name: str, options: dict[str, Any]) -> Callable[[Matrix], Array]:
    formula = "rogerstanimoto" if name == "sokalmichener" else name  # SciPy kept one of the names

    def prepared(matrix: Matrix) -> Array:
        values = dense(matrix).astype(bool if name in _BOOLEAN else np.float64, copy=False)
        if name == "jensenshannon" and not (values.min() >= 0 and values.any(axis=1).all()):
            raise ValueError("The jensenshannon metric needs rows that are >= 0, and not all 0.")
        return values

    def tabulate(queries: Matrix) -> Array:
        # SciPy gives NaN for rows that are alike: from 0 / 0, or the root of a rounding error.
        return np.asarray(np.fmax(cdist(prepared(queries), rows, formula, **options), 0.0))

    rows = prepared(X)
    return tabulate


def _foreign_table(X: Matrix, metric: Any, params: dict[str, Any]) -> Callable[[Matrix], Array]:
    if not callable(metric):
        return lambda queries: metric.pairwise(queries, X)

    def each_row(matrix: Matrix) -> list[Any]:
        if sp.issparse(X):
            return [row.reshape(1, -1) for row in type(X)(matrix)]
        return list(dense(matrix))

    rows = each_row(X)
    return lambda queries: np.array(
        [[metric(q, x, **params) for x in rows] for q in each_row(queries)]
    )


def _required(params: dict[str, Any], key: str, metric: str) -> Any:
    if key not in params:
        raise ValueError(f"The {metric} metric needs {key!r} in metric_params.")
    return params.pop(key)


def _numbers(params: dict[str, Any], key: str, metric: str, shape: tuple[int, ...]) -> Array:
    values = plain(_required(params, key, metric), np.float64)
    if values.shape != shape:
        raise ValueError(f"{key} has shape {values.shape}, but the columns of X need {shape}.")
    refuse_non_finite(values, key)
    return values


def _per_feature(params: dict[str, Any], key: str, metric: str, width: int) -> Array:
    values = _numbers(params, key, metric, (width,))
    if values.min() < 0:
        raise ValueError(f"{key} cannot contain negative values.")
    return values
