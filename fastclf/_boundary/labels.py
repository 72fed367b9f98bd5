"""Class labels of any type, as sorted classes and integer codes."""

import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastclf._boundary.features import plain, refuse_non_finite, unmasked
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.codes import Codes, own_codes, to_codes
from fastclf_kernels.scoring.counting import occurring

_MANY_ROWS = 1000


def label_array(y: Any, name: str = "y") -> Array:
    """Labels as a plain array of bools, numbers, dates or strings, with their values unchanged."""
    if type(y) is np.ndarray and y.dtype.kind in "biufU" and y.dtype.isnative:
        return plain(y)
    if found := _factorised(y):
        return label_array(found[0], name).take(found[1])
    is_list = isinstance(y, list | tuple)
    kinds = set(map(type, y)) if is_list and y and isinstance(y[0], str | float) else None
    if kinds == {str}:
        return np.array(y, f"U{max(map(len, set(y)))}")  # twice as quick as finding the width
    labels = y.toarray() if sp.issparse(y) else np.asarray(unmasked(y, name))
    if labels.dtype.kind == "T":
        labels = labels.astype(object)
    if labels.dtype.kind in "USf" and is_list and kinds != {float}:
        # NumPy makes text of numbers among text, and floats of integers that no dtype holds.
        checked = _from_objects(np.array(y, object), name)
        labels = checked if labels.dtype.kind == "f" else labels
    elif labels.dtype == object:
        labels = _from_objects(labels, name)
    if labels.dtype.kind in "cV":
        raise ValueError(f"Complex data not supported, nor records, but {name} is {labels.dtype}.")
    return plain(labels, labels.dtype.newbyteorder("="))


def label_columns(y: Any) -> list[Array]:
    """Each output's labels. A frame's columns each keep their own type."""
    if hasattr(y, "columns"):
        return [label_array(getattr(y, "iloc", y)[:, at]) for at in range(y.shape[1])]
    labels = label_array(y)
    return list(labels.T) if labels.ndim == 2 else [labels]


def label_table(classes: list[Array], places: Any) -> Array:
    """A column for each output's labels, from their places in its classes. Each keeps its type."""
    columns = [values[at] for values, at in zip(classes, places, strict=True)]
    is_mixed = len({column.dtype.kind for column in columns}) > 1
    return np.stack(columns, axis=1, dtype=object if is_mixed else None)


def is_missing(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def listed(labels: Array) -> list[Any]:
    """Labels as Python values. Dates stay NumPy's, as `tolist` would turn some into integers."""
    return list(labels if labels.dtype.kind in "mM" else labels.tolist())


def label_codes(labels: Array, name: str) -> Codes:
    """Code a non-empty vector from `label_array`."""
    labels = plain(labels)
    if codes := own_codes(labels):
        return codes
    if labels.dtype.kind == "f":
        is_native = labels.dtype in (np.float32, np.float64)
        refuse_non_finite(plain(labels, None if is_native else np.float64), name)
        _refuse_continuous(labels[:1000], name)  # before sorting millions of distinct values
    elif labels.dtype.kind in "mM" and np.isnat(labels).any():
        raise ValueError(f"Input {name} contains NaT, first at row {np.isnat(labels).argmax()}.")
    codes = to_codes(labels)
    if labels.dtype.kind == "f":
        _refuse_continuous(codes.candidates, name)
    return codes


def encode_labels(labels: Array, name: str = "y") -> tuple[Array, Array]:
    """The sorted classes of a vector from `label_array`, and each label's int32 place in them."""
    codes = label_codes(labels, name)
    present, positions = occurring(codes), codes.positions(np.int32)
    if len(present) < len(codes.candidates):
        renumbered = np.searchsorted(present, np.arange(len(codes.candidates))).astype(np.int32)
        positions = renumbered[positions]
    return codes.candidates[present], positions


def classes_and_codes(y: Any, name: str = "y") -> tuple[Array, Array]:
    """`encode_labels`, for a vector or a single column in any container."""
    return encode_labels(label_array(y, name).ravel(), name)


def _factorised(y: Any) -> tuple[Any, Array] | None:
    """The distinct values of a long pandas or polars column of text, and each row's place in them.

    Converting the whole column would make a string for each row. None if any is missing.
    """
    if not hasattr(y, "to_numpy") or len(getattr(y, "shape", ())) != 1 or len(y) < _MANY_ROWS:
        return None
    if hasattr(y, "factorize") and y.dtype.kind == "O" and y.dtype != "O":
        places, distinct = y.factorize()
        return (np.asarray(distinct), places) if places.min() >= 0 else None
    if str(y.dtype) == "String" and not y.null_count():
        distinct = y.unique().sort()
        return distinct.to_list(), distinct.search_sorted(y).to_numpy()
    return None


def _refuse_continuous(values: Array, name: str) -> None:
    if (is_fraction := values != np.floor(values)).any():
        raise ValueError(
            f"Unknown label type: {name} is continuous, with values such as "
            f"{values[is_fraction][0]}, and classes must be discrete."
        )


def _from_objects(labels: Array, name: str) -> Array:
    """Strings stay objects. Numbers get the dtype that holds them."""
    items = labels.ravel().tolist()
    kinds = set(map(type, items))
    if any(all(issubclass(kind, text) for kind in kinds) for text in (str, bytes)):
        return labels
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        numbers = np.array(items).reshape(labels.shape)
        lost_digits = numbers.dtype.kind == "f" and all(issubclass(k, Integral) for k in kinds)
        return labels if lost_digits else numbers
    if all(issubclass(kind, datetime.date) for kind in kinds) and all(
        item == item for item in items
    ):
        return labels
    for at, item in enumerate(items):
        if is_missing(item):
            row = np.unravel_index(at, labels.shape or 1)[0]
            raise ValueError(f"Input {name} contains NaN or a missing value, first at row {row}.")
    found = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise ValueError(f"Unknown label type: {name} must be all numbers or all text, not {found}.")
