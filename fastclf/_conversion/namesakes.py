"""scikit-learn's model of the same name and parameters."""

import copy
import importlib
import inspect
from typing import Any

from fastclf.linear_model import LogisticRegression, LogisticRegressionCV

_SMOOTH_SOLVERS = "lbfgs", "newton-cg", "newton-cholesky", "sag"


def namesake(model: Any) -> Any:
    """It is not fitted. Parameters that scikit-learn lacks, and `n_jobs`, are left out."""
    ours = next(cls for cls in type(model).__mro__ if cls.__module__.startswith("fastclf."))
    family = ours.__module__.split(".")[1]
    cls = getattr(importlib.import_module(f"sklearn.{family}"), ours.__name__)
    params = model.get_params(deep=False)
    if isinstance(model, LogisticRegression | LogisticRegressionCV):
        params = _logistic_params(model, params)
    shared = params.keys() & inspect.signature(cls).parameters.keys() - {"n_jobs"}
    return cls(**{name: copy.deepcopy(params[name]) for name in shared})


def _logistic_params(model: Any, params: dict[str, Any]) -> dict[str, Any]:
    """The same objective, without the parameters that scikit-learn has deprecated or removed."""
    if isinstance(model, LogisticRegression):
        settings = model._settings()
        params |= {"alpha": 1 / settings.C, "l1_ratio": settings.l1_ratio}
        has_l1 = settings.l1_ratio > 0
    else:
        name, grid = model._grid()
        params["alphas"] = grid if name == "alpha" else 1 / grid
        params["l1_ratios"] = tuple(model._ratios())
        has_l1 = any(params["l1_ratios"])
    if model.solver == "gd" or (has_l1 and model.solver in _SMOOTH_SOLVERS):
        params["solver"] = "auto"
    usual = {"dual": False, "intercept_scaling": 1, "use_legacy_attributes": False}
    dropped = {"C", "Cs", *(name for name in usual if params.get(name) == usual[name])}
    return {name: value for name, value in params.items() if name not in dropped}


def refusal(model: Any, reason: str) -> ValueError:
    return ValueError(f"This {type(model).__name__} cannot be converted faithfully: {reason}.")


def copy_fitted(model: Any, theirs: Any, *properties: str) -> None:
    """Every public attribute that a fit stored, and some that are worked out on demand."""
    stored = [name for name in vars(model) if name.endswith("_") and not name.startswith("_")]
    for name in *stored, *properties:
        if not hasattr(type(theirs), name):
            setattr(theirs, name, copy.deepcopy(getattr(model, name)))
    if "_sklearn_output_config" in vars(model):
        theirs.set_output(**model._sklearn_output_config)
