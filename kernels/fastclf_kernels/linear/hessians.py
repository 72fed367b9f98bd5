"""Second derivatives as explicit matrices, from all rows or from a sample."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastclf_kernels.linear.design import Design
from fastclf_kernels.linear.losses import ALL, Curvature, Selection
from fastclf_kernels.linear.objective import Objective
from fastclf_kernels.linear.sampling import sample_rows
from fastclf_kernels.products import is_tiled, product_row_ns, products_about
from fastclf_kernels.runtime import Array, kernel, sum_spans, uint64
from fastclf_kernels.runtime.arrays import Csr, as_csr
from fastclf_kernels.samples import features_only

_FLOP_NS = 0.03  # of a float64 product
_PAIR_NS = 0.4  # of two sparse entries
_BLOCK_VALUES = 1 << 16


def hessian(
    objective: Objective, curvature: Curvature, n_sampled: int, fixes_shifts: bool = True
) -> Array:
    """The Hessian of the smooth part, for `theta.ravel()`."""
    objective, curvature = objective.at_hand(curvature, n_sampled)
    n_outputs, share = objective.shape[1], n_sampled / objective.n_rows

    def of_loss(part: Objective, own: Curvature) -> Array:
        if n_outputs == 1:
            return gram(part.design, own.diagonal(ALL)[:, 0], sampled_rows(part, share))
        return _coupled(part, own, sampled_rows(part, share))

    matrix = objective.summed(of_loss, curvature)
    matrix.flat[:: len(matrix) + 1] += objective.penalty.l2.repeat(n_outputs)
    if objective.loss.ignores_shifts and fixes_shifts:
        _fix_shifts(matrix, objective)
    return matrix


def sampled_rows(objective: Objective, share: float) -> int:
    return max(round(share * objective.n_rows), 1)


def _fix_shifts(matrix: Array, objective: Objective) -> None:
    """Make the matrix regular along shifts of all outputs, for the terms with no L1 penalty.

    The loss ignores a shift, and the best one is applied after each step. So the step may hold one
    output still. The stiffest is chosen, lest its curvature swamp that of the others.
    """
    n_outputs = objective.shape[1]
    terms = np.flatnonzero(objective.penalty.l1 == 0)
    blocks = matrix.reshape(2 * objective.shape)
    blocks[terms, :, terms, :] -= objective.penalty.l2[terms, None] / n_outputs
    held = matrix.diagonal().reshape(objective.shape)[terms].argmax(axis=1)
    blocks[terms, held, terms, held] *= 2


def row_ns(size: int, itemsize: int = 8) -> float:
    """The rough cost of adding one row to a matrix of side `size`."""
    return size * (size * (_FLOP_NS * itemsize / 8) + 3)


def hessian_row_ns(objective: Objective) -> float:
    """The rough cost of adding one row to the Hessian, in the quicker way."""
    n_terms, n_outputs = objective.shape
    if n_outputs > 1:
        return row_ns(n_terms * n_outputs)
    dense_ns = product_row_ns(n_terms) if _has_tiles(objective.design) else row_ns(n_terms)
    return min(dense_ns, _entries_ns(objective.design))


def _has_tiles(design: Design) -> bool:
    return isinstance(design.X, np.ndarray) and is_tiled(*design.X.shape)


def _entries_ns(design: Design) -> float:
    """The cost of a row's products, if only its stored entries are multiplied."""
    if isinstance(design.X, np.ndarray):
        return np.inf
    return float(10 + _PAIR_NS * (design.X.nnz / design.X.shape[0] + 1) ** 2)


def _sparse_gram(design: Design, weights: Array, n_sampled: int, entry_ns: float) -> Array:
    X, size = as_csr(design.X), design.X.shape[1] + 1
    rows, counts = _telling_rows(weights, n_sampled)
    rows = np.arange(len(weights)) if rows is None else rows
    factors = weights[rows] * counts

    def task(start: int, stop: int) -> Array:
        half = np.zeros((size, size))
        _add_pairs(X, rows[start:stop], factors[start:stop], half)
        return half

    half = sum_spans(
        task, len(rows), entry_ns, most=2 if len(rows) * entry_ns < 50 * size**2 else 8
    )
    return np.ascontiguousarray((half + half.T)[: design.n_terms, : design.n_terms])


