"""The arguments of metrics: true labels, and the predictions or scores to compare with them."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastclf._boundary.features import real_array
from fastclf._boundary.labels import label_array
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.scoring.indicators import to_flags


def outcomes(y: Any, name: str) -> Matrix:
    """A vector of labels, or a boolean matrix (CSR if it was sparse) that indicates many a row."""
    if not isinstance(y, np.ndarray) and sp.issparse(y):
        if y.ndim != 2 or y.shape[1] < 2:
            raise TypeError(
                f"Sparse {name} must be a multilabel indicator, with 2 columns or more."
            )
        labels = sp.csr_array(y, copy=True)
        labels.sum_duplicates()
    else:
        labels = _squeezed(label_array(y, name), name)
    if labels.ndim == 1:
        return labels
    values = labels.data if sp.issparse(labels) else labels
    kind = values.dtype.kind
    flags = values if kind == "b" else to_flags(values) if kind in "iuf" else None
    if flags is None:
        raise ValueError(
            f"{name} has several columns, so it must be a multilabel indicator of 0 and 1: "
            "multiclass-multioutput and continuous targets are not supported."
        )
    return labels > 0 if sp.issparse(labels) else flags


def real_values(values: Any, name: str, finite: bool = True) -> Array:
    """A float32 or float64 vector or matrix. A single column becomes a vector."""
    return _squeezed(real_array(values, name, finite), name)


def require_same_length(**arrays: Matrix) -> None:
    if len({array.shape[0] for array in arrays.values()}) > 1:
        found = " and ".join(f"{name} has {array.shape[0]}" for name, array in arrays.items())
        raise ValueError(f"The inputs have inconsistent numbers of samples: {found}.")


def _squeezed(array: Array, name: str) -> Array:
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be a vector or a table, but has shape {array.shape}.")
    if array.size == 0:
        raise ValueError(f"{name} is empty, and at least 1 sample is required.")
    return array.reshape(-1) if array.shape[1:] == (1,) else array
