"""Scaling by the range."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fastclf._blockwise import blockwise
from fastclf._boundary import (
    refuse_non_finite,
)
from fastclf._boundary.parameters import BOOLEAN, Rule
from fastclf.preprocessing._base import NO_SPREAD, Scaler, per_column
from fastclf_kernels.preprocessing.scaling import ColumnMap
from fastclf_kernels.preprocessing.statistics import (
    column_extremes,
)
from fastclf_kernels.runtime import Array, Matrix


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

    @blockwise
    def transform(self, X: ArrayLike) -> Any:
        """Scale rows."""
        return self._apply(X, None, is_inverse=False)

    @blockwise
    def inverse_transform(self, X: ArrayLike) -> Any:
        """Bring scaled rows back to their own units."""
        return self._apply(X, None, is_inverse=True)

    @np.errstate(over="ignore", invalid="ignore")
    def _absorb(self, rows: Matrix, is_first: bool) -> None:
        (low, high), count = column_extremes(rows), len(rows)
        if not is_first:
            low = np.fmin(low, self.data_min_)
            high = np.fmax(high, self.data_max_)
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
        low = per_column(self, "data_min_")
        high = per_column(self, "data_max_")
        spread = np.where(high - low <= NO_SPREAD * abs(high), 1.0, high - low)
        limits = (start, end) if self.clip else (-np.inf, np.inf)
        return ColumnMap(low, spread, (end - start) * ones, start * ones, *limits)

    def _check_sparse(self) -> None:
        raise TypeError("Shifting would make sparse data dense: use scikit-learn's MaxAbsScaler.")
