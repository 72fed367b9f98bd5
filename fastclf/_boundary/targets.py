"""What `fit` learns from: targets, checked against the features."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import DataConversionWarning

from fastclf._boundary.features import real_array
from fastclf._boundary.labels import (
    classes_and_codes,
    encode_labels,
    label_array,
    label_columns,
    listed,
)
from fastclf_kernels.runtime import Array


def class_columns(
    estimator: Any,
    y: Any,
    n_samples: int,
    *,
    multi_output: bool,
    warns: bool = True,
    is_part: bool = False,
) -> tuple[list[Array], Array]:
    """The classes of each output, and int32 codes of shape (n_samples, n_outputs)."""
    require_targets(estimator, y)
    y = y if hasattr(y, "columns") else label_array(y)
    columns = label_columns(y)
    _check_shape(y.shape, n_samples, warns)
    if len(columns) > 1 and not multi_output:
        raise ValueError(f"y should be a 1d array, one label a row, but has shape {y.shape}.")
    classes, codes = zip(*map(encode_labels, columns), strict=True)
    if not is_part and n_samples > 20 and max(map(len, classes)) > round(n_samples / 2):
        message = "There are fewer than two rows to a class. Is y a regression target?"
        warnings.warn(message, UserWarning, stacklevel=4)
    return list(classes), codes[0][:, None] if len(codes) == 1 else np.column_stack(codes)


def memberships(classes: list[Array], codes: Array) -> Array:
    """The columns of a multi-label `y`, as bools."""
    if not all(set(values.tolist()) <= {0, 1} for values in classes):
        raise ValueError("With several columns y must be multi-label, and hold only 0 and 1.")
    return np.column_stack([values[at] == 1 for values, at in zip(classes, codes.T, strict=True)])


def require_two_classes(estimator: Any, classes: Array, totals: Array) -> None:
    """`totals` has each class's rows, or their weight."""
    present = classes[totals > 0]
    if len(present) < 2:
        raise ValueError(
            f"{type(estimator).__name__} needs rows of at least 2 classes, "
            f"but only one class has any sample_weight: {present.tolist()}."
        )


def batch_labels(estimator: Any, y: Any, n_samples: int, classes: Any) -> tuple[Array, Array]:
    """For `partial_fit`: all the classes, and the places among them of one batch's labels."""
    known = estimator.classes_ if estimator.__sklearn_is_fitted__() else None
    if classes is not None:
        given = classes_and_codes(classes, "classes")[0]
        if known is not None and listed(given) != listed(known):
            raise ValueError(f"classes={listed(given)} differs from the earlier {listed(known)}.")
        known = given if known is None else known
    if known is None:
        raise ValueError("The first call of partial_fit must be passed classes, to list them all.")
    (present,), codes = class_columns(estimator, y, n_samples, multi_output=False)
    places = {label: at for at, label in enumerate(listed(known))}
    if unknown := [label for label in listed(present) if label not in places]:
        raise ValueError(f"y holds {unknown}, which are not among the classes {list(places)}.")
    return known, np.array([places[label] for label in listed(present)], np.int32)[codes[:, 0]]


def regression_vector(estimator: Any, y: Any, n_samples: int) -> Array:
    """`regression_targets`, for a model of one output."""
    targets = regression_targets(estimator, y, n_samples, warns=True)
    if targets.size > n_samples:
        raise ValueError(
            f"y should be a 1d array, one number a row, but has shape {targets.shape}."
        )
    return targets.ravel()


def regression_targets(estimator: Any, y: Any, n_samples: int, *, warns: bool = False) -> Array:
    """Finite float32 or float64 targets, of shape (n_samples,) or (n_samples, n_outputs)."""
    require_targets(estimator, y)
    targets = real_array(y.toarray() if sp.issparse(y) else y, "y")
    _check_shape(targets.shape, n_samples, warns)
    return targets


def require_targets(estimator: Any, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")


def _check_shape(shape: tuple[int, ...], n_samples: int, warns_of_column: bool) -> None:
    if len(shape) not in (1, 2) or 0 in shape[1:]:
        raise ValueError(f"y should be a 1d array or a table, but has shape {shape}.")
    if shape[0] != n_samples:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_samples} and {shape[0]}."
        )
    if warns_of_column and shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected; it was flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
