"""Linear support vector machines, with liblinear's objectives."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fastclf._boundary import class_weights, training_features
from fastclf._boundary.parameters import (
    BOOLEAN,
    CLASS_WEIGHT,
    N_JOBS,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    number,
    one_of,
)
from fastclf._boundary.samples import labelled_rows
from fastclf._boundary.targets import regression_vector, require_two_classes
from fastclf._boundary.weights import weights_or_ones
from fastclf._progress import progress_bar
from fastclf.linear_model._base import LinearClassifier, LinearModel, LinearRegressor
from fastclf_kernels.linear.margin_loss import Margin
from fastclf_kernels.linear.margins import Hyperplanes, MarginProblems
from fastclf_kernels.linear.problem import Settings
from fastclf_kernels.runtime import Matrix, serial_blas
from fastclf_kernels.samples import class_sizes

_RULES = {
    "dual": BOOLEAN | one_of("auto"),
    "tol": number(0, ends="()"),
    "C": number(0, ends="()"),
    "fit_intercept": BOOLEAN,
    "intercept_scaling": number(0, ends="()"),
    "verbose": VERBOSE,
    "random_state": RANDOM_STATE,
    "max_iter": integer(0),
    "n_jobs": N_JOBS,
}


class _LinearMachine(LinearModel):
    @contextlib.contextmanager
    def _problems(self, X: Matrix, l1_ratio: float) -> Iterator[MarginProblems]:
        settings = Settings(
            float(self.C),
            l1_ratio,
            bool(self.fit_intercept),
            float(self.intercept_scaling),
            float(self.tol),
            int(self.max_iter),
        )
        with serial_blas(), progress_bar(type(self).__name__, None, self.verbose) as advance:
            yield MarginProblems(X, settings, advance)

    def _margin(self, epsilon: float) -> Margin:
        is_squared = self.loss.startswith("squared")
        return Margin(epsilon, 0.5, math.inf) if is_squared else Margin(epsilon, 0.0, 1.0)

    def _store(self, found: list[Hyperplanes]) -> None:
        coefs, intercepts, counts, are_converged = zip(*found, strict=True)
        self.coef_, self.n_iter_ = np.vstack(coefs), max(counts)
        self.intercept_ = np.concatenate(intercepts) if self.fit_intercept else 0.0
        if not all(are_converged):
            message = f"{type(self).__name__} failed to converge in {self.n_iter_} iterations. "
            warnings.warn(
                message + "Scale the columns, or raise max_iter.", ConvergenceWarning, stacklevel=3
            )


class LinearSVC(LinearClassifier, _LinearMachine):
    """The widest margin between each class and the rest, for many rows or many columns.

    It minimises `C * summed loss + |coef|₂² / 2`, or the same with `|coef|₁`.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The amount by which a row falls short of the margin, squared or not.
    C : float, default=1.0
        The weight of the loss against the penalty.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        The second fits all classes at once, always with the hinge loss and the L2 penalty.
    fit_intercept, intercept_scaling : bool and float, default=True, 1
        The intercept is the coefficient of a constant column of this size, so it is penalised too.
    class_weight : dict or "balanced", default=None
        With more than two classes, a class's factor counts only in its own machine.
    tol, max_iter, verbose, n_jobs
        As for `LogisticRegression`.
    dual, random_state
        Without effect: the solver is chosen from the data, and always gives the same answer.

    Attributes
    ----------
    coef_, intercept_, classes_, n_iter_
        As in scikit-learn.

    Examples
    --------
    >>> from fastclf.svm import LinearSVC
    >>> LinearSVC(loss="hinge").fit([[-2], [2]], ["no", "yes"]).coef_.round(6)
    array([[0.5]])
    """

    _rules: ClassVar[dict[str, Rule]] = _RULES | {
        "penalty": one_of("l1", "l2"),
        "loss": one_of("hinge", "squared_hinge"),
        "multi_class": one_of("ovr", "crammer_singer"),
        "class_weight": CLASS_WEIGHT,
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows `X`, dense or sparse, and their classes `y`."""
        with self._fitting():
            is_joint = self.multi_class == "crammer_singer"
            is_lasso = self.penalty == "l1" and not is_joint
            if is_lasso and self.loss == "hinge":
                raise ValueError("penalty='l1' needs loss='squared_hinge'.")
            data, self.classes_ = labelled_rows(self, X, y, sample_weight)
            labels, n_classes = np.asarray(data.groups), data.n_groups
            factors = class_weights(self.class_weight, self.classes_, labels, data.weights)
            given = weights_or_ones(data.weights, len(labels))
            require_two_classes(self, self.classes_, factors * class_sizes(data))
            with self._problems(data.X, float(is_lasso)) as problems:
                if is_joint:
                    found = [problems.fit_jointly(labels, n_classes, given * factors[labels])]
                else:
                    found = problems.fit_classes(labels, given, factors, self._margin(0.0))
            self._store(found)
        return self


class LinearSVR(LinearRegressor, _LinearMachine):
    """A linear function that pays only for errors beyond `epsilon`.

    Those count as they are with `loss="epsilon_insensitive"`, or else squared. The other parameters
    are those of `LinearSVC`.

    Examples
    --------
    >>> from fastclf.svm import LinearSVR
    >>> LinearSVR(C=9).fit([[-1], [0], [1], [2], [3]], [-2, 0, 2, 99, 6]).coef_.round(6)
    array([2.])
    """

    _rules: ClassVar[dict[str, Rule]] = _RULES | {
        "epsilon": number(0),
        "loss": one_of("epsilon_insensitive", "squared_epsilon_insensitive"),
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows `X`, dense or sparse, and their targets `y`."""
        with self._fitting():
            rows = training_features(self, X)
            targets = regression_vector(self, y, rows.shape[0]).astype(np.float64)
            weights = weights_or_ones(sample_weight, len(targets))
            with self._problems(rows, 0.0) as problems:
                margin = self._margin(float(self.epsilon))
                self._store([problems.fit(targets, 0 * targets, weights, margin)])
            self.coef_ = self.coef_[0]
        return self
