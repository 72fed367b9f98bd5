"""Scaling by the mean and the standard deviation."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastclf._blockwise import blockwise
from fastclf._boundary import (
    refuse_non_finite,
    sample_weights,
)
from fastclf._boundary.chunks import chunks_of, is_chunked
from fastclf._boundary.parameters import BOOLEAN, Rule
from fastclf.preprocessing._base import NO_SPREAD, Scaler, per_column
from fastclf_kernels.preprocessing.scaling import ColumnMap
from fastclf_kernels.preprocessing.statistics import (
    ColumnMoments,
    column_statistics,
)
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.samples import Sample


class StandardScaler(Scaler):
    """Give each column a mean of 0 and a standard deviation of 1. NaN is ignored, and kept.

    Parameters
    ----------
    copy : bool, default=True
        If False, a writable float array in C order, or CSR matrix, is changed in place.
    with_mean : bool, default=True
        Whether to subtract the mean. For sparse data it must be False.
    with_std : bool, default=True
        Whether to divide by the standard deviation.

    Attributes
    ----------
    mean_, var_ : ndarray of shape (n_features,), or None
        Each column's mean and variance, if they are needed.
    scale_ : ndarray of shape (n_features,), or None
        The divisors. That of a constant column is 1.
    n_samples_seen_ : number, or ndarray of shape (n_features,)
        The number or weight of the rows; by column, if NaN makes them differ.
    n_features_in_, feature_names_in_
        The number of columns in `X`, and their names if they had any.

    Examples
    --------
    >>> from fastclf.preprocessing import StandardScaler
    >>> StandardScaler().fit_transform([[1.7e9, 5], [1.7e9 + 2, 5]])
    array([[-1.,  0.],
           [ 1.,  0.]])
    """

    _rules: ClassVar[dict[str, Rule]] = dict.fromkeys(["copy", "with_mean", "with_std"], BOOLEAN)

    def __init__(self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Measure the columns of `X`. `y` is ignored."""
        if not is_chunked(X):
            self._learn(X, is_first=True, sample_weight=sample_weight)
            return self
        with self._fitting():
            chunks = chunks_of(self, X, None, sample_weight, finite="allow-nan")
            moments = chunks.reduce(self._measure, ColumnMoments.merged)
            self._keep(moments, is_whole=sample_weight is None)
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take in more rows, with the result of one `fit` to all of them."""
        self._learn(X, is_first=not self.__sklearn_is_fitted__(), sample_weight=sample_weight)
        return self

    @blockwise
    def transform(self, X: ArrayLike, copy: bool | None = None) -> Any:
        """Standardise rows. `copy` overrides the parameter of that name."""
        return self._apply(X, copy, is_inverse=False)

    @blockwise
    def inverse_transform(self, X: ArrayLike, copy: bool | None = None) -> Any:
        """Bring standardised rows back to their own units."""
        return self._apply(X, copy, is_inverse=True)

    def _absorb(self, rows: Matrix, is_first: bool, sample_weight: Any = None) -> None:
        moments = column_statistics(rows, sample_weights(sample_weight, rows.shape[0]))
        if not is_first:
            moments = ColumnMoments(*self._moments).merged(moments)
        refuse_non_finite(rows, "X", not np.isfinite(moments.squares).all() and "allow-nan")
        is_whole = sample_weight is None and (is_first or self.n_samples_seen_.dtype.kind == "i")
        self._keep(moments, is_whole)

    def _measure(self, chunk: Sample) -> ColumnMoments:
        if sp.issparse(chunk.X):
            self._check_sparse()
        return column_statistics(chunk.X, chunk.weights)

    def _keep(self, moments: ColumnMoments, is_whole: bool) -> None:
        if not np.isfinite(moments.squares).all():
            column = np.isfinite(moments.squares).argmin()
            raise ValueError(f"The variance of column {column} of X is too large for float64.")
        self._moments: tuple[Array, ...] = tuple(moments)
        seen = moments.weights.astype(np.int64 if is_whole else np.float64)
        self.n_samples_seen_: Any = seen[0] if (seen == seen[0]).all() else seen
        self.mean_ = moments.means if self.with_mean or self.with_std else None
        self.var_ = self.scale_ = None
        if self.with_std:
            self.var_ = moments.squares / np.where(moments.weights > 0, moments.weights, np.nan)
            spread = np.sqrt(self.var_)
            self.scale_ = np.where(spread <= NO_SPREAD * abs(moments.means), 1.0, spread)

    def _mapping(self) -> ColumnMap:
        zeros = np.zeros(self.n_features_in_)
        ones = np.ones(self.n_features_in_)
        origin = per_column(self, "mean_") if self.with_mean else zeros
        return ColumnMap(origin, per_column(self, "scale_") if self.with_std else ones, ones, zeros)

    def _check_sparse(self) -> None:
        if self.with_mean:
            raise ValueError("Centring would make sparse data dense: set with_mean=False.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.with_mean
        return tags
