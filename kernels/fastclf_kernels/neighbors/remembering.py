"""One search that serves every number of neighbours."""

import numpy as np

from fastclf_kernels.neighbors.collectors import Collector
from fastclf_kernels.neighbors.index import Index
from fastclf_kernels.runtime import Array, Matrix

_MOST_BATCHES = 2  # the test rows, and the training rows


class RememberingIndex(Index):
    """Finds `most` neighbours, and answers the same queries again with read-only views of those.

    Ties are broken by row, so the k nearest are always the first k of any more. Queries are known
    by their values, as their owner may have changed them since.
    """

    def __init__(self, index: Index, most: int) -> None:
        self._index, self._most = index, most
        self._answers: list[tuple[list[Array], Array, Array]] = []

    def search(self, queries: Matrix, found: Collector) -> None:
        self._index.search(queries, found)

    def nearest(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        if k > self._most + 1:
            return self._index.nearest(queries, k)
        parts = (
            [queries]
            if isinstance(queries, np.ndarray)
            else [queries.indptr, queries.indices, queries.data]
        )
        for known, distances, indices in self._answers:
            if all(map(np.array_equal, known, parts, strict=False)):
                return distances[:, :k], indices[:, :k]
        # One more, for a query that is among the rows and is not to count itself.
        distances, indices = self._index.nearest(queries, self._most + 1)
        distances.flags.writeable = indices.flags.writeable = False
        answer = [part.copy() for part in parts], distances, indices
        self._answers = [answer, *self._answers][:_MOST_BATCHES]
        return distances[:, :k], indices[:, :k]
