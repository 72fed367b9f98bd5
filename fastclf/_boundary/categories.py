"""Tables with categorical columns, as float matrices in which a category is its number."""

from numbers import Integral, Number
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from fastclf._boundary.features import (
    Finite,
    prediction_features,
    refuse_non_finite,
    require_fitted,
    training_features,
    unmasked,
)
from fastclf._boundary.labels import is_missing, listed
from fastclf._boundary.parameters import ARRAY, NONE, one_of
from fastclf_kernels.runtime import Array, Matrix

type Categories = dict[int, list[Any]]
"""The sorted categories of each such column, by its number."""

CATEGORICAL_FEATURES = one_of("from_dtype") | ARRAY | NONE
MAX_CATEGORIES = 255  # with missing values, they must fit in a byte

_CATEGORY_TYPES = "CategoricalDtype", "Categorical", "Enum"  # pandas's, and polars's two


def training_table(
    estimator: Any, X: Any, finite: Finite = "allow-nan"
) -> tuple[Matrix, Categories]:
    """Like `training_features`, with NaN allowed, by the estimator's `categorical_features`."""
    chosen = categorical_columns(X, estimator.categorical_features)
    if not chosen:
        return training_features(estimator, X, finite=finite), {}
    X = _table(estimator, X, reset=True)
    found = {j: _distinct(X, j) for j in chosen}
    categories = {j: _sorted_categories(X, j, values) for j, (values, _) in found.items()}
    return _encoded(X, found, categories, finite), categories


def prediction_table(
    estimator: Any, X: Any, categories: Categories, finite: Finite = "allow-nan"
) -> Matrix:
    """Like `prediction_features`. A category that is not listed becomes NaN."""
    if not categories:
        return prediction_features(estimator, X, finite=finite)
    require_fitted(estimator)
    X = _table(estimator, X, reset=False)
    return _encoded(X, {j: _distinct(X, j) for j in categories}, categories, finite)


def categorical_columns(X: Any, choice: Any) -> list[int]:
    """The numbers of the columns that a value of `categorical_features` picks."""
    if choice is None:
        return []
    if isinstance(choice, str):
        dtypes = X.dtypes if _is_frame(X) else ()
        return [j for j, dtype in enumerate(dtypes) if _is_categorical(X, j, dtype)]

    items = list(choice)
    shape = np.shape(X) if hasattr(X, "shape") else np.array(X, object).shape
    n_columns = shape[1] if len(shape) == 2 else 0
    if all(isinstance(item, bool | np.bool_) for item in items):
        if items and len(items) != n_columns:
            raise ValueError(
                f"categorical_features has {len(items)} flags for {n_columns} columns."
            )
        return [j for j, flag in enumerate(items) if flag]
    if all(isinstance(item, str) for item in items):
        names = list(X.columns) if _is_frame(X) else []
        if unknown := [item for item in items if item not in names]:
            raise ValueError(f"categorical_features names {unknown}, which are not columns of X.")
        return sorted({names.index(item) for item in items})
    if not all(isinstance(item, Integral) and 0 <= int(item) < n_columns for item in items):
        raise ValueError(
            f"categorical_features must be flags, names or numbers below {n_columns}, not {items}."
        )
    return sorted({int(item) for item in items})


def _is_frame(X: Any) -> bool:
    """Whether this is a pandas or polars frame."""
    return hasattr(X, "shape") and hasattr(X, "dtypes") and hasattr(X, "columns")


def _is_categorical(X: Any, j: int, dtype: Any) -> bool:
    """Whether a frame's column is of a categorical type, or is text that is not just numbers."""
    if type(dtype).__name__ in _CATEGORY_TYPES or str(dtype).startswith("dictionary"):
        return True
    if dtype == "object":
        return any(isinstance(value, str) for value in X.iloc[:, j].to_numpy()) and _is_text(X, j)
    return ("string" in str(dtype).lower() or str(dtype) == "str") and _is_text(X, j)


def _is_text(X: Any, j: int) -> bool:
    """A few whole numbers could be codes. Other numbers are measurements, left unparsed."""
    values = _present(_distinct(X, j)[0])
    if not all(isinstance(value, str) for value in values):
        example = next(value for value in values if isinstance(value, str))
        raise ValueError(
            f"Column {_name(X, j)} of X mixes text, such as {example!r}, with other values. "
            "Convert it, or list it in categorical_features."
        )
    try:
        numbers = np.array([float(value) for value in values])
    except ValueError:
        return True
    return len(values) <= MAX_CATEGORIES and bool((numbers == numbers.round()).all())


