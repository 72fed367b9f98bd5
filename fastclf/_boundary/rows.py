"""Rows of any container, in a container of the same kind."""

from typing import Any

import numpy as np

from fastclf._sklearn_private import safe_indexing
from fastclf_kernels.runtime import Array, map_spans


def count_rows(data: Any) -> int:
    return int(data.shape[0] if hasattr(data, "shape") else len(data))


def take_rows(data: Any, rows: Array) -> Any:
    """A copy of some rows, whose numbers are in `range(count_rows(data))`. None stays None."""
    if type(data) is not np.ndarray or data.dtype.hasobject or not data.flags.c_contiguous:
        return None if data is None else safe_indexing(data, rows)
    taken = np.empty((len(rows), *data.shape[1:]), data.dtype)
    row_ns = 2 + taken[:1].nbytes / 4
    # Any mode but "raise" writes straight to the output.
    map_spans(lambda a, b: data.take(rows[a:b], 0, taken[a:b], "clip"), len(rows), row_ns)
    return taken
