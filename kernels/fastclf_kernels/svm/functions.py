"""Kernel functions, applied to tiles of dense rows or to the postings of sparse ones."""

from typing import NamedTuple

from fastclf_kernels.runtime import Array, compiled_methods, inline, kernel, simd
from fastclf_kernels.runtime.arrays import Csr
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.runtime.vector_math import exp, tanh
from fastclf_kernels.tile import CACHED_BYTES, HEIGHT, Queries, TileRule, fold_panel

LINEAR, POLYNOMIAL, RBF, SIGMOID = range(4)


class KernelFunction(NamedTuple):
    kind: int
    gamma: float
    degree: int
    coef0: float


class Destination(NamedTuple):
    """Query q and row i have the entry `values[slots[q], i]`."""

    values: Array
    slots: Array
    query_halves: Array  # of their squared lengths
    row_halves: Array


@compiled_methods
class NegatedProducts(NamedTuple):
    skips_zeros: bool = True

    def next_score(self, score: Block, negated_query: Block, row: Block) -> Block:
        return simd.fma(negated_query, row, score)


@compiled_methods
class HalfSquaredGaps(NamedTuple):
    """For rows so far apart that their lengths would swamp a gap. Their halves are then 0."""

    skips_zeros: bool = False

    def next_score(self, score: Block, negated_query: Block, row: Block) -> Block:
        gaps = negated_query + row
        return simd.fma(gaps, gaps * 0.5, score)


@kernel
def fill_from_panels(
    function: KernelFunction,
    fold: TileRule,
    queries: Queries,
    panels: Array,
    first: int,
    to: Destination,
    space: Array,
) -> None:
    """The panels hold the rows from `first` on. `space` has room for a tile."""
    width = simd.strip(panels)
    group = CACHED_BYTES // panels.strides[0] + 1
    for start in range(0, len(panels), group):
        for t in range(len(queries.negated)):
            for p in range(start, min(start + group, len(panels))):
                tile = fold_panel(fold, space.dtype.type(0), queries, t, panels, p)
                simd.store_rows(space, 0, width, tile)
                for lane in range(min(HEIGHT, len(to.slots) - t * HEIGHT)):
                    scores = simd.load(space, lane * width, width)
                    _finish(function, scores, to, t * HEIGHT + lane, first + p * width)


@kernel
def fill_from_postings(
    function: KernelFunction, queries: Csr, postings: Csr, to: Destination, start: int, stop: int
) -> None:
    width = simd.strip(to.values)
    for q in range(start, stop):
        scores = to.values[to.slots[q]]
        for i in range(len(scores)):
            scores[i] = 0
        for at in range(queries.indptr[q], queries.indptr[q + 1]):
            j, x = queries.indices[at], float(queries.data[at])
            for e in range(postings.indptr[j], postings.indptr[j + 1]):
                scores[postings.indices[e]] -= x * postings.data[e]
        for i in range(0, postings.n_columns, width):
            _finish(function, simd.load(scores, i, width), to, q, i)


@inline
def _finish(function: KernelFunction, scores: Block, to: Destination, q: int, i: int) -> None:
    """From minus the products of a query with a strip of rows."""
    values = simd.fma(scores, -function.gamma, function.coef0)
    if function.kind == RBF:
        halves = simd.load(to.row_halves, i, simd.strip(to.values)) + to.query_halves[q]
        values = exp(max(halves + scores, 0.0) * (-2 * function.gamma))
    elif function.kind == SIGMOID:
        values = tanh(values)
    elif function.kind == POLYNOMIAL:
        base, values, degree = values, values * 0.0 + 1.0, function.degree
        while degree:
            values = values * base if degree & 1 else values
            base, degree = base * base, degree >> 1
    simd.store(to.values, to.slots[q] * to.values.shape[1] + i, values)
