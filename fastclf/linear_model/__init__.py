"""Models that score a row by a weighted sum of its features."""

import importlib
from typing import Any

# Each is imported when it is first asked for: some need `model_selection` or SciPy's optimisers.
_MODULES = {
    "ElasticNet": "_lasso",
    "ElasticNetCV": "_lasso_cv",
    "Lasso": "_lasso",
    "LassoCV": "_lasso_cv",
    "LinearRegression": "_least_squares",
    "LogisticRegression": "_logistic",
    "LogisticRegressionCV": "_logistic_cv",
    "Perceptron": "_sgd_classifiers",
    "Ridge": "_ridge",
    "RidgeCV": "_ridge_cv",
    "RidgeClassifier": "_ridge",
    "SGDClassifier": "_sgd_classifiers",
    "SGDRegressor": "_sgd_regressor",
    "linear_separability": "_separability",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
