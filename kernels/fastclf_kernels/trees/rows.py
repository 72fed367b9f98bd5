"""Picking out and dividing a node's rows. A *position* indexes those rows."""

from typing import Any, NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline, int64, simd
from fastclf_kernels.trees.ladder import LANES


class Entries(NamedTuple):
    """Rows that were picked out by bin, with their values."""

    cursors: Array  # where the next row of each bin goes, or -1 if that bin is not wanted
    positions: Array
    values: Array
    codes: Array  # by position, for dividing rows


@inline
def file_entry(entries: Entries, code: int, position: int, value: float) -> None:
    at = entries.cursors[code]
    entries.positions[at], entries.values[at] = position, value
    entries.cursors[code] += 1


@inline
def divide_values(
    rows: Array, entries: Entries, cut: float, missing_left: bool
) -> tuple[int, float, float]:
    """Apply a threshold to the values by position."""
    _, spare, values, sides = entries
    for i in range(len(rows)):
        sides[i] = not (values[i] <= cut) | (missing_left & (values[i] != values[i]))
    n_left = divide_rows(rows, sides, np.uint8(0), spare)
    below = simd.spread(-np.inf, 1, LANES)
    above = simd.spread(np.inf, 1, LANES)
    simd.store(values, len(rows), simd.spread(np.nan, 1, LANES))
    for i in range(0, len(rows), LANES):
        four = simd.load(values, i, LANES)
        below = max(below, simd.where(four - cut, -np.inf, four))
        above = min(above, simd.where(four - cut, four, np.inf))
    return int64(n_left), simd.largest(below), simd.smallest(above)


@inline
def divide_rows(rows: Array, codes: Array, last: Any, spare: Array) -> int:
    """Move the rows whose codes reach `last` to the front. Both sides keep their order."""
    n_left = 0
    for i in range(len(rows)):
        row, is_left = rows[i], codes[i] <= last
        rows[n_left] = spare[i - n_left] = row
        n_left += is_left
    rights = rows[n_left:]
    for i in range(len(rights)):
        rights[i] = spare[i]
    return int64(n_left)
