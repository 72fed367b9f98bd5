"""Products of features, by rising degree and then in dictionary order.

The terms of one degree that start with feature j are x[j] times a *run* of the previous degree's:
all from the first that starts with j, or with j + 1 if no feature may repeat. For (a, b, c):

    degree 1    a         b      c
    degree 2    aa ab ac  bb bc  cc    = a (a b c), b (b c), c (c)
"""

import math
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, Matrix, inline, kernel, map_spans, uint64
from fastclf_kernels.runtime.arrays import Csr, as_csr

_BLOCK_VALUES, _LARGEST_BLOCK = 1 << 15, 1 << 22


class Expansion(NamedTuple):
    lowest: int  # degree, at least 1
    highest: int
    is_distinct: bool  # no feature repeats in a term
    has_bias: bool

    def count(self, n_features: int) -> int:
        """How many terms there are, the constant included."""
        return (
            self.has_bias
            + self._up_to(self.highest, n_features)
            - self._up_to(self.lowest - 1, n_features)
        )

    def count_with_lower(self, n_features: int) -> int:
        """How many terms are made on the way, from degree 0."""
        return self._up_to(self.highest, n_features)

    def _up_to(self, degree: int, n_features: int) -> int:
        if self.is_distinct:
            return sum(math.comb(n_features, d) for d in range(min(degree, n_features) + 1))
        return math.comb(n_features + degree, degree)

    def starts(self, n_features: int) -> Array:
        """[d, j] is the place, among all terms, of the first of degree d that starts with j.

        A last column has the end of each degree. The constant follows every feature.
        """
        highest = min(self.highest, n_features) if self.is_distinct else self.highest
        starts = np.zeros((highest + 1, n_features + 2), np.int64)
        starts[0, -1] = 1
        for d in range(1, highest + 1):
            end = starts[d - 1, -1]
            runs = end - starts[d - 1, self.is_distinct : n_features + self.is_distinct]
            starts[d] = end + np.concatenate([[0], runs, [0]]).cumsum()
        return starts


def expand_dense(X: Array, expansion: Expansion, result: Array) -> None:
    """Fill `result`, which may be in either order."""
    starts = expansion.starts(X.shape[1])
    bias = int(expansion.has_bias)
    n_terms, width = int(starts[-1, -1]), result.shape[1]
    is_direct = result.flags.c_contiguous and expansion.lowest == 1
    step = max(_BLOCK_VALUES // n_terms, min(16, _LARGEST_BLOCK // n_terms), 1)

    def task(start: int, stop: int) -> None:
        if is_direct:
            _expand_rows(X[start:stop], starts, expansion.is_distinct, 1 - bias, result[start:stop])
            return
        block = np.empty((min(stop - start, step), n_terms), X.dtype)
        for at in range(start, stop, len(block)):
            rows = slice(at, min(at + len(block), stop))
            _expand_rows(X[rows], starts, expansion.is_distinct, 0, block)
            result[rows, :bias] = 1
            result[rows, bias:] = block[: rows.stop - at, n_terms - (width - bias) :]

    map_spans(task, len(X), 5 + 1.0 * n_terms)


@kernel
def _expand_rows(X: Array, starts: Array, is_distinct: bool, skip: int, terms: Array) -> None:
    """With a `skip` of 1, the constant is left out."""
    for i in range(len(X)):
        terms[i, 0] = 1
        for j in range(X.shape[1] if len(starts) > 1 else 0):
            terms[i, uint64(1 - skip + j)] = X[i, j]
        for d in range(2, len(starts)):
            for j in range(X.shape[1]):
                source = uint64(starts[d - 1, j + is_distinct] - skip)
                to = uint64(starts[d, j] - skip)
                value = X[i, j]
                for at in range(uint64(starts[d, j + 1] - starts[d, j])):
                    terms[i, to + at] = terms[i, source + at] * value


def sparse_counts(X: Matrix, expansion: Expansion) -> tuple[list[int], Array, Array]:
    """How many terms a row of each length has, how many rows have it, and which each row has."""
    lengths, kinds, n_rows = np.unique(np.diff(X.indptr), return_inverse=True, return_counts=True)
    return [expansion.count(length) for length in lengths.tolist()], n_rows, kinds


def expand_sparse(X: Matrix, expansion: Expansion, result: Csr) -> None:
    """Fill `result`, whose `indptr` is set, from a canonical CSR array."""
    rows = as_csr(X)
    starts = expansion.starts(X.shape[1])
    longest = int(np.diff(X.indptr).max())
    room = expansion.count_with_lower(longest)
    shift = int(starts[-1, -1]) - result.n_columns

    def task(start: int, stop: int) -> None:
        space = np.empty(room, X.dtype), np.empty(room, np.int64), np.empty(longest + 1, np.int64)
        _expand_entries(rows, starts, expansion, shift, *space, result, start, stop)

    map_spans(task, X.shape[0], 20 + 4.0 * len(result.data) / X.shape[0])


@kernel
def _expand_entries(
    X: Csr,
    starts: Array,
    expansion: Expansion,
    shift: int,
    values: Array,
    places: Array,
    firsts: Array,
    result: Csr,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        end = _row_terms(X, i, starts, expansion.is_distinct, values, places, firsts)
        first, last = result.indptr[i] + expansion.has_bias, result.indptr[i + 1]
        if expansion.has_bias:
            result.data[first - 1], result.indices[first - 1] = 1, 0
        for at in range(uint64(last - first)):
            source, to = uint64(end - (last - first)) + at, uint64(first) + at
            result.data[to], result.indices[to] = values[source], places[source] - shift


@inline
def _row_terms(
    X: Csr, i: int, starts: Array, is_distinct: bool, values: Array, places: Array, firsts: Array
) -> int:
    """The runs of a row's stored entries alone. `firsts` is to those what `starts` is to all."""
    origin, length = X.indptr[i], X.indptr[i + 1] - X.indptr[i]
    values[0], places[0], end = 1, 0, 1
    for entry in range(length + 1):
        firsts[entry] = 0
    for d in range(1, len(starts)):
        previous_end = end
        for entry in range(length):
            value, j = X.data[origin + entry], X.indices[origin + entry]
            offset = starts[d, j] - starts[d - 1, j + is_distinct]
            source, firsts[entry] = firsts[entry + is_distinct], end
            for at in range(uint64(source), uint64(previous_end)):
                values[uint64(end)], places[uint64(end)] = values[at] * value, places[at] + offset
                end += 1
        firsts[length] = end
    return end
