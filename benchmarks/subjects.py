"""The estimators and functions that the sweep times, and their rivals."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier

from fastclf import discriminant_analysis as discriminants
from fastclf import ensemble, linear_model, naive_bayes, neighbors, preprocessing, svm, tree
from fastclf._conversion.namesakes import namesake
from fastclf.neural_network import MLPClassifier, MLPRegressor

from .inputs import MILLION

# Each with the most rows that scikit-learn fits in a few seconds.
MODELS: list[tuple[Any, int]] = [
    (neighbors.KNeighborsClassifier(), 10_000),
    (neighbors.KNeighborsRegressor(15, weights="distance", p=1), 10_000),
    (neighbors.NearestNeighbors(metric="cosine"), 10_000),
    (tree.DecisionStumpClassifier(criterion="gini"), MILLION),
    (tree.DecisionTreeClassifier(), 10_000),
    (tree.DecisionTreeRegressor(max_depth=6), 10_000),
    (tree.ExtraTreeClassifier(), 10_000),
    (tree.ExtraTreeRegressor(), 10_000),
    (ensemble.RandomForestClassifier(10), 10_000),
    (ensemble.RandomForestRegressor(4, min_samples_leaf=5), 10_000),
    (ensemble.ExtraTreesClassifier(10), 10_000),
    (ensemble.ExtraTreesRegressor(4), 10_000),
    (ensemble.AdaBoostClassifier(n_estimators=10), 10_000),
    (ensemble.HistGradientBoostingClassifier(max_iter=10), MILLION),
    (ensemble.HistGradientBoostingRegressor("absolute_error", max_iter=10), MILLION),
    (linear_model.LogisticRegression(), MILLION),
    (linear_model.LogisticRegression(alpha=10, l1_ratio=1), 2000),
    (linear_model.LogisticRegressionCV(alphas=3, cv=3), 10_000),
    (linear_model.LinearRegression(), MILLION),
    (linear_model.Ridge(), MILLION),
    (linear_model.RidgeClassifier(), MILLION),
    (linear_model.RidgeCV(), MILLION),
    (linear_model.Lasso(0.01), MILLION),
    (linear_model.ElasticNet(0.01), MILLION),
    (linear_model.LassoCV(), 10_000),
    (linear_model.ElasticNetCV(alphas=20), 10_000),
    (linear_model.SGDClassifier(max_iter=10, random_state=0), MILLION),
    (linear_model.SGDRegressor(max_iter=10, eta0=1e-4, random_state=0), MILLION),
    (linear_model.Perceptron(), 10_000),
    *((getattr(naive_bayes, name)(), MILLION) for name in naive_bayes.__all__),
    (discriminants.LinearDiscriminantAnalysis(), MILLION),
    (discriminants.QuadraticDiscriminantAnalysis(reg_param=0.1), MILLION),
    (svm.SVC(), 2000),
    (svm.SVR(), 2000),
    (svm.LinearSVC(), 10_000),
    (svm.LinearSVR(), 2000),
    (MLPClassifier(max_iter=5), 10_000),
    (MLPRegressor(hidden_layer_sizes=(32, 32), activation="tanh", max_iter=5), 10_000),
    (preprocessing.StandardScaler(with_mean=False), MILLION),
    (preprocessing.MinMaxScaler(), MILLION),
    (preprocessing.PolynomialFeatures(), 10_000),
]


def title_of(model: Any) -> str:
    return " ".join(repr(model).split())


def method_of(model: Any) -> str:
    return next(name for name in ("predict", "transform", "kneighbors") if hasattr(model, name))


def in_sklearn(model: Any) -> Any:
    is_stump = isinstance(model, tree.DecisionStumpClassifier)
    return DecisionTreeClassifier(max_depth=1) if is_stump else namesake(model)


def peer_of(theirs: Any) -> Any:
    """The same model in LightGBM or sklearnex, or None if they have none."""
    name, params = type(theirs).__name__, theirs.get_params()
    if name.startswith("HistGradientBoosting"):
        import lightgbm

        options = {"n_estimators": theirs.max_iter, "verbose": -1}
        if is_classifier(theirs):
            return lightgbm.LGBMClassifier(**options)
        return lightgbm.LGBMRegressor(objective="l1", **options)
    family = type(theirs).__module__.split(".")[1]
    if family not in ("ensemble", "linear_model", "neighbors", "svm"):
        return None
    cls = getattr(importlib.import_module(f"sklearnex.{family}"), name, None)
    usual = type(theirs)().get_params()
    changed = {key: value for key, value in params.items() if not np.array_equal(value, usual[key])}
    return cls and cls(**changed)


def _search(name: str, **options: Any) -> Callable[..., Any]:
    def prepare(library: Any, X: Any, y: Any) -> Any:
        model = library.neighbors.KNeighborsClassifier(n_jobs=-1)
        grid = {"n_neighbors": range(1, 9)}
        search = getattr(library.model_selection, name)(model, grid, cv=3, **options)
        return lambda: search.fit(X, y)

    return prepare


def _validation(name: str, **options: Any) -> Callable[..., Any]:
    def prepare(library: Any, X: Any, y: Any) -> Any:
        model = library.linear_model.LogisticRegression()
        return lambda: getattr(library.model_selection, name)(model, X, y, cv=3, **options)

    return prepare


def _graph(name: str, reach: float) -> Callable[..., Any]:
    return lambda library, X, _: lambda: getattr(library.neighbors, name)(X, reach, n_jobs=-1)


def _export(name: str) -> Callable[..., Any]:
    def prepare(library: Any, X: Any, y: Any) -> Any:
        fitted = library.tree.DecisionTreeClassifier(max_depth=8).fit(X, y)
        return lambda: getattr(library.tree, name)(fitted)

    return prepare


# Each takes a library and labelled rows, and returns the call to time.
FUNCTIONS = {
    "GridSearchCV": _search("GridSearchCV"),
    "RandomizedSearchCV": _search("RandomizedSearchCV", n_iter=4),
    "cross_val_score": _validation("cross_val_score"),
    "cross_val_predict": _validation("cross_val_predict"),
    "cross_validate": _validation("cross_validate", scoring=["f1_macro", "neg_log_loss"]),
    "learning_curve": _validation("learning_curve", train_sizes=[0.8, 1.0]),
    "validation_curve": _validation(
        "validation_curve", param_name="alpha", param_range=[0.1, 1, 10]
    ),
    "kneighbors_graph": _graph("kneighbors_graph", 5),
    "radius_neighbors_graph": _graph("radius_neighbors_graph", 1.0),
    "export_text": _export("export_text"),
    "export_graphviz": _export("export_graphviz"),
}
