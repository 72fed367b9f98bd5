"""Naive Bayes for measurements."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fastclf._bayes import checked_priors
from fastclf._boundary import refuse_non_finite
from fastclf._boundary.parameters import ARRAY, N_JOBS, NONE, Rule, number
from fastclf.naive_bayes._base import NaiveBayes
from fastclf_kernels.generative.gaussians import naive_scores, overall_variances, usable_variances
from fastclf_kernels.preprocessing.statistics import ColumnMoments
from fastclf_kernels.runtime import Array
from fastclf_kernels.samples import features_only
from fastclf_kernels.scatter import scatter_squares


class GaussianNB(NaiveBayes):
    """Naive Bayes with a normal distribution for each class and feature.

    A feature that was constant is no evidence for any class, whatever value it has later.

    Parameters
    ----------
    priors : array-like, default=None
        By default, the classes' shares.
    var_smoothing : float, default=1e-9
        The share of the largest variance of any feature that is added to every variance.
    n_jobs : int, default=None
        How many threads to use. None and -1 use every core that the process is granted.

    Attributes
    ----------
    theta_, var_ : ndarray of shape (n_classes, n_features)
        The means and the smoothed variances.
    classes_, class_count_, class_prior_, epsilon_
        As in scikit-learn.

    Examples
    --------
    >>> from fastclf.naive_bayes import GaussianNB
    >>> GaussianNB().fit([[0], [2], [8], [10]], list("aabb")).predict_proba([[5]]).round(2)
    array([[0.5, 0.5]])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "priors": ARRAY | NONE,
        "var_smoothing": number(0),
        "n_jobs": N_JOBS,
    }
    _late_parameters = frozenset({"priors", "var_smoothing"})

    def __init__(
        self,
        *,
        priors: ArrayLike | None = None,
        var_smoothing: float = 1e-9,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _count(self, X: Array, labels: Array, weights: Array | None) -> None:
        refuse_non_finite(X, "X", finite=weights is not None)  # the sums skip rows of no weight
        found = scatter_squares(features_only(X, weights, labels, len(self.classes_)))
        self.theta_: Array = found.means
        self._squares: Array = found.products.clip(0)

    def _include(self, other: Self) -> None:
        own, more = (
            ColumnMoments(part.class_count_[:, None], part.theta_, part._squares)
            for part in (self, other)
        )
        _, self.theta_, self._squares = own.merged(more)

    def _conclude(self, _: None) -> None:
        counts = self.class_count_
        self.class_prior_ = counts / counts.sum()
        if self.priors is not None:
            self.class_prior_ = checked_priors(self.priors, len(counts), "priors")
            if abs(self.class_prior_.sum() - 1) > 1e-5:
                raise ValueError(f"priors must sum to 1, not {self.class_prior_.sum()}.")
        self._variances = overall_variances(counts, self.theta_, self._squares)
        self.epsilon_ = self.var_smoothing * self._variances.max()
        self.var_ = self._squares / np.where(counts > 0, counts, 1)[:, None] + self.epsilon_

    def _log_likelihoods(self, X: Array, is_whole: bool) -> Array:
        means = np.ascontiguousarray(self.theta_, np.float64)
        if not means.shape == np.shape(self.var_) == self._squares.shape:
            raise ValueError(f"theta_ and var_ must have shape {self._squares.shape}.")
        variances = usable_variances(self.var_, self._variances)
        is_used = is_whole | (self._variances > 0)
        offsets = -0.5 * (np.log(2 * np.pi * variances) * is_used).sum(axis=1)
        return naive_scores(X, means, np.ascontiguousarray(is_used / variances), offsets)

    @np.errstate(divide="ignore")
    def _log_priors(self) -> Array:
        return np.asarray(np.log(self.class_prior_))
