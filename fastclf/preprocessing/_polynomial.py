"""Polynomial and interaction features."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import psutil
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from fastclf._base import Estimator, sparse_output
from fastclf._blockwise import blockwise
from fastclf._boundary import prediction_features, training_features
from fastclf._boundary.features import MAX_ROWS, require_fitted
from fastclf._boundary.parameters import BOOLEAN, Rule, integer, one_of
from fastclf._sklearn_private import checked_input_names
from fastclf_kernels.preprocessing.monomials import (
    Expansion,
    expand_dense,
    expand_sparse,
    sparse_counts,
)
from fastclf_kernels.runtime import Array, Matrix
from fastclf_kernels.runtime.arrays import Csr, canonical

_HIGHEST_DEGREE = 1000
_MOST_COLUMNS = 2**63 - 1
_SURELY_FITS = 1 << 26  # bytes; asking the system would take longer than a small job
_NAME_BYTES = 100


def _is_degree_range(value: Any) -> bool:
    is_pair = isinstance(value, tuple | list | np.ndarray) and np.shape(value) == (2,)
    return is_pair and all(isinstance(end, Integral) for end in value) and 0 <= value[0] <= value[1]


class PolynomialFeatures(TransformerMixin, Estimator):
    """Every product of the features up to some degree: (a, b) becomes (1, a, b, a², ab, b²).

    A result that would not fit in the free memory is refused at once, with its size.

    Parameters
    ----------
    degree : int or (lowest, highest), default=2
        The degrees of the products, up to 1,000.
    interaction_only : bool, default=False
        Whether to leave out products in which a feature repeats.
    include_bias : bool, default=True
        Whether to start with a column of ones.
    order : {"C", "F"}, default="C"
        The layout of a dense result.

    Attributes
    ----------
    n_output_features_ : int
        The number of columns in the result.
    powers_ : ndarray of shape (n_output_features_, n_features_in_)
        The power of each feature in each of them.
    n_features_in_, feature_names_in_
        The number of columns in `X`, and their names if they had any.

    Examples
    --------
    >>> from fastclf.preprocessing import PolynomialFeatures
    >>> expansion = PolynomialFeatures()
    >>> expansion.fit_transform([[2, 3]])
    array([[1., 2., 3., 4., 6., 9.]])
    >>> expansion.get_feature_names_out(["a", "b"]).tolist()
    ['1', 'a', 'b', 'a^2', 'a b', 'b^2']
    """

    _fitted_marker = "n_output_features_"
    _rules: ClassVar[dict[str, Rule]] = {
        "degree": integer(0) | Rule(_is_degree_range, "a pair of them, the smaller first"),
        "interaction_only": BOOLEAN,
        "include_bias": BOOLEAN,
        "order": one_of("C", "F"),
    }

    def __init__(
        self,
        degree: Any = 2,
        *,
        interaction_only: bool = False,
        include_bias: bool = True,
        order: str = "C",
    ) -> None:
        self.degree = degree
        self.interaction_only = interaction_only
        self.include_bias = include_bias
        self.order = order

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Note the columns of `X`. `y` is ignored."""
        with self._fitting():
            width = training_features(self, X).shape[1]
            lowest, highest = map(int, self.degree if np.ndim(self.degree) else (0, self.degree))
            if highest > _HIGHEST_DEGREE:
                raise ValueError(f"The degree is {highest}, and the limit is {_HIGHEST_DEGREE}.")
            if highest == 0 and not self.include_bias:
                raise ValueError("With degree 0 and include_bias=False there would be no columns.")
            expansion = Expansion(
                max(lowest, 1), highest, bool(self.interaction_only), bool(self.include_bias)
            )
            if (count := expansion.count_with_lower(width)) >= _MOST_COLUMNS:
                raise ValueError(
                    f"Degree {highest} of {width:,} features makes over 1e{int(math.log10(count))} "
                    "columns, which is too large to index. Lower the degree."
                )
            self._expansion: tuple[Any, ...] = tuple(expansion)
            self.n_output_features_ = expansion.count(width)
        return self

    @blockwise
    def transform(self, X: ArrayLike) -> Any:
        """The products, for each row. They are sparse if `X` is."""
        rows = prediction_features(self, X)
        if sp.issparse(rows):
            return self._sparse(canonical(rows)).asformat(
                "csc" if getattr(X, "format", 0) == "csc" else "csr"
            )
        expansion = Expansion(*self._expansion)
        shape = len(rows), self.n_output_features_
        working = expansion.count_with_lower(rows.shape[1])
        _require_memory((shape[0] * shape[1] + working) * rows.itemsize, shape)
        result = np.empty(shape, rows.dtype, "F" if self.order == "F" else "C")
        expand_dense(rows, expansion, result)
        return result

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Names such as "a^2 b", from the training columns' names or else from "x0", "x1"..."""
        terms = self._terms(_NAME_BYTES)
        names = checked_input_names(self, input_features)

        def name(term: tuple[int, ...]) -> str:
            factors = (
                f"{names[j]}^{n}" if n > 1 else f"{names[j]}" for j, n in Counter(term).items()
            )
            return " ".join(factors) if term else "1"

        return np.fromiter(map(name, terms), object, self.n_output_features_)

    @property
    def powers_(self) -> Array:
        require_fitted(self)
        terms = self._terms(8 * self.n_features_in_)
        powers = np.zeros((self.n_output_features_, self.n_features_in_), np.int64)
        for row, term in zip(powers, terms, strict=True):
            for j in term:
                row[j] += 1
        return powers

    def _terms(self, bytes_each: int) -> Iterator[tuple[int, ...]]:
        require_fitted(self)
        _require_memory(self.n_output_features_ * bytes_each, (1, self.n_output_features_))
        lowest, highest, is_distinct, has_bias = Expansion(*self._expansion)
        choose: Any = (
            itertools.combinations if is_distinct else itertools.combinations_with_replacement
        )
        degrees = [0] * has_bias + [*range(lowest, highest + 1)]
        return itertools.chain.from_iterable(choose(range(self.n_features_in_), d) for d in degrees)

    def _sparse(self, rows: Matrix) -> Any:
        expansion = Expansion(*self._expansion)
        shape = (rows.shape[0], self.n_output_features_)
        counts, n_rows, kinds = sparse_counts(rows, expansion)
        n_stored = sum(count * n for count, n in zip(counts, n_rows.tolist(), strict=True))
        index_type = np.dtype(np.int32 if max(n_stored, *shape) <= MAX_ROWS else np.int64)
        working = 16 * expansion.count_with_lower(int(np.diff(rows.indptr).max()))
        _require_memory(n_stored * (rows.dtype.itemsize + index_type.itemsize) + working, shape)
        indptr = np.append(0, np.array(counts)[kinds].cumsum()).astype(index_type)
        result = Csr(
            np.empty(n_stored, rows.dtype), np.empty(n_stored, index_type), indptr, shape[1]
        )
        expand_sparse(rows, expansion, result)
        return sparse_output(result[:3], shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _require_memory(n_bytes: int, shape: tuple[int, int]) -> None:
    if n_bytes > _SURELY_FITS and n_bytes > (free := psutil.virtual_memory().available):
        raise ValueError(
            f"The expansion would have {shape[0]:,} rows and {shape[1]:,} columns, and need "
            f"{n_bytes / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free. Lower the "
            "degree, use fewer features, or transform fewer rows at a time."
        )
