"""Classifiers that give each class's joint log probability with a row."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclf._base import Classifier
from fastclf._blockwise import blockwise
from fastclf._boundary import prediction_features
from fastclf._boundary.features import checked_by_kernel, refuse_sparse
from fastclf_kernels.linear.prediction import class_probabilities
from fastclf_kernels.runtime import Array, Matrix


class BayesClassifier(Classifier):
    _takes_sparse = False

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class of each row."""
        chosen = self._evidence(X).argmax(axis=1)
        return np.asarray(self.classes_.take(chosen))

    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class in `classes_`, for each row."""
        return self._posterior(X, log=False)

    @blockwise
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithms of `predict_proba`, which stay finite where that merely rounds to 0."""
        return self._posterior(X, log=True)

    def _posterior(self, X: ArrayLike, log: bool) -> Array:
        scores = self._evidence(X)
        if scores.shape[1] == 1:
            return np.full(scores.shape, 0.0 if log else 1.0)
        with self._threads():
            return class_probabilities(scores, log)

    def _joint(self, X: ArrayLike, is_whole: bool) -> Array:
        """Unless `is_whole`, this may leave out terms that are the same for every class."""
        rows = self._readable(prediction_features(self, X, finite=False))
        with self._threads(), checked_by_kernel(rows):
            scores: Array = self._log_likelihoods(rows, is_whole)
        scores += self._log_priors()
        return scores

    def _evidence(self, X: ArrayLike) -> Array:
        """A row that every class rules out gets the priors."""
        scores = self._joint(X, is_whole=False)
        if scores.min() == -np.inf:
            scores[(scores == -np.inf).all(axis=1)] = self._log_priors()
        return scores

    def _readable(self, X: Matrix) -> Matrix:
        return X if self._takes_sparse else refuse_sparse(self, X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags


def checked_priors(priors: Any, n_classes: int, name: str) -> Array:
    values = np.array(priors, np.float64)
    if values.shape != (n_classes,) or not (
        np.isfinite(values).all() and values.min() >= 0 < values.max()
    ):
        raise ValueError(
            f"{name} must be {n_classes} numbers, one for each class, and none negative."
        )
    return values
