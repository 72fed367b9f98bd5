"""scikit-learn's model of the same name and parameters."""

import copy
import importlib
import inspect
from typing import Any

from fastclf.linear_model import LogisticRegression, LogisticRegressionCV


def namesake(model: Any) -> Any:
    """It is not fitted. Parameters that scikit-learn lacks, and `n_jobs`, are left out."""
    ours = next(cls for cls in type(model).__mro__ if cls.__module__.startswith("fastclf."))
    family = ours.__module__.split(".")[1]
    cls = getattr(importlib.import_module(f"sklearn.{family}"), ours.__name__)
    params = model.get_params(deep=False)
    if isinstance(model, LogisticRegression | LogisticRegressionCV):
        params["solver"] = _solver(model)
    shared = params.keys() & inspect.signature(cls).parameters.keys() - {"n_jobs"}
    return cls(**{name: copy.deepcopy(params[name]) for name in shared})


def _solver(model: Any) -> str:
    """The same name, unless scikit-learn has no solver of that name that fits the penalty."""
    has_l1 = model.penalty == "l1" or bool(getattr(model, "l1_ratio", 0))
    if has_l1 and model.solver != "liblinear":
        return "saga"
    return "lbfgs" if model.solver == "gd" else str(model.solver)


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
