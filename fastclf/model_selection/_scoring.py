"""The `scoring` argument, and its use on a fitted candidate."""

import functools
import inspect
import math
import traceback
import warnings
from numbers import Real
from typing import Any, NamedTuple

from sklearn.base import ClassifierMixin, RegressorMixin

from fastclf._base import Classifier, Regressor
from fastclf._boundary.labels import classes_and_codes
from fastclf._boundary.rows import count_rows
from fastclf.metrics._scorers import Scorer, get_scorer, is_from_metrics, is_stock, takes_weights
from fastclf.model_selection._folds import Fold, Side
from fastclf.model_selection._sharing import Fitted

SOLE = "score"
"""The name of a metric that has no other beside it."""

_ACCURACY, _R2 = get_scorer("accuracy"), get_scorer("r2")
_STOCK_SCORES = {
    Classifier.score: _ACCURACY,
    ClassifierMixin.score: _ACCURACY,
    Regressor.score: _R2,
    RegressorMixin.score: _R2,
}


class Marks(NamedTuple):
    """One side's scores. A metric that failed has none."""

    scores: dict[str, float]
    errors: list[str]
    is_named: bool  # a scorer gave a dict
    doubt: str | None  # why a score may be NaN


class Scorecard:
    """Scorers by name. None stands for a model's own `score` method."""

    def __init__(self, estimator: Any, scoring: Any) -> None:
        self.is_multiple = isinstance(scoring, list | tuple | set | dict)
        named = _by_name(scoring) if self.is_multiple else {SOLE: scoring}
        self.scorers = {name: _checked(estimator, scorer) for name, scorer in named.items()}

    @property
    def is_native(self) -> bool:
        """Whether every scorer is a model's own, or a library's metric."""
        return all(s is None or is_stock(s) for s in self.scorers.values())

    def weighted(self, estimator: Any, sample_weight: Any) -> dict[str, dict[str, Any]]:
        """Each scorer's arguments: the weights, if it takes them."""
        params: dict[str, dict[str, Any]] = {name: {} for name in self.scorers}
        for name, scorer in self.scorers.items():
            if takes_weights(scorer or estimator.score):
                params[name]["sample_weight"] = sample_weight
            else:
                message = f"The scorer of {name!r} takes no sample_weight, so it counts rows alike."
                warnings.warn(message, stacklevel=2)
        return params

    def for_model(self, model: Any) -> dict[str, Any]:
        """The scorers, with our metric in place of a `score` method that is the usual one."""
        own = _STOCK_SCORES.get(getattr(getattr(model, "score", None), "__func__", None))
        return {name: own if scorer is None else scorer for name, scorer in self.scorers.items()}

    def mark(self, fitted: Fitted, fold: Fold, side: Side, raises: bool) -> Marks:
        model, y, answers = fitted.model, fold.y[side], {}

        def respond(method: str) -> Any:
            if method not in answers:
                answers[method] = getattr(model, method)(fitted.inputs.lend(side, model))
            return answers[method]

        def apply(scorer: Any, **params: Any) -> Any:
            if is_stock(scorer):
                return scorer.evaluate(model, respond, y, **params)
            guard = functools.partial(fold.inputs.guard, borrower=scorer)
            if isinstance(scorer, Scorer):
                return scorer.evaluate(model, lambda m: guard(respond(m)), guard(y), **params)
            targets = () if y is None else (guard(y),)
            if scorer is None:
                return model.score(fitted.inputs.lend(side, model), *targets, **params)
            return scorer(fitted.whole(), fold.inputs.lend(side, scorer), *targets, **params)

        results, errors = {}, []
        for name, scorer in self.for_model(model).items():
            try:
                results[name] = apply(
                    scorer, **fold.sliced(fold.data.score_params.get(name, {}), side)
                )
            except Exception:
                if raises:
                    raise
                errors.append(traceback.format_exc())
        is_named = not self.is_multiple and isinstance(results.get(SOLE), dict)
        named = results[SOLE] if is_named else results
        scores = {name: _number(name, score) for name, score in named.items()}
        doubt = describe_nan(y) if any(map(math.isnan, scores.values())) else None
        return Marks(scores, errors, is_named, doubt)


def _by_name(scoring: Any) -> dict[str, Any]:
    names = list(scoring)
    if (
        not names
        or not all(isinstance(name, str) for name in names)
        or len(set(names)) < len(names)
    ):
        raise ValueError(
            f"Several metrics need distinct names: a list of them, or a dict from names to "
            f"scorers. scoring is {scoring!r}."
        )
    return scoring if isinstance(scoring, dict) else {name: name for name in names}


def _checked(estimator: Any, scoring: Any) -> Any:
    if scoring is None and not hasattr(estimator, "score"):
        raise TypeError(f"{estimator!r} has no 'score' method, so it needs `scoring`.")
    if inspect.isfunction(scoring) and is_from_metrics(scoring):
        raise ValueError(
            f"{scoring.__name__} is a metric, of (y_true, y_pred), but a scorer takes "
            "(estimator, X, y). Pass a name, or wrap it with make_scorer."
        )
    return Scorer.adopted(get_scorer(scoring))


def _number(name: str, score: Any) -> float:
    value = score.item() if getattr(score, "size", None) == 1 else score
    if not isinstance(value, float | Real):
        raise ValueError(f"scoring must return a number, but {name!r} is {score!r}.")
    return float(value)


def describe_nan(y: Any) -> str:
    if y is not None and count_rows(y) == 1:
        return "The metric gave NaN on a fold of a single row."
    try:
        classes = classes_and_codes(y)[0]
    except ValueError:
        return "The metric gave NaN."
    found = "only one class" if len(classes) == 1 else f"{len(classes)} classes"
    return f"The metric gave NaN on a fold that has {found}."
