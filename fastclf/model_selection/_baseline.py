"""Models that ignore the features: what any other must beat."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier, is_regressor

from fastclf._boundary import class_columns, regression_targets
from fastclf._boundary.labels import label_array
from fastclf._boundary.rows import count_rows
from fastclf_kernels.runtime import Array


class Majority(ClassifierMixin, BaseEstimator):
    """Predicts each output's commonest class, with the classes' frequencies as probabilities."""

    title: ClassVar = "majority class"

    def fit(self, X: Any, y: Any) -> Self:
        self._classes, codes = class_columns(
            self, label_array(y).squeeze(), count_rows(X), multi_output=True
        )
        self._shares = [np.bincount(column) / len(column) for column in codes.T]
        self.classes_ = self._classes if len(self._classes) > 1 else self._classes[0]
        return self

    def predict(self, X: Any) -> Array:
        winners = (
            c[[shares.argmax()]] for c, shares in zip(self._classes, self._shares, strict=True)
        )
        row = np.column_stack([*winners])
        return (row if row.size > 1 else row[0]).repeat(count_rows(X), axis=0)

    def decision_function(self, X: Any) -> Array:
        """The frequencies; of two classes, how far the second's is ahead."""
        scores = np.concatenate([np.diff(s) if len(s) == 2 else s for s in self._shares])
        return np.tile(scores, (count_rows(X), 1) if len(scores) > 1 else count_rows(X))

    def predict_proba(self, X: Any) -> Any:
        tables = [np.tile(shares, (count_rows(X), 1)) for shares in self._shares]
        return tables if len(tables) > 1 else tables[0]


class Mean(RegressorMixin, BaseEstimator):
    title: ClassVar = "mean"

    def fit(self, X: Any, y: Any) -> Self:
        self.mean_ = regression_targets(self, y, count_rows(X)).mean(axis=0, keepdims=True)
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self.mean_.repeat(count_rows(X), axis=0))


def baseline_for(models: list[Any]) -> Majority | Mean:
    if all(map(is_classifier, models)):
        return Majority()
    if all(map(is_regressor, models)):
        return Mean()
    raise ValueError("The models must all be classifiers, or all be regressors.")
