"""Least squares with an L1 penalty, alone or with an L2 penalty."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metadata_routing import UNUSED

from fastclf._base import sparse_output
from fastclf._boundary.features import require_fitted
from fastclf._boundary.parameters import BOOLEAN, RANDOM_STATE, Rule, integer, number, one_of
from fastclf.linear_model._squares import SQUARES_RULES, Posed, SquaresRegressor, solving
from fastclf_kernels.regression.columns import Coordinates
from fastclf_kernels.regression.lasso import Descent, NetPenalty, Progress
from fastclf_kernels.regression.ordinary import Ordinary, non_negative, ordinary
from fastclf_kernels.runtime import Array, map_items

DESCENT_RULES = SQUARES_RULES | {
    "precompute": BOOLEAN | one_of("auto") | Rule(lambda value: np.ndim(value) == 2, "a matrix"),
    "max_iter": integer(1),
    "tol": number(0),
    "random_state": RANDOM_STATE,
    "selection": one_of("cyclic", "random"),
}


class SparseRegressor(SquaresRegressor):
    def _penalty(self, alpha: float, l1_ratio: float) -> NetPenalty:
        return NetPenalty(
            float(alpha * l1_ratio),
            float(alpha * (1 - l1_ratio)),
            0.0 if self.positive else -np.inf,
        )

    def _descend(self, posed: Posed, alpha: float, l1_ratio: float, starts: Array | None) -> None:
        problem, penalty = posed.problem, self._penalty(alpha, l1_ratio)
        n_outputs = problem.Y.shape[1]

        def fit(output: int) -> tuple[Array, Progress]:
            descent = Descent(coordinates, output, None if starts is None else starts[output])
            progress = descent.fit(penalty, float(self.tol), int(self.max_iter), polishes=True)
            return descent.coef, progress

        with solving(problem):
            if alpha == 0:
                plain = (
                    Ordinary(non_negative(problem, np.zeros(n_outputs)))
                    if self.positive
                    else ordinary(problem, 1e-8)
                )
                gap = 0.0 if plain.is_converged else np.inf
                coef = plain.coef
                reports = [Progress(1, gap, plain.is_converged)] * n_outputs
            else:
                coordinates = problem.form(Coordinates)
                found = map_items(fit, range(n_outputs), 30.0 * problem.n_features**2)
                coef = np.column_stack([column for column, _ in found])
                reports = [report for _, report in found]
            self._store(posed, coef)
        counts = [one.n_sweeps for one in reports]
        gaps = np.array([one.gap for one in reports])
        self.n_iter_: Any = counts[0] if n_outputs == 1 else counts
        self.dual_gap_: Any = gaps[0] if n_outputs == 1 else gaps
        self._report(reports)

    def _report(self, reports: list[Progress]) -> None:
        if gaps := [one.gap for one in reports if not one.is_converged]:
            message = (
                f"{type(self).__name__} did not converge in max_iter={self.max_iter} sweeps. "
                f"Its objective may be up to {max(gaps):.3g} too high."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=5)

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a CSR matrix."""
        require_fitted(self)
        return sparse_output(np.atleast_2d(self.coef_))


class ElasticNet(SparseRegressor):
    """Half the mean squared error, plus `alpha * (l1_ratio * |w| + (1 - l1_ratio) * w² / 2)`.

    Parameters
    ----------
    alpha, l1_ratio : float, default=1.0, 0.5
        The strength of the penalty, and the share of it that is L1.
    max_iter, tol : int and float, default=1000, 1e-4
        The most sweeps; and the duality gap at which they stop, as a share of the variance of `y`.
        With up to 100 coefficients in use, the fit is then made exact.
    warm_start : bool, default=False
        Whether `fit` starts from the last `coef_`.
    precompute, selection, random_state
        Any of scikit-learn's values. They all give the same fit, by our own route.

    The others are those of `LinearRegression`.

    Attributes
    ----------
    coef_, sparse_coef_, intercept_, n_iter_, dual_gap_
        As in scikit-learn.

    Examples
    --------
    >>> from fastclf.linear_model import ElasticNet
    >>> ElasticNet(alpha=2).fit([[-1], [1]], [0, 6]).coef_.round(9)
    array([1.])
    """

    _rules: ClassVar[dict[str, Rule]] = DESCENT_RULES | {
        "alpha": number(0),
        "l1_ratio": number(0, 1, "[]"),
        "warm_start": BOOLEAN,
    }
    _late_parameters = frozenset({"alpha", "l1_ratio"})

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    __metadata_request__fit: ClassVar[dict[str, str]] = {"check_input": UNUSED}

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Fit to the rows `X`, dense or sparse. They are checked whatever `check_input` says."""
        return super().fit(X, y, sample_weight)

    def _conclude(self, posed: Posed) -> None:
        starts, shape = None, (posed.problem.Y.shape[1], posed.problem.n_features)
        if self.warm_start and self.__sklearn_is_fitted__():
            starts = np.atleast_2d(np.asarray(self.coef_, np.float64))
            if starts.shape != shape or not np.isfinite(starts).all():
                raise ValueError(
                    f"warm_start needs a finite coef_ of shape {shape}, not {starts.shape}."
                )
        self._descend(posed, self.alpha, self.l1_ratio, starts)


class Lasso(ElasticNet):
    """Half the mean squared error, plus `alpha * |w|`: an `ElasticNet` whose penalty is all L1.

    Examples
    --------
    >>> from fastclf.linear_model import Lasso
    >>> Lasso(alpha=0.5).fit([[-1, 0.1], [1, -0.1]], [0, 6]).coef_.round(9)
    array([2.5, 0. ])
    """

    l1_ratio = 1.0
    _rules: ClassVar[dict[str, Rule]] = DESCENT_RULES | {"alpha": number(0), "warm_start": BOOLEAN}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())
