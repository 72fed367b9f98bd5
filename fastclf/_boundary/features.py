"""Feature matrices: C-ordered float32 or float64 arrays, or CSR arrays of them.

A CSR array's indices are in range. As scikit-learn's own vectorisers leave them unsorted, and
sorting can take longer than a fit, they may be in any order and may repeat: see `canonical`.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from fastclf_kernels.layouts import by_row
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.scanning import NonFiniteError, all_below, all_finite

Finite = bool | Literal["allow-nan"]

MAX_ROWS = 2**31 - 1  # kernels keep row numbers in 32 bits
FLOATS = np.dtype(np.float64), np.dtype(np.float32)


def training_features(estimator: Any, X: Any, *, finite: Finite = True) -> Matrix:
    """Check `X` for `fit`, and record its width and column names on the estimator."""
    refuse_too_many_rows(X)
    rows, names = _plain_numbers(X)
    if rows is None:
        X = _converted(estimator, X, reset=True)
    else:
        X, estimator.n_features_in_ = rows, rows.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        if names:
            estimator.feature_names_in_ = np.array(names, object)
    refuse_non_finite(X, "X", finite)
    return X


def refuse_too_many_rows(X: Any) -> None:
    shape = getattr(X, "shape", None)
    if shape and isinstance(shape[0], int) and shape[0] > MAX_ROWS:
        raise ValueError(f"X has {shape[0]:,} rows, and the limit is {MAX_ROWS:,}.")


def prediction_features(estimator: Any, X: Any, *, finite: Finite = True) -> Matrix:
    """Check that the estimator is fitted, and that `X` has the columns that it was fitted on."""
    require_fitted(estimator)
    state = vars(estimator)
    rows, names = _plain_numbers(X)
    known = list(state["feature_names_in_"]) if "feature_names_in_" in state else None
    matches = rows is not None and rows.shape[1] == state.get("n_features_in_") and names == known
    X = rows if matches else _converted(estimator, X, reset=False)
    refuse_non_finite(X, "X", finite)
    return X


def unnamed_features(estimator: Any, X: Any) -> Matrix:
    """Like `prediction_features`, but columns may have any names, and values need not be finite."""
    X = X if _is_clean(X) else _converted(BaseEstimator(), X, reset=True)
    if X.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {X.shape[1]} features, but {estimator.n_features_in_} were fitted."
        )
    return X


def refuse_sparse(estimator: Any, X: Matrix) -> Array:
    if sp.issparse(X):
        raise TypeError(
            f"{type(estimator).__name__} needs dense data, but X is sparse: use X.toarray()."
        )
    rows: Array = X
    return rows


def require_fitted(estimator: Any) -> None:
    if not estimator.__sklearn_is_fitted__():
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet: call fit first.")


def refuse_non_finite(data: Matrix, name: str, finite: Finite = True) -> None:
    """Raise, and say where, if a contiguous float array or a CSR array holds NaN or infinity."""
    if not finite:
        return
    values = data if isinstance(data, np.ndarray) else data.data
    if all_finite(values, finite == "allow-nan"):
        return
    bad = np.isinf(values) if finite == "allow-nan" else ~np.isfinite(values)
    first = int(bad.argmax())
    if values is data:
        place = np.unravel_index(first, values.shape)
    else:
        place = np.searchsorted(data.indptr, first, side="right") - 1, data.indices[first]
    what = "NaN" if np.isnan(values.flat[first]) else "infinity"
    where = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), place, strict=False))
    raise ValueError(f"Input {name} contains {what}, first at {where}.")


@contextlib.contextmanager
def checked_by_kernel(X: Matrix, finite: Finite = True) -> Iterator[None]:
    """For `X` that came in with `finite=False`: finds the cause of a `NonFiniteError`."""
    try:
        yield
    except NonFiniteError:
        refuse_non_finite(X, "X", finite)
        raise


def real_array(values: Any, name: str, finite: Finite = True) -> Array:
    """Numbers of any shape, in float32 if they were and else in float64."""
    array = values if _is_clean(values, ndim=1) else _as_floats(values, name)
    refuse_non_finite(array, name, finite)
    return array


def _as_floats(values: Any, name: str) -> Array:
    if sp.issparse(values):
        raise TypeError(f"{name} must be dense, but it is a sparse matrix.")
    array = np.asarray(unmasked(values, name))
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}.")
    try:
        return plain(array, np.float32 if array.dtype.str[1:] == "f4" else np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error


def unmasked(data: Any, name: str) -> Any:
    """Refuse masked entries, which conversion would silently replace by the values beneath."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError(f"Input {name} has masked entries. Fill them in, or drop their rows.")
    return data


