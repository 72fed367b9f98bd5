"""Where measured neighbours go. Each query has its own slots, so threads never share one."""

from typing import NamedTuple

import numpy as np

from fastclf_kernels.runtime import Array, compiled_methods, inline, int64, uint64
from fastclf_kernels.sorting import comes_after

NO_ROW = np.iinfo(np.int64).max  # in a slot that is still empty


@compiled_methods
class Nearest(NamedTuple):
    """The k nearest rows of each query, as a heap with the farthest on top.

    Of two rows at one distance the later counts as farther, so the order of offers has no effect.
    """

    k: int
    distances: Array  # k for each query, end to end
    indices: Array

    def for_queries(self, batch: slice) -> Nearest:
        """A view in which the queries of `batch` are numbered from 0."""
        rest = slice(batch.start * self.k, None)
        return Nearest(self.k, self.distances[rest], self.indices[rest])

    def horizon(self, q: int) -> float:
        """The distance beyond which no row is wanted."""
        farthest: float = self.distances[q * self.k]
        return farthest

    def offer(self, q: int, i: int, distance: float) -> None:
        top = q * self.k
        if comes_after(self.distances[top], self.indices[top], distance, i):
            _replace_top(self.distances, self.indices, top, self.k, distance, i)


@compiled_methods
class Within(NamedTuple):
    """The rows within a radius. Query `q` counts them all, and stores those that fit its slots."""

    radii: Array
    slots: Array  # (n_queries + 1,) offsets into `distances` and `indices`
    counts: Array
    distances: Array
    indices: Array

    def for_queries(self, batch: slice) -> Within:
        rest = slice(batch.start, None)
        return self._replace(
            radii=self.radii[rest], slots=self.slots[rest], counts=self.counts[rest]
        )

    def horizon(self, q: int) -> float:
        radius: float = self.radii[q]
        return radius

    def offer(self, q: int, i: int, distance: float) -> None:
        if distance <= self.radii[q]:
            at = self.slots[q] + self.counts[q]
            if at < self.slots[q + 1]:
                self.distances[at], self.indices[at] = distance, i
            self.counts[q] += 1


type Collector = Nearest | Within


def empty_nearest(n_queries: int, k: int) -> Nearest:
    return Nearest(k, np.full(n_queries * k, np.inf), np.full(n_queries * k, NO_ROW))


def empty_within(radii: Array, capacities: Array) -> Within:
    slots = np.concatenate([[0], np.cumsum(capacities)])
    counts = np.zeros(len(capacities), np.int64)
    return Within(radii, slots, counts, np.empty(slots[-1]), np.empty(slots[-1], np.int64))


@inline
def _replace_top(
    distances: Array, indices: Array, top: int, k: int, distance: float, i: int
) -> None:
    """Put a row in place of the top of the heap that starts at `top`, and let it sink."""
    at = top
    while 2 * at + 1 - top < top + k:
        child = uint64(2 * at + 1 - top)
        other = uint64(min(2 * at + 2 - top, top + k - 1))
        if comes_after(distances[other], indices[other], distances[child], indices[child]):
            child = other
        if not comes_after(distances[child], indices[child], distance, i):
            break
        distances[at] = distances[child]
        indices[at] = indices[child]
        at = int64(child)
    distances[at], indices[at] = distance, i
