"""Scorers: metrics of a fitted model on some rows, named so that greater is better.

Ours subclass scikit-learn's private class, since its meta-estimators read a scorer's attributes.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn.metrics
from sklearn.base import is_classifier
from sklearn.metrics._scorer import _Scorer as BaseScorer

from fastclf._boundary.labels import classes_and_codes, listed
from fastclf._sklearn_private import upgrade_requests
from fastclf.metrics import (
    _agreement,
    _areas,
    _counts,
    _errors,
    _precision_recall,
    _probabilities,
    _regression,
    _row_losses,
)
from fastclf.metrics._comparison import in_columns, require_label, require_same_kind
from fastclf_kernels.runtime import Array

type Respond = Callable[[str], Any]
"""Gives what a model's method, named by its argument, makes of the rows."""

_their_scorer = sklearn.metrics.get_scorer
_CLUSTERING = [
    *("adjusted_mutual_info_score", "adjusted_rand_score", "completeness_score", "rand_score"),
    *("fowlkes_mallows_score", "homogeneity_score", "mutual_info_score", "v_measure_score"),
    "normalized_mutual_info_score",
]
_PROBABILITY, _ANY_SCORE = "predict_proba", ("decision_function", "predict_proba")
_BRIER = _probabilities.brier_score_loss, _probabilities.d2_brier_score
# These are told the model's classes, so that a fold may lack some.
_TAKE_CLASSES = (
    *_BRIER,
    _probabilities.log_loss,
    _probabilities.d2_log_loss_score,
    _areas.roc_auc_score,
    _row_losses.hinge_loss,
    _row_losses.top_k_accuracy_score,
)


class Scorer(BaseScorer):
    """What `make_scorer` makes, but quicker, and able to share a model's answers with others."""

    @classmethod
    def adopted(cls, scorer: Any) -> Any:
        """A scorer from `make_scorer` as one of these. Any other callable stays as it is."""
        if type(scorer) is not BaseScorer:
            return scorer
        ours = cls.__new__(cls)
        ours.__dict__ = dict(vars(scorer))
        return ours

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        upgrade_requests(self)

    def method_of(self, estimator: Any) -> str:
        """The first of the methods that it can use that a model has."""
        wanted = self._response_method
        names = [wanted] if isinstance(wanted, str) else wanted
        for name in names:
            if hasattr(estimator, name):
                return str(name)
        raise AttributeError(f"{type(estimator).__name__} has no {' and no '.join(names)}.")

    def evaluate(self, estimator: Any, respond: Respond, y_true: Any, **metadata: Any) -> Any:
        method = self.method_of(estimator)
        options = {**self._kwargs, **metadata}
        response = respond(method)
        if method != "predict" and is_classifier(estimator):
            y_true, response = self._by_class(y_true, response, method, estimator.classes_, options)
        return self._sign * self._score_func(y_true, response, **options)

    def of_each_row(self, true: Array, predicted: Array) -> Array | None:
        """The score that each predicted number would get alone, if one call can give them all."""
        if self._kwargs or self._score_func not in _ROW_WISE or true.ndim != 1:
            return None
        errors = self._score_func(true[None], predicted[None], multioutput="raw_values")
        return np.asarray(self._sign * errors)

    def _score(self, _: Any, estimator: Any, X: Any, y_true: Any, **metadata: Any) -> Any:
        self._warn_overlap("There is an overlap of make_scorer's arguments and metadata.", metadata)
        return self.evaluate(
            estimator, lambda name: getattr(estimator, name)(X), y_true, **metadata
        )

    def _by_class(
        self, y_true: Any, scores: Any, method: str, classes: Any, options: dict[str, Any]
    ) -> tuple[Any, Any]:
        """The labels and scores as the metric takes them. This may add the classes to `options`."""
        if isinstance(scores, list):  # one array for each label
            return y_true, np.column_stack([of_label[:, -1] for of_label in scores])
        if np.shape(y_true)[1:] > (1,):
            return y_true, scores
        classes, metric = np.asarray(classes), self._score_func
        is_precision = metric is _areas.average_precision_score
        if is_precision or (metric in _TAKE_CLASSES and options.get("labels") is None):
            seen, codes = classes_and_codes(y_true, "y_true")
            require_same_kind(seen, classes, "y_true")
            known = np.union1d(classes, seen)
            # A class that the model never saw must not tie with those that it thinks unlikely.
            is_ranked = metric is _row_losses.top_k_accuracy_score
            scores = in_columns(scores, method, classes, known, is_ranked)
            classes = known
            if not is_precision:
                options["labels"] = known
            elif len(known) > 2:
                return codes[:, None] == np.arange(len(seen)), scores[:, known.searchsorted(seen)]
        if len(classes) > 2:
            return y_true, scores
        return y_true, self._of_positives(scores, method, listed(classes), options)

    def _of_positives(
        self, scores: Array, method: str, classes: list[Any], options: dict[str, Any]
    ) -> Array:
        if len(classes) < 2:
            raise ValueError(f"Scores need two classes, but the model knows only {classes}.")
        if (pos_label := options.get("pos_label", self._default_pos_label)) is None:
            pos_label = classes[1]
        require_label(pos_label, classes)
        if self._score_func in _BRIER:
            options["pos_label"] = pos_label
        if method == "decision_function":
            return scores if pos_label == classes[1] else -scores
        return scores[:, int(pos_label == classes[1])]

    @property
    def _default_pos_label(self) -> Any:
        return None if self._score_func in _TAKE_CLASSES else self._get_pos_label()


