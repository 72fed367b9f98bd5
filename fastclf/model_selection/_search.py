"""What every search does: score candidates, choose one, refit it, and stand in for it."""

import copy
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, process_routing
from sklearn.utils.metaestimators import available_if

from fastclf._base import Estimator
from fastclf._boundary.features import require_fitted
from fastclf._boundary.parameters import BOOLEAN, CALLABLE, TEXT, Rule
from fastclf.model_selection._candidates import configured
from fastclf.model_selection._experiment import RULES, Experiment
from fastclf.model_selection._results import results_table
from fastclf.model_selection._routing import is_routing_on, router, scorer_key
from fastclf.model_selection._runner import Runner
from fastclf.model_selection._scores import Scores
from fastclf.model_selection._scoring import SOLE, Scorecard
from fastclf.model_selection._sharing import Stopwatch


def _delegated(name: str) -> Any:
    """A method that the search has if, and only if, its model does."""

    def method(self: Search, X: ArrayLike) -> Any:
        require_fitted(self)
        return getattr(self.best_estimator_, name)(X)

    method.__name__, method.__doc__ = name, f"Call `{name}` of the best model."
    return available_if(lambda search: bool(getattr(search._model(name), name)))(method)


class Search(MetaEstimatorMixin, Estimator):
    _fitted_marker = "cv_results_"
    _rules: ClassVar[dict[str, Rule]] = {
        **{name: rule for name, rule in RULES.items() if name != "params"},
        "refit": BOOLEAN | TEXT | CALLABLE,
        "return_train_score": BOOLEAN,
    }

    def __init__(
        self,
        estimator: Any,
        scoring: Any,
        n_jobs: int | None,
        refit: Any,
        cv: Any,
        verbose: int,
        pre_dispatch: int | str,
        error_score: Any,
        return_train_score: bool,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.error_score = error_score
        self.return_train_score = return_train_score

    def _settings(self) -> Iterable[dict[str, Any]]:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, **params: Any) -> Self:
        """Cross-validate every candidate, and fit the best to all the rows.

        `groups` goes to the splitter, and other arguments to `fit`. `sample_weight` goes to the
        scorers too. With scikit-learn's metadata routing on, each goes where it was requested.
        """
        with self._fitting():
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            card = Scorecard(self.estimator, self.scoring)
            if card.is_multiple:
                self._refit_metric(list(card.scorers), is_multiple=True)  # to fail before the work
            runner = Runner(type(self).__name__, self.n_jobs, self.pre_dispatch, self.verbose)
            groups = None if is_routing_on() else params.pop("groups", None)
            experiment = Experiment(runner, self.estimator, X, y, self.cv, card, groups, params)
            experiment.weigh_scores()

            settings = list(self._settings())
            scores = experiment.score(settings, self.error_score, self.return_train_score)
            self._choose(settings, scores)
            self._scoring = self.scoring
            if self.refit:
                self._refit(*experiment.data[:3])
        return self

    def score(self, X: ArrayLike, y: ArrayLike | None = None, **params: Any) -> Any:
        """The best model's score, by the metric that chose it."""
        self._model("score")
        require_fitted(self)
        scorer, name = self.scorer_, SOLE
        if isinstance(scorer, dict):
            if not isinstance(self.refit, str):
                raise ValueError("To score with one of several metrics, name it in `refit`.")
            scorer, name = scorer[self.refit], self.refit
        if is_routing_on():
            params = process_routing(self, "score", **params)[scorer_key(name)]["score"]
        elif stray := sorted(params.keys() - {"sample_weight"}):
            raise ValueError(f"With metadata routing off, score takes no {stray}.")
        score = scorer(self.best_estimator_, X, y, **params)
        return score[self.refit] if isinstance(score, dict) else score

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    @property
    def classes_(self) -> Any:
        self._model("classes_")
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> Any:
        require_fitted(self)
        return self._model("n_features_in_").n_features_in_

    @property
    def scorer_(self) -> Any:
        """It is made anew, so that a stored search holds no more than the names of its metrics."""
        card = Scorecard(self.estimator, self._scoring)
        scorers = {
            name: check_scoring(self.estimator) if scorer is None else scorer
            for name, scorer in card.scorers.items()
        }
        return scorers if card.is_multiple else scorers[SOLE]

    def get_metadata_routing(self) -> MetadataRouter:
        """Where further arguments go, with scikit-learn's metadata routing on."""
        return router(self, self.estimator, self.cv, Scorecard(self.estimator, self.scoring))

    def _model(self, wanted: str) -> Any:
        if not self.refit:
            raise AttributeError(f"With refit=False there is no best model, and so no {wanted}.")
        return getattr(self, "best_estimator_", self.estimator)

    def _refit_metric(self, names: list[str], is_multiple: bool) -> str | None:
        if not is_multiple:
            return SOLE
        if self.refit and not callable(self.refit) and self.refit not in names:
            raise ValueError(
                f"With several metrics, refit must be one of {names}, a callable or False, "
                f"not {self.refit!r}."
            )
        return self.refit if isinstance(self.refit, str) else None

    def _choose(self, settings: list[dict[str, Any]], scores: Scores) -> None:
        scores.require_a_fit()
        metric = self._refit_metric(list(scores.test), scores.is_multiple)
        scores.require_a_winner(metric)
        scores.report_failures(self.error_score)
        self.cv_results_ = results = results_table(settings, scores)
        self.multimetric_, self.n_splits_ = scores.is_multiple, scores.fit_seconds.shape[1]
        if callable(self.refit):
            self.best_index_ = _checked_index(self.refit, results)
        elif metric:
            self.best_index_ = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        else:
            return
        self.best_params_ = settings[self.best_index_]

    def _refit(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        self.best_estimator_ = configured(clone(self.estimator), self.best_params_)
        watch = Stopwatch()
        self.best_estimator_.fit(X, *(() if y is None else (y,)), **params)
        self.refit_time_ = watch.lap()
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = copy.deepcopy(get_tags(self.estimator))
        tags.estimator_type, tags.input_tags = inner.estimator_type, inner.input_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags


def _checked_index(choose: Callable[..., Any], results: dict[str, Any]) -> Any:
    index, count = choose(results), len(results["params"])
    if not isinstance(index, Integral):
        raise TypeError(f"refit must return an integer, not {index!r}.")
    if not 0 <= int(index) < count:
        raise IndexError(f"refit returned {index}, which is out of range for {count} candidates.")
    return index
