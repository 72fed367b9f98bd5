"""Tables with categorical columns, as float matrices in which a category is its number."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from fastclf._boundary.features import (
    prediction_features,
    refuse_non_finite,
    require_fitted,
    training_features,
    unmasked,
)
from fastclf._boundary.labels import listed
from fastclf._boundary.parameters import ARRAY, NONE, one_of
from fastclf_kernels.runtime import Array, Matrix

Categories: TypeAlias = dict[int, list[Any]]
"""The sorted categories of each such column, by its number."""

CATEGORICAL_FEATURES = one_of("from_dtype") | ARRAY | NONE
MAX_CATEGORIES = 255  # with missing values, they must fit in a byte

_POLARS_TYPES = "Categorical", "Enum", "String"


def training_table(estimator: Any, X: Any) -> tuple[Matrix, Categories]:
    """Like `training_features`, with NaN allowed, by the estimator's `categorical_features`."""
    chosen = categorical_columns(X, estimator.categorical_features)
    if not chosen:
        return training_features(estimator, X, finite="allow-nan"), {}
    X = _table(estimator, X, reset=True)
    found = {j: _distinct(X, j) for j in chosen}
    categories = {j: _sorted_categories(X, j, values) for j, (values, _) in found.items()}
    return _encoded(X, found, categories), categories


def prediction_table(estimator: Any, X: Any, categories: Categories) -> Matrix:
    """Like `prediction_features`. A category that is not listed becomes NaN."""
    if not categories:
        return prediction_features(estimator, X, finite="allow-nan")
    require_fitted(estimator)
    X = _table(estimator, X, reset=False)
    return _encoded(X, {j: _distinct(X, j) for j in categories}, categories)


def categorical_columns(X: Any, choice: Any) -> list[int]:
    """The numbers of the columns that a value of `categorical_features` picks."""
    if choice is None:
        return []
    if isinstance(choice, str):
        dtypes = X.dtypes if hasattr(X, "columns") else ()
        return [j for j, dtype in enumerate(dtypes) if _is_categorical(X, j, dtype)]

    items, shape = list(choice), np.shape(X) if hasattr(X, "shape") else np.array(X, object).shape
    n_columns = shape[1] if len(shape) == 2 else 0
    if all(isinstance(item, bool | np.bool_) for item in items):
        if items and len(items) != n_columns:
            raise ValueError(
                f"categorical_features has {len(items)} flags for {n_columns} columns."
            )
        return [j for j, flag in enumerate(items) if flag]
    if all(isinstance(item, str) for item in items):
        names = list(getattr(X, "columns", ()))
        if unknown := [item for item in items if item not in names]:
            raise ValueError(f"categorical_features names {unknown}, which are not columns of X.")
        return sorted({names.index(item) for item in items})
    if not all(isinstance(item, Integral) and 0 <= int(item) < n_columns for item in items):
        raise ValueError(
            f"categorical_features must be flags, names or numbers below {n_columns}, not {items}."
        )
    return sorted({int(item) for item in items})


def _is_categorical(X: Any, j: int, dtype: Any) -> bool:
    if not hasattr(dtype, "kind"):
        return type(dtype).__name__ in _POLARS_TYPES
    if dtype == "object":
        return any(isinstance(value, str) for value in X.iloc[:, j].to_numpy())
    return dtype.kind in "OU" and (dtype.type is str or "decimal" not in str(dtype))


def _table(estimator: Any, X: Any, reset: bool) -> Any:
    if sp.issparse(X):
        raise TypeError("Categorical features need dense X, but this is a sparse matrix.")
    if not hasattr(X, "columns"):
        X = np.asarray(unmasked(X, "X"), None if hasattr(X, "dtype") else object)
    if len(X.shape) != 2 or X.shape[0] == 0:
        raise ValueError(f"X must be a table with at least one row, but has shape {X.shape}.")
    return validate_data(estimator, X, reset=reset, skip_check_array=True)


def _distinct(X: Any, j: int) -> tuple[list[Any], Array]:
    """A column's values, and each row's place among them. -1 is a missing value's."""
    column = getattr(X, "iloc", X)[:, j]
    if hasattr(column, "factorize"):
        places, values = column.factorize()
        return list(values.tolist()), places
    if hasattr(column, "search_sorted"):
        column = column.cast(str) if type(column.dtype).__name__ in _POLARS_TYPES else column
        values = column.unique().sort()
        return values.to_list(), values.search_sorted(column).to_numpy()
    if column.dtype.kind not in "OT":
        values, places = np.unique_inverse(column)
        return listed(values), places
    seen: dict[Any, int] = {}
    places = np.array([seen.setdefault(value, len(seen)) for value in column.tolist()])
    return list(seen), places


def _sorted_categories(X: Any, j: int, values: list[Any]) -> list[Any]:
    present = [
        v for v in values if isinstance(v, str) or str(v) not in ("None", "nan", "<NA>", "NaT")
    ]
    if len(present) > MAX_CATEGORIES:
        name = repr(X.columns[j]) if hasattr(X, "columns") else j
        raise ValueError(
            f"Column {name} of X has {len(present):,} categories; the limit is {MAX_CATEGORIES}. "
            "Group the rare ones, or make it numeric and leave it out of categorical_features."
        )
    return sorted(present, key=lambda value: (isinstance(value, str), value))


def _encoded(X: Any, found: dict[int, tuple[list[Any], Array]], categories: Categories) -> Array:
    matrix = np.empty(X.shape)
    if numeric := [j for j in range(X.shape[1]) if j not in categories]:
        others = getattr(X, "iloc", X)[:, numeric]
        matrix[:, numeric] = training_features(BaseEstimator(), others, finite=False)
    for j, (values, places) in found.items():
        numbers = {category: number for number, category in enumerate(categories[j])}
        matrix[:, j] = np.array([*(numbers.get(value, np.nan) for value in values), np.nan])[places]
    refuse_non_finite(matrix, "X", "allow-nan")
    return matrix
