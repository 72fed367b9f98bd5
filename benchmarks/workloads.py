"""The jobs that we time. Each is a fit and a prediction with default parameters, unless it says."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np

from . import datasets
from .contenders import (
    Contender,
    Split,
    faiss_flat,
    fitted_model,
    grid_search,
    kd_tree,
    leave_one_out,
    liblinear,
    logistic_cv,
    metric,
    model,
    on_workers,
    transformer,
    with_serial_blas,
)


@dataclass(frozen=True)
class Workload:
    title: str
    load: Callable[[], Split]
    fastclf: Contender
    sklearn: Contender
    peers: dict[str, Contender] = field(default_factory=dict)

    @property
    def contenders(self) -> dict[str, Contender]:
        return {"fastclf": self.fastclf, "scikit-learn": self.sklearn, **self.peers}


def score(data: Split, result: Any) -> float:
    """The accuracy or R² of predictions, or the value of a metric."""
    if np.ndim(result) and data.y_test.dtype.kind == "f":
        return float(1 - np.mean((result - data.y_test) ** 2) / data.y_test.var())
    return float(np.mean(result == data.y_test) if np.ndim(result) else result)


def _rows(load: Callable[[], datasets.Data], n_train: int, n_test: int) -> Callable[[], Split]:
    def split() -> Split:
        X, y = load()
        test = slice(n_train, n_train + n_test)
        return Split(X[:n_train], y[:n_train], X[test], y[test])

    return split


def _synthetic(n_features: int) -> Callable[[], Split]:
    return _rows(functools.partial(datasets.synthetic, 1_100_000, n_features), 1_000_000, 100_000)


def _scores() -> Split:
    return Split(None, None, *datasets.scored_labels(10_000_000))


def _predictions() -> Split:
    data = _scores()
    return data._replace(X_test=(data.X_test > 0).astype(np.int64))


def _knn(title: str, load: Callable[[], Split], peers: dict[str, Contender]) -> Workload:
    ours, theirs, intel = (
        model(f"{library}.neighbors.KNeighborsClassifier", n_jobs=-1) for library in _LIBRARIES
    )
    return Workload(f"KNN, {title}", load, ours, theirs, {"sklearnex": intel, **peers})


def _logistic(title: str, load: Callable[[], Split], peers: dict[str, Contender]) -> Workload:
    ours, theirs, intel = (model(f"{lib}.{_LOGISTIC}", max_iter=1000) for lib in _LIBRARIES)
    always = {
        "sklearnex": intel,
        "sklearnex, serial BLAS": with_serial_blas(intel),
        "lbfgs, serial BLAS": with_serial_blas(theirs),
    }
    return Workload(f"Logistic, {title}", load, ours, theirs, always | peers)


def _solver(name: str, **params: Any) -> dict[str, Contender]:
    contender = model(f"sklearn.{_LOGISTIC}", solver=name, max_iter=1000, **params)
    return {name: contender, f"{name}, serial BLAS": with_serial_blas(contender)}


def _forest(title: str, load: Callable[[], Split], kind: str, **params: Any) -> Workload:
    ours, theirs, intel = (
        model(f"{lib}.ensemble.{kind}", n_jobs=-1, **params) for lib in _LIBRARIES
    )
    return Workload(title, load, ours, theirs, {"sklearnex": intel})


def _tree(title: str, load: Callable[[], Split], kind: str) -> Workload:
    ours, theirs = (model(f"{library}.tree.{kind}") for library in _LIBRARIES[:2])
    peers = {"Snap ML": model(f"snapml.{kind}", n_jobs=joblib.cpu_count())}
    return Workload(title, load, ours, theirs, peers)


def _plain(
    title: str, load: Callable[[], Split], path: str, peers: dict[str, Any], **params: Any
) -> Workload:
    """A peer is a contender, another library with the same model, or more parameters."""

    def contender(peer: Any) -> Contender:
        if isinstance(peer, dict):
            return model(f"sklearn.{path}", **params | peer)
        return model(f"{peer}.{path}", **params) if isinstance(peer, str) else peer

    ours, theirs = map(contender, _LIBRARIES[:2])
    return Workload(title, load, ours, theirs, {name: contender(p) for name, p in peers.items()})


def _boosting(title: str, load: Callable[[], Split], kind: str, **params: Any) -> Workload:
    """Every side grows 31 leaves, best first, from 255 bins, in each of as many rounds."""
    rounds = {"n_estimators": params.get("max_iter", 100), "learning_rate": 0.1}
    leaves = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide", "max_bin": 255}
    peers = {
        "LightGBM": model(f"lightgbm.LGBM{kind}", verbose=-1, **rounds),
        "XGBoost": model(f"xgboost.XGB{kind}", **rounds, **leaves),
    }
    return _plain(
        title, load, f"ensemble.HistGradientBoosting{kind}", peers, early_stopping=False, **params
    )


def _generated(
    make: Callable[..., datasets.Data], *shape: int, n_train: int = 50_000, n_test: int = 10_000
) -> Callable[[], Split]:
    return _rows(functools.partial(make, n_train + n_test, *shape), n_train, n_test)


def _metric(name: str, load: Callable[[], Split], rapidstats: Contender) -> Workload:
    ours, theirs = (metric(f"{library}.metrics.{name}") for library in _LIBRARIES[:2])
    return Workload(f"`{name}`, 10M", load, ours, theirs, {"rapidstats": rapidstats})


def _transform(name: str, n_features: int) -> Workload:
    ours, theirs = (transformer(f"{library}.preprocessing.{name}") for library in _LIBRARIES[:2])
    return Workload(f"`{name}`, synthetic 1M x {n_features}", _synthetic(n_features), ours, theirs)


_LIBRARIES = "fastclf", "sklearn", "sklearnex"
_LOGISTIC = "linear_model.LogisticRegression"
_KNN = "neighbors.KNeighborsClassifier"
_FOREST, _REGRESSION_FOREST = "RandomForestClassifier", "RandomForestRegressor"
_FLIGHTS_100K = _rows(datasets.flights, 100_000, 30_000)
_FASHION_20K = _rows(datasets.fashion_mnist, 20_000, 5000)
_IMDB = _rows(datasets.imdb_tfidf, 20_000, 5000)
_INTEL = {"sklearnex": "sklearnex"}
_DIAMONDS = _rows(datasets.diamonds, 44_000, 9000)
_KS = {"n_neighbors": range(1, 31)}
_ALPHAS = {"alpha": np.logspace(4, -4, 10)}
_NEWTON = {"solver": "newton-cholesky", "max_iter": 1000}
_FAISS = {"faiss flat": faiss_flat}
_TREES = {
    "pykdtree": kd_tree("pykdtree.kdtree.KDTree", {}, {}),
    "SciPy KDTree": kd_tree("scipy.spatial.KDTree", {"balanced_tree": False}, {"workers": -1}),
}
_LIGHTGBM_STUMP = model(
    "lightgbm.LGBMClassifier", n_estimators=1, num_leaves=2, learning_rate=1, verbose=-1
)

WORKLOADS = {
    "knn_fashion": _knn(
        "Fashion-MNIST 60k / 3k", _rows(datasets.fashion_mnist, 60_000, 3000), _FAISS
    ),
    "knn_flights": _knn(
        "flights 200k / 10k", _rows(datasets.flights, 200_000, 10_000), _FAISS | _TREES
    ),
    "knn_lowdim": _knn(
        "4 flight columns 260k / 60k", _rows(datasets.flights_lowdim, 260_000, 60_000), _TREES
    ),
    "stump": Workload(
        "Stump (Gini), synthetic 1M x 20 / 100k",
        _synthetic(20),
        model("fastclf.tree.DecisionStumpClassifier", criterion="gini"),
        model("sklearn.tree.DecisionTreeClassifier", max_depth=1),
        {"LightGBM": _LIGHTGBM_STUMP},
    ),
    "logistic_synthetic": _logistic(
        "synthetic 1M x 50 / 100k", _synthetic(50), _solver("newton-cholesky")
    ),
    "logistic_flights": _logistic(
        "flights 260k / 60k", _rows(datasets.flights, 260_000, 60_000), _solver("newton-cholesky")
    ),
    "logistic_fashion": _logistic("Fashion-MNIST 20k / 5k", _FASHION_20K, _solver("newton-cg")),
    "logistic_imdb": _logistic(
        "IMDb TF-IDF 20k / 5k",
        _IMDB,
        {
            "liblinear-multicore": liblinear("-s 0 -m 2"),
            "liblinear dual": liblinear("-s 7"),
            **_solver("newton-cg"),
            **_solver("liblinear", dual=True),
        },
    ),
    "logistic_one_row": Workload(
        "Logistic, Adult, one-row `predict`",
        _rows(datasets.adult_onehot, 30_000, 1),
        fitted_model(f"fastclf.{_LOGISTIC}", max_iter=1000),
        fitted_model(f"sklearn.{_LOGISTIC}", max_iter=1000),
        {"sklearnex": fitted_model(f"sklearnex.{_LOGISTIC}", max_iter=1000)},
    ),
    "grid_knn": Workload(
        "Grid search, KNN k = 1..30, 5 folds, Adult 10k",
        _rows(datasets.adult_onehot, 10_000, 0),
        *(grid_search(lib, f"{lib}.{_KNN}", _KS, n_jobs=-1) for lib in _LIBRARIES[:2]),
        {
            "sklearnex": grid_search("sklearn", f"sklearnex.{_KNN}", _KS, n_jobs=-1),
            "2 workers": on_workers(f"sklearn.{_KNN}", _KS),
        },
    ),
    "grid_logistic": Workload(
        "Grid search, logistic, 10 penalties, 5 folds, Adult 30k",
        _rows(datasets.adult_onehot, 30_000, 0),
        *(grid_search(lib, f"{lib}.{_LOGISTIC}", _ALPHAS, max_iter=1000) for lib in _LIBRARIES[:2]),
        {
            "newton-cholesky": grid_search("sklearn", f"sklearn.{_LOGISTIC}", _ALPHAS, **_NEWTON),
            "newton-cholesky, 2 workers": on_workers(f"sklearn.{_LOGISTIC}", _ALPHAS, **_NEWTON),
            "LogisticRegressionCV, newton-cholesky": logistic_cv(n_jobs=-1, **_NEWTON),
        },
    ),
    "leave_one_out": Workload(
        "Leave-one-out, KNN, synthetic 2k x 9",
        _rows(functools.partial(datasets.synthetic, 2000, 9), 2000, 0),
        *(leave_one_out(lib, f"{lib}.{_KNN}") for lib in _LIBRARIES[:2]),
        {"2 workers": leave_one_out("sklearn", f"sklearn.{_KNN}", n_jobs=-1)},
    ),
    "tree": _tree(
        "Tree, flights 260k / 60k",
        _rows(datasets.flights, 260_000, 60_000),
        "DecisionTreeClassifier",
    ),
    "tree_regression": _tree(
        "Regression tree, synthetic 50k x 20 / 10k",
        _generated(datasets.synthetic_numbers, 20),
        "DecisionTreeRegressor",
    ),
    "forest_flights": _forest("Forest, flights 100k / 30k", _FLIGHTS_100K, _FOREST),
    "forest_fashion": _forest("Forest, Fashion-MNIST 20k / 5k", _FASHION_20K, _FOREST),
    "forest_one_row": Workload(
        "Forest, Adult, one-row `predict`",
        _rows(datasets.adult_onehot, 30_000, 1),
        *(fitted_model(f"{lib}.ensemble.{_FOREST}", n_jobs=-1) for lib in _LIBRARIES[:2]),
        {
            "sklearnex": fitted_model(f"sklearnex.ensemble.{_FOREST}", n_jobs=-1),
            "one thread": fitted_model(f"sklearn.ensemble.{_FOREST}"),
        },
    ),
    "forest_continuous": _forest(
        "Forest, synthetic 50k x 20 / 10k", _generated(datasets.synthetic, 20), _FOREST
    ),
    "forest_entropy": _forest(
        "Forest, entropy, flights 100k / 30k", _FLIGHTS_100K, _FOREST, criterion="entropy"
    ),
    "forest_classes": _forest(
        "Forest, 100 classes, synthetic 50k x 20 / 10k, 30 trees",
        _generated(datasets.synthetic_classes, 20, 100),
        _FOREST,
        n_estimators=30,
    ),
    "forest_diamonds": _forest(
        "Regression forest, diamonds 44k / 9k", _DIAMONDS, _REGRESSION_FOREST
    ),
    "forest_regression": _forest(
        "Regression forest, synthetic 50k x 20 / 10k, 20 trees",
        _generated(datasets.synthetic_numbers, 20),
        _REGRESSION_FOREST,
        n_estimators=20,
    ),
    "forest_imdb": _forest(
        "Forest, IMDb TF-IDF 20k / 5k, 30 trees",
        _IMDB,
        _FOREST,
        n_estimators=30,
    ),
    "extra_trees": _forest(
        "Extra trees, flights 100k / 30k", _FLIGHTS_100K, "ExtraTreesClassifier"
    ),
    "boosting": _boosting(
        "Boosting, flights 260k / 60k", _rows(datasets.flights, 260_000, 60_000), "Classifier"
    ),
    "boosting_classes": _boosting(
        "Boosting, 5 classes, synthetic 50k x 20 / 10k",
        _generated(datasets.synthetic_classes, 20, 5),
        "Classifier",
    ),
    "boosting_wide": _boosting(
        "Boosting, Fashion-MNIST 10k / 2k, 5 rounds",
        _rows(datasets.fashion_mnist, 10_000, 2000),
        "Classifier",
        max_iter=5,
    ),
    "boosting_diamonds": _boosting("Boosted regression, diamonds 44k / 9k", _DIAMONDS, "Regressor"),
    "boosting_regression": _boosting(
        "Boosted regression, synthetic 500k x 30 / 50k",
        _generated(datasets.synthetic_numbers, 30, n_train=500_000, n_test=50_000),
        "Regressor",
    ),
    "adaboost": _plain(
        "AdaBoost, flights 100k / 30k", _FLIGHTS_100K, "ensemble.AdaBoostClassifier", {}
    ),
    "least_squares": _plain(
        "Least squares, synthetic 1M x 50 / 100k",
        _generated(datasets.synthetic_numbers, 50, n_train=1_000_000, n_test=100_000),
        "linear_model.LinearRegression",
        _INTEL,
    ),
    "ridge_wide": _plain(
        "Ridge, synthetic 1k x 3k / 1k",
        _generated(datasets.synthetic_numbers, 3000, n_train=1000, n_test=1000),
        "linear_model.Ridge",
        _INTEL,
    ),
    "ridge_imdb": _plain(
        "Ridge classifier, IMDb TF-IDF 20k / 5k",
        _IMDB,
        "linear_model.RidgeClassifier",
        {"lsqr": {"solver": "lsqr"}},
    ),
    "lasso": _plain(
        "Lasso, `alpha=0.01`, synthetic 100k x 300 / 10k",
        _generated(datasets.synthetic_numbers, 300, n_train=100_000),
        "linear_model.Lasso",
        {"precompute": {"precompute": True}},
        alpha=0.01,
    ),
    "lasso_cv": _plain(
        "`LassoCV`, synthetic 50k x 100 / 10k",
        _generated(datasets.synthetic_numbers, 100),
        "linear_model.LassoCV",
        {"2 threads": {"n_jobs": -1}},
    ),
    "sgd": _plain(
        "SGD, flights 260k / 60k",
        _rows(datasets.flights, 260_000, 60_000),
        "linear_model.SGDClassifier",
        {},
        random_state=0,
    ),
    "gaussian_nb": _plain(
        "Gaussian NB, 5 classes, synthetic 1M x 50 / 200k",
        _generated(datasets.synthetic_classes, 50, 5, n_train=1_000_000, n_test=200_000),
        "naive_bayes.GaussianNB",
        {},
    ),
    "multinomial_nb": _plain(
        "Multinomial NB, IMDb TF-IDF 20k / 5k", _IMDB, "naive_bayes.MultinomialNB", {}
    ),
    "lda": _plain(
        "LDA, 5 classes, synthetic 500k x 50 / 50k",
        _generated(datasets.synthetic_classes, 50, 5, n_train=500_000, n_test=50_000),
        "discriminant_analysis.LinearDiscriminantAnalysis",
        {name: {"solver": name} for name in ("eigen", "lsqr")},
    ),
    "svc_adult": _plain(
        "SVC, Adult 20k / 5k", _rows(datasets.adult_onehot, 20_000, 5000), "svm.SVC", _INTEL
    ),
    "svc_fashion": _plain(
        "SVC, Fashion-MNIST 10k / 2k",
        _rows(datasets.fashion_mnist, 10_000, 2000),
        "svm.SVC",
        _INTEL,
    ),
    "svc_fashion_all": _plain(
        "SVC, `C=10`, Fashion-MNIST 60k / 10k",
        _rows(datasets.fashion_mnist, 60_000, 10_000),
        "svm.SVC",
        _INTEL,
        C=10,
    ),
    "svr": _plain(
        "SVR, synthetic 10k x 20 / 5k",
        _generated(datasets.synthetic_numbers, 20, n_train=10_000, n_test=5000),
        "svm.SVR",
        _INTEL,
    ),
    "linear_svc": _plain(
        "Linear SVC, IMDb TF-IDF 20k / 5k",
        _IMDB,
        "svm.LinearSVC",
        {
            "liblinear-multicore": liblinear("-s 1 -m 2"),
            "liblinear-multicore, primal": liblinear("-s 2 -m 2"),
            "liblinear-multicore, equal tol": liblinear("-s 1 -m 2 -e 0.0001"),
        },
    ),
    "mlp": _plain(
        "MLP, Fashion-MNIST 20k / 5k, 10 epochs",
        _FASHION_20K,
        "neural_network.MLPClassifier",
        {},
        max_iter=10,
        random_state=0,
    ),
    "standard_scaler": _transform("StandardScaler", 50),
    "min_max_scaler": _transform("MinMaxScaler", 50),
    "polynomial": _transform("PolynomialFeatures", 10),
    "roc_auc": _metric("roc_auc_score", _scores, metric("rapidstats.metrics.roc_auc")),
    "average_precision": _metric(
        "average_precision_score", _scores, metric("rapidstats.metrics.average_precision")
    ),
    "f1": _metric("f1_score", _predictions, metric("rapidstats.metrics.confusion_matrix", "fbeta")),
}
