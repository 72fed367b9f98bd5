"""The parameters of gradient boosting, and what they mean for some data."""

from numbers import Integral
from typing import Any

import numpy as np

from fastclf._boundary.categories import CATEGORICAL_FEATURES
from fastclf._boundary.parameters import (
    ARRAY,
    BOOLEAN,
    DICT,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    SCORING,
    VERBOSE,
    Rule,
    fraction,
    integer,
    number,
    one_of,
)
from fastclf.tree._settings import monotonic_directions
from fastclf_kernels.boosting.nursery import GrowthLimits
from fastclf_kernels.runtime import Array
from fastclf_kernels.trees.problem import Problem

RULES = {
    "learning_rate": number(0, ends="()"),
    "max_iter": integer(1),
    "max_leaf_nodes": integer(2) | NONE,
    "max_depth": integer(1) | NONE,
    "min_samples_leaf": integer(1),
    "l2_regularization": number(0),
    "max_features": fraction(1, "(]"),
    "max_bins": Rule(
        lambda value: integer(2).accepts(value) and value < 256, "an integer from 2 to 255"
    ),
    "categorical_features": CATEGORICAL_FEATURES,
    "monotonic_cst": DICT | ARRAY | NONE,
    "interaction_cst": one_of("pairwise", "no_interactions") | ARRAY | NONE,
    "warm_start": BOOLEAN,
    "early_stopping": one_of("auto") | BOOLEAN,
    "scoring": SCORING,
    "validation_fraction": fraction(1, "()") | integer(1) | NONE,
    "n_iter_no_change": integer(1),
    "tol": number(0),
    "verbose": VERBOSE,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}
_MOST_INTERACTING = {"no_interactions": 1, "pairwise": 2}
_LEAST_CURVATURE, _CATEGORY_PRIOR = 1e-3, 10
_UNLIMITED = 2**31


def limits_for(model: Any, problem: Problem, total_weight: float, curvature: float) -> GrowthLimits:
    """For weights that have been divided by their total. `curvature` is that of a typical row."""
    n_rows, n_features = len(problem.y), problem.X.shape[1]
    directions = monotonic_directions(_by_position(model), problem)
    choice = model.interaction_cst
    unit = min(1 / total_weight, 1 / n_rows) * min(curvature, 1.0)
    return GrowthLimits(
        most_leaves=min(int(model.max_leaf_nodes or 0), _UNLIMITED),
        most_depth=min(int(model.max_depth or _UNLIMITED), _UNLIMITED),
        least_rows=min(int(model.min_samples_leaf), _UNLIMITED),
        least_curvature=_LEAST_CURVATURE * unit,
        l2=float(model.l2_regularization) / total_weight,
        category_prior=_CATEGORY_PRIOR * unit,
        most_value=model._longest_step() / float(model.learning_rate),
        learning_rate=float(model.learning_rate),
        feature_share=float(model.max_features),
        most_interacting=_MOST_INTERACTING[choice] if isinstance(choice, str) else _UNLIMITED,
        directions=np.zeros(n_features, np.int8) if directions is None else directions,
        sets=_sets(() if choice is None or isinstance(choice, str) else choice, n_features),
    )


def _by_position(model: Any) -> Any:
    constraints = model.monotonic_cst
    names = list(getattr(model, "feature_names_in_", ()))
    if not isinstance(constraints, dict):
        return constraints
    if unknown := [name for name in constraints if name not in names]:
        raise ValueError(f"monotonic_cst names {unknown}, which are not columns of X.")
    return [constraints.get(name, 0) for name in names] or None


def _sets(groups: Any, n_features: int) -> Array:
    """Features that no group lists make one more."""
    sets = np.zeros((len(groups) + 1, n_features), bool)
    for members, group in zip(sets, groups, strict=False):
        if not np.iterable(group) or not all(
            isinstance(j, Integral) and 0 <= int(j) < n_features for j in group
        ):
            raise ValueError(
                f"interaction_cst must list sets of numbers below {n_features}, not {group!r}."
            )
        members[list(group)] = True
    sets[-1] = ~sets.any(axis=0)
    return sets
