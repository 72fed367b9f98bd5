"""Each model, with each parameter and shape of data that leads to other kernels."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fastclf import discriminant_analysis as discriminants
from fastclf import ensemble, linear_model, naive_bayes, neighbors, preprocessing, svm, tree
from fastclf._precompile.data import FLOATS, Form, forms
from fastclf.model_selection import GridSearchCV
from fastclf.neural_network import MLPClassifier, MLPRegressor
from fastclf_kernels.boosting.number_losses import NUMBER_LOSSES
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.trees.criteria import CLASS_CRITERIA, NUMERIC_CRITERIA

_SMALL = forms((60, 4), (60, 40, 0.08))
_MIDDLING = _SMALL + forms((1500, 6), (1500, 300, 0.02))
_WIDE = _MIDDLING + forms((100, 400), (1600, 1600, 0.005))
_TALL = _WIDE + forms((60_000, 20))
_SEARCHED = _SMALL + forms((4000, 3), (6000, 200), (1500, 300, 0.02))
_METHODS = "predict", "predict_proba", "decision_function", "transform", "apply", "decision_path"
_ORDERS = {"manhattan": 1, "euclidean": 2, "chebyshev": np.inf}
_METRICS: list[dict[str, Any]] = [
    *({"metric": name} for name in ("euclidean", "manhattan", "chebyshev", "hamming", "cosine")),
    *({"metric": name} for name in ("correlation", "sqeuclidean", "canberra", "nan_euclidean")),
    {"p": 3},
    {"p": 0.5},
]


def _plan() -> Iterator[tuple[Any, list[Form]]]:
    for splitter, chosen in itertools.product(("best", "random"), (None, [2])):
        options: dict[str, Any] = {"splitter": splitter, "categorical_features": chosen}
        shapes = [form for form in _MIDDLING if form.density == 1 or not chosen]
        for name in CLASS_CRITERIA:
            yield tree.DecisionTreeClassifier(criterion=name, **options), shapes
        for name in NUMERIC_CRITERIA:
            yield tree.DecisionTreeRegressor(criterion=name, **options), shapes
    for forest in ensemble.RandomForestClassifier, ensemble.RandomForestRegressor:
        yield forest(3, oob_score=True, ccp_alpha=1e-9), _MIDDLING + forms((20_000, 4))
        yield forest(3, categorical_features=[2]), forms((1500, 6), (20_000, 4))
        yield forest(3, min_samples_leaf=5), forms((60, 4), (1500, 6), (100_000, 4))
    for name in "accuracy", "gini", "entropy":
        yield tree.DecisionStumpClassifier(criterion=name), _MIDDLING + forms((300_000, 4))
    yield ensemble.AdaBoostClassifier(n_estimators=3), _MIDDLING
    yield ensemble.HistGradientBoostingClassifier(max_iter=3), _TALL
    for name in NUMBER_LOSSES:
        yield ensemble.HistGradientBoostingRegressor(name, quantile=0.5, max_iter=3), _MIDDLING

    yield linear_model.LogisticRegression(), _TALL
    yield linear_model.LogisticRegression(l1_ratio=0.5, max_iter=5), _TALL
    yield linear_model.LogisticRegression(C=np.inf, max_iter=20), _MIDDLING
    for name in "LinearRegression", "Ridge", "RidgeCV", "Lasso":
        yield getattr(linear_model, name)(), _TALL
    yield linear_model.Lasso(1e-3), _TALL
    yield linear_model.LassoCV(alphas=3, eps=0.1, cv=2), _WIDE
    for name in "hinge", "squared_hinge", "log_loss", "modified_huber":
        model = linear_model.SGDClassifier(name, early_stopping=True, validation_fraction=0.3)
        yield model.set_params(max_iter=3), _MIDDLING
    for name in "squared_error", "huber", "epsilon_insensitive":
        yield linear_model.SGDRegressor(name, max_iter=3), _MIDDLING
    for name in naive_bayes.__all__:
        yield getattr(naive_bayes, name)(), _TALL
    yield discriminants.LinearDiscriminantAnalysis(), _TALL
    yield discriminants.QuadraticDiscriminantAnalysis(reg_param=0.1), _MIDDLING

    for name in "rbf", "linear", "poly", "sigmoid":
        yield svm.SVC(kernel=name, max_iter=2000), _MIDDLING
        yield svm.SVC(kernel=name, max_iter=2000, tol=1e-9), _MIDDLING
    yield svm.SVC(probability=True), _SMALL
    yield svm.SVR(), _MIDDLING
    variants: Any = {}, {"loss": "hinge"}, {"penalty": "l1"}, {"multi_class": "crammer_singer"}
    for options in variants:
        yield svm.LinearSVC(max_iter=30).set_params(**options), _WIDE
    for name in "epsilon_insensitive", "squared_epsilon_insensitive":
        yield svm.LinearSVR(loss=name, max_iter=100), _WIDE
    for network, name in itertools.product((MLPClassifier, MLPRegressor), ("adam", "sgd", "lbfgs")):
        yield network(solver=name, max_iter=2), _MIDDLING

    yield neighbors.KNeighborsRegressor(weights="distance"), _SMALL
    yield neighbors.KNeighborsClassifier(weights="distance"), _SMALL
    yield neighbors.KNeighborsClassifier(20), _SEARCHED
    yield preprocessing.StandardScaler(with_mean=False), _MIDDLING
    yield preprocessing.MinMaxScaler(), _MIDDLING
    yield preprocessing.PolynomialFeatures(), _SMALL


def jobs() -> Iterator[Callable[[], object]]:
    for model, chosen in _plan():
        yield functools.partial(_exercise, model, chosen)
    for options in _METRICS:
        yield functools.partial(_search, options)
    yield from (_separate, _expand, _search_otherwise, _share_work)


def _queries(model: Any, X: Any) -> Iterator[Any]:
    """A few rows and many, in each form that the model takes."""
    takes_sparse = get_tags(model).input_tags.sparse and not getattr(model, "categories_", None)
    for rows, dtype in itertools.product(
        (X[:2], X[:1000], X if hasattr(model, "apply") else X[:2]), FLOATS
    ):
        yield rows.astype(dtype)
        if takes_sparse:
            yield (rows[:50].toarray() if sp.issparse(X) else sp.csr_array(rows[:50])).astype(dtype)


def _exercise(template: Any, chosen: list[Form]) -> None:
    takes_weights = has_fit_parameter(template, "sample_weight")
    for form in chosen:
        if form.density < 1 and not get_tags(template).input_tags.sparse:
            continue
        X = form.rows()
        for n_classes in (2, 3, 12) if is_classifier(template) else (0,):
            y = form.targets(X, n_classes)
            model = clone(template).fit(X, y)
            if takes_weights:
                clone(template).fit(X, y, sample_weight=np.linspace(0, 1, len(y)))
            if form.n_rows < 2000 and get_tags(template).target_tags.multi_output:
                clone(template).fit(X, np.column_stack([y, y[::-1]])).predict(X)
            getattr(model, "feature_importances_", None)
            for name, queries in itertools.product(_METHODS, _queries(model, X)):
                getattr(model, name, id)(queries)


def _search(options: dict[str, Any]) -> None:
    has_one_route = (
        options.get("metric") in ("canberra", "nan_euclidean") or options.get("p") == 0.5
    )
    for form, route in itertools.product(
        _SMALL if has_one_route else _SEARCHED, ("brute", "kd_tree")
    ):
        X = form.rows()
        variants = [options]
        if order := options.get("p") or _ORDERS.get(options["metric"]):
            variants.append({"p": order, "metric_params": {"w": np.linspace(1, 2, X.shape[1])}})
        for variant in variants:
            model = neighbors.NearestNeighbors(algorithm=route, **variant).fit(X)
            for queries in _queries(model, X[:100]):
                distances, _ = model.kneighbors(queries)
                model.radius_neighbors(queries, distances.min(axis=0)[-1], sort_results=True)


def _search_otherwise() -> None:
    for form in forms((60, 2), (4000, 2)):
        X = form.rows()
        graph = neighbors.kneighbors_graph(X, 6, mode="distance").astype(form.dtype)
        for metric, rows in ("haversine", X), ("precomputed", graph):
            for route in "brute", "kd_tree":
                model = neighbors.NearestNeighbors(metric=metric, algorithm=route).fit(rows)
                for queries, dtype in itertools.product((rows[:2], rows), FLOATS):
                    model.kneighbors(queries.astype(dtype))
                    model.radius_neighbors(queries.astype(dtype), 0.01)
        neighbors.radius_neighbors_graph(X, 0.01)


def _share_work() -> None:
    grid = {"n_neighbors": [10, 12], "weights": ["uniform", "distance"]}
    for form in forms((60, 4), (1500, 300, 0.02)):
        X = dense(form.rows())
        y = form.targets(X, 2)
        GridSearchCV(linear_model.LogisticRegression(), {"C": [1, 2]}).fit(X, y)
        GridSearchCV(neighbors.KNeighborsClassifier(), grid).fit(X, y)
        neighbors.KNeighborsClassifier().fit(X, np.c_[y, y]).predict(None)
        neighbors.KNeighborsClassifier().fit(X, y).predict(None)


def _expand() -> None:
    for form in forms((9, 70_000, 1e-4)):  # whose products need 64-bit indices
        preprocessing.PolynomialFeatures().fit_transform(form.rows())


def _separate() -> None:
    for form, n_classes in itertools.product(_MIDDLING, (2, 3)):
        X = form.rows()
        linear_model.linear_separability(X, form.targets(X, n_classes))
