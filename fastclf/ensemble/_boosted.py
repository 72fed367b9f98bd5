"""The gradient-boosted classifier and regressor."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastclf._base import Classifier, Regressor
from fastclf._blockwise import blockwise
from fastclf._boundary import class_columns
from fastclf._boundary.parameters import CLASS_WEIGHT, NONE, Rule, number, one_of
from fastclf._boundary.targets import batch_labels, regression_vector
from fastclf._boundary.weights import with_class_weights
from fastclf.ensemble._boosting import Boosting
from fastclf.ensemble._limits import RULES
from fastclf_kernels.boosting.losses import NumberLoss
from fastclf_kernels.boosting.number_losses import NUMBER_LOSSES
from fastclf_kernels.linear.losses import LogLoss
from fastclf_kernels.linear.prediction import class_probabilities
from fastclf_kernels.runtime import Array
from fastclf_kernels.runtime.arrays import unit_scale

_LONGEST_LOG_STEP = 4.0  # Newton's steps grow as the exponential of the right ones


class HistGradientBoostingClassifier(Classifier, Boosting):
    """A sum of small trees, each of which lowers the log loss of those before it.

    It is often the best model for a table. It needs no scaling, and takes NaN, categories and text.

    Parameters
    ----------
    loss : "log_loss"
    learning_rate, max_iter : float and int, default=0.1, 100
        The share of its step that a tree takes, and the most rounds. With more than two classes a
        round has a tree for each.
    max_leaf_nodes, max_depth, min_samples_leaf : default=31, None, 20
        Limits on each tree. The leaf that gains most is split first.
    l2_regularization : float, default=0.0
        A penalty on the squares of the leaves' values.
    max_features : float, default=1.0
        The share of the features that each node draws.
    max_bins : int, default=255
        Numbers are split only between this many quantiles.
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        As for `DecisionTreeClassifier`.
    monotonic_cst : array-like or dict, default=None
        -1, 0 or 1 for each feature, or by column name: whether the prediction may only fall with
        it, is free, or may only rise.
    interaction_cst : {"pairwise", "no_interactions"} or list of sets, default=None
        The features that may meet on one path, by number. Those not listed form one more set.
    early_stopping : "auto" or bool, default="auto"
        Whether to stop after `n_iter_no_change` rounds without a gain of `tol` in `scoring`. "auto"
        does above 10,000 rows, or if `fit` is given `X_val`.
    scoring : "loss", str, callable or None, default="loss"
    validation_fraction : float, int or None, default=0.1
        The share or number of rows that early stopping holds out. None judges the training rows.
    n_iter_no_change, tol : int and float, default=10, 1e-7
    warm_start : bool, default=False
        Whether `fit` keeps the trees so far, and adds rounds up to `max_iter`.
    class_weight, verbose, random_state, n_jobs
        As for `RandomForestClassifier`.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
    train_score_, validation_score_ : ndarray
        With early stopping, the scores before the first round and after each.
    classes_, n_iter_, n_trees_per_iteration_, do_early_stopping_, is_categorical_
        As in scikit-learn.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastclf.ensemble import HistGradientBoostingClassifier
    >>> X = pd.DataFrame({"sky": ["rain", "sun", "snow", "cloud"] * 20})
    >>> model = HistGradientBoostingClassifier().fit(X, ["in", "out"] * 40)
    >>> model.predict(X[:4]).tolist()
    ['in', 'out', 'in', 'out']
    """

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "loss": one_of("log_loss"),
        "class_weight": CLASS_WEIGHT,
    }
    classes_: Array

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _targets(
        self, y: Any, weights: Array | None, n_rows: int, is_first: bool
    ) -> tuple[Array, Array | None]:
        if is_first:
            (self.classes_,), codes = class_columns(self, y, n_rows, multi_output=False)
        else:
            codes = batch_labels(self, y, n_rows, None)[1][:, None]
        return codes[:, 0], with_class_weights(self.class_weight, [self.classes_], codes, weights)

    def _loss(self, labels: Array, weights: Array | None) -> LogLoss:
        return LogLoss(labels, weights, max(len(self.classes_), 2))

    def _typical_curvature(self) -> float:
        return 1.0

    def _longest_step(self) -> float:
        return math.inf

    def _users_loss(self, value: float) -> float:
        return value

    def _users_targets(self, labels: Array) -> Array:
        return np.asarray(self.classes_[labels])

    def _decided(self, raw: Array) -> Array:
        return raw[:, 0] if raw.shape[1] == 1 else raw

    def _labelled(self, raw: Array) -> Array:
        return self.classes_.take(raw[:, 0] > 0 if raw.shape[1] == 1 else raw.argmax(axis=1))

    def _shared(self, raw: Array) -> Array:
        with self._threads():
            return class_probabilities(raw, log=False) if len(self.classes_) > 1 else 0 * raw + 1

    @blockwise
    def decision_function(self, X: ArrayLike) -> Array:
        """Each class's score; for two classes, the log odds of the second."""
        return self._decided(self._raw(X))

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class."""
        return self._labelled(self._raw(X))

    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class."""
        return self._shared(self._raw(X))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Array]:
        """`decision_function` after each round."""
        return map(self._decided, self._staged_raw(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """`predict` after each round."""
        return map(self._labelled, self._staged_raw(X))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Array]:
        """`predict_proba` after each round."""
        return map(self._shared, self._staged_raw(X))


class HistGradientBoostingRegressor(Regressor, Boosting):
    """A sum of small trees, each of which lowers the loss of those before it.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "quantile", "poisson", "gamma"}
        The last two model the logarithm of the mean, for counts and for positive amounts.
    quantile : float, default=None
        The one that `loss="quantile"` predicts.

    Its other parameters, and its attributes, are those of `HistGradientBoostingClassifier`.

    Examples
    --------
    >>> from fastclf.ensemble import HistGradientBoostingRegressor
    >>> X, y = [[0], [1]] * 20, [3, 7] * 20
    >>> HistGradientBoostingRegressor().fit(X, y).predict([[0], [1]]).round(3)
    array([3., 7.])
    """

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "loss": one_of(*NUMBER_LOSSES),
        "quantile": number(0, 1, "()") | NONE,
    }

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _targets(
        self, y: Any, weights: Array | None, n_rows: int, is_first: bool
    ) -> tuple[Array, Array | None]:
        """They are scaled by a power of two, so that no square overflows."""
        targets = regression_vector(self, y, n_rows).astype(np.float64)
        present = targets if weights is None else targets[weights > 0]
        has_logs = self._kind().has_logs
        if has_logs and (need := self._kind().unmet(targets.min(), present.max())):
            raise ValueError(f"loss={self.loss!r} needs y to be {need}.")
        if is_first:
            self._has_logs = has_logs
            self._scale = 1.0 if has_logs else float(unit_scale(abs(present).max()))
        elif has_logs != self._has_logs:
            raise ValueError(
                f"A warm start cannot change to loss={self.loss!r}, whose link differs."
            )
        return targets * self._scale, weights

    def _kind(self) -> Any:
        if self.loss == "quantile" and self.quantile is None:
            raise ValueError("loss='quantile' needs a quantile.")
        return NUMBER_LOSSES[self.loss](self.quantile)

    def _loss(self, targets: Array, weights: Array | None) -> NumberLoss:
        return NumberLoss(targets, weights, self._kind())

    def _typical_curvature(self) -> float:
        return math.exp(self._start[0] * self._kind().degree) if self._has_logs else 1.0

    def _longest_step(self) -> float:
        return _LONGEST_LOG_STEP if self._has_logs else math.inf

    def _users_loss(self, value: float) -> float:
        for _ in range(self._kind().degree):  # a power of the scale could overflow
            value /= self._scale
        return 2 * value if self.loss == "absolute_error" else value

    def _users_targets(self, targets: Array) -> Array:
        return targets / self._scale

    def _means(self, raw: Array) -> Array:
        return np.exp(raw[:, 0]) if self._has_logs else raw[:, 0] / self._scale

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The mean, median or quantile that the loss asks for."""
        return self._means(self._raw(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """`predict` after each round."""
        return map(self._means, self._staged_raw(X))
