"""Transformers that shift and scale each column."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from fastclf._base import Estimator, is_ours
from fastclf._boundary import (
    prediction_features,
    refuse_non_finite,
    sample_weights,
    training_features,
)
from fastclf._boundary.features import checked_by_kernel, require_fitted, unnamed_features
from fastclf._boundary.parameters import BOOLEAN, Rule
from fastclf_kernels.preprocessing.scaling import ColumnMap, map_columns, scale_entries
from fastclf_kernels.preprocessing.statistics import (
    ColumnMoments,
    column_extremes,
    column_statistics,
)
from fastclf_kernels.runtime import Array, Matrix

_ROUNDING = (
    64 * np.finfo(np.float64).eps
)  # a spread below this share of a column's size is no spread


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
        if not is_ours(self):
            return super().fit_transform(X, y, **fit_params)
        return self._mapped(X, self._learn(X, is_first=True, **fit_params), None, is_inverse=False)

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
        self._learn(X, is_first=True, sample_weight=sample_weight)
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take in more rows, with the result of one `fit` to all of them."""
        self._learn(X, is_first=not self.__sklearn_is_fitted__(), sample_weight=sample_weight)
        return self

    def transform(self, X: ArrayLike, copy: bool | None = None) -> Any:
        """Standardise rows. `copy` overrides the parameter of that name."""
        return self._apply(X, copy, is_inverse=False)

    def inverse_transform(self, X: ArrayLike, copy: bool | None = None) -> Any:
        """Bring standardised rows back to their own units."""
        return self._apply(X, copy, is_inverse=True)

    def _absorb(self, rows: Matrix, is_first: bool, sample_weight: Any = None) -> None:
        moments = column_statistics(rows, sample_weights(sample_weight, rows.shape[0]))
        if not is_first:
            moments = ColumnMoments(*self._moments).merged(moments)
        if not np.isfinite(moments.squares).all():
            refuse_non_finite(rows, "X", "allow-nan")
            column = np.isfinite(moments.squares).argmin()
            raise ValueError(f"The variance of column {column} of X is too large for float64.")
        self._moments: tuple[Array, ...] = tuple(moments)
        is_whole = sample_weight is None and (is_first or self.n_samples_seen_.dtype.kind == "i")
        self._publish(moments, is_whole)

    def _publish(self, moments: ColumnMoments, is_whole: bool) -> None:
        seen = moments.weights.astype(np.int64 if is_whole else np.float64)
        self.n_samples_seen_: Any = seen[0] if (seen == seen[0]).all() else seen
        self.mean_ = moments.means if self.with_mean or self.with_std else None
        self.var_ = self.scale_ = None
        if self.with_std:
            self.var_ = moments.squares / np.where(moments.weights > 0, moments.weights, np.nan)
            spread = np.sqrt(self.var_)
            self.scale_ = np.where(spread <= _ROUNDING * abs(moments.means), 1.0, spread)

    def _mapping(self) -> ColumnMap:
        zeros, ones = np.zeros(self.n_features_in_), np.ones(self.n_features_in_)
        origin = _per_column(self, "mean_") if self.with_mean else zeros
        return ColumnMap(
            origin, _per_column(self, "scale_") if self.with_std else ones, ones, zeros
        )

    def _check_sparse(self) -> None:
        if self.with_mean:
            raise ValueError("Centring would make sparse data dense: set with_mean=False.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.with_mean
        return tags


def _is_range(value: Any) -> bool:
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    return (
        is_pair
        and all(isinstance(end, Real) for end in value)
        and -np.inf < value[0] < value[1] < np.inf
    )


class MinMaxScaler(Scaler):
    """Map each column's range onto a given one. NaN is ignored, and kept.

    Parameters
    ----------
    feature_range : (low, high), default=(0, 1)
        Where the least and the greatest training values go. A constant column goes to `low`.
    copy : bool, default=True
        If False, a writable float array in C order is changed in place.
    clip : bool, default=False
        Whether to keep new values within the range.

    Attributes
    ----------
    data_min_, data_max_, data_range_ : ndarray of shape (n_features,)
        Each column's ends, and their difference.
    scale_, min_ : ndarray of shape (n_features,)
        The map is `X * scale_ + min_`. It is computed from the data's ends, which loses fewer
        digits.
    n_samples_seen_ : int
        The number of rows.
    n_features_in_, feature_names_in_
        The number of columns in `X`, and their names if they had any.

    Examples
    --------
    >>> from fastclf.preprocessing import MinMaxScaler
    >>> MinMaxScaler().fit([[10], [30]]).transform([[15]])
    array([[0.25]])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "feature_range": Rule(_is_range, "a pair of finite numbers, the smaller first"),
        "copy": BOOLEAN,
        "clip": BOOLEAN,
    }

    def __init__(
        self, feature_range: tuple[float, float] = (0, 1), *, copy: bool = True, clip: bool = False
    ) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Measure the columns of `X`. `y` is ignored."""
        self._learn(X, is_first=True)
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Take in more rows, with the result of one `fit` to all of them."""
        self._learn(X, is_first=not self.__sklearn_is_fitted__())
        return self

    def transform(self, X: ArrayLike) -> Any:
        """Scale rows."""
        return self._apply(X, None, is_inverse=False)

    def inverse_transform(self, X: ArrayLike) -> Any:
        """Bring scaled rows back to their own units."""
        return self._apply(X, None, is_inverse=True)

    @np.errstate(over="ignore", invalid="ignore")
    def _absorb(self, rows: Matrix, is_first: bool) -> None:
        (low, high), count = column_extremes(rows), len(rows)
        if not is_first:
            low, high = np.fmin(low, self.data_min_), np.fmax(high, self.data_max_)
            count += self.n_samples_seen_
        self.data_min_: Array = low
        self.data_max_: Array = high
        self.data_range_ = high - low
        if np.isinf([low, high, self.data_range_]).any():
            refuse_non_finite(rows, "X", "allow-nan")
            raise ValueError(f"The range of a column of X is too large for {rows.dtype}.")
        self.n_samples_seen_: int = count
        self._ends = tuple(map(float, self.feature_range))
        origin, divisor, factor, offset, *_ = self._mapping()
        self.scale_ = (factor / divisor).astype(low.dtype)
        self.min_ = (offset - origin / divisor * factor).astype(low.dtype)

    def _mapping(self) -> ColumnMap:
        (start, end), ones = self._ends, np.ones(self.n_features_in_)
        low, high = _per_column(self, "data_min_"), _per_column(self, "data_max_")
        spread = np.where(high - low <= _ROUNDING * abs(high), 1.0, high - low)
        limits = (start, end) if self.clip else (-np.inf, np.inf)
        return ColumnMap(low, spread, (end - start) * ones, start * ones, *limits)

    def _check_sparse(self) -> None:
        raise TypeError("Shifting would make sparse data dense: use scikit-learn's MaxAbsScaler.")


def _per_column(scaler: Scaler, name: str) -> Array:
    """A fitted attribute as kernels can trust it, though it may have been set by hand."""
    values = getattr(scaler, name)
    if values is None:
        raise ValueError(f"{name} was not measured, as the parameters were different: fit again.")
    return np.full(scaler.n_features_in_, values, np.float64)
