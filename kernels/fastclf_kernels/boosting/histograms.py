"""The sums of a node's rows in each bin, for one group of features."""

import numpy as np

from fastclf_kernels.boosting.nursery import CELL, GroupedColumns, Shards
from fastclf_kernels.runtime import Array, inline, int64, simd

_ONE_ROW = np.array([0.0, 0.0, 1.0, 0.0])
_AHEAD = 24


@inline
def fill(
    columns: GroupedColumns, group: int, shards: Shards, node: int, pairs: Array, cells: Array
) -> None:
    """Rows are added in their own order, however they are sharded."""
    offsets = columns.offsets[columns.firsts[group] : columns.firsts[group + 1] + 1]
    codes, width = columns.grouped[group], len(offsets) - 1
    for at in range(offsets[0], offsets[-1]):
        cells[at] = 0
    for shard in range(len(shards.ranges)):
        rows = shards.rows[shards.ranges[shard, node, 0] : shards.ranges[shard, node, 1]]
        for at in range(len(rows)):
            later, row = int64(rows[min(at + _AHEAD, len(rows) - 1)]), int64(rows[at])
            simd.prefetch(pairs, 2 * later)
            simd.prefetch(codes, later * codes.shape[1])
            sums = simd.load_first(pairs, 2 * row, 2, CELL) + simd.load(_ONE_ROW, 0, CELL)
            for j in range(width):
                to = offsets[j] + CELL * int64(codes[row, j])
                simd.store(cells, to, simd.load(cells, to, CELL) + sums)


@inline
def subtract(columns: GroupedColumns, group: int, cells: Array, part: Array) -> None:
    for at in range(
        columns.offsets[columns.firsts[group]], columns.offsets[columns.firsts[group + 1]]
    ):
        cells[at] -= part[at]
