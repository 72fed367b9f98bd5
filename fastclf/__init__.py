"""Exact, fast supervised learning with scikit-learn's API and module paths."""

import importlib
from types import ModuleType

__version__ = "0.3.0"
__all__ = [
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


def __getattr__(name: str) -> ModuleType:
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
