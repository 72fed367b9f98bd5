"""For each family, how to fill in scikit-learn's namesake from a fitted model."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.preprocessing import LabelBinarizer

from fastclf._boundary.labels import label_table
from fastclf._conversion.namesakes import copy_fitted, refusal
from fastclf._conversion.trees import convert_forest, convert_tree
from fastclf._sklearn_private import set_components, set_inverse_strengths, set_label_binarizer
from fastclf.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from fastclf.ensemble._base import Forest
from fastclf.linear_model import LogisticRegressionCV, RidgeClassifier
from fastclf.linear_model._base import LinearModel
from fastclf.naive_bayes import GaussianNB
from fastclf.naive_bayes._base import DiscreteBayes
from fastclf.neighbors._base import Neighbors
from fastclf.neural_network._base import LayeredModel
from fastclf.preprocessing import PolynomialFeatures
from fastclf.preprocessing._base import Scaler
from fastclf.tree._trees import SingleTree

_PROBES, _BLURRED = 50, 1e-3


def _require_classes(model: Any) -> None:
    if len(model.classes_) < 2:
        raise refusal(model, "scikit-learn cannot predict with only one class")


def _label_binarizer(model: Any, **options: Any) -> LabelBinarizer:
    _require_classes(model)
    is_multi_label = model._label_dtype is not None
    labels = np.eye(len(model.classes_), dtype=int) if is_multi_label else model.classes_
    return LabelBinarizer(**options).fit(labels)


def _ridge_classifier(model: Any, theirs: Any) -> None:
    copy_fitted(model, theirs)
    set_label_binarizer(theirs, _label_binarizer(model, neg_label=-1))


def _logistic_cv(model: Any, theirs: Any) -> None:
    copy_fitted(model, theirs)
    set_inverse_strengths(theirs, copy.copy(model.C_), model.Cs_.copy())


def _network(model: Any, theirs: Any) -> None:
    copy_fitted(model, theirs.set_params(activation=model._activation))
    if hasattr(model, "classes_"):
        set_label_binarizer(theirs, _label_binarizer(model))


def _gaussians(model: Any, theirs: Any) -> None:
    if not (model.var_ > 0).all():
        raise refusal(model, "a variance is 0, for which scikit-learn predicts NaN")
    copy_fitted(model, theirs)


def _counts(model: Any, theirs: Any) -> None:
    tables = [*model.feature_log_prob_, getattr(model, "_log_absent", 0.0)]
    if not all(np.isfinite(table).all() for table in tables):
        raise refusal(model, "a probability is 0, for which scikit-learn predicts NaN")
    copy_fitted(model, theirs)


def _linear_discriminant(model: Any, theirs: Any) -> None:
    _require_classes(model)
    copy_fitted(model, theirs)
    set_components(theirs, model._n_features_out)


def _monomials(model: Any, theirs: Any) -> None:
    copy_fitted(model, theirs.fit(np.zeros((1, model.n_features_in_))))


def _neighbors(model: Any, theirs: Any) -> None:
    if any(np.ptp(factors) for factors in getattr(model, "_class_weights", [])):
        raise refusal(model, "scikit-learn's neighbours have no class_weight")
    rows = model._fit_X.copy()
    targets = vars(model).get("_y", np.empty(0))
    if hasattr(model, "classes_"):
        classes = model.classes_ if model.outputs_2d_ else [model.classes_]
        targets = (
            label_table(classes, targets.T) if model.outputs_2d_ else classes[0][targets[:, 0]]
        )
    theirs.fit(rows, targets.copy() if targets.size else None)
    if model.effective_metric_ != "precomputed" and (k := min(3, rows.shape[0])) > 1:
        probes = rows[:: rows.shape[0] // _PROBES + 1].copy()
        exact = model._index().nearest(probes, k)[0]
        found = theirs.kneighbors(probes, k)[0]
        if abs(found - exact)[:, 1:].mean() > _BLURRED * exact.mean() > 0:
            raise refusal(model, "scikit-learn's distances lose their digits. Centre the columns")
    if hasattr(model, "feature_names_in_"):
        theirs.feature_names_in_ = model.feature_names_in_.copy()


CONVERTERS: dict[type, Callable[[Any, Any], None]] = {
    LinearModel: copy_fitted,
    LogisticRegressionCV: _logistic_cv,
    RidgeClassifier: _ridge_classifier,
    LinearDiscriminantAnalysis: _linear_discriminant,
    QuadraticDiscriminantAnalysis: lambda a, b: copy_fitted(a, b, "rotations_", "scalings_"),
    GaussianNB: _gaussians,
    DiscreteBayes: _counts,
    Neighbors: _neighbors,
    LayeredModel: _network,
    SingleTree: convert_tree,
    Forest: convert_forest,
    Scaler: copy_fitted,
    PolynomialFeatures: _monomials,
}
