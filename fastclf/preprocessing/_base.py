"""What the transformers that shift and scale each column share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from fastclf._base import Estimator, is_ours
from fastclf._boundary import (
    prediction_features,
    refuse_non_finite,
    training_features,
)
from fastclf._boundary.chunks import is_chunked
from fastclf._boundary.features import checked_by_kernel, require_fitted, unnamed_features
from fastclf_kernels.preprocessing.scaling import ColumnMap, map_columns, scale_entries
from fastclf_kernels.runtime import Array, Matrix

NO_SPREAD = 64 * np.finfo(np.float64).eps  # as a share of the size of a column


class Scaler(OneToOneFeatureMixin, TransformerMixin, Estimator):
    _fitted_marker = "n_samples_seen_"
    _absorb: Callable[..., None]
    """Takes in checked rows, whether they are the first, and any further arguments of `fit`."""
    copy: bool

    def _mapping(self) -> ColumnMap:
        raise NotImplementedError

    def _check_sparse(self) -> None:
        raise NotImplementedError

    def fit_transform(self, X: ArrayLike, y: object = None, **fit_params: Any) -> Any:
        """`fit` and then `transform`, with `X` converted once."""
        if fit_params or not is_ours(self) or is_chunked(X):
            return super().fit_transform(X, y, **fit_params)
        return self._mapped(X, self._learn(X, is_first=True), None, is_inverse=False)

    def _learn(self, X: Any, is_first: bool, **params: Any) -> Matrix:
        with self._fitting():
            rows = (training_features if is_first else prediction_features)(self, X, finite=False)
            if sp.issparse(rows):
                self._check_sparse()
            self._absorb(rows, is_first, **params)
        return rows

    def _apply(self, X: Any, copy: bool | None, is_inverse: bool) -> Any:
        require_fitted(self)
        rows = (
            unnamed_features(self, X) if is_inverse else prediction_features(self, X, finite=False)
        )
        if sp.issparse(rows):
            self._check_sparse()
        return self._mapped(X, rows, copy, is_inverse)

    def _mapped(self, X: Any, rows: Matrix, copy: bool | None, is_inverse: bool) -> Any:
        mapping = self._mapping().inverse() if is_inverse else self._mapping()
        may_overwrite = not (self.copy if copy is None else copy)
        if sp.issparse(rows):
            return _scaled_sparse(X, rows, mapping, may_overwrite)
        in_place = may_overwrite and rows.flags.writeable
        refuse_non_finite(rows, "X", in_place and "allow-nan")  # before any of it is changed
        result = rows if in_place else np.empty_like(rows)
        with checked_by_kernel(rows, "allow-nan"):
            map_columns(rows, mapping, result)
        return result

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _scaled_sparse(given: Any, rows: Matrix, mapping: ColumnMap, may_overwrite: bool) -> Any:
    refuse_non_finite(rows, "X", "allow-nan")
    if (
        may_overwrite
        and getattr(given, "format", None) == "csr"
        and given.dtype == rows.dtype
        and given.data.flags.carray
    ):
        scale_entries(rows, mapping, given.data)
        return given
    values = np.empty_like(rows.data)
    scale_entries(rows, mapping, values)
    kind = sp.csr_matrix if isinstance(given, sp.spmatrix) else sp.csr_array
    return kind((values, rows.indices.copy(), rows.indptr.copy()), shape=rows.shape)


def per_column(scaler: Scaler, name: str) -> Array:
    """A fitted attribute as kernels can trust it, though it may have been set by hand."""
    values = getattr(scaler, name)
    if values is None:
        raise ValueError(f"{name} was not measured, as the parameters were different: fit again.")
    return np.full(scaler.n_features_in_, values, np.float64)
