"""Lasso and elastic net that choose their own penalty."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter

from fastclf._boundary import sample_weights, training_features
from fastclf._boundary.parameters import ARRAY, CV, VERBOSE, Rule, integer, number
from fastclf._boundary.targets import regression_vector
from fastclf._progress import progress_bar
from fastclf.linear_model._lasso import DESCENT_RULES, SparseRegressor
from fastclf.linear_model._squares import pose, solving
from fastclf.model_selection._paths import split_arguments
from fastclf.model_selection._routing import router
from fastclf_kernels.regression.columns import Coordinates
from fastclf_kernels.regression.lasso import held_out_errors
from fastclf_kernels.regression.squares import LeastSquares
from fastclf_kernels.runtime import Array, map_items

_RULES = DESCENT_RULES | {
    "eps": number(0, ends="()"),
    "alphas": integer(1) | ARRAY,
    "cv": CV,
    "verbose": VERBOSE,
}
_LEAST_ALPHA = 1e-15


class PathRegressor(SparseRegressor):
    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Choose and fit. `params` may hold `groups`, or whatever metadata routing passes on."""
        with self._fitting():
            rows = training_features(self, X, finite=False)
            targets = regression_vector(self, y, rows.shape[0])
            weights = sample_weights(sample_weight, rows.shape[0])
            posed = pose(self, rows, targets, weights)
            ratios = np.ravel(self.l1_ratio).astype(np.float64)
            if not (len(ratios) and ratios.min() >= 0 and ratios.max() <= 1):
                raise ValueError(f"l1_ratio must lie between 0 and 1, not {self.l1_ratio}.")
            folds = list(
                check_cv(self.cv).split(rows, targets, **split_arguments(self, weights, params))
            )
            with solving(posed.problem):
                grids = self._grids(posed.problem, ratios)
                errors = self._errors(posed.problem, folds, ratios, grids)
            ratio, step = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
            self.alpha_, self.mse_path_ = grids[ratio, step], errors.squeeze()
            self.alphas_ = (
                grids if len(ratios) > 1 and isinstance(self.alphas, Integral) else grids[0]
            )
            if "l1_ratio" in self._rules:
                self.l1_ratio_ = ratios[ratio]
            self._descend(posed, float(self.alpha_), float(ratios[ratio]), None)
        return self

    def _grids(self, problem: LeastSquares, ratios: Array) -> Array:
        """For each ratio, falling alphas; by default from the least that leaves no coefficient."""
        if not isinstance(self.alphas, Integral):
            alphas = np.sort(np.asarray(self.alphas, np.float64))[::-1]
            if not (len(alphas) and np.isfinite(alphas).all() and alphas[-1] >= 0):
                raise ValueError(f"alphas must be numbers >= 0, not {self.alphas}.")
            return np.tile(alphas, (len(ratios), 1))
        if not ratios.all():
            raise ValueError("With l1_ratio=0 no alpha leaves no coefficient, so list the alphas.")
        cross = problem.form(Coordinates).cross
        strongest = (cross if self.positive else abs(cross)).max()
        if strongest <= 0:
            return np.full((len(ratios), self.alphas), _LEAST_ALPHA)
        return np.geomspace(strongest / ratios, self.eps * strongest / ratios, self.alphas, axis=1)

    def _errors(
        self, problem: LeastSquares, folds: list[Any], ratios: Array, grids: Array
    ) -> Array:
        """The held-out mean squared errors, by ratio, alpha and fold."""
        paths = [
            [self._penalty(alpha, ratio) for alpha in grid]
            for ratio, grid in zip(ratios, grids, strict=True)
        ]

        def judge(fold: tuple[Array, Array]) -> tuple[Array, list[Any]]:
            found = held_out_errors(problem, *fold, paths, float(self.tol), int(self.max_iter))
            advance()
            return found

        if not folds:
            raise ValueError("cv gave no splits. If it is a generator, it may have been used up.")
        problem.weights()
        with progress_bar(type(self).__name__, len(folds), self.verbose) as advance:
            found = map_items(judge, folds, min(problem.X.size * problem.n_features / 20, 5e7))
        errors, reports = zip(*found, strict=True)
        self._report([one for fold in reports for one in fold])
        return np.stack(errors, axis=2)

    def get_metadata_routing(self) -> MetadataRouter:
        """Where further arguments go, with scikit-learn's metadata routing on."""
        return router(self, None, self.cv, None).add_self_request(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


class ElasticNetCV(PathRegressor):
    """`ElasticNet`, with the penalty whose held-out squared error is least.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        The shares of L1 to try.
    alphas, eps : int or array-like, and float, default=100, 1e-3
        The strengths to try; or how many, from the least that leaves no coefficient down to `eps`
        times that.
    cv : int, splitter, iterable or None, default=None
        The folds. None is 5.
    verbose : int, default=0
        Whether to show a progress bar.

    The others are those of `ElasticNet`.

    Attributes
    ----------
    alpha_, l1_ratio_, alphas_, mse_path_
        The choice, the strengths that were tried, and the errors by ratio, strength and fold.
    coef_, intercept_, n_iter_, dual_gap_
        Of the fit to every row.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from fastclf.linear_model import ElasticNetCV
    >>> float(ElasticNetCV(l1_ratio=[0.1, 1]).fit(*load_diabetes(return_X_y=True)).l1_ratio_)
    1.0
    """

    _rules: ClassVar[dict[str, Rule]] = _RULES | {"l1_ratio": number(0, 1, "[]") | ARRAY}

    def __init__(
        self,
        *,
        l1_ratio: ArrayLike = 0.5,
        eps: float = 1e-3,
        alphas: ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._keep_parameters(locals())


class LassoCV(PathRegressor):
    """`Lasso`, with the `alpha` whose held-out squared error is least: see `ElasticNetCV`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from fastclf.linear_model import LassoCV
    >>> LassoCV().fit(*load_diabetes(return_X_y=True)).mse_path_.shape
    (100, 5)
    """

    l1_ratio = 1.0
    _rules: ClassVar[dict[str, Rule]] = _RULES

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._keep_parameters(locals())
