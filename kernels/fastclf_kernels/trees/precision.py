"""Which columns need more digits than float32 has."""

import numpy as np

from fastclf_kernels.runtime import Array, Matrix

_SAMPLE_ROWS = 64
_VISIBLE = 1e-3  # of a column's range


@np.errstate(over="ignore", invalid="ignore")
def fine_columns(X: Matrix) -> Array:
    """Those that rounding would move by a visible share of their range, as it does timestamps."""
    if not isinstance(X, np.ndarray) or X.dtype == np.float32:
        return np.empty(0, np.intp)
    sample = X[:: len(X) // _SAMPLE_ROWS + 1]
    errors = np.fmax.reduce(abs(sample - sample.astype(np.float32)))
    return np.flatnonzero(errors > _VISIBLE * (np.fmax.reduce(sample) - np.fmin.reduce(sample)))
