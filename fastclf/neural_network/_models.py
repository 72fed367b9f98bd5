"""The perceptron classifier and regressor."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

import fastclf
from fastclf._base import Classifier, Regressor
from fastclf._blockwise import blockwise
from fastclf._boundary import class_columns, regression_targets
from fastclf._boundary.labels import label_array, listed
from fastclf._boundary.parameters import Rule, one_of
from fastclf._boundary.targets import batch_labels, memberships
from fastclf.neural_network._base import RULES, LayeredModel, is_stochastic
from fastclf_kernels.linear.prediction import class_probabilities
from fastclf_kernels.runtime import Array


class MLPClassifier(Classifier, LayeredModel):
    """Layers of units, trained on the log loss. Scale the columns first. `y` may be multi-label.

    A seed gives scikit-learn's starting weights and orders of rows. float32 data trains in float32,
    at twice the speed.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, default=(100,)
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
    solver : {"adam", "sgd", "lbfgs"}, default="adam"
        The last takes all rows at each step, and suits small data.
    alpha : float, default=1e-4
        The L2 penalty, against the summed loss of a batch.
    batch_size : int or "auto", default="auto"
        "auto" is 200.
    learning_rate_init : float, default=1e-3
    learning_rate : {"constant", "invscaling", "adaptive"}, default="constant"
        For SGD: keep the rate, divide it by the rows seen to the power `power_t`, or divide it by 5
        whenever training stalls.
    momentum, nesterovs_momentum : float and bool, default=0.9, True
        For SGD.
    beta_1, beta_2, epsilon : float, default=0.9, 0.999, 1e-8
        For Adam: the decay of its two moments, and what it adds to the root of the second.
    max_iter, tol, n_iter_no_change : default=200, 1e-4, 10
        The most epochs. It stops sooner after more than `n_iter_no_change` without a gain of `tol`.
        For L-BFGS, `tol` bounds the gradient, and `max_fun` the passes over the rows.
    early_stopping, validation_fraction : bool and float, default=False, 0.1
        Whether to judge gains by the score on held-out rows, and keep the weights that scored best.
    shuffle, random_state, warm_start, verbose, n_jobs
        As for `SGDClassifier`.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, by input and unit, and its biases.
    loss_curve_ : list of float
        The objective in each epoch, or after each step of L-BFGS.
    classes_, loss_, best_loss_, validation_scores_, best_validation_score_, n_iter_, t_
        As in scikit-learn; so are `n_layers_`, `n_outputs_` and `out_activation_`.

    Examples
    --------
    >>> from fastclf.neural_network import MLPClassifier
    >>> X = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> MLPClassifier(solver="lbfgs", random_state=0).fit(X, [0, 0, 1, 1]).predict(X)
    array([0, 0, 1, 1])
    """

    _rules: ClassVar[dict[str, Rule]] = RULES
    classes_: Array

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @available_if(is_stochastic)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Run one more epoch, on these rows. The first call must list all the `classes`."""
        return self._fit(X, y, sample_weight, is_partial=True, classes=classes)

    def _targets(
        self, y: Any, n_rows: int, resumes: bool, is_partial: bool, classes: Any
    ) -> tuple[Array, int, str]:
        """A row of targets for each row, the number of outputs, and their activation."""
        y = y if y is None or hasattr(y, "columns") else label_array(y)
        is_multi_label = y is not None and len(y.shape) == 2 and y.shape[1] > 1
        if resumes and is_multi_label != (self._label_dtype is not None):
            raise ValueError("y must be multi-label in every call, or in none.")
        if is_partial and not is_multi_label:
            found, labels = batch_labels(self, y, n_rows, classes)
            columns, codes = [found], labels[:, None]
        else:
            columns, codes = class_columns(self, y, n_rows, multi_output=True)
        found = np.arange(len(columns)) if is_multi_label else columns[0]
        if resumes and listed(found) != listed(self.classes_):
            raise ValueError(
                f"The classes were {listed(self.classes_)}, but y has {listed(found)}."
            )
        self.classes_ = found
        self._label_dtype: Any = columns[0].dtype if is_multi_label else None
        if is_multi_label:
            return memberships(columns, codes), len(found), "logistic"
        return (codes, len(found), "softmax") if len(found) > 2 else (codes, 1, "logistic")

    def _codes(self, raw: Array) -> Array:
        return raw.argmax(axis=1)[:, None] if self.out_activation_ == "softmax" else raw > 0

    def _held_out_score(self, targets: Array, raw: Array, weights: Array) -> float:
        return float(np.average((self._codes(raw) == targets).all(axis=1), weights=weights))

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class; if `y` was multi-label, 1 for each label that is likely."""
        codes = self._codes(self._outputs(X))
        if self._label_dtype is not None:
            return codes.astype(self._label_dtype)
        return self.classes_.take(codes[:, 0], mode="clip")

    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, or of each label."""
        return self._probabilities(self._outputs(X), log=False)

    @blockwise
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithms of `predict_proba`, which stay finite where that rounds to 0."""
        return self._probabilities(self._outputs(X), log=True)

    def _probabilities(self, raw: Array, log: bool) -> Array:
        if self._label_dtype is not None:
            return np.asarray((special.log_expit if log else special.expit)(raw))
        if len(self.classes_) == 1:
            return np.full_like(raw, not log)
        with self._threads():
            return class_probabilities(raw, log).astype(raw.dtype, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class MLPRegressor(Regressor, LayeredModel):
    """Layers of units, trained on the squared error, or with `loss="poisson"` on that deviance.

    Scale the columns and the targets first. The other parameters are those of `MLPClassifier`.

    Examples
    --------
    >>> from fastclf.neural_network import MLPRegressor
    >>> X = [[-2], [-1], [0], [1], [2]]
    >>> MLPRegressor(solver="lbfgs", random_state=0).fit(X, [5, 2, 1, 2, 5]).predict(X).round(1)
    array([5., 2., 1., 2., 5.])
    """

    _rules: ClassVar[dict[str, Rule]] = RULES | {"loss": one_of("squared_error", "poisson")}

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @available_if(is_stochastic)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Run one more epoch, on these rows."""
        return self._fit(X, y, sample_weight, is_partial=True)

    def _targets(self, y: Any, n_rows: int, *_: Any) -> tuple[Array, int, str]:
        targets = regression_targets(self, y, n_rows, warns=True).reshape(n_rows, -1)
        if self.loss == "poisson" and targets.min() < 0:
            raise ValueError(f"loss='poisson' needs y >= 0, but it holds {targets.min()}.")
        return targets, targets.shape[1], "exp" if self.loss == "poisson" else "identity"

    def _means(self, raw: Array) -> Array:
        return np.exp(raw) if self.out_activation_ == "exp" else raw

    def _held_out_score(self, targets: Array, raw: Array, weights: Array) -> float:
        with np.errstate(over="ignore"):
            means = self._means(raw)
        if not np.isfinite(means).all():
            return np.nan
        return float(fastclf.metrics.r2_score(targets, means, sample_weight=weights))

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The network's outputs: a vector, if there is one."""
        means = self._means(self._outputs(X))
        return means[:, 0] if means.shape[1] == 1 else means