def plain(array: Array, dtype: Any = None) -> Array:
    """The array as a base-class, aligned, C-ordered one, copied only if it must be."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def _is_clean(X: Any, ndim: int = 2) -> bool:
    if type(X) is not np.ndarray or X.ndim != ndim or X.dtype not in FLOATS or X.size == 0:
        return False
    flags = X.flags
    return flags.c_contiguous and flags.aligned


def _plain_numbers(X: Any) -> tuple[Any, list[str] | None]:
    """The rows and column names of the usual tables, for which validation costs more than a fit.

    The rows are None for any other.
    """
    if _is_clean(X):
        return X, None
    names = None
    if hasattr(type(X), "dtypes") and hasattr(type(X), "columns"):
        names = X.columns.tolist() if hasattr(X, "iloc") else X.columns
        is_named = set(map(type, names)) == {str} and len(set(names)) == len(names)
        if not (is_named and hasattr(type(X), "to_numpy") and all(map(_is_number, set(X.dtypes)))):
            return None, None
        X = X.to_numpy()
    if (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size
        and X.dtype.kind in "biuf"
        and X.dtype.isnative
    ):
        return plain(by_row(X, X.dtype if X.dtype in FLOATS else np.float64)), names
    if (
        isinstance(X, sp.csr_array | sp.csr_matrix)
        and X.dtype in FLOATS
        and X.ndim == 2
        and all(X.shape)
    ):
        _check_structure(X)
        return _shared_csr(X), None
    return None, None


def _is_number(dtype: Any) -> bool:
    """For NumPy's and polars' types. A boolean column would make a mixed table one of objects."""
    if isinstance(dtype, np.dtype):
        return dtype.kind in "iuf"
    return str(dtype) in ("Float64", "Float32", "Int64", "Int32") and hasattr(dtype, "is_float")


def _converted(estimator: Any, X: Any, reset: bool) -> Matrix:
    if sp.issparse(X):
        _check_structure(X)  # before SciPy's own conversions trust it
    refuse_times(X, "X")
    options = {"accept_sparse": "csr", "dtype": FLOATS, "ensure_all_finite": False}
    try:
        X = validate_data(estimator, unmasked(X, "X"), reset=reset, **options)
    except (TypeError, ValueError) as error:
        if "feature names" not in str(error).lower() and (column := _first_text_column(X)):
            raise ValueError(
                f"Column {column} of X has values that are not numbers: {error}"
            ) from error
        raise
    return _shared_csr(X) if sp.issparse(X) else plain(by_row(X))


def refuse_times(data: Any, name: str) -> None:
    """As numbers, dates would depend on their unit, and a missing one would be -9.2e18."""
    is_frame = hasattr(data, "columns") and hasattr(data, "dtypes")
    columns = (
        zip(data.columns, data.dtypes, strict=True)
        if is_frame
        else [(None, getattr(data, "dtype", None))]
    )
    for column, dtype in columns:
        if getattr(dtype, "kind", "-") in "mM" or getattr(dtype, "is_temporal", bool)():
            place = name if column is None else f"Column {column!r} of {name}"
            raise ValueError(
                f"{place} holds {dtype} values. Convert them to numbers, such as seconds."
            )


def _first_text_column(X: Any) -> str | None:
    """The quoted name of a data frame's first column that holds something other than numbers."""
    for name in getattr(X, "columns", ()):
        try:
            np.asarray(X[name], np.float64)
        except TypeError, ValueError, LookupError:
            return repr(name)
    return None


def _check_structure(X: Any) -> None:
    if X.format not in ("csr", "csc") or X.ndim != 2:
        return
    n_major, n_minor = X.shape if X.format == "csr" else X.shape[::-1]
    indptr = X.indptr
    if not (
        len(indptr) == n_major + 1
        and indptr[0] == 0
        and (indptr[1:] >= indptr[:-1]).all()
        and indptr[-1] <= min(len(X.indices), len(X.data))
        and all_below(X.indices[: indptr[-1]], n_minor)
    ):
        raise ValueError(f"Sparse X is corrupt: its indices do not fit its shape {X.shape}.")


def _shared_csr(X: Any) -> Matrix:
    """A CSR array on the caller's buffers if it can be. Read-only, as SciPy sorts in place."""
    index_type = np.int32 if max(X.nnz, *X.shape) <= MAX_ROWS else np.int64
    parts = [
        plain(X.data[: X.nnz]),
        plain(X.indices[: X.nnz], index_type),
        plain(X.indptr[:], index_type),
    ]
    for part in parts:
        part.flags.writeable = False
    return sp.csr_array(tuple(parts), shape=X.shape)
