"""A linear regression that learns a row at a time."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import ShuffleSplit

import fastclf
from fastclf._boundary import training_features
from fastclf._boundary.features import prediction_features
from fastclf._boundary.parameters import Rule, one_of
from fastclf._boundary.targets import regression_vector
from fastclf._boundary.weights import sample_weights
from fastclf.linear_model._base import LinearRegressor
from fastclf.linear_model._sgd_base import (
    EPOCH_RULES,
    NUMERIC_LOSSES,
    STEP_RULES,
    StochasticModel,
    held_out_rows,
)
from fastclf_kernels.runtime import Matrix


class SGDRegressor(LinearRegressor, StochasticModel):
    """A linear regression, fitted by stochastic gradient descent. Scale the columns first.

    `loss` is "squared_error", "huber", "epsilon_insensitive" or "squared_epsilon_insensitive". The
    other parameters and the attributes are those of `SGDClassifier`.

    Examples
    --------
    >>> from fastclf.linear_model import SGDRegressor
    >>> SGDRegressor(eta0=0.3, random_state=0).fit([[-1], [1]] * 9, [1, 5] * 9).coef_.round(1)
    array([2.])
    """

    _rules: ClassVar[dict[str, Rule]] = EPOCH_RULES | STEP_RULES | {"loss": one_of(*NUMERIC_LOSSES)}

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 1e-4,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        random_state: Any = None,
        learning_rate: str = "invscaling",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: int = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run epochs over the rows `X`, dense or sparse, until they gain too little."""
        with self._fitting():
            rows = training_features(self, X)
            self._begin(1, coef_init, intercept_init)
            self._learn(rows, y, sample_weight, None)
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Run one more epoch, over these rows."""
        with self._fitting():
            self._refuse_early_stopping()
            is_first = not hasattr(self, "_learners")
            rows = (training_features if is_first else prediction_features)(self, X)
            if is_first:
                self._begin(1, *self._set_by_hand())
            self._learn(rows, y, sample_weight, 1)
        return self

    def _learn(self, X: Matrix, y: Any, sample_weight: Any, n_epochs: int | None) -> None:
        targets = regression_vector(self, y, X.shape[0]).astype(np.float64, copy=False)
        weights = sample_weights(sample_weight, len(targets))
        held_out = (
            (held_out_rows(self, ShuffleSplit, targets), fastclf.metrics.r2_score)
            if self.early_stopping
            else None
        )
        self._train(X, lambda _: (targets, weights), held_out, n_epochs)
