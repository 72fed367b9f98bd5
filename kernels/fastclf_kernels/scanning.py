"""Single passes that the input boundary makes over large arrays."""

import numpy as np

from fastclf_kernels.runtime import Array, kernel, map_spans

_SMALL = 20_000  # values; below this NumPy's scan is as quick, and needs no compiling


class NonFiniteError(ValueError):
    """Raised by a kernel that checks its data as it goes, to spare large data a second reading."""


def all_finite(values: Array, allow_nan: bool) -> bool:
    """Whether a contiguous float array is free of infinity and, unless it is allowed, of NaN."""
    if values.size < _SMALL:
        return not np.count_nonzero(np.isinf(values) if allow_nan else ~np.isfinite(values))
    flat = values.reshape(-1)
    return all(map_spans(lambda a, b: _all_finite(flat[a:b], allow_nan), len(flat), 0.3))


def all_below(indices: Array, limit: int) -> bool:
    """Whether every index lies in `range(limit)`."""
    unsigned = indices.view(f"u{indices.itemsize}")  # negative indices become huge
    return len(indices) == 0 or bool(unsigned.max() < limit)


@kernel
def _all_finite(values: Array, allow_nan: bool) -> bool:
    found = False
    for i in range(len(values)):
        found |= abs(values[i]) == np.inf if allow_nan else values[i] - values[i] != 0
    return not found
