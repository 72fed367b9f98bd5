"""Ordinary least squares."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.exceptions import ConvergenceWarning

from fastclf._boundary.chunks import is_chunked
from fastclf._boundary.features import require_fitted
from fastclf._boundary.parameters import Rule, number
from fastclf._boundary.weights import are_counts
from fastclf.linear_model._base import LinearRegressor
from fastclf.linear_model._squares import (
    SQUARES_RULES,
    Posed,
    pose,
    pose_chunks,
    regression_data,
    solving,
)
from fastclf.linear_model._summary import Summary, summary_of
from fastclf_kernels.regression.inference import least_squares_inference
from fastclf_kernels.regression.ordinary import Ordinary, in_safe_units, non_negative, ordinary
from fastclf_kernels.runtime import Array


class LinearRegression(MultiOutputMixin, LinearRegressor):
    """The coefficients of least squared error, whatever the columns' units.

    If columns are collinear, or outnumber the rows, the shortest such coefficients.

    Parameters
    ----------
    fit_intercept, positive : bool, default=True, False
        Whether there is an intercept, and whether no coefficient may be negative.
    tol : float, default=1e-6
        For sparse data with over 1,500 rows and columns, which is solved by iteration: it stops
        when about `tol ** 2` of the squared error is left to gain.
    copy_X : bool, default=True
        Without effect: `X` is never changed.
    n_jobs : int, default=None
        How many threads to use. None and -1 use every core that the process is granted.

    Attributes
    ----------
    coef_, intercept_
        With a row and a value for each output, if `y` has columns.
    rank_, singular_
        The rank and singular values of the centred, weighted `X`, unless `positive` or iteration
        was used.

    Examples
    --------
    >>> from fastclf.linear_model import LinearRegression
    >>> X = [[3e9, 0], [1e9, 1], [4e9, 1], [2e9, 0]]
    >>> LinearRegression().fit(X, [4, 7, 10, 3]).coef_.round(12).tolist()
    [1e-09, 5.0]
    """

    _rules: ClassVar[dict[str, Rule]] = SQUARES_RULES | {"tol": number(0)}

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows `X`, dense or sparse. `y` may have a column for each output."""
        with self._fitting():
            (problem, is_vector), units, y_units, has_counts = self._pose(X, y, sample_weight)
            with solving(problem):
                found = (
                    Ordinary(non_negative(problem, 0 * y_units))
                    if self.positive
                    else ordinary(problem, self.tol)
                )
                coef, intercepts = problem.stored_weights(found.coef)
                self._inference = least_squares_inference(
                    problem, found, has_counts, units, y_units
                )
            if (units != 1).any() or (y_units != 1).any():
                coef, intercepts = coef * units / y_units[:, None], intercepts / y_units
            self.coef_, intercepts = (coef[0], intercepts[0]) if is_vector else (coef, intercepts)
            self.intercept_ = intercepts if self.fit_intercept else 0.0
            for name in "rank_", "singular_":
                self.__dict__.pop(name, None)
            if found.singular is not None:
                self.rank_, self.singular_ = found.rank, found.singular * problem.total_weight**0.5
        if not found.is_converged:
            warnings.warn(
                "LinearRegression stopped short of tol. Try Ridge.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _pose(self, X: Any, y: Any, sample_weight: Any) -> tuple[Posed, Array, Array, bool]:
        """The problem, the factors on its features and targets, and whether weights count rows."""
        if is_chunked(X):
            posed = pose_chunks(self, X, y, sample_weight)
            units, y_units = map(np.ones, (posed.problem.n_features, posed.problem.n_outputs))
            return posed, units, y_units, are_counts(sample_weight)
        rows, targets, weights = regression_data(self, X, y, sample_weight)
        (rows, units), (targets, y_units) = map(in_safe_units, (rows, targets))
        return pose(self, rows, targets, weights), units, y_units, are_counts(weights)

    def summary(self, confidence: float = 0.95) -> Summary:
        """Standard errors, intervals, p-values and R², for independent errors of equal variance.

        Whole weights count repeated rows. Other weights are taken as the rows' precisions.

        Examples
        --------
        >>> from fastclf.linear_model import LinearRegression
        >>> print(LinearRegression().fit([[1], [2], [3], [4]], [2, 4, 5, 9]).summary())
                     estimate  std. error   statistic     p-value       0.025       0.975
        intercept        -0.5       1.162     -0.4303      0.7089      -5.499       4.499
        x0                2.2      0.4243       5.185     0.03524      0.3745       4.025
        R² 0.9308, adjusted 0.8962, from 4 rows
        """
        require_fitted(self)
        coef = np.atleast_2d(self.coef_)
        estimates = np.column_stack([coef, np.resize(self.intercept_, len(coef))])
        return summary_of(self, estimates, list(range(len(coef))), confidence)
