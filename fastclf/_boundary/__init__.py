"""The input boundary: whatever users hold goes in, and what kernels can trust comes out.

A clean ndarray passes in a microsecond or two and is not copied. Plain tables of numbers are
converted directly, and anything else goes through scikit-learn's validation. Compiled code checks
no bounds, so every index that a user can influence is checked here. Nothing here writes to the
caller's data.
"""

from fastclf._boundary.features import prediction_features, refuse_non_finite, training_features
from fastclf._boundary.targets import (
    class_columns,
    regression_targets,
)
from fastclf._boundary.weights import class_weights, sample_weights

__all__ = [
    "class_columns",
    "class_weights",
    "prediction_features",
    "refuse_non_finite",
    "regression_targets",
    "sample_weights",
    "training_features",
]
