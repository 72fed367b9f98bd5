"""What the two discriminants share: their data, their priors and their choice of covariance."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from fastclf._bayes import checked_priors
from fastclf._boundary.parameters import ARRAY, BOOLEAN, N_JOBS, NONE, Rule, number, one_of
from fastclf._boundary.samples import labelled_sample
from fastclf_kernels.generative.discriminants import (
    Covariance,
    ledoit_wolf,
    plain_covariance,
    shrunk,
)
from fastclf_kernels.runtime import Array
from fastclf_kernels.samples import AnySample, class_sizes, gathered

RULES = {
    "shrinkage": one_of("auto") | number(0, 1, "[]") | NONE,
    "priors": ARRAY | NONE,
    "store_covariance": BOOLEAN,
    "tol": number(0),
    "covariance_estimator": Rule(lambda value: hasattr(value, "fit"), "an estimator") | NONE,
    "n_jobs": N_JOBS,
}


def read_classes(model: Any, X: Any, y: Any) -> tuple[AnySample, Array]:
    """The labelled rows and the classes' sizes. This sets `classes_` and `priors_`."""
    if model.solver == "svd" and model.shrinkage is not None:
        raise NotImplementedError("shrinkage is not for solver='svd': use 'eigen'.")
    if model.covariance_estimator is not None and (model.solver == "svd" or model.shrinkage):
        raise ValueError("covariance_estimator needs a solver other than 'svd', and no shrinkage.")
    sample, model.classes_ = labelled_sample(model, X, y, None)
    sizes = class_sizes(sample)
    priors = sizes if model.priors is None else checked_priors(model.priors, len(sizes), "priors")
    if model.priors is not None and abs(priors.sum() - 1) > 1e-5:
        warnings.warn("The priors do not sum to 1, so they were scaled.", UserWarning, stacklevel=3)
    model.priors_ = priors / priors.sum()
    for name in "covariance_", "xbar_", "scalings_", "explained_variance_ratio_":
        vars(model).pop(name, None)
    return sample, sizes


def covariance_of(model: Any) -> Covariance:
    def fitted(sample: AnySample) -> Array:
        estimator = clone(model.covariance_estimator, safe=False)
        estimator.fit(gathered(sample).X)
        if not hasattr(estimator, "covariance_"):
            raise ValueError(f"{type(estimator).__name__} has no covariance_ after its fit.")
        return np.atleast_2d(np.asarray(estimator.covariance_, np.float64))

    if model.covariance_estimator is not None:
        return fitted
    if model.shrinkage == "auto":
        return ledoit_wolf
    return lambda sample: shrunk(plain_covariance(sample), model.shrinkage or 0.0)
