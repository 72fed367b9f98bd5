"""Ridge regression that chooses its own penalty."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.metadata_routing import MetadataRouter

from fastclf._boundary.parameters import (
    ARRAY,
    BOOLEAN,
    CV,
    N_JOBS,
    NONE,
    SCORING,
    Rule,
    number,
    one_of,
)
from fastclf.linear_model._ridge import Ridge
from fastclf.linear_model._squares import Posed, SquaresRegressor, pose, regression_data, solving
from fastclf.metrics import get_scorer
from fastclf.model_selection._paths import path_scores, score_arguments
from fastclf.model_selection._routing import is_routing_on, router
from fastclf.model_selection._scoring import SOLE, Scorecard
from fastclf_kernels.regression.ridge import left_out_errors, ridge
from fastclf_kernels.runtime import Array


class RidgeCV(SquaresRegressor):
    """`Ridge`, with the `alpha` that predicts held-out rows best.

    By default each row is held out in turn, which a formula does at the cost of about one fit.

    Parameters
    ----------
    alphas : array-like, default=(0.1, 1.0, 10.0)
        The penalties to try. The first of equals wins.
    scoring : str, callable or None, default=None
        By default the negated mean squared error, or R² with `cv`.
    cv : int, splitter, iterable or None, default=None
        Folds to use in place of single rows.
    store_cv_results, alpha_per_target : bool, default=False
        Without `cv`: whether to keep `cv_results_`, and whether each output chooses for itself.
    gcv_mode : {"auto", "svd", "eigen"} or None, default=None
        They all give the same result, by our own route.
    fit_intercept, n_jobs
        As for `Ridge`.

    Attributes
    ----------
    alpha_, best_score_, coef_, intercept_
        The choice, its score, and the fit to every row.
    cv_results_ : ndarray of shape (n_rows, n_alphas) or (n_rows, n_outputs, n_alphas)
        The weighted squared errors of the held-out rows; with `scoring`, their predictions.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from fastclf.linear_model import RidgeCV
    >>> RidgeCV([0.001, 0.01, 0.1, 1]).fit(*load_diabetes(return_X_y=True)).alpha_
    0.01
    """

    verbose = 0
    _rules: ClassVar[dict[str, Rule]] = {
        "alphas": ARRAY | number(0, ends="()"),
        "fit_intercept": BOOLEAN,
        "scoring": SCORING,
        "cv": CV,
        "gcv_mode": one_of("auto", "svd", "eigen") | NONE,
        "store_cv_results": BOOLEAN,
        "alpha_per_target": BOOLEAN,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Choose and fit. `params` may hold `groups`, or whatever metadata routing passes on."""
        with self._fitting():
            self.__dict__.pop("cv_results_", None)
            alphas = np.ravel(self.alphas).astype(np.float64)
            if not (
                len(alphas)
                and np.isfinite(alphas).all()
                and alphas.min() >= 0
                and (alphas.min() or self.cv is not None)
            ):
                raise ValueError("alphas must be positive numbers. With cv, they may be 0.")
            rows, targets, weights = regression_data(self, X, y, sample_weight)
            posed = pose(self, rows, targets, weights)
            if self.cv is None:
                scores = self._left_out_scores(posed, alphas, weights, params)
            elif self.store_cv_results or self.alpha_per_target:
                raise ValueError("store_cv_results and alpha_per_target need cv=None.")
            else:
                model = Ridge(fit_intercept=self.fit_intercept)
                settings = [{"alpha": a} for a in alphas.tolist()]
                scores = path_scores(self, model, settings, rows, targets, weights, params, None)[
                    0
                ].mean(axis=1)
            if np.isnan(scores).all(axis=0).any():
                raise ValueError("Every alpha scores NaN, as it does on 1 sample.")
            chosen = alphas[np.nanargmax(scores, axis=0)]
            best = np.nanmax(scores, axis=0)
            self.alpha_: Any = chosen if chosen.ndim else float(chosen)
            self.best_score_: Any = best if chosen.ndim else float(best)
            penalties = np.resize(chosen, posed.problem.Y.shape[1]) / posed.problem.total_weight
            with solving(posed.problem):
                self._store(posed, ridge(posed.problem, penalties, 1e-8, None)[0])
        return self

    def _left_out_scores(
        self, posed: Posed, alphas: Array, weights: Array | None, params: dict[str, Any]
    ) -> Array:
        """By alpha, and by output too if each chooses for itself."""
        problem = posed.problem
        arguments = score_arguments(self, weights, params)
        with solving(problem), np.errstate(invalid="ignore", divide="ignore"):
            errors = left_out_errors(problem, alphas / problem.total_weight)
        is_apart = self.alpha_per_target and problem.Y.shape[1] > 1
        if self.scoring is None:
            results = np.square(errors, out=errors) * (1 if weights is None else weights[:, None])
            scores = -results.mean(axis=1 if is_apart else (1, 2))
        else:
            results = problem.Y - errors
            scorer = Scorecard(self, self.scoring).scorers[SOLE]
            parts = (
                range(problem.Y.shape[1]) if is_apart else [0 if posed.is_vector else slice(None)]
            )
            scores = np.array(
                [
                    [scorer(_Echo(), one[:, k], problem.Y[:, k], **arguments) for k in parts]
                    for one in results
                ]
            )
            scores = scores if is_apart else scores[:, 0]
        if self.store_cv_results:
            self.cv_results_ = results[..., 0].T if posed.is_vector else results.transpose(1, 2, 0)
        return np.asarray(scores)

    @property
    def _scoring(self) -> Any:
        if self.scoring is None and is_routing_on():  # the user has no scorer to make a request on
            return get_scorer("r2").set_score_request(sample_weight=True)
        return self.scoring or "r2"

    def get_metadata_routing(self) -> MetadataRouter:
        """Where further arguments go, with scikit-learn's metadata routing on."""
        return router(self, None, self.cv, Scorecard(self, self._scoring)).add_self_request(self)


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def predict(self, predictions: Array) -> Array:
        return predictions
