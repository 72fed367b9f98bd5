"""Weights of rows and of classes."""

from typing import Any

import numpy as np

from fastclf._boundary.features import plain, real_array, refuse_non_finite
from fastclf_kernels.runtime import Array
from fastclf_kernels.scoring.counting import class_totals

_LARGEST_TOTAL = 1e300


def sample_weights(sample_weight: Any, n_samples: int, *, signed: bool = False) -> Array | None:
    """One finite float64 weight per row, not all zero, and none negative unless `signed`."""
    if sample_weight is None:
        return None
    weights = plain(real_array(sample_weight, "sample_weight", finite=False), np.float64)
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but {n_samples} samples need ({n_samples},)."
        )
    lowest, highest = float(weights.min()), float(weights.max())
    if not max(-lowest, highest) * n_samples < _LARGEST_TOTAL:
        refuse_non_finite(weights, "sample_weight")
        raise ValueError(f"sample_weight is too large to sum, with values up to {highest}.")
    if lowest < 0 and not signed:
        raise ValueError(f"Negative values in sample_weight, such as {lowest}, have no meaning.")
    if lowest == highest == 0:
        raise ValueError("Every sample weight is zero: at least one must be non-zero.")
    if lowest < 0 and weights.sum() == 0:
        raise ValueError("The values of sample_weight cancel: their sum must be non-zero.")
    return weights


def weights_or_ones(sample_weight: Any, n_samples: int) -> Array:
    """`sample_weights`, for kernels that always take them."""
    weights = sample_weights(sample_weight, n_samples)
    return np.ones(n_samples) if weights is None else weights


def are_counts(weights: Any) -> bool:
    """Whether weights could say how many times each row occurs."""
    return weights is None or bool(np.all(weights == abs(np.round(weights))))


def class_weights(
    class_weight: Any, classes: Array, labels: Array, weights: Array | None = None
) -> Array:
    """One factor per class. "balanced" gives each class that is present the same total weight."""
    if class_weight is None:
        return np.ones(len(classes))
    if not isinstance(class_weight, dict):
        totals = class_totals(plain(labels), weights, len(classes))
        share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(share / np.where(totals > 0, totals, np.inf))

    names = classes.tolist()
    # A key may name a class that this fold lacks. If a class also lacks a key, suspect a typo.
    unknown = [key for key in class_weight if key not in names]
    unlisted = [name for name in names if name not in class_weight]
    if unknown and unlisted:
        raise ValueError(f"class_weight lists {unknown}, which y lacks, and omits {unlisted}.")
    factors = np.array([class_weight.get(name, 1.0) for name in names], np.float64)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
        raise ValueError(f"class_weight must be finite, >= 0 and not all zero: {class_weight}.")
    return factors


def weight_by_output(class_weight: Any, n_outputs: int) -> list[Any]:
    if not isinstance(class_weight, list):
        return [class_weight] * n_outputs
    if len(class_weight) != n_outputs or not all(isinstance(one, dict) for one in class_weight):
        raise ValueError(f"class_weight needs one dict for each of {n_outputs} outputs.")
    return class_weight


def with_class_weights(
    class_weight: Any, classes: list[Array], labels: Array, weights: Array | None
) -> Array | None:
    """The rows' weights, times the factor of their class in each column of `labels`."""
    if class_weight is None:
        return weights
    product = 1.0 if weights is None else weights
    outputs = zip(weight_by_output(class_weight, len(classes)), classes, labels.T, strict=True)
    for choice, values, column in outputs:
        product = product * class_weights(choice, values, column, weights)[column]
    return sample_weights(product, len(labels))
