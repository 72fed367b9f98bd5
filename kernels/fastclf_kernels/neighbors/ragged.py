"""The result of a radius search: a list of neighbours for each query, end to end."""

import itertools
from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array
from fastclf_kernels.sorting import sort_lists


class Ragged(NamedTuple):
    distances: Array
    indices: Array
    indptr: Array

    def without_self(self) -> Ragged:
        """Drop row `q` from the neighbours of query `q`."""
        queries = np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))
        kept = self.indices != queries
        dropped_before = np.searchsorted(np.flatnonzero(~kept), self.indptr)
        return Ragged(self.distances[kept], self.indices[kept], self.indptr - dropped_before)

    def in_order(self, by_distance: bool) -> Ragged:
        """Sort each list in place: by distance and then row, or by row alone."""
        keys = (self.distances, self.indices) if by_distance else (self.indices, self.distances)
        sort_lists(*keys, self.indptr)
        return self

    def split(self, values: Array) -> Array:
        """An object array that holds each query's part of `values`."""
        parts = (values[start:stop] for start, stop in itertools.pairwise(self.indptr.tolist()))
        return np.fromiter(parts, object, len(self.indptr) - 1)
