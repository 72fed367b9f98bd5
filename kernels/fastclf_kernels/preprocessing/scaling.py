"""Shifting and scaling columns. The arithmetic is in float64, whatever the data's type."""

import math
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, kernel, map_spans, uint64
from fastclf_kernels.scanning import NonFiniteError


class ColumnMap(NamedTuple):
    """x -> (x - origin) / divisor * factor + offset, kept within [low, high]

    Subtracting first keeps the digits of a column that is far from 0.
    """

    origin: Array
    divisor: Array
    factor: Array
    offset: Array
    low: float = -math.inf
    high: float = math.inf

    def inverse(self) -> ColumnMap:
        return ColumnMap(self.offset, self.factor, self.divisor, self.origin)


def map_columns(X: Array, mapping: ColumnMap, result: Array) -> None:
    """`result` may be `X`. NaN stays NaN, and infinity raises."""
    row_ns = 3 + 1.0 * X.shape[1]
    if any(map_spans(lambda a, b: _map_rows(X, mapping, result, a, b), len(X), row_ns)):
        raise NonFiniteError("X holds infinity.")


@kernel
def _map_rows(X: Array, mapping: ColumnMap, result: Array, start: int, stop: int) -> bool:
    origin, divisor, factor, offset, low, high = mapping
    has_infinity = False
    for i in range(start, stop):
        for j in range(X.shape[1]):
            has_infinity |= abs(X[i, j]) == np.inf
            value = (X[i, j] - origin[j]) / divisor[j] * factor[j] + offset[j]
            value = low if value < low else value
            result[i, j] = high if value > high else value
    return has_infinity


def scale_entries(X: Matrix, mapping: ColumnMap, result: Array) -> None:
    """The same for the stored values of a CSR array, which can only be scaled."""
    factors = mapping.factor / mapping.divisor
    map_spans(lambda a, b: _scale_entries(X.data, X.indices, factors, result, a, b), X.nnz, 1.5)


@kernel
def _scale_entries(
    values: Array, columns: Array, factors: Array, result: Array, start: int, stop: int
) -> None:
    for at in range(uint64(start), uint64(stop)):
        result[at] = values[at] * factors[uint64(columns[at])]
