"""The sums of a node's rows, for one group of features.

Rows are added into *cells*, one for each code of each bundle, which are left at 0 between uses. A
feature's *histogram* is three arrays of running sums over its bins: gradient, curvature and rows.
The missing bin is last, and the padding repeats the totals.
"""

import numpy as np

from fastclf_kernels.boosting.bundles import GROUP_SIZE, Groups
from fastclf_kernels.boosting.nursery import Shards
from fastclf_kernels.runtime import Array, inline, int64, simd
from fastclf_kernels.trees.nodes import N_CODES

LANES = 8  # to which a histogram's arrays are padded
_CELL = 4  # the three sums, and a spare
_TOTAL, BUNDLE_PITCH = _CELL * N_CODES, _CELL * (N_CODES + LANES)
_ONE_ROW = np.array([0.0, 0.0, 1.0, 0.0])
_AHEAD = 24


@inline
def add_rows(
    groups: Groups, group: int, shards: Shards, node: int, pairs: Array, cells: Array
) -> None:
    """Rows are added in their own order, however they are sharded."""
    words, width = groups.words[group], groups.widths[group]
    for shard in range(len(shards.ranges)):
        rows = shards.rows[shards.ranges[shard, node, 0] : shards.ranges[shard, node, 1]]
        if not len(rows):
            continue
        # The next row's codes are read before this one's stores, which the read would wait for.
        row, last = int64(rows[0]), len(rows) - 1
        word = words[row]
        for at in range(len(rows)):
            later = int64(rows[min(at + _AHEAD, last)])
            simd.prefetch(pairs, 2 * later)
            simd.prefetch(words, later)
            sums = simd.load_first(pairs, 2 * row, 2, _CELL) + simd.load(_ONE_ROW, 0, _CELL)
            codes, row = word, int64(rows[min(at + 1, last)])
            word = words[row]
            for lane in range(GROUP_SIZE):
                if lane < width:
                    _add(cells, lane * BUNDLE_PITCH + _CELL * (codes >> 8 * lane & 255), sums)
    for lane in range(width):
        total = simd.spread(0.0, 1, _CELL)
        for code in range(groups.n_joint[group, lane]):
            total += simd.load(cells, lane * BUNDLE_PITCH + _CELL * code, _CELL)
        simd.store(cells, lane * BUNDLE_PITCH + _TOTAL, total)


@inline
def _add(cells: Array, at: int, sums: Array) -> None:
    simd.store(cells, at, simd.load(cells, at, _CELL) + sums)


@inline
def accumulate(groups: Groups, group: int, j: int, cells: Array, histogram: Array) -> None:
    """Fill one feature's histogram. The last bundle's worth of `cells` is space for that."""
    start = groups.lanes[j] * BUNDLE_PITCH
    length = len(histogram) // 3
    if groups.n_joint[group, groups.lanes[j]]:
        joint, start = start, len(cells) - BUNDLE_PITCH
        rest = simd.load(cells, joint + _TOTAL, _CELL)
        for at in range(groups.n_listed[j]):
            sums = simd.load(cells, joint + _CELL * int64(groups.listed[j, at, 0]), _CELL)
            _add(cells, start + _CELL * int64(groups.listed[j, at, 1]), sums)
            rest -= sums
        _add(cells, start + _CELL * groups.commonest[j], rest)
    gradient = curvature = n_rows = 0.0
    for code in range(length):
        at = start + _CELL * code
        gradient = gradient + cells[at]
        curvature = curvature + cells[at + 1]
        n_rows = n_rows + cells[at + 2]
        histogram[code] = gradient
        histogram[length + code] = curvature
        histogram[2 * length + code] = n_rows
        simd.store(cells, at, simd.spread(0.0, 1, _CELL))


@inline
def clear_bundles(groups: Groups, group: int, cells: Array) -> None:
    """The cells of a lone feature are clear once it is accumulated."""
    for lane in range(groups.widths[group]):
        for at in range(_CELL * groups.n_joint[group, lane]):
            cells[lane * BUNDLE_PITCH + at] = 0


@inline
def subtract(histogram: Array, part: Array) -> None:
    for at in range(0, len(histogram), LANES):
        simd.store(histogram, at, simd.load(histogram, at, LANES) - simd.load(part, at, LANES))
