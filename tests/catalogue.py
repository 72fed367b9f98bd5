"""One small, seeded model of every class, for the tests that all must pass."""

import numpy as np
from sklearn.base import clone, is_classifier

import fastclf
from fastclf._base import Estimator

_SMALL = {"random_state": 0, "n_estimators": 4, "hidden_layer_sizes": (8,), "cv": 3}
_OWN = {
    "GridSearchCV": None,
    "RandomizedSearchCV": None,
    "NearestNeighbors": None,
    "HistGradientBoostingClassifier": {"max_iter": 4, "min_samples_leaf": 3},
    "HistGradientBoostingRegressor": {"max_iter": 4, "min_samples_leaf": 3},
    "LogisticRegressionCV": {"Cs": 2},
    "LassoCV": {"alphas": 5},
    "ElasticNetCV": {"alphas": 5},
    "Lasso": {"alpha": 0.01},
    "ElasticNet": {"alpha": 0.01},
    "MLPClassifier": {"max_iter": 15},
    "MLPRegressor": {"max_iter": 15},
    "RidgeCV": {"cv": None},
}


def _models():
    for family in fastclf._MODULES:
        module = getattr(fastclf, family)
        for name in module.__all__:
            cls, own = getattr(module, name), _OWN.get(name, {})
            if isinstance(cls, type) and issubclass(cls, Estimator) and own is not None:
                known = cls().get_params()
                yield cls(**{key: value for key, value in _SMALL.items() if key in known} | own)


MODELS = list(_models())


def name_of(model):
    return type(model).__name__


def counted_rows(n_rows=90, n_columns=4, seed=0):
    """Small whole numbers, which every model takes, and three classes that depend on them."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    return rng.poisson(1 + (y[:, None] + np.arange(n_columns)) % 3).astype(float), y


def fitted(model, X, y, **params):
    return clone(model).fit(X, y, **params)


def answer_method(model):
    """The method whose result says most."""
    names = "predict_proba", "decision_function", "predict", "transform"
    return next(name for name in names[2 * (not is_classifier(model)) :] if hasattr(model, name))


def answer(model, X):
    result = getattr(model, answer_method(model))(X)
    return result.toarray() if hasattr(result, "toarray") else result
