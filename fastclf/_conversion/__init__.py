"""Fitted models as scikit-learn's own classes, for tools that accept nothing else."""

import copy
from typing import Any

from sklearn.base import BaseEstimator

from fastclf._base import Estimator, is_ours
from fastclf._boundary.features import require_fitted
from fastclf._conversion.models import CONVERTERS
from fastclf._conversion.namesakes import namesake, refusal


def to_sklearn(model: Any) -> Any:
    """The fitted scikit-learn model that predicts as this one does. They share no memory.

    It converts linear, naive Bayes, discriminant, neighbour, tree, forest and perceptron models,
    and the transformers. In a pipeline or another of scikit-learn's own estimators it converts each
    of ours. Any other model raises `ValueError`, and so does one that scikit-learn cannot express.

    Examples
    --------
    >>> import fastclf
    >>> model = fastclf.linear_model.LinearRegression().fit([[0], [1], [2]], [1, 3, 5])
    >>> theirs = fastclf.to_sklearn(model)
    >>> type(theirs).__module__.split(".")[0], theirs.predict([[3]]).round(9)
    ('sklearn', array([7.]))
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"to_sklearn needs an estimator, not {type(model).__name__}.")
    if isinstance(model, Estimator):
        require_fitted(model)
    return _converted(model)


def _converted(part: Any) -> Any:
    if isinstance(part, Estimator):
        return _converted_model(part)
    if type(part) in (list, tuple):
        return type(part)(map(_converted, part))
    if not isinstance(part, BaseEstimator | dict):
        return copy.deepcopy(part)
    other = copy.copy(part)
    fields = other if isinstance(other, dict) else vars(other)
    fields.update({name: _converted(value) for name, value in fields.items()})
    return other


def _converted_model(model: Estimator) -> Any:
    if not is_ours(model):
        raise refusal(model, "it is a subclass, which may predict in its own way")
    convert = next((CONVERTERS[cls] for cls in type(model).__mro__ if cls in CONVERTERS), None)
    if convert is None:
        hint = ". Convert its best_estimator_" if hasattr(model, "cv_results_") else ""
        raise refusal(model, f"this kind of model has no converter{hint}")
    theirs = namesake(model)
    if model.__sklearn_is_fitted__():  # a meta-estimator also holds unfitted templates
        convert(model, theirs)
    return theirs
