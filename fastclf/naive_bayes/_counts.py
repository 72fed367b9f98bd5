"""Naive Bayes for counts, and for features that are present or absent."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from fastclf._boundary import refuse_non_finite
from fastclf._boundary.parameters import BOOLEAN, NONE, Rule, number
from fastclf.naive_bayes._base import DiscreteBayes, log_shares
from fastclf_kernels.generative.counts import binarised, class_sums, log_likelihoods
from fastclf_kernels.runtime import Array, Matrix


class CountingBayes(DiscreteBayes):
    _takes_sparse = True

    def _count(self, X: Matrix, labels: Array, weights: Array | None) -> None:
        weights = np.ones(len(labels)) if weights is None else weights
        sums, is_negative = class_sums(X, labels, weights, len(self.classes_))
        if is_negative:
            raise ValueError(
                f"Negative values in data passed to {type(self).__name__}, which counts."
            )
        self.feature_count_: Array = sums

    def _include(self, other: Self) -> None:
        self.feature_count_ = self.feature_count_ + other.feature_count_

    def _log_likelihoods(self, X: Matrix, is_whole: bool) -> Array:
        return log_likelihoods(X, self.feature_log_prob_, is_whole=is_whole)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = not isinstance(self, BernoulliNB)
        return tags


class MultinomialNB(CountingBayes):
    """Naive Bayes for counts, such as those of words.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        What is added to every count.
    force_alpha : bool, default=True
        If False, `alpha` is at least 1e-10.
    fit_prior, class_prior : bool and array-like, default=True, None
        Whether the priors are the classes' shares, and not equal; or the priors themselves.
    n_jobs : int, default=None
        How many threads to use. None and -1 use every core that the process is granted.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_, feature_count_, feature_log_prob_
        As in scikit-learn.

    Examples
    --------
    >>> from fastclf.naive_bayes import MultinomialNB
    >>> MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"]).predict_proba([[1, 0]]).round(2)
    array([[0.75, 0.25]])
    """

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _smooth(self, alpha: Array) -> None:
        counts = self.feature_count_ + alpha
        self.feature_log_prob_ = log_shares(counts, counts.sum(axis=1, keepdims=True))


class ComplementNB(CountingBayes):
    """Naive Bayes that scores a class by how unlike a row is to all the others.

    It suits classes of very different sizes (Rennie et al., 2003). `norm` scales each class's
    weights to sum to 1. The other parameters are those of `MultinomialNB`, but priors matter only
    if there is one class.

    Examples
    --------
    >>> from fastclf.naive_bayes import ComplementNB
    >>> ComplementNB().fit([[2, 0], [0, 2]], ["a", "b"]).predict([[1, 0]]).tolist()
    ['a']
    """

    _rules: ClassVar[dict[str, Rule]] = DiscreteBayes._rules | {"norm": BOOLEAN}

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        norm: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _smooth(self, alpha: Array) -> None:
        self.feature_all_ = self.feature_count_.sum(axis=0)
        others = (self.feature_all_ - self.feature_count_).clip(0) + alpha
        # With alpha=0 a feature that no other class has would weigh infinitely.
        weights = -log_shares(others, others.sum(axis=1, keepdims=True)).clip(np.log(1e-300))
        self.feature_log_prob_ = (
            weights / weights.sum(axis=1, keepdims=True).clip(1e-300) if self.norm else weights
        )

    def _log_priors(self) -> Array:
        return self.class_log_prior_ if len(self.classes_) == 1 else np.zeros(len(self.classes_))


class BernoulliNB(CountingBayes):
    """Naive Bayes for features that are present or absent.

    A value above `binarize` is present; with None, the values must be 0 and 1 already. The other
    parameters are those of `MultinomialNB`.

    Examples
    --------
    >>> from fastclf.naive_bayes import BernoulliNB
    >>> BernoulliNB().fit([[7], [0]], ["a", "b"]).predict_proba([[1]]).round(2)
    array([[0.67, 0.33]])
    """

    _rules: ClassVar[dict[str, Rule]] = DiscreteBayes._rules | {"binarize": number(0) | NONE}

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _readable(self, X: Matrix) -> Matrix:
        refuse_non_finite(X, "X")
        if self.binarize is not None:
            return binarised(X, self.binarize)
        values = X.data if sp.issparse(X) else X
        if values.size and not 0 <= values.min() <= values.max() <= 1:
            raise ValueError("With binarize=None, X must lie between 0 and 1.")
        return X

    def _smooth(self, alpha: Array) -> None:
        sizes = self.class_count_[:, None]
        self.feature_log_prob_ = log_shares(self.feature_count_ + alpha, sizes + 2 * alpha)
        self._log_absent = log_shares(
            (sizes - self.feature_count_).clip(0) + alpha, sizes + 2 * alpha
        )

    def _log_likelihoods(self, X: Matrix, is_whole: bool) -> Array:
        return log_likelihoods(X, self.feature_log_prob_, self._log_absent, is_whole=is_whole)
