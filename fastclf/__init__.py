"""Exact, fast supervised learning with scikit-learn's API and module paths."""

import importlib
from typing import Any

__version__ = "0.4.0"
_MODULES = [
    "benchmark",
    "discriminant_analysis",
    "ensemble",
    "linear_model",
    "metrics",
    "model_selection",
    "multiclass",
    "multioutput",
    "naive_bayes",
    "neighbors",
    "neural_network",
    "plot",
    "preprocessing",
    "svm",
    "tree",
]
_FUNCTIONS = {"patch_sklearn": "_patch", "to_sklearn": "_conversion", "unpatch_sklearn": "_patch"}
__all__ = [*_MODULES, *_FUNCTIONS]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _FUNCTIONS:
        return getattr(importlib.import_module(f"{__name__}.{_FUNCTIONS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
