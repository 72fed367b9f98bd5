"""Weighted means, and sums of products about them, in one threaded pass.

Rows are measured from one of their own group, so a constant column deviates by exactly 0, and a
timestamp keeps its digits. If such a row proves to be far from its mean, the pass is made again.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fastclf_kernels.preprocessing.statistics import ColumnMoments
from fastclf_kernels.runtime import (
    Array,
    aligned_zeros,
    inline,
    kernel,
    round_up,
    serial_blas,
    simd,
    sum_spans,
)
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.samples import AnySample, Sample
from fastclf_kernels.scanning import NonFiniteError
from fastclf_kernels.tile import HEIGHT, add_product, strip_width

_MOST_CANCELLED = 0.99  # of a sum of squares: two digits
_BLOCK_VALUES = 1 << 14
_LANES = simd.DOUBLES
_TILE_WIDTH, _TILE_DEPTH = strip_width(np.float64), 64
# BLAS is far from its peak on narrow data. Small data is not worth compiling our own tile for.
_WIDEST_OWN, _FEWEST_OWN = 400, 1 << 17
_NO_WEIGHTS, _NO_GROUPS = np.empty(0), np.empty(0, np.int32)


class Scatter(NamedTuple):
    weights: Array  # by group
    means: Array  # by group and column
    products: Array  # a matrix, summed over the groups; or else squares, by group and column


def scatter_matrix(sample: AnySample, is_centred: bool = True) -> Scatter:
    """Raises `NonFiniteError` if any sum is not finite."""
    return sample.reduce(lambda part: _scatter_matrix(part, is_centred), _merged_matrices)


def scatter_squares(sample: AnySample) -> Scatter:
    """Only the sums of squares, of each group apart. `X` is dense, and `Y` has no columns."""
    return sample.reduce(_scatter_squares, _merged_squares)


def _merged_squares(*parts: Scatter) -> Scatter:
    first, second = (ColumnMoments(w[:, None], means, squares) for w, means, squares in parts)
    weights, means, squares = first.merged(second)
    return Scatter(weights[:, 0], means, squares)


def _merged_matrices(first: Scatter, second: Scatter) -> Scatter:
    weights, means, _ = _merged_squares(*(Scatter(w, m, 0 * m) for w, m, _ in (first, second)))
    masses = first.weights * (second.weights / np.where(weights > 0, weights, 1))
    gaps = np.sqrt(masses)[:, None] * (second.means - first.means)
    return Scatter(weights, means, first.products + second.products + gaps.T @ gaps)


def _scatter_matrix(sample: Sample, is_centred: bool) -> Scatter:
    width, n_groups = sample.width, sample.n_groups
    is_own = width <= _WIDEST_OWN and sample.X.shape[0] * width > _FEWEST_OWN

    def sums_about(origins: Array) -> tuple[Array, Array]:
        def task(start: int, stop: int) -> Array:
            result = np.zeros((n_groups + width + HEIGHT, width + _TILE_WIDTH))
            products = result[n_groups:]
            for block in blocks(sample, origins, start, stop, result[:n_groups]):
                if is_own:
                    _add_products(block, width, products)
                else:
                    products[:width, :width] += block[:, :width].T @ block[:, :width]
            return result

        row_ns = width * (0.02 * width + 1) + 5
        most = 16 if sample.X.shape[0] > 256 * width else 2
        with serial_blas():
            result = sum_spans(task, sample.X.shape[0], row_ns, most=most)
        upper = np.triu(result[n_groups : n_groups + width, :width])
        return result[:n_groups, : width + 1], upper + np.triu(upper, 1).T

    return _centred(sample, sums_about, is_centred)


def _scatter_squares(sample: Sample) -> Scatter:
    X, width = sample.X, sample.width

    def sums_about(origins: Array) -> tuple[Array, Array]:
        def task(start: int, stop: int) -> Array:
            result = np.zeros((2, sample.n_groups, width + 1))
            _add_squares(X[start:stop], *_row_facts(sample, start, stop), origins, *result)
            return result

        most = min(max(len(X) // (32 * sample.n_groups), 2), 16)
        sums, squares = sum_spans(task, len(X), 0.5 * width + 3, most=most)
        return sums, squares[:, :width]

    return _centred(sample, sums_about, is_centred=True, is_matrix=False)


@np.errstate(over="ignore", invalid="ignore")
def _centred(
    sample: Sample,
    sums_about: Callable[[Array], tuple[Array, Array]],
    is_centred: bool,
    is_matrix: bool = True,
) -> Scatter:
    means = _first_rows(sample) if is_centred else np.zeros((sample.n_groups, sample.width))
    for _ in range(2):
        sums, products = sums_about(means)
        if not np.isfinite(products).all():
            raise NonFiniteError("The squares of the data overflow: scale it down.")
        weights, sums = sums[:, -1], sums[:, :-1]
        if not is_centred:
            break
        shifts = sums / np.where(weights > 0, weights, 1)[:, None]
        before, lost = products.diagonal() if is_matrix else products, shifts * sums
        is_accurate = ((lost.sum(axis=0) if is_matrix else lost) <= _MOST_CANCELLED * before).all()
        means, products = means + shifts, products - (shifts.T @ sums if is_matrix else lost)
        if is_accurate:
            break
    return Scatter(weights, means, products)


def _first_rows(sample: Sample) -> Array:
    """A row of each group that has any weight."""
    rows = np.full(sample.n_groups, -1)
    _find_first(*_row_facts(sample, 0, sample.X.shape[0]), sample.X.shape[0], rows)
    return np.where(rows[:, None] >= 0, np.hstack([dense(sample.X[rows]), sample.Y[rows]]), 0.0)


def _row_facts(sample: Sample, start: int, stop: int) -> tuple[Array, Array]:
    weights = _NO_WEIGHTS if sample.weights is None else sample.weights[start:stop]
    return weights, _NO_GROUPS if sample.groups is None else sample.groups[start:stop]


def blocks(
    sample: Sample,
    origins: Array,
    start: int,
    stop: int,
    sums: Array | None = None,
    height: int = 0,
) -> Iterator[Array]:
    """Dense rows less their origins, each times the root of its weight. That root follows them.

    Further columns are padding, and each block overwrites the last. The rows' weighted sums, and
    then their weights, are added to `sums`.
    """
    width = sample.width
    height = min(height or max(_BLOCK_VALUES // width, min(width, 1024)), stop - start)
    space = aligned_zeros((height, round_up(width + _TILE_WIDTH, _LANES)))
    sums = np.zeros((sample.n_groups, width + 1)) if sums is None else sums
    for top in range(start, stop, height):
        rows = slice(top, min(top + height, stop))
        facts = _row_facts(sample, rows.start, rows.stop)
        yield space[: _pack(dense(sample.X[rows]), sample.Y[rows], *facts, origins, space, sums)]


@inline
def _facts(weights: Array, groups: Array, i: int) -> tuple[float, int]:
    return weights[i] if len(weights) else 1.0, groups[i] if len(groups) else 0


@kernel
def _find_first(weights: Array, groups: Array, n_rows: int, rows: Array) -> None:
    n_missing = len(rows)
    for i in range(n_rows):
        weight, group = _facts(weights, groups, i)
        if weight > 0 and rows[group] < 0:
            rows[group], n_missing = i, n_missing - 1
            if n_missing == 0:
                return


@kernel
def _pack(
    X: Array, Y: Array, weights: Array, groups: Array, origins: Array, block: Array, sums: Array
) -> int:
    count, n_features, width = 0, X.shape[1], origins.shape[1]
    whole = n_features & -_LANES
    for i in range(len(X)):
        weight, group = _facts(weights, groups, i)
        if weight > 0:
            root, origin, own, row = (
                weight**0.5 if len(weights) else 1.0,
                origins[group],
                sums[group],
                block[count],
            )
            for j in range(0, whole, _LANES):
                simd.prefetch(X, i * n_features + j + 512)
                gaps = simd.load(X, i * n_features + j, _LANES) - simd.load(origin, j, _LANES)
                simd.store(own, j, simd.fma(gaps, weight, simd.load(own, j, _LANES)))
                simd.store(row, j, gaps * root)
            for j in range(whole, width):
                gap = (X[i, j] if j < n_features else Y[i, j - n_features]) - origin[j]
                own[j], row[j] = own[j] + weight * gap, gap * root
            own[width], row[width], count = own[width] + weight, root, count + 1
    return count


@kernel
def _add_products(block: Array, width: int, products: Array) -> None:
    """Add `block.T @ block` on and above the diagonal. What lands elsewhere is of no use."""
    stride, pitch = block.shape[1], products.shape[1]
    for top in range(0, len(block), _TILE_DEPTH):
        depth, at = min(_TILE_DEPTH, len(block) - top), top * stride
        for i in range(0, width, HEIGHT):
            for first in range(i, width, _TILE_WIDTH):
                tile = simd.spread(0.0, HEIGHT, _TILE_WIDTH)
                tile = add_product(tile, block, at + i, 1, stride, block, at + first, stride, depth)
                to = i * pitch + first
                tile += simd.load_rows(products, to, pitch, HEIGHT, _TILE_WIDTH)
                simd.store_rows(products, to, pitch, tile)


@kernel
def _add_squares(
    X: Array, weights: Array, groups: Array, origins: Array, sums: Array, squares: Array
) -> None:
    for i in range(len(X)):
        weight, group = _facts(weights, groups, i)
        if weight > 0:
            sums[group, -1] += weight
            for j in range(X.shape[1]):
                gap = X[i, j] - origins[group, j]
                sums[group, j] += weight * gap
                squares[group, j] += weight * gap * gap