def _name(X: Any, j: int) -> str:
    return repr(X.columns[j]) if _is_frame(X) else str(j)


def _table(estimator: Any, X: Any, reset: bool) -> Any:
    if sp.issparse(X):
        raise TypeError("Categorical features need dense X, but this is a sparse matrix.")
    if not _is_frame(X):
        X = np.asarray(unmasked(X, "X"), None if hasattr(X, "dtype") else object)
    if len(X.shape) != 2 or X.shape[0] == 0:
        raise ValueError(f"X must be a table with at least one row, but has shape {X.shape}.")
    return validate_data(estimator, X, reset=reset, skip_check_array=True)


def _distinct(X: Any, j: int) -> tuple[list[Any], Array]:
    """A column's values, and each row's place among them. -1 is a missing value's."""
    column = getattr(X, "iloc", X)[:, j]
    try:
        if hasattr(column, "factorize"):
            places, values = column.factorize()
            return list(values.tolist()), places
        if hasattr(column, "search_sorted"):
            is_text = type(column.dtype).__name__ in (*_CATEGORY_TYPES, "Null")
            column = column.cast(str) if is_text else column
            values = column.unique().sort()
            return values.to_list(), values.search_sorted(column).to_numpy()
        if column.dtype.kind not in "OT":
            values, places = np.unique_inverse(column)
            return listed(values), places
        seen: dict[Any, int] = {}
        places = np.array([seen.setdefault(value, len(seen)) for value in column.tolist()])
        return list(seen), places
    except (TypeError, NotImplementedError) as error:
        raise ValueError(f"Column {_name(X, j)} of X cannot be categories: {error}") from error


def _present(values: list[Any]) -> list[Any]:
    return [value for value in values if not is_missing(value)]


def _kind(value: Any) -> str:
    """Values of two kinds are never equal."""
    is_number = isinstance(value, Number | np.bool_)
    return "text" if isinstance(value, str) else "numbers" if is_number else type(value).__name__


def _sorted_categories(X: Any, j: int, values: list[Any]) -> list[Any]:
    if len(present := _present(values)) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {_name(X, j)} of X has {len(present):,} categories, and the limit is "
            f"{MAX_CATEGORIES}. Group the rare ones, or make it numeric and leave it out of "
            "categorical_features."
        )
    try:
        return sorted(present, key=lambda value: (_kind(value), value))
    except TypeError:
        return sorted(present, key=repr)


def _numbers(X: Any, j: int, values: list[Any], categories: list[Any]) -> Array:
    """The number of each value's category or else NaN, and a last NaN for missing values."""
    numbers = {category: number for number, category in enumerate(categories)}
    kinds = set(map(_kind, categories))
    for value in _present([value for value in values if value not in numbers]):
        if kinds and _kind(value) not in kinds:
            raise ValueError(
                f"Column {_name(X, j)} of X holds {_kind(value)}, such as {value!r}, but its "
                f"categories were {' and '.join(sorted(kinds))} in fit."
            )
        for category in categories if isinstance(value, float) else ():
            if isinstance(category, float) and _is_rounding(value, category):
                numbers[value] = numbers[category]
    return np.array([*(numbers.get(value, np.nan) for value in values), np.nan])


@np.errstate(over="ignore")
def _is_rounding(one: float, other: float) -> bool:
    """Whether one fraction is the other as float32. Whole numbers that differ are other codes."""
    return one % 1 != 0 and (float(np.float32(one)) == other or float(np.float32(other)) == one)


def _encoded(
    X: Any, found: dict[int, tuple[list[Any], Array]], categories: Categories, finite: Finite
) -> Array:
    matrix = np.empty(X.shape)
    if numeric := [j for j in range(X.shape[1]) if j not in categories]:
        others = getattr(X, "iloc", X)[:, numeric]
        matrix[:, numeric] = training_features(BaseEstimator(), others, finite=False)
    for j, (values, places) in found.items():
        matrix[:, j] = _numbers(X, j, values, categories[j])[places]
    refuse_non_finite(matrix, "X", finite)
    return matrix
