"""One adapter for each library. Each imports its library only when it is asked to run.

A contender takes the data, does whatever is not to be timed, and returns the call that is.
"""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Split(NamedTuple):
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any


Job = Callable[[], Any]
Contender = Callable[[Split], Job]

_N_NEIGHBORS = 5


def _named(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def model(path: str, **params: Any) -> Contender:
    """Fit and predict with an estimator that has scikit-learn's API."""

    def prepare(data: Split) -> Job:
        cls = _named(path)
        return lambda: cls(**params).fit(data.X_train, data.y_train).predict(data.X_test)

    return prepare


def fitted_model(path: str, **params: Any) -> Contender:
    """Only predict."""

    def prepare(data: Split) -> Job:
        fitted = _named(path)(**params).fit(data.X_train, data.y_train)
        return lambda: fitted.predict(data.X_test)

    return prepare


def metric(path: str, pick: str | None = None) -> Contender:
    def prepare(data: Split) -> Job:
        function = _named(path)
        if pick is None:
            return lambda: function(data.y_test, data.X_test)
        return lambda: getattr(function(data.y_test, data.X_test), pick)

    return prepare


def grid_search(library: str, path: str, grid: dict[str, Any], **params: Any) -> Contender:
    """Search 5 folds with one library's `GridSearchCV`, and refit."""

    def prepare(data: Split) -> Job:
        search = _named(f"{library}.model_selection.GridSearchCV")(_named(path)(**params), grid)
        return lambda: search.fit(data.X_train, data.y_train).best_score_

    return prepare


def logistic_cv(**params: Any) -> Contender:
    def prepare(data: Split) -> Job:
        model = _named("sklearn.linear_model.LogisticRegressionCV")(**params)
        return lambda: model.fit(data.X_train, data.y_train).scores_.mean(axis=0).max()

    return prepare


def on_workers(path: str, grid: dict[str, Any], **params: Any) -> Contender:
    """scikit-learn's search, with a worker process on each core."""

    def prepare(data: Split) -> Job:
        job = grid_search("sklearn", path, grid, **params)(data)
        _named("joblib.parallel_config")(n_jobs=-1)  # for the rest of this process
        return job

    return prepare


def leave_one_out(library: str, path: str, n_jobs: int | None = None) -> Contender:
    def prepare(data: Split) -> Job:
        validate = _named(f"{library}.model_selection.cross_val_score")
        cls = _named(path)
        cv = _named("sklearn.model_selection.LeaveOneOut")()
        return lambda: validate(cls(), data.X_train, data.y_train, cv=cv, n_jobs=n_jobs).mean()

    return prepare


def transformer(path: str) -> Contender:
    """The result is the largest value in the first rows."""

    def prepare(data: Split) -> Job:
        cls = _named(path)
        return lambda: cls().fit_transform(data.X_train)[:1000].max()

    return prepare


def with_serial_blas(contender: Contender) -> Contender:
    def prepare(data: Split) -> Job:
        job = contender(data)
        _named("threadpoolctl.threadpool_limits")(1, "blas")  # for the rest of this process
        return job

    return prepare


def _majority(data: Split, indices: Any) -> Any:
    n_classes, labels = data.y_train.max() + 1, data.y_train[indices]
    cells = labels + n_classes * np.arange(len(labels))[:, None]
    votes = np.bincount(cells.ravel(), minlength=n_classes * len(labels))
    return votes.reshape(-1, n_classes).argmax(axis=1)


def faiss_flat(data: Split) -> Job:
    """It searches in float32, so on float64 data it is not exact."""
    knn = _named("faiss.knn")

    def job() -> Any:
        queries, rows = (np.asarray(X, np.float32) for X in (data.X_test, data.X_train))
        return _majority(data, knn(queries, rows, _N_NEIGHBORS)[1])

    return job


def kd_tree(path: str, build: dict[str, Any], query: dict[str, Any]) -> Contender:
    def prepare(data: Split) -> Job:
        cls = _named(path)

        def job() -> Any:
            _, indices = cls(data.X_train, **build).query(data.X_test, k=_N_NEIGHBORS, **query)
            return _majority(data, indices)

        return job

    return prepare


def liblinear(options: str) -> Contender:
    def prepare(data: Split) -> Job:
        train = _named("liblinear.liblinearutil.train")

        def job() -> Any:
            fitted = train(data.y_train, data.X_train, f"{options} -c 1 -B 1 -q")
            # Its own accessors loop over the weights in Python.
            weights = np.ctypeslib.as_array(fitted.w, (data.X_train.shape[1] + 1,))
            return np.where(data.X_test @ weights[:-1] + weights[-1] > 0, *fitted.get_labels())

        return job

    return prepare