@kernel
def _add_pairs(X: Csr, rows: Array, factors: Array, half: Array) -> None:
    """Each pair of a row's entries once, in any order. The intercept is the last column."""
    for at in range(len(rows)):
        stop = uint64(X.indptr[rows[at] + 1])
        half[-1, -1] += factors[at] / 2
        for a in range(uint64(X.indptr[rows[at]]), stop):
            j, weighted = uint64(X.indices[a]), factors[at] * X.data[a]
            half[j, j] += weighted * X.data[a] / 2
            half[j, uint64(X.n_columns)] += weighted
            for b in range(a + uint64(1), stop):
                half[j, uint64(X.indices[b])] += weighted * X.data[b]


def _tiled_gram(design: Design, weights: Array, n_sampled: int) -> Array:
    rows, counts = _telling_rows(weights, n_sampled) if n_sampled < len(weights) else (None, 1.0)
    if rows is not None and not len(rows):  # none has any curvature
        return np.zeros((design.n_terms, design.n_terms))
    X, weights = (design.X, weights) if rows is None else (design.X.take(rows, 0), weights[rows])
    _, products = products_about(features_only(X, weights * counts), design.origin[None])
    return products[: design.n_terms, : design.n_terms].copy()


def gram(design: Design, weights: Array, n_sampled: int, dtype: DTypeLike = np.float64) -> Array:
    """The sum of `weights[i] * outer(row i, row i)`."""
    if (entry_ns := _entries_ns(design)) < row_ns(design.n_terms, np.dtype(dtype).itemsize):
        return _sparse_gram(design, weights, n_sampled, entry_ns).astype(dtype, copy=False)
    if dtype == np.float64 and _has_tiles(design):
        return _tiled_gram(design, weights, n_sampled)

    def part(rows: Selection, multiplicities: Array) -> Array:
        block = design.block(rows, np.sqrt(weights[rows] * multiplicities), dtype)
        return block.T @ block

    return _sum_over_rows(part, weights, n_sampled, design.n_terms)


def _coupled(objective: Objective, curvature: Curvature, n_sampled: int) -> Array:
    n_terms, n_outputs = objective.shape
    size, outputs = n_terms * n_outputs, np.arange(n_outputs)

    def part(rows: Selection, multiplicities: Array) -> Array:
        columns = objective.design.block(rows, np.sqrt(multiplicities)).T.copy()

        def by_output(factors: Any) -> Array:
            return np.asarray(columns[:, None] * factors.T.copy()).reshape(size, -1)

        coupled = by_output(curvature.coupling(rows))
        matrix = -(coupled @ coupled.T)
        own = (by_output(curvature.diagonal(rows)) @ columns.T).reshape(n_terms, n_outputs, n_terms)
        matrix.reshape(2 * objective.shape)[:, outputs, :, outputs] = own.transpose(1, 0, 2)
        return matrix

    is_sample = n_sampled < objective.n_rows
    importance = (
        curvature.diagonal(ALL) @ np.ones(n_outputs) if is_sample else objective.loss.weights
    )
    return _sum_over_rows(part, importance, n_sampled, size)


def _telling_rows(importance: Array, n_sampled: int) -> tuple[Array | None, Array]:
    """Rows, or None for all, and their multiplicities. Beyond a margin most have no curvature."""
    count = np.count_nonzero(importance != 0)
    if n_sampled < count:
        return sample_rows(importance, n_sampled)
    rows = None if count == len(importance) else np.flatnonzero(importance)
    return rows, np.ones(count)


def _sum_over_rows(
    part: Callable[[Selection, Array], Array],
    importance: Array,
    n_sampled: int,
    size: int,
) -> Array:
    """Add up `part(rows, multiplicities)`, a matrix of side `size`, over cached blocks."""
    rows, counts = _telling_rows(importance, n_sampled)
    step = max(_BLOCK_VALUES // size, 2 * size)

    def task(start: int, stop: int) -> Array:
        blocks = [slice(at, min(at + step, stop)) for at in range(start, stop, step)]
        parts = (part(block if rows is None else rows[block], counts[block]) for block in blocks)
        return functools.reduce(operator.iadd, parts)

    if not len(counts):  # no row has any curvature
        return np.zeros((size, size))
    return sum_spans(task, len(counts), row_ns(size), most=2 if len(counts) < 4 * step else 8)
