"""What a metric gives where it has no value."""

import math
import warnings

from sklearn.exceptions import UndefinedMetricWarning


def undefined(reason: str, result: float = math.nan) -> float:
    """Warn the caller of a metric that it has no value."""
    warnings.warn(f"{reason}, so it counts as {result}.", UndefinedMetricWarning, stacklevel=3)
    return float(result)
