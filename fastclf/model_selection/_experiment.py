"""An estimator, its data and its folds, checked once and ready to try settings on."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import LeaveOneOut, check_cv
from sklearn.utils import indexable

from fastclf._boundary import training_features
from fastclf._boundary.labels import classes_and_codes, label_array
from fastclf._boundary.parameters import (
    CV,
    DICT,
    N_JOBS,
    NONE,
    SCORING,
    TEXT,
    VERBOSE,
    Rule,
    integer,
    one_of,
)
from fastclf.model_selection._candidates import Candidate, make_candidates
from fastclf.model_selection._folds import Dataset, Fold, Side
from fastclf.model_selection._left_out import left_out_scores
from fastclf.model_selection._routing import is_routing_on, route
from fastclf.model_selection._runner import Examiner, PlainFits, Runner, Split
from fastclf.model_selection._scores import Scores, Trial
from fastclf.model_selection._scoring import Marks, Scorecard
from fastclf.model_selection._sharing import Fitted, Stopwatch
from fastclf_kernels.runtime import thread_limit

RULES = {
    "estimator": Rule(lambda value: hasattr(value, "fit"), "an object with a fit method"),
    "scoring": SCORING
    | Rule(lambda value: isinstance(value, list | tuple | set | dict), "a collection of them"),
    "cv": CV,
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    "params": DICT | NONE,
    "pre_dispatch": integer(1) | TEXT | NONE,
    "error_score": one_of("raise") | Rule(lambda value: isinstance(value, Real), "a number"),
}


def check_arguments(owner: str, arguments: dict[str, Any], **own: Rule) -> None:
    """Check those of a function's arguments that have a rule, here or in `own`."""
    for name, rule in (RULES | own).items():
        if name in arguments:
            rule.check(owner, name, arguments[name])


class Experiment:
    def __init__(
        self,
        runner: Runner,
        estimator: Any,
        X: Any,
        y: Any,
        cv: Any,
        card: Scorecard | None,
        groups: Any = None,
        params: dict[str, Any] | None = None,
        fit_method: str = "fit",
    ) -> None:
        self.runner, self.estimator, self.card = runner, estimator, card
        X, y, groups = indexable(X, y, groups)
        is_stratified = is_classifier(estimator) and (cv is None or isinstance(cv, Integral))
        self._strata = _strata(y) if is_stratified else y
        self.cv = check_cv(cv, self._strata, classifier=is_stratified)
        self.leaves_one_out = type(self.cv) is LeaveOneOut
        routed = route(runner.title, estimator, self.cv, card, groups, params or {}, fit_method)
        self._split_params = routed.split
        self.data = Dataset(X, y, routed.fit, routed.score)

    def weigh_scores(self) -> None:
        """Without metadata routing, a search gives `sample_weight` to its scorers too."""
        weights = self.data.fit_params.get("sample_weight")
        if self.card and weights is not None and not is_routing_on():
            self.data.score_params.update(self.card.weighted(self.estimator, weights))

    def splits(self) -> Iterator[Split]:
        splits = iter(self.cv.split(self.data.X, self._strata, **self._split_params))
        if (first := next(splits, None)) is None:
            raise ValueError("cv gave no splits. If it is a generator, it may have been used up.")
        return itertools.chain([first], splits)

    def count_splits(self) -> int:
        return int(self.cv.get_n_splits(self.data.X, self._strata, **self._split_params))

    def candidates(self, settings: list[dict[str, Any]]) -> list[Candidate]:
        def may_divide(pipeline: Any) -> bool:
            """Routed arguments may be meant for any step, and stray ones are its own to refuse."""
            if is_routing_on():
                return not (self.data.fit_params or any(self.data.score_params.values()))
            if any(name.endswith("__X_val") for name in self.data.fit_params):  # it transforms that
                return False
            prefixes = tuple(f"{name}__" for name, _ in pipeline.steps)
            return all(name.startswith(prefixes) for name in self.data.fit_params)

        if not settings:
            raise ValueError("There are no candidates to try.")
        return make_candidates(self.estimator, settings, may_divide)

    def run(
        self, candidates: list[Candidate], examiner: Examiner, splits: list[Split] | None = None
    ) -> list[list[Any]]:
        is_native = examiner.is_native and all(candidate.is_native for candidate in candidates)
        data = _as_arrays(self.data, candidates) if is_native else self.data
        count = self.count_splits if splits is None else splits.__len__
        return self.runner.run(
            data, candidates, splits or self.splits(), count, examiner, is_native
        )

    def score(
        self,
        settings: list[dict[str, Any]],
        error_score: Any,
        with_train: bool = False,
        keep: Callable[[Fitted], Any] | None = None,
        splits: list[Split] | None = None,
    ) -> Scores:
        """Each setting's scores. `keep` says what else to bring back from each fit."""
        assert self.card
        candidates = self.candidates(settings)
        if self.leaves_one_out and self.card.is_native and not (with_train or keep or splits):
            with thread_limit(self.runner.n_jobs):
                if found := left_out_scores(self.data, candidates, self.card):
                    return found
        sides: list[Side] = ["test", "train"] if with_train else ["test"]
        marker = Marker(self.card, sides, error_score == "raise", keep)
        return self.tabulate(self.run(candidates, marker, splits), error_score)

    def tabulate(self, trials: list[list[Trial]], error_score: Any) -> Scores:
        assert self.card
        return Scores.of(trials, list(self.card.scorers), self.card.is_multiple, error_score)


@dataclass
class Marker(PlainFits):
    """The examiner that scores each fit."""

    card: Scorecard
    sides: list[Side]
    raises: bool
    keep: Callable[[Fitted], Any] | None = None

    def __post_init__(self) -> None:
        self.reuses_inputs = len(self.sides) > 1 or len(self.card.scorers) > 1
        self.is_native = self.card.is_native and self.keep is not Fitted.whole

    def examine(self, fitted: Fitted, fold: Fold) -> Trial:
        if fitted.error:
            unfitted = fitted.candidate.estimator if self.keep is Fitted.whole else None
            return Trial(fitted.seconds, 0.0, fitted.error, {}, unfitted)
        watch = Stopwatch()
        marks: dict[Side, Marks] = {"test": self.card.mark(fitted, fold, "test", self.raises)}
        seconds = watch.lap()
        marks |= {side: self.card.mark(fitted, fold, side, self.raises) for side in self.sides[1:]}
        return Trial(fitted.seconds, seconds, None, marks, self.keep(fitted) if self.keep else None)


def _strata(y: Any) -> Any:
    """Labels as integers. They give the same folds, sooner, and for every type of label."""
    if y is None or sp.issparse(y) or np.shape(y)[1:] not in ((), (1,)):
        return y
    try:
        return classes_and_codes(y)[1]
    except ValueError:
        return y


def _as_arrays(data: Dataset, candidates: list[Candidate]) -> Dataset:
    """Our models would convert a frame or a list for every fit and prediction: do it once."""
    models = (stage.template for one in candidates for stage in one.stages if not stage.is_skipped)
    is_kept = sp.issparse(data.X) or any(model._reads_table(data.X) for model in models)
    X = data.X if is_kept else training_features(BaseEstimator(), data.X, finite=False)
    is_vector = data.y is not None and not sp.issparse(data.y) and np.ndim(data.y) == 1
    return data._replace(X=X, y=label_array(data.y) if is_vector else data.y)
