"""The register tile: HEIGHT rows of one matrix times a strip of another, with no store on the way.

It serves products whose results are used at once: neighbours, kernel rows, Gram matrices and
layers. A strip is `simd.strip(array)` values wide. A *panel* holds a strip of rows, feature by
feature.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from fastclf_kernels.runtime import Array, inline, int64, kernel, simd
from fastclf_kernels.runtime.block import Block

HEIGHT = 6  # the sums take three quarters of the registers; one step's operands take the rest
CACHED_BYTES = 128 << 10  # of panels, which every tile of queries passes before they leave L2


class TileRule(Protocol):
    def next_score(self, score: Block, negated_query: Block, row: Block) -> Block:
        """Take in one feature: a column of the queries, negated, and a strip of the rows."""


class Queries(NamedTuple):
    negated: Array  # coordinates times -1, by tile, then feature as listed, then query
    features: Array  # for each tile, those that its scores depend on
    n_features: Array


def strip_width(dtype: DTypeLike) -> int:
    return simd.STRIP_BYTES // np.dtype(dtype).itemsize


def empty_queries(count: int, depth: int, dtype: DTypeLike) -> Queries:
    negated = np.empty((-(-count // HEIGHT), depth, HEIGHT), dtype)
    return Queries(
        negated, np.empty(negated.shape[:2], np.uint32), np.empty(len(negated), np.int64)
    )


@kernel
def pack_queries(X: Array, skips_zeros: bool, queries: Queries, first_tile: int) -> None:
    """A feature that is 0 in a whole tile, as most one-hot ones are, adds nothing to a product."""
    negated, features, n_features = queries
    for top in range(0, len(X), HEIGHT):
        t, count = first_tile + top // HEIGHT, 0
        for j in range(X.shape[1]):
            is_needed = not skips_zeros
            for lane in range(HEIGHT):
                negated[t, count, lane] = -X[min(top + lane, len(X) - 1), j]
                is_needed |= negated[t, count, lane] != 0
            features[t, count] = j
            count += is_needed
        n_features[t] = count


@inline
def fold_panel(
    fold: TileRule, first: Block, queries: Queries, t: int, panels: Array, p: int
) -> Block:
    """The scores of one tile of queries with one panel, starting from `first`."""
    width = simd.strip(panels)
    tile = simd.spread(first, HEIGHT, width)
    panel = p * panels.shape[1] * width
    top = t * queries.negated.shape[1] * HEIGHT
    for at in range(queries.n_features[t]):
        column = simd.load_rows(queries.negated, top + at * HEIGHT, 1, HEIGHT, 1)
        row = simd.load(panels, panel + int64(queries.features[t, at]) * width, width)
        tile = fold.next_score(tile, column, row)
    return tile


@inline
def add_product(
    tile: Block,
    A: Array,
    at: int,
    down: int,
    across: int,
    B: Array,
    strip: int,
    pitch: int,
    depth: int,
) -> Block:
    """Add one tile of A @ B.

    A[i, k] is at offset `at + i * down + k * across`, and B[k] at `strip + k * pitch`.
    """
    for k in range(depth):
        column = simd.load_rows(A, at + k * across, down, HEIGHT, 1)
        tile = simd.fma(column, simd.load(B, strip + k * pitch, simd.lanes(tile)), tile)
    return tile
