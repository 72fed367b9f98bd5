"""The parameters that trees and forests have in common, and what they mean for some data."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from fastclf._boundary.categories import CATEGORICAL_FEATURES
from fastclf._boundary.parameters import (
    ARRAY,
    CLASS_WEIGHT,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    Rule,
    fraction,
    integer,
    number,
    one_of,
)
from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.criteria import CLASS_CRITERIA, NUMERIC_CRITERIA
from fastclf_kernels.trees.layout import MAX_FEATURES
from fastclf_kernels.trees.problem import Plan, Problem

GROWTH_RULES = {
    "max_depth": integer(1) | NONE,
    "min_samples_split": integer(2) | fraction(1, "(]"),
    "min_samples_leaf": integer(1) | fraction(1, "()"),
    "min_weight_fraction_leaf": number(0, 0.5, "[]"),
    "max_features": integer(1) | fraction(1, "(]") | one_of("sqrt", "log2") | NONE,
    "max_leaf_nodes": integer(2) | NONE,
    "min_impurity_decrease": number(0),
    "ccp_alpha": number(0),
    "monotonic_cst": ARRAY | NONE,
    "categorical_features": CATEGORICAL_FEATURES,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}
CLASS_RULES = {
    "criterion": one_of(*CLASS_CRITERIA, "log_loss"),
    "class_weight": CLASS_WEIGHT | Rule(lambda value: isinstance(value, list), "a list of dicts"),
}
NUMERIC_RULES = {"criterion": one_of(*NUMERIC_CRITERIA, "friedman_mse")}
SYNONYMS = {"log_loss": "entropy", "friedman_mse": "squared_error"}

_UNLIMITED = 2**31


def settings_for(model: Any, problem: Problem, is_random: bool) -> Plan:
    n_rows, n_features = problem.X.shape
    if n_features > MAX_FEATURES:
        raise ValueError(f"X has {n_features:,} columns, and the limit is {MAX_FEATURES:,}.")

    def rows(size: float) -> int:
        return min(
            int(size) if isinstance(size, Integral) else math.ceil(size * n_rows), _UNLIMITED
        )

    return Plan(
        criterion=SYNONYMS.get(model.criterion, model.criterion),
        is_random=is_random,
        max_depth=min(int(model.max_depth or _UNLIMITED), _UNLIMITED),
        min_split_rows=rows(model.min_samples_split),
        min_leaf_rows=rows(model.min_samples_leaf),
        min_leaf_share=float(model.min_weight_fraction_leaf),
        max_features=min(features_drawn(model.max_features, n_features), n_features),
        max_leaves=model.max_leaf_nodes and min(int(model.max_leaf_nodes), _UNLIMITED),
        min_decrease=float(model.min_impurity_decrease),
        ccp_alpha=float(model.ccp_alpha),
        directions=monotonic_directions(model.monotonic_cst, problem),
    )


def features_drawn(max_features: Any, n_features: int) -> int:
    if max_features is None or isinstance(max_features, Integral):
        return int(max_features or n_features)
    if isinstance(max_features, str):
        return max(1, int(getattr(math, max_features)(n_features)))
    return max(1, int(max_features * n_features))


def monotonic_directions(constraints: Any, problem: Problem) -> Array | None:
    if constraints is None:
        return None
    directions = np.asarray(constraints)
    n_features = problem.X.shape[1]
    if problem.y.shape[1] > 1 or problem.n_classes > 2:
        raise ValueError("monotonic_cst needs one output, of numbers or of at most two classes.")
    if directions.shape != (n_features,) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must be -1, 0 or 1 for each of {n_features} features.")
    if unordered := [j for j in problem.categories if directions[j]]:
        raise ValueError(f"Columns {unordered} are categorical, so monotonic_cst must be 0 there.")
    return directions.astype(np.int8) if directions.any() else None
