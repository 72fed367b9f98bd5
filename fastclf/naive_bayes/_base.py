"""What the naive Bayes models share: sums over the rows, which a later batch can add to."""

import copy
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fastclf._base import TwoStageFit
from fastclf._bayes import BayesClassifier, checked_priors
from fastclf._blockwise import blockwise
from fastclf._boundary import prediction_features, sample_weights, training_features
from fastclf._boundary.features import checked_by_kernel, plain
from fastclf._boundary.parameters import ARRAY, BOOLEAN, N_JOBS, NONE, Rule, number
from fastclf._boundary.samples import labelled_sample
from fastclf._boundary.targets import batch_labels
from fastclf_kernels.runtime import Array
from fastclf_kernels.samples import Sample, class_sizes, features_only

_LEAST_ALPHA = 1e-10


class NaiveBayes(TwoStageFit, BayesClassifier):
    _fitted_marker = "class_count_"
    class_count_: Array

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch of rows, as if one fit had seen all. The first call must list every class."""
        with self._fitting():
            is_first = not self.__sklearn_is_fitted__()
            rows = (training_features if is_first else prediction_features)(self, X, finite=False)
            self.classes_, labels = batch_labels(self, y, rows.shape[0], classes)
            weights = sample_weights(sample_weight, len(labels))
            batch = self._tallied(features_only(rows, weights, plain(labels), len(self.classes_)))
            self.__dict__.update((batch if is_first else self._joined(batch))._learned())
            self._conclude(None)
        return self

    @blockwise
    def predict_joint_log_proba(self, X: ArrayLike) -> Array:
        """log P(row, class), by row and class."""
        return self._joint(X, is_whole=True)

    def _digest(self, X: Any, y: Any, sample_weight: Any) -> None:
        sample, self.classes_ = labelled_sample(self, X, y, sample_weight)
        self.__dict__.update(sample.reduce(self._tallied, type(self)._joined)._learned())

    def _tallied(self, sample: Sample) -> Self:
        """A copy that holds the sums over these rows alone."""
        part = copy.copy(self)
        with checked_by_kernel(sample.X):
            part._count(self._readable(sample.X), sample.groups, sample.weights)
        part.class_count_ = class_sizes(sample).astype(np.float64)
        return part

    def _joined(self, other: Self) -> Self:
        """A copy that holds the sums of both."""
        both = copy.copy(self)
        both._include(other)
        both.class_count_ = self.class_count_ + other.class_count_
        return both


class DiscreteBayes(NaiveBayes):
    _rules: ClassVar[dict[str, Rule]] = {
        "alpha": number(0) | ARRAY,
        "force_alpha": BOOLEAN,
        "fit_prior": BOOLEAN,
        "class_prior": ARRAY | NONE,
        "n_jobs": N_JOBS,
    }
    _late_parameters = frozenset({"alpha", "force_alpha", "fit_prior", "class_prior", "norm"})

    def _conclude(self, _: None) -> None:
        priors = self.class_count_ / self.class_count_.sum()
        if self.class_prior is not None:
            priors = checked_priors(self.class_prior, len(priors), "class_prior")
        elif not self.fit_prior:
            priors = np.full(len(priors), 1 / len(priors))
        with np.errstate(divide="ignore"):
            self.class_log_prior_ = np.log(priors)
            self._smooth(self._alpha())

    def _alpha(self) -> Array:
        alpha = np.asarray(self.alpha, np.float64)
        if alpha.shape not in ((), (self.n_features_in_,)) or not (
            np.isfinite(alpha).all() and alpha.min() >= 0
        ):
            raise ValueError(
                f"alpha must be a number >= 0, or one for each of {self.n_features_in_} features."
            )
        if alpha.min() < _LEAST_ALPHA and not self.force_alpha:
            message = f"alpha is raised to {_LEAST_ALPHA}, as force_alpha is False."
            warnings.warn(message, UserWarning, stacklevel=4)
            return np.asarray(np.maximum(alpha, _LEAST_ALPHA))
        return np.asarray(alpha)

    def _log_priors(self) -> Array:
        return np.asarray(self.class_log_prior_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


def log_shares(amounts: Array, totals: Array) -> Array:
    """-inf for a share of nothing."""
    return np.asarray(np.log(amounts / np.where(totals > 0, totals, 1)))