def is_stock(scorer: Any) -> bool:
    """Whether a scorer's metric is a library's, which takes any container and changes none."""
    return isinstance(scorer, Scorer) and is_from_metrics(scorer._score_func)


def is_from_metrics(function: Any) -> bool:
    """Whether it is defined in our module of metrics, or in scikit-learn's."""
    module = str(getattr(function, "__module__", ""))
    return module.startswith(("fastclf.metrics", "sklearn.metrics._"))


def takes_weights(scorer: Any) -> bool:
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in inspect.signature(scorer).parameters


def positive_likelihood_ratio(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    return _likelihood_ratios(y_true, y_pred, sample_weight=sample_weight)[0]


def negative_likelihood_ratio(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    return _likelihood_ratios(y_true, y_pred, sample_weight=sample_weight)[1]


_likelihood_ratios = functools.partial(_agreement.class_likelihood_ratios, replace_undefined_by=1)
_ROW_WISE = (
    _errors.mean_absolute_error,
    _errors.mean_absolute_percentage_error,
    _errors.mean_squared_error,
    _errors.mean_squared_log_error,
    _errors.root_mean_squared_error,
    _errors.root_mean_squared_log_error,
)
_LOSSES = (
    *_ROW_WISE,
    _errors.max_error,
    _errors.median_absolute_error,
    _errors.mean_gamma_deviance,
    _errors.mean_poisson_deviance,
    negative_likelihood_ratio,
)
_AVERAGED = {
    "f1": _precision_recall.f1_score,
    "jaccard": _precision_recall.jaccard_score,
    "precision": _precision_recall.precision_score,
    "recall": _precision_recall.recall_score,
    "sensitivity": _precision_recall.sensitivity_score,
    "specificity": _precision_recall.specificity_score,
}
_OF_PREDICTIONS = {
    **_AVERAGED,
    "accuracy": _counts.accuracy_score,
    "balanced_accuracy": _agreement.balanced_accuracy_score,
    "d2_absolute_error_score": _regression.d2_absolute_error_score,
    "explained_variance": _regression.explained_variance_score,
    "matthews_corrcoef": _agreement.matthews_corrcoef,
    "positive_likelihood_ratio": positive_likelihood_ratio,
    "r2": _regression.r2_score,
}
# Each name's metric, sign, options, and the methods of a model that it can use.
_RECIPES: dict[str, tuple[Any, int, dict[str, Any], Any]] = {
    **{name: (metric, 1, {}, "predict") for name, metric in _OF_PREDICTIONS.items()},
    **{f"neg_{metric.__name__}": (metric, -1, {}, "predict") for metric in _LOSSES},
    **{
        f"{name}_{average}": (metric, 1, {"pos_label": None, "average": average}, "predict")
        for name, metric in _AVERAGED.items()
        for average in ("macro", "micro", "samples", "weighted")
    },
    **{
        f"roc_auc_{kind}{suffix}": (
            _areas.roc_auc_score,
            1,
            {"multi_class": kind, **by},
            _PROBABILITY,
        )
        for kind in ("ovr", "ovo")
        for suffix, by in (("", {}), ("_weighted", {"average": "weighted"}))
    },
    "roc_auc": (_areas.roc_auc_score, 1, {}, _ANY_SCORE),
    "average_precision": (_areas.average_precision_score, 1, {}, _ANY_SCORE),
    "top_k_accuracy": (_row_losses.top_k_accuracy_score, 1, {}, _ANY_SCORE),
    "neg_log_loss": (_probabilities.log_loss, -1, {}, _PROBABILITY),
    "neg_brier_score": (_probabilities.brier_score_loss, -1, {}, _PROBABILITY),
    "d2_log_loss_score": (_probabilities.d2_log_loss_score, 1, {}, _PROBABILITY),
    "d2_brier_score": (_probabilities.d2_brier_score, 1, {}, _PROBABILITY),
}


def get_scorer(scoring: Any) -> Any:
    """The scorer that a name in `get_scorer_names()` stands for. A callable or None is returned.

    A scorer is called as `scorer(model, X, y)`. It passes the model's classes to a metric that
    takes them, so `y` may lack some or have others. Names of clustering scores give scikit-learn's.

    Examples
    --------
    >>> from fastclf.metrics import get_scorer
    >>> from fastclf.neighbors import KNeighborsRegressor
    >>> model = KNeighborsRegressor(1).fit([[0], [1]], [10, 20])
    >>> get_scorer("neg_mean_absolute_error")(model, [[0]], [13])
    -3.0
    """
    if scoring is None or callable(scoring):
        return scoring
    if not isinstance(scoring, str) or scoring not in (*_RECIPES, *_CLUSTERING):
        raise ValueError(f"{scoring!r} is not a scoring name: see metrics.get_scorer_names().")
    if scoring in _CLUSTERING:
        return _their_scorer(scoring)
    metric, sign, options, methods = _RECIPES[scoring]
    return Scorer(metric, sign, dict(options), methods)


def get_scorer_names() -> list[str]:
    """Every name that `scoring` takes. Those of losses start with "neg_".

    Examples
    --------
    >>> from fastclf.metrics import get_scorer_names
    >>> "specificity" in get_scorer_names()
    True
    """
    return sorted([*_RECIPES, *_CLUSTERING])
