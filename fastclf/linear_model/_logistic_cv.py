"""Logistic regression that chooses its own penalty."""

import math
import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRouter, process_routing

from fastclf._boundary.parameters import BOOLEAN, CV, NONE, SCORING, Rule, integer, number, one_of
from fastclf._boundary.samples import labelled_rows
from fastclf.linear_model._base import LogisticClassifier
from fastclf.linear_model._logistic import UNSET, LogisticRegression, solver_name
from fastclf.metrics import get_scorer
from fastclf.model_selection._paths import path_scores
from fastclf.model_selection._routing import is_routing_on, router, scorer_key
from fastclf.model_selection._scoring import SOLE, Scorecard
from fastclf_kernels.runtime import Array

_SHARED = [
    *("fit_intercept", "dual", "solver", "tol", "max_iter", "class_weight", "intercept_scaling"),
    "random_state",
]
_UNSEEN_INTERCEPT = math.log(1e-15)  # of a class that a fold's training rows lack


def _list_of(rule: Rule) -> Rule:
    def accepts(values: Any) -> bool:
        return np.ndim(values) == 1 and len(values) > 0 and all(map(rule.accepts, values))

    return Rule(accepts, f"a list in which each is {rule.wording}")


class LogisticRegressionCV(LogisticClassifier):
    """`LogisticRegression`, with the `alpha` and `l1_ratio` that cross-validate best.

    In each fold, a fit starts from that for the next larger `alpha`, unless the penalty is pure L1.

    Parameters
    ----------
    alphas : int or list of floats, default=10
        The values to try, or how many to space evenly in the logarithm from 1e4 to 1e-4.
    Cs : int or list of floats, default=10
        The same, as `1 / alphas`. Change only one of the two.
    l1_ratios : list of floats or None, default=(0.0,)
        The values of `l1_ratio` to try. With None too, the penalty is L2.
    cv, verbose
        See `cross_validate`.
    penalty : {"l2", "l1", "elasticnet"}, default="deprecated"
        Another way to choose the penalty. "elasticnet" needs `l1_ratios`.
    scoring : str or callable, default="warn"
        The metric, which `score` uses too. By default, and with None, it is accuracy.
    refit : bool, default=True
        Whether to fit the best values to all the rows, or else to average each fold's best model.
    use_legacy_attributes : bool, default=False
        Whether attributes have the shapes that are given second below.
    fit_intercept, dual, solver, tol, max_iter, class_weight, n_jobs, intercept_scaling
        See `LogisticRegression`.
    random_state
        Has no effect.

    Attributes
    ----------
    alphas_, Cs_, l1_ratios_ : ndarray
        The values that were tried.
    alpha_, C_, l1_ratio_ : float; or an array that repeats it for each row of `coef_`
        Those that were chosen. A tie goes to the first.
    scores_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas)
        Or a dict from classes to shape (n_folds, n_alphas, n_l1_ratios).
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas, len(coef_), n_terms)
        Or a dict from classes to shape (n_folds, n_alphas, n_l1_ratios, n_terms). The intercept
        is last.
    n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas)
        Or of shape (1, n_folds, n_alphas, n_l1_ratios). Each second form lacks the axis of
        `l1_ratios` if that is None.
    classes_, coef_, intercept_, solver_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.linear_model import LogisticRegressionCV
    >>> model = LogisticRegressionCV(alphas=[1000, 0.1])
    >>> model.fit(*load_iris(return_X_y=True)).alpha_
    0.1
    """

    C_: Any
    alpha_: Any
    l1_ratios: Any
    use_legacy_attributes: bool | str
    _rules: ClassVar[dict[str, Rule]] = {
        **{name: LogisticRegression._rules[name] for name in (*_SHARED, "n_jobs", "verbose")},
        "alphas": integer(1) | _list_of(number(0)),
        "Cs": integer(1) | _list_of(number(0, ends="(]")) | UNSET,
        "l1_ratios": NONE | _list_of(number(0, 1, "[]")),
        "cv": CV,
        "penalty": one_of("l1", "l2", "elasticnet", "deprecated"),
        "scoring": SCORING,
        "refit": BOOLEAN,
        "use_legacy_attributes": BOOLEAN | UNSET,
    }

    def __init__(
        self,
        *,
        alphas: Any = 10,
        Cs: Any = 10,
        l1_ratios: Any = (0.0,),
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = "warn",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Try every penalty on every fold, and keep the best. `groups` goes to the splitter."""
        with self._fitting():
            data, self.classes_ = labelled_rows(self, X, y, sample_weight)
            ratios = self._ratios()
            name, grid = self._grid()
            self.alphas_, self.Cs_ = _both_ways(name, grid)
            self.solver_ = solver_name(self.solver, max(ratios), data.shape)
            settings = [{name: one, "l1_ratio": ratio} for one in grid.tolist() for ratio in ratios]
            model = LogisticRegression(**{name: getattr(self, name) for name in _SHARED})
            labels, weights = self.classes_[data.groups], data.weights
            scores, fits = path_scores(
                self, model, settings, data.X, labels, weights, params, _essentials
            )

            paths = np.array([[self._all_classes(*fit[:3]) for fit in row] for row in fits])
            if self.refit:
                winners = np.nanargmax(scores.mean(axis=1), keepdims=True)
                model.set_params(**settings[winners[0]]).fit(data.X, labels, weights)
                self.coef_, self.intercept_ = model.coef_, model.intercept_
            else:
                winners = np.nan_to_num(scores, nan=-np.inf).argmax(axis=0)
                mean = paths[winners, np.arange(len(winners))].mean(axis=0)
                self.coef_ = mean[:, :-1].copy()
                self.intercept_ = mean[:, -1].copy()
            strength, ratio = np.mean([[*settings[at].values()] for at in winners], axis=0)
            chosen = np.array([*_both_ways(name, strength), ratio])
            n_iter = np.array([[fit[3] for fit in row] for row in fits], np.int32)
            self._publish(
                ratios, chosen, scores, paths if self.fit_intercept else paths[..., :-1], n_iter
            )
        return self

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> float:
        """The value of `scoring` on some rows."""
        params |= {} if sample_weight is None else {"sample_weight": sample_weight}
        if is_routing_on():
            params = process_routing(self, "score", **params)[scorer_key(SOLE)]["score"]
        return float(get_scorer(self._scoring)(self, X, y, **params))

    def get_metadata_routing(self) -> MetadataRouter:
        """Where further arguments go, with scikit-learn's metadata routing on."""
        return router(self, None, self.cv, Scorecard(self, self._scoring)).add_self_request(self)

    @property
    def _scoring(self) -> Any:
        return "accuracy" if self.scoring in (None, "warn") else self.scoring

    @property
    def _has_ratios(self) -> bool:
        return np.ndim(self.l1_ratios) == 1

    def _grid(self) -> tuple[str, Array]:
        """The parameter of `LogisticRegression` that was given, and its values."""
        has_alphas, has_Cs = (
            np.ndim(given) > 0 or given not in (10, "deprecated")
            for given in (self.alphas, self.Cs)
        )
        if has_alphas and has_Cs:
            raise ValueError("Set alphas or Cs, not both.")
        name, given = ("C", self.Cs) if has_Cs else ("alpha", self.alphas)
        if isinstance(given, Integral):
            return name, np.logspace(-4, 4, int(given)) ** (1 if has_Cs else -1)
        return name, np.array(given, float)

    def _upgrade(self, version: int) -> None:
        if version < 2:
            self.alphas, self.use_legacy_attributes = 10, bool(self.use_legacy_attributes)
            self.l1_ratios = None if isinstance(self.l1_ratios, str) else self.l1_ratios
            if self.__sklearn_is_fitted__():
                self.alphas_, self.alpha_, self.solver_ = 1 / self.Cs_, 1 / self.C_, self.solver

    def _ratios(self) -> list[float]:
        given = [float(ratio) for ratio in self.l1_ratios] if self._has_ratios else [0.0]
        is_default = isinstance(self.l1_ratios, tuple) and given == [0.0]
        if self.penalty == "elasticnet" and (is_default or not self._has_ratios):
            raise ValueError("penalty='elasticnet' needs a list of l1_ratios.")
        ratios = {"l1": [1.0], "l2": [0.0]}.get(self.penalty, given)
        if given not in ([0.0], ratios):
            warnings.warn(f"penalty={self.penalty!r} overrides l1_ratios={given}.", stacklevel=3)
        return ratios

    def _all_classes(self, classes: Array, coef: Array, intercept: Array) -> Array:
        """A fold's weights and intercepts, with a row for each class, though it may lack some."""
        terms = np.column_stack([coef, intercept])
        if len(classes) == len(self.classes_):
            return terms
        spread = np.zeros((len(self.classes_), terms.shape[1]))
        spread[:, -1] = _UNSEEN_INTERCEPT
        spread[self.classes_.searchsorted(classes)] = terms * (
            [[-0.5], [0.5]] if len(terms) == 1 else 1
        )
        return spread

    def _publish(
        self, ratios: list[float], chosen: Array, scores: Array, paths: Array, n_iter: Array
    ) -> None:
        """The tables come with an axis of settings, and then one of folds."""

        is_legacy = self.use_legacy_attributes not in (False, "deprecated")

        def by_fold(table: Array) -> Array:
            grid = np.moveaxis(table.reshape(len(self.Cs_), len(ratios), *table.shape[1:]), 2, 0)
            if not is_legacy:
                return grid.swapaxes(1, 2)
            return grid if self._has_ratios else grid[:, :, 0]

        alpha, C, ratio = chosen.tolist()
        self.l1_ratios_ = np.array(ratios if self._has_ratios else [None])
        results: tuple[Any, ...] = C, ratio, by_fold(scores), by_fold(paths), by_fold(n_iter)
        self.alpha_ = np.full(len(self.coef_), alpha) if is_legacy else alpha
        if is_legacy:
            classes = self.classes_[-len(self.coef_) :]
            results = (
                np.full(len(classes), C),
                np.full(len(classes), ratio if self._has_ratios or not self.refit else None),
                dict.fromkeys(classes, results[2]),
                dict(zip(classes, np.moveaxis(results[3], -2, 0), strict=True)),
                results[4][None],
            )
        self.C_, self.l1_ratio_, self.scores_, self.coefs_paths_, self.n_iter_ = results


@np.errstate(divide="ignore")
def _both_ways(name: str, values: Any) -> tuple[Any, Any]:
    """As alpha, and as C."""
    return (values, 1 / values) if name == "alpha" else (1 / values, values)


def _essentials(fitted: Any) -> tuple[Array, Array, Array, int]:
    model = fitted.model
    return model.classes_, model.coef_, model.intercept_, model.n_iter_[0]
