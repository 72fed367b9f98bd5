"""Array types, and buffers laid out for vector loads."""

import ctypes
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Array = NDArray[Any]
type Matrix = Any
"""A 2-D array, or a SciPy CSR array whose indices may be unsorted and may repeat."""

CACHE_LINE = 64

# Casts for compiled code.
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
uint64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]


class Csr(NamedTuple):
    """A CSR matrix as compiled code sees it."""

    data: Array
    indices: Array
    indptr: Array
    n_columns: int


def as_csr(X: Matrix) -> Csr:
    return Csr(X.data, X.indices, X.indptr, X.shape[1])


def canonical(X: Matrix) -> Matrix:
    """`X`, or a copy of it if it is sparse and its indices are unsorted or repeat."""
    return X if getattr(X, "has_canonical_format", True) else transposed(transposed(X))


def transposed(X: Matrix) -> Matrix:
    """A canonical copy of the transpose of a CSR array. This sorts in linear time."""
    result = X.T.tocsr()
    result.sum_duplicates()
    return result


def dense(X: Matrix) -> Array:
    return np.ascontiguousarray(X.toarray()) if hasattr(X, "toarray") else np.asarray(X)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def unit_scale(magnitude: Any) -> Any:
    """The power of two that brings each magnitude near 1, within 1e±270. Scaling by it is exact."""
    return np.ldexp(1.0, np.minimum(np.maximum(-np.frexp(magnitude)[1], -900), 900))


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(raw.data))  # `raw.ctypes` is far slower
    return np.ndarray(shape, dtype, raw, -address % CACHE_LINE)
