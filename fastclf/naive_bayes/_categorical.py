"""Naive Bayes for categories."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import DataConversionWarning

from fastclf._boundary import refuse_non_finite
from fastclf._boundary.parameters import ARRAY, NONE, Rule, integer, number
from fastclf.naive_bayes._base import DiscreteBayes, log_shares
from fastclf_kernels.generative.counts import category_counts, category_limits, category_scores
from fastclf_kernels.runtime import Array

MAX_CELLS = 10**8  # classes times categories


class CategoricalNB(DiscreteBayes):
    """Naive Bayes for features whose categories are numbered from 0.

    A category that `fit` never saw is as likely as any other with a count of 0. `min_categories`
    gives each feature at least so many. The other parameters are those of `MultinomialNB`.

    Attributes
    ----------
    category_count_, feature_log_prob_ : list of ndarray
        For each feature, by class and category.
    classes_, class_count_, class_log_prior_, n_categories_
        As in scikit-learn.

    Examples
    --------
    >>> from fastclf.naive_bayes import CategoricalNB
    >>> CategoricalNB().fit([[0], [1]], ["a", "b"]).predict_proba([[1], [9]]).round(2)
    array([[0.33, 0.67],
           [0.5 , 0.5 ]])
    """

    _rules: ClassVar[dict[str, Rule]] = DiscreteBayes._rules | {
        "alpha": number(0),
        "min_categories": integer(1) | ARRAY | NONE,
    }

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        min_categories: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _count(self, X: Array, labels: Array, weights: Array | None) -> None:
        highs, n_classes = _highest(X), len(self.classes_)
        if weights is None:
            weights = np.ones(len(X))
        elif not weights.all():  # a row that is not there has no categories
            X, labels, weights = X[weights > 0], labels[weights > 0], weights[weights > 0]
            highs = _highest(X)
        least = np.asarray(1 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), highs.shape):
            raise ValueError(
                f"min_categories must be an integer, or one for each of {len(highs)} features."
            )
        self._set_sizes(np.maximum(highs + 1, least))
        self.category_count_ = category_counts(X, labels, weights, n_classes, self.n_categories_)

    def _include(self, other: Self) -> None:
        self._set_sizes(np.maximum(self.n_categories_, other.n_categories_))
        tables = zip(self.category_count_, other.category_count_, self.n_categories_, strict=True)
        self.category_count_ = [_widened(a, size) + _widened(b, size) for a, b, size in tables]

    def _set_sizes(self, sizes: Array) -> None:
        if len(self.classes_) * sizes.sum() > MAX_CELLS:
            raise ValueError(
                f"Column {sizes.argmax()} of X would have {sizes.max():,.0f} categories, and the "
                f"limit is {MAX_CELLS:,} counts in all. Number them from 0, as OrdinalEncoder does."
            )
        self.n_categories_: Array = sizes.astype(np.int64)

    def _smooth(self, alpha: Array) -> None:
        totals = self.class_count_ + alpha * self.n_categories_[:, None]
        pairs = zip(self.category_count_, totals, strict=True)
        self.feature_log_prob_ = [
            log_shares(counts + alpha, total[:, None]) for counts, total in pairs
        ]
        self._log_unseen = log_shares(alpha, totals)

    def _log_likelihoods(self, X: Array, is_whole: bool) -> Array:
        _highest(X)
        return category_scores(X, self.feature_log_prob_, self._log_unseen)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        return tags


def _widened(counts: Array, size: int) -> Array:
    spare = size - counts.shape[1]
    return np.pad(counts, ((0, 0), (0, spare))) if spare else counts


def _highest(X: Array) -> Array:
    if (found := category_limits(X)) is None:
        refuse_non_finite(X, "X")
        raise ValueError("Negative values in data passed to CategoricalNB, which counts from 0.")
    if not found[1]:
        message = "CategoricalNB numbers its categories, so fractions in X were rounded down."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
    return found[0]
