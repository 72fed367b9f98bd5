"""The weighted products of every pair of columns, in one threaded pass over the rows."""

import numpy as np

from fastclf_kernels.row_blocks import Packer, blocks, new_block, new_sums, packer_of, unpadded
from fastclf_kernels.runtime import (
    Array,
    aligned_zeros,
    inline,
    kernel,
    serial_blas,
    simd,
    sum_spans,
)
from fastclf_kernels.runtime.block import Block
from fastclf_kernels.samples import Sample
from fastclf_kernels.tile import HEIGHT, add_product, strip_width

_LANES = simd.DOUBLES
_STRIP = strip_width(np.float64)
_HALF_STRIP = _STRIP // 2
_DEPTH = 96  # rows of a strip, which stay in the first-level cache
_CALL_VALUES = 1 << 19  # sparse rows are made dense so many at a time
# BLAS is far from its peak on narrow data. Small data is not worth compiling our own tile for.
_WIDEST_TILED, _FEWEST_TILED = 400, 1 << 13


def is_tiled(n_rows: int, width: int) -> bool:
    return width <= _WIDEST_TILED and n_rows * width > _FEWEST_TILED


def product_row_ns(width: int) -> float:
    return width * (0.015 * width + 1) + 5


def products_about(sample: Sample, origins: Array) -> tuple[Array, Array]:
    """The sums of each group, and the products over all groups, of rows less their group's origin.

    Both count a last column of ones.
    """
    n_rows, side = sample.shape[0], sample.width + 1
    n_sums = new_sums(sample).size
    pitch = new_block(sample, 0).shape[1]

    def parts(result: Array) -> tuple[Array, Array]:
        return result[-n_sums:].reshape(sample.n_groups, -1), result[:-n_sums].reshape(-1, pitch)

    def by_tiles(start: int, stop: int) -> Array:
        result = aligned_zeros(((side + HEIGHT) * pitch + n_sums,))
        block, step = new_block(sample, _DEPTH + 2), _CALL_VALUES // side
        for top in range(start, stop, step):
            packer = packer_of(sample, origins, slice(top, min(top + step, stop)))
            _add_products(packer, block, *parts(result), top + step >= stop)
        return result

    def by_blas(start: int, stop: int) -> Array:
        sums, products = parts(result := np.zeros(side * pitch + n_sums))
        for block in blocks(sample, origins, start, stop, sums=sums):
            products[:, :side] += block.T @ block
        return result

    task = by_tiles if is_tiled(n_rows, sample.width) else by_blas
    with serial_blas():
        result = sum_spans(
            task, n_rows, product_row_ns(side), most=16 if n_rows > 256 * side else 2
        )
    sums, products = parts(result)
    return unpadded(sample, sums), products[:side, :side]


@kernel
def _add_products(
    packer: Packer, block: Array, sums: Array, products: Array, is_last: bool
) -> None:
    """On and above the diagonal, which the last call mirrors. `block` has spare rows."""
    side, pitch = packer.origins.shape[1] + 1, block.shape[1]
    for top in range(0, len(packer.X), _DEPTH):
        depth = packer.pack_rows(top, min(top + _DEPTH, len(packer.X)), block, sums)
        for first in range(0, pitch, _STRIP):
            stop = min(first + _STRIP, pitch)
            for i in range(0, min(stop, side), HEIGHT):
                j = max(first, i & -_LANES)
                while j < stop:  # narrower tiles fit the diagonal and the edge
                    if stop - j == _STRIP:
                        j += _add_tile(
                            simd.spread(0.0, HEIGHT, _STRIP), block, depth, products, i, j
                        )
                    elif stop - j >= _HALF_STRIP:
                        j += _add_tile(
                            simd.spread(0.0, HEIGHT, _HALF_STRIP), block, depth, products, i, j
                        )
                    else:
                        j += _add_tile(
                            simd.spread(0.0, HEIGHT, _LANES), block, depth, products, i, j
                        )
    for i in range(side * is_last):
        for j in range(i):
            products[i, j] = products[j, i]


@inline
def _add_tile(tile: Block, block: Array, depth: int, products: Array, i: int, j: int) -> int:
    """Returns its width."""
    pitch = block.shape[1]
    tile = add_product(tile, block, i, 1, pitch, block, j, pitch, depth)
    tile += simd.load_rows(products, i * pitch + j, pitch, HEIGHT, simd.lanes(tile))
    simd.store_rows(products, i * pitch + j, pitch, tile)
    return int(simd.lanes(tile))
