"""What linear models share: prediction from `coef_` and `intercept_`."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastclf._base import Classifier, Estimator, Regressor, sparse_output
from fastclf._blockwise import blockwise
from fastclf._boundary import prediction_features, refuse_non_finite
from fastclf._boundary.features import FLOATS, plain, require_fitted
from fastclf_kernels.linear.prediction import class_probabilities, linear_scores
from fastclf_kernels.runtime import Array
from fastclf_kernels.runtime.arrays import dense


class LinearModel(Estimator):
    _fitted_marker = "coef_"
    coef_: Any
    intercept_: Any

    def sparsify(self) -> Self:
        """Store `coef_` as a CSR matrix, which is smaller after an L1 fit."""
        require_fitted(self)
        self.coef_ = sparse_output(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        require_fitted(self)
        self.coef_ = dense(self.coef_)
        return self

    def _weights(self, n_features: int) -> tuple[Array, Array]:
        """A row of coefficients and an intercept for each output."""
        coef, intercept = self.coef_, self.intercept_
        if type(coef) is np.ndarray and coef.ndim == 1:
            coef = coef[None]
        if isinstance(intercept, float | np.floating):
            intercept = np.array([intercept], getattr(coef, "dtype", None))
        if _are_plain(coef, intercept) and coef.shape == (len(intercept), n_features):
            return coef, intercept
        return _assigned_weights(coef, intercept, n_features)

    def _scores(self, X: ArrayLike) -> tuple[Array, np.dtype[Any]]:
        """Float64 scores with a column for each row of `coef_`, and the dtype to report them in."""
        rows = prediction_features(self, X, finite=False)  # the scores will show it, in one pass
        coef, intercept = self._weights(rows.shape[1])
        with self._threads():
            scores = linear_scores(rows, coef, intercept)
        if scores is None:
            refuse_non_finite(rows, "X")
            raise ValueError("The scores overflow: X or coef_ holds values that are too large.")
        return scores, rows.dtype if rows.dtype == coef.dtype else scores.dtype

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegressor(Regressor, LinearModel):
    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """`X @ coef_.T + intercept_`."""
        scores, dtype = self._scores(X)
        is_vector = np.ndim(self.coef_) == 1 or (sp.issparse(self.coef_) and scores.shape[1] == 1)
        return (scores[:, 0] if is_vector else scores).astype(dtype, copy=False)


class LinearClassifier(Classifier, LinearModel):
    classes_: Array

    @blockwise
    def decision_function(self, X: ArrayLike) -> Array:
        """Each class's score; for two classes, one score that is positive for the second."""
        scores, dtype = self._scores(X)
        return (scores[:, 0] if scores.shape[1] == 1 else scores).astype(dtype, copy=False)

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The class with the highest score."""
        return self._classes_of(self._scores(X)[0])

    def _classes_of(self, scores: Array) -> Array:
        is_one_score = scores.shape[1] == 1 < len(self.classes_)
        return self.classes_.take(scores[:, 0] > 0 if is_one_score else scores.argmax(1))


class LogisticClassifier(LinearClassifier):
    """One whose scores are log odds."""

    solver: str

    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class in `classes_`, for each row."""
        return self._probabilities(X, log=False)

    @blockwise
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithms of `predict_proba`, which stay finite where that rounds to 0."""
        return self._probabilities(X, log=True)

    def _probabilities(self, X: ArrayLike, log: bool) -> Array:
        scores, dtype = self._scores(X)
        if len(self.classes_) == 1:
            return np.full(scores.shape, 0.0 if log else 1.0, dtype)
        with self._threads():
            return class_probabilities(scores, log).astype(dtype, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.solver != "liblinear"
        return tags


def _are_plain(coef: Any, intercept: Any) -> bool:
    """Whether these are the kind of arrays that `fit` makes."""
    if not type(coef) is type(intercept) is np.ndarray:
        return False
    return bool(coef.dtype == intercept.dtype and coef.dtype in FLOATS and intercept.ndim == 1)


def _assigned_weights(coef: Any, intercept: Any, n_features: int) -> tuple[Array, Array]:
    """Weights that were made sparse, memory-mapped or set by hand."""
    coef, intercept = np.atleast_2d(dense(coef)), np.ravel(intercept)
    if coef.shape[1:] != (n_features,) or len(intercept) not in (1, len(coef)):
        raise ValueError(
            f"coef_ of shape {coef.shape} and intercept_ of shape {intercept.shape} "
            f"do not fit each other, or the {n_features} columns of X."
        )
    dtype = np.float32 if coef.dtype == np.float32 else np.float64
    return plain(coef, dtype), np.resize(intercept, len(coef)).astype(dtype)
