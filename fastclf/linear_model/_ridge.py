"""Least squares with an L2 penalty, for numbers and for classes."""

import warnings
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from fastclf._base import TwoStageFit
from fastclf._blockwise import blockwise
from fastclf._boundary import class_columns, sample_weights, training_features
from fastclf._boundary.chunks import is_chunked
from fastclf._boundary.parameters import (
    ARRAY,
    CLASS_WEIGHT,
    NONE,
    RANDOM_STATE,
    Rule,
    integer,
    number,
    one_of,
)
from fastclf._boundary.targets import memberships
from fastclf._boundary.weights import with_class_weights
from fastclf.linear_model._base import LinearClassifier
from fastclf.linear_model._squares import (
    SQUARES_RULES,
    Posed,
    SquaresRegressor,
    pose,
    pose_chunks,
    solving,
)
from fastclf_kernels.regression.ordinary import non_negative
from fastclf_kernels.regression.ridge import ridge
from fastclf_kernels.regression.squares import LeastSquares
from fastclf_kernels.runtime import Array

_RULES = SQUARES_RULES | {
    "alpha": number(0) | ARRAY,
    "max_iter": integer(1) | NONE,
    "tol": number(0),
    "solver": one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    "random_state": RANDOM_STATE,
}


def _solve(model: Any, problem: LeastSquares) -> Array:
    alphas = np.asarray(model.alpha, np.float64).ravel()
    n_outputs = problem.n_outputs
    if len(alphas) not in (1, n_outputs) or not (np.isfinite(alphas).all() and alphas.min() >= 0):
        raise ValueError(f"alpha must be a number >= 0, or one for each of {n_outputs} outputs.")
    alphas = np.resize(alphas, n_outputs) / problem.total_weight
    n_steps = 1
    is_converged = True
    with solving(problem):
        if model.positive:
            coef = non_negative(problem, alphas)
        else:
            coef, n_steps, is_converged = ridge(problem, alphas, model.tol, model.max_iter)
    if not is_converged:
        warnings.warn(
            f"Ridge stopped short of tol after {n_steps} steps: raise max_iter.",
            ConvergenceWarning,
            stacklevel=4,
        )
    usual = "lbfgs" if model.positive else "sparse_cg" if problem.is_sparse else "cholesky"
    model.solver_ = usual if model.solver == "auto" else model.solver
    model.n_iter_ = np.full(n_outputs, n_steps, np.int32)
    return coef


class Ridge(SquaresRegressor):
    """Least squares, with `alpha` times the squared length of the coefficients added.

    Parameters
    ----------
    alpha : float or array-like of shape (n_outputs,), default=1.0
        The strength of the penalty, which spares the intercept.
    max_iter, tol : int and float, default=None, 1e-4
        Only for sparse data with over 1,500 rows and columns. All else is solved directly.
    solver, random_state
        Any of scikit-learn's values. They all give the same fit, by our own route.

    The others are those of `LinearRegression`.

    Attributes
    ----------
    coef_, intercept_, n_iter_, solver_
        As in scikit-learn. A direct solution counts as one step.

    Examples
    --------
    >>> from fastclf.linear_model import Ridge
    >>> Ridge(alpha=2).fit([[-1], [1]], [0, 4]).coef_.round(9)
    array([1.])
    """

    _rules: ClassVar[dict[str, Rule]] = _RULES
    _late_parameters = frozenset({"alpha"})

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _digest(self, X: Any, y: Any, sample_weight: Any) -> Posed:
        if is_chunked(X):
            return pose_chunks(self, X, y, sample_weight)
        return super()._digest(X, y, sample_weight)

    def _conclude(self, posed: Posed) -> None:
        self._store(posed, _solve(self, posed.problem))


class RidgeClassifier(TwoStageFit, LinearClassifier):
    """`Ridge` on a target of 1 for each class and -1 for the rest. `y` may be multi-label.

    It has the parameters of `Ridge`, and `class_weight`.

    Examples
    --------
    >>> from fastclf.linear_model import RidgeClassifier
    >>> RidgeClassifier().fit([[0], [1], [5], [6]], list("aabb")).predict([[4]]).tolist()
    ['b']
    """

    _rules: ClassVar[dict[str, Rule]] = _RULES | {"class_weight": CLASS_WEIGHT}
    _late_parameters = frozenset({"alpha"})

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        class_weight: Any = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _digest(self, X: Any, y: Any, sample_weight: Any) -> Posed:
        X = training_features(self, X, finite=False)
        classes, labels = class_columns(self, y, X.shape[0], multi_output=True)
        weights = with_class_weights(
            self.class_weight, classes, labels, sample_weights(sample_weight, len(labels))
        )
        self._label_dtype = classes[0].dtype if len(classes) > 1 else None  # of a multi-label y
        if len(classes) == 1:
            self.classes_, count = classes[0], len(classes[0])
            is_member = labels == np.arange(count == 2, count)
        else:
            self.classes_ = np.arange(len(classes))
            is_member = memberships(classes, labels)
        return pose(self, X, 2.0 * is_member - 1, weights)

    def _conclude(self, posed: Posed) -> None:
        coef, intercepts = posed.problem.stored_weights(_solve(self, posed.problem))
        self.coef_ = coef[0] if len(coef) == 1 else coef
        self.intercept_ = intercepts if self.fit_intercept else 0.0

    @blockwise
    def predict(self, X: ArrayLike) -> Array:
        """The class with the highest score; if `y` was multi-label, 1 for each positive score."""
        scores, _ = self._scores(X)
        return (
            self._classes_of(scores)
            if self._label_dtype is None
            else (scores > 0).astype(self._label_dtype)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
