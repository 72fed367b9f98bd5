"""The scratch space of one search, which is enough for any node of a tree."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, inline
from fastclf_kernels.trees.ladder import Pool, new_pool
from fastclf_kernels.trees.nodes import N_CODES, NO_MISSING, SEARCH, Record, record_type
from fastclf_kernels.trees.ordering import PADDING
from fastclf_kernels.trees.rows import Entries

# What one search knows of each feature. It was last found constant on `rows[start:stop]`.
COLUMN = record_type(i4="rank start stop n_categories direction")


class Space(NamedTuple):
    search: Record
    columns: Array
    pool: Pool
    entries: Entries


def new_space(n_rows: int, width: int, columns: Array, has_ladders: bool) -> Space:
    entries = Entries(
        np.full(N_CODES, -1),
        np.empty(n_rows, np.int32),
        np.zeros(n_rows + PADDING),
        np.zeros(n_rows + 64, np.uint8),
    )
    return Space(np.zeros(1, SEARCH)[0], columns.copy(), new_pool(width, has_ladders), entries)


@inline
def turn_to(search: Record, columns: Array, j: int) -> None:
    search.feature, search.variant = j, NO_MISSING
    search.rank, search.direction = columns[j].rank, columns[j].direction


@inline
def mark_constant(column: Record, node: Record) -> None:
    column.start, column.stop = node.start, node.stop
