"""Linear classifiers that learn a row at a time."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.utils.metaestimators import available_if

from fastclf._blockwise import blockwise
from fastclf._boundary import class_weights, sample_weights, training_features
from fastclf._boundary.features import prediction_features
from fastclf._boundary.parameters import CLASS_WEIGHT, Rule, one_of
from fastclf._boundary.targets import batch_labels, class_columns
from fastclf.linear_model._base import LinearClassifier
from fastclf.linear_model._sgd_base import (
    CLASS_LOSSES,
    EPOCH_RULES,
    STEP_RULES,
    StochasticModel,
    held_out_rows,
)
from fastclf_kernels.linear.prediction import class_probabilities
from fastclf_kernels.runtime import Array, Matrix


class StochasticClassifier(LinearClassifier, StochasticModel):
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
            (self.classes_,), labels = class_columns(self, y, rows.shape[0], multi_output=False)
            self._begin(self._count_outputs(), coef_init, intercept_init)
            self._learn(rows, labels[:, 0], sample_weight, None)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run one more epoch, over these rows. The first call must list every class."""
        with self._fitting():
            self._refuse_early_stopping()
            if self.class_weight == "balanced":
                raise ValueError(
                    "One batch cannot tell what is 'balanced': give class_weight as a dict."
                )
            is_first = not hasattr(self, "_learners")
            rows = (training_features if is_first else prediction_features)(self, X)
            self.classes_, labels = batch_labels(self, y, rows.shape[0], classes)
            if is_first:
                self._begin(self._count_outputs(), *self._set_by_hand())
            self._learn(rows, labels, sample_weight, 1)
        return self

    def _count_outputs(self) -> int:
        if len(self.classes_) < 2:
            raise ValueError(
                f"{type(self).__name__} needs at least 2 classes, but there is one class."
            )
        return len(self.classes_) if len(self.classes_) > 2 else 1

    def _learn(self, X: Matrix, labels: Array, sample_weight: Any, n_epochs: int | None) -> None:
        given = sample_weights(sample_weight, len(labels))
        is_binary = len(self.classes_) == 2
        factors = class_weights(self.class_weight, self.classes_, labels, given)

        def output(k: int) -> tuple[Array, Array | None]:
            """One class against the rest. Only with two does the rest have a class weight."""
            is_own, weights = labels == k + is_binary, given
            if self.class_weight is not None:
                by_class = np.where(is_own, factors[k + is_binary], factors[0] if is_binary else 1)
                weights = by_class if given is None else given * by_class
            return np.array([-1.0, 1.0])[is_own.view(np.uint8)], weights

        def accuracy(y: Array, scores: Array, sample_weight: Array) -> float:
            return float(np.average((scores > 0) == (y > 0), weights=sample_weight))

        held_out = (
            (held_out_rows(self, StratifiedShuffleSplit, labels), accuracy)
            if self.early_stopping
            else None
        )
        self._train(X, output, held_out, n_epochs)


def _has_probabilities(model: Any) -> bool:
    if model.loss not in ("log_loss", "modified_huber"):
        raise AttributeError(
            f"loss={model.loss!r} gives no probabilities: use 'log_loss' or 'modified_huber'."
        )
    return True


class SGDClassifier(StochasticClassifier):
    """A linear classifier, fitted by stochastic gradient descent. Scale the columns first.

    With more than two classes, each is fitted against the rest, on a thread of its own.

    Parameters
    ----------
    loss : str, default="hinge"
        "hinge", "squared_hinge", "modified_huber", "log_loss", "perceptron", or any of
        `SGDRegressor`'s.
    penalty, alpha, l1_ratio : default="l2", 1e-4, 0.15
        "l2", "l1", "elasticnet" or None; its strength; and the elastic net's share of L1.
    learning_rate : str, default="optimal"
        At step t, "optimal" is about `1 / (alpha * t)`, "invscaling" `eta0 / t ** power_t`, and
        "constant" `eta0`. "adaptive" divides `eta0` by 5 where it would have stopped. "pa1" and
        "pa2" are the passive-aggressive rules, with `eta0` as their aggressiveness.
    max_iter, tol, n_iter_no_change : default=1000, 1e-3, 5
        It stops after `max_iter` epochs, or after so many in a row that gain less than `tol`.
    early_stopping, validation_fraction : default=False, 0.1
        Whether gains are in the score of this share of the rows, held out, and not in the
        objective.
    average : bool or int, default=False
        Whether the result is the mean over the steps, or from which step on.
    epsilon : float, default=0.1
        The width of the Huber and insensitive losses.
    fit_intercept, shuffle, warm_start, class_weight, random_state, verbose, n_jobs
        As in scikit-learn, but `verbose` shows a progress bar.

    Attributes
    ----------
    loss_curve_ : ndarray
        For each epoch, the mean of the loss plus the penalty, as each row met them. It is summed
        over the classes.
    coef_, intercept_, classes_, n_iter_, t_
        As in scikit-learn.

    Examples
    --------
    >>> from fastclf.linear_model import SGDClassifier
    >>> model = SGDClassifier(random_state=0)
    >>> model = model.partial_fit([[-1], [1]], ["a", "b"], classes=["a", "b"])
    >>> model.partial_fit([[2]], ["b"]).predict([[3]]).tolist(), len(model.loss_curve_)
    (['b'], 2)
    """

    _rules: ClassVar[dict[str, Rule]] = (
        EPOCH_RULES | STEP_RULES | {"loss": one_of(*CLASS_LOSSES), "class_weight": CLASS_WEIGHT}
    )

    def __init__(
        self,
        loss: str = "hinge",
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
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "optimal",
        eta0: float = 0.01,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        average: int = False,
    ) -> None:
        self._keep_parameters(locals())

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    @blockwise
    def predict_proba(self, X: ArrayLike) -> Array:
        """Each class's probability against the rest, scaled so that they sum to 1."""
        with np.errstate(under="ignore"):
            return np.asarray(np.exp(self.predict_log_proba(X)))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    @blockwise
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithms of `predict_proba`."""
        scores, dtype = self._scores(X)
        scores = scores * [-1, 1] if scores.shape[1] == 1 else scores
        with np.errstate(divide="ignore"):
            logs = log_expit(scores) if self.loss == "log_loss" else np.log1p(scores.clip(-1, 1))
        logs[np.isinf(logs).all(axis=1)] = 0  # no class claims the row
        return class_probabilities(logs, log=True).astype(dtype, copy=False)


class Perceptron(StochasticClassifier):
    """Adds each row that it gets wrong to its weights: see `SGDClassifier` for the parameters.

    To learn whether it could ever get every row right, use `linear_separability`.

    Examples
    --------
    >>> from fastclf.linear_model import Perceptron
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron(tol=None, max_iter=30).fit(X, [0, 0, 0, 1]).predict(X).tolist()
    [0, 0, 0, 1]
    """

    loss, learning_rate, epsilon, power_t, average = "perceptron", "constant", 0.1, 0.5, False
    _rules: ClassVar[dict[str, Rule]] = EPOCH_RULES | {"class_weight": CLASS_WEIGHT}

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())
