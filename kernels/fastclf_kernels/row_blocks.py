"""Rows copied into a cached block: in float64, less an origin, and times the root of their weight.

That root follows each row. Further columns are padding, and a row of weight 0 is left out.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, aligned_zeros, compiled_methods, kernel, round_up, simd
from fastclf_kernels.runtime.arrays import dense
from fastclf_kernels.samples import Sample

BLOCK_VALUES = 1 << 14
_LANES = simd.DOUBLES
_AHEAD = 512  # values
_NO_WEIGHTS, _NO_GROUPS = np.empty(0), np.empty(0, np.int32)


@compiled_methods
class RowFacts(NamedTuple):
    """Either is empty if it is the same for every row."""

    weights: Array
    groups: Array

    def weight_and_group(self, i: int) -> tuple[float, int]:
        weights, groups = self
        return weights[i] if len(weights) else 1.0, groups[i] if len(groups) else 0


def row_facts(sample: Sample, rows: slice) -> RowFacts:
    weights = _NO_WEIGHTS if sample.weights is None else sample.weights[rows]
    return RowFacts(weights, _NO_GROUPS if sample.groups is None else sample.groups[rows])


@compiled_methods
class Packer(NamedTuple):
    X: Array
    Y: Array
    facts: RowFacts
    origins: Array  # by group

    def pack_rows(self, start: int, stop: int, block: Array, sums: Array) -> int:
        """Returns how many were packed. Their weighted sums, then weights, are added to `sums`."""
        X, Y, facts, origins = self
        count, n_features, width = 0, X.shape[1], origins.shape[1]
        whole = n_features & -_LANES
        for i in range(start, stop):
            weight, group = facts.weight_and_group(i)
            if not weight > 0:
                continue
            root = math.sqrt(weight) if len(facts.weights) else 1.0
            origin, own, row = origins[group], sums[group], block[count]
            for j in range(0, n_features, _LANES):
                at = i * n_features + j
                simd.prefetch(X, at + _AHEAD)
                if j < whole:
                    gaps = simd.load(X, at, _LANES) - simd.load(origin, j, _LANES)
                else:
                    gaps = simd.widen(simd.load_first(X, at, n_features - j, _LANES))
                    gaps -= simd.load_first(origin, j, n_features - j, _LANES)
                simd.store(own, j, simd.fma(gaps, weight, simd.load(own, j, _LANES)))
                simd.store(row, j, gaps * root)
            # Further on in `sums`, as one number stored into a vector would stall its next load.
            rest = own[(n_features + _LANES - 1 & -_LANES) :]
            for k in range(Y.shape[1]):
                gap = Y[i, k] - origin[n_features + k]
                rest[k] += weight * gap
                row[n_features + k] = gap * root
            rest[Y.shape[1]] += weight
            row[width] = root
            count += 1
        return count


def packer_of(sample: Sample, origins: Array, rows: slice) -> Packer:
    return Packer(dense(sample.X[rows]), sample.Y[rows], row_facts(sample, rows), origins)


def new_block(sample: Sample, height: int) -> Array:
    return aligned_zeros((height, round_up(sample.width + 1, _LANES)))


def new_sums(sample: Sample) -> Array:
    return np.zeros((sample.n_groups, round_up(sample.shape[1], _LANES) + sample.Y.shape[1] + 1))


def unpadded(sample: Sample, sums: Array) -> Array:
    """By group, the weighted sum of each column, and then the weight."""
    return np.concatenate([sums[:, : sample.shape[1]], sums[:, -1 - sample.Y.shape[1] :]], axis=1)


def blocks(
    sample: Sample,
    origins: Array,
    start: int,
    stop: int,
    height: int = 0,
    sums: Array | None = None,
) -> Iterator[Array]:
    """Each block overwrites the last. It has the columns of the sample, and then the roots."""
    height = min(height or max(BLOCK_VALUES // sample.width, min(sample.width, 1024)), stop - start)
    block = new_block(sample, height)
    sums = new_sums(sample) if sums is None else sums
    for top in range(start, stop, height):
        packer = packer_of(sample, origins, slice(top, min(top + height, stop)))
        yield block[: _pack(packer, block, sums), : sample.width + 1]


@kernel
def _pack(packer: Packer, block: Array, sums: Array) -> int:
    return packer.pack_rows(0, len(packer.X), block, sums)
