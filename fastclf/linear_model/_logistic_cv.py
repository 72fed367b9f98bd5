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
from fastclf.linear_model._logistic import LogisticRegression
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
    """`LogisticRegression`, with the `C` and `l1_ratio` that cross-validate best.

    In each fold, a fit starts from that for the next smaller `C`, unless the penalty is pure L1.

    Parameters
    ----------
    Cs : int or list of floats, default=10
        The values to try, or how many to space evenly in the logarithm from 1e-4 to 1e4.
    l1_ratios : list of floats, default="warn"
        The values of `l1_ratio` to try. By default, and with None, the penalty is L2.
    cv, verbose
        See `cross_validate`.
    penalty : {"l2", "l1", "elasticnet"}, default="deprecated"
        Another way to choose the penalty. "elasticnet" needs `l1_ratios`.
    scoring : str or callable, default="warn"
        The metric, which `score` uses too. By default, and with None, it is accuracy.
    refit : bool, default=True
        Whether to fit the best values to all the rows, or else to average each fold's best model.
    use_legacy_attributes : bool, default="warn"
        Unless it is False, attributes have scikit-learn 1.9's default shapes, given second below.
    fit_intercept, dual, solver, tol, max_iter, class_weight, n_jobs, intercept_scaling
        See `LogisticRegression`.
    random_state
        Has no effect.

    Attributes
    ----------
    Cs_, l1_ratios_ : ndarray
        The values that were tried.
    C_, l1_ratio_ : float; or an array that repeats it for each row of `coef_`
        Those that were chosen. A tie goes to the first.
    scores_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
        Or a dict from classes to shape (n_folds, n_Cs, n_l1_ratios).
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs, len(coef_), n_terms)
        Or a dict from classes to shape (n_folds, n_Cs, n_l1_ratios, n_terms). The intercept is
        last.
    n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
        Or of shape (1, n_folds, n_Cs, n_l1_ratios). Each second form lacks the axis of `l1_ratios`
        if there are none.
    classes_, coef_, intercept_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastclf.linear_model import LogisticRegressionCV
    >>> model = LogisticRegressionCV(Cs=[1e-3, 10], use_legacy_attributes=False)
    >>> model.fit(*load_iris(return_X_y=True)).C_
    10.0
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **{name: LogisticRegression._rules[name] for name in (*_SHARED, "n_jobs", "verbose")},
        "Cs": integer(1) | _list_of(LogisticRegression._rules["C"]),
        "l1_ratios": one_of("warn") | NONE | _list_of(number(0, 1, "[]")),
        "cv": CV,
        "penalty": one_of("l1", "l2", "elasticnet", "deprecated"),
        "scoring": SCORING,
        "refit": BOOLEAN,
        "use_legacy_attributes": BOOLEAN | one_of("warn"),
    }

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = "warn",
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = "warn",
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool | str = "warn",
    ) -> None:
        self._keep_parameters(locals())

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Try every penalty on every fold, and keep the best. `groups` goes to the splitter."""
        with self._fitting():
            data, self.classes_ = labelled_rows(self, X, y, sample_weight)
            ratios = self._ratios()
            is_count = isinstance(self.Cs, Integral)
            self.Cs_ = np.logspace(-4, 4, self.Cs) if is_count else np.array(self.Cs, float)
            settings = [{"C": C, "l1_ratio": ratio} for C in self.Cs_.tolist() for ratio in ratios]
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
            chosen = np.mean([[*settings[at].values()] for at in winners], axis=0)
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

    def _ratios(self) -> list[float]:
        if self.penalty == "elasticnet" and not self._has_ratios:
            raise ValueError("penalty='elasticnet' needs a list of l1_ratios.")
        given = [float(ratio) for ratio in self.l1_ratios] if self._has_ratios else [0.0]
        ratios = {"l1": [1.0], "l2": [0.0]}.get(self.penalty, given)
        if self._has_ratios and ratios != given:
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

        def by_fold(table: Array) -> Array:
            grid = np.moveaxis(table.reshape(len(self.Cs_), len(ratios), *table.shape[1:]), 2, 0)
            if not self.use_legacy_attributes:
                return grid.swapaxes(1, 2)
            return grid if self._has_ratios else grid[:, :, 0]

        C, ratio = chosen.tolist()
        self.l1_ratios_ = np.array(ratios if self._has_ratios else [None])
        results: tuple[Any, ...] = C, ratio, by_fold(scores), by_fold(paths), by_fold(n_iter)
        if self.use_legacy_attributes:
            classes = self.classes_[-len(self.coef_) :]
            results = (
                np.full(len(classes), C),
                np.full(len(classes), ratio if self._has_ratios or not self.refit else None),
                dict.fromkeys(classes, results[2]),
                dict(zip(classes, np.moveaxis(results[3], -2, 0), strict=True)),
                results[4][None],
            )
        self.C_, self.l1_ratio_, self.scores_, self.coefs_paths_, self.n_iter_ = results


def _essentials(fitted: Any) -> tuple[Array, Array, Array, int]:
    model = fitted.model
    return model.classes_, model.coef_, model.intercept_, model.n_iter_[0]
