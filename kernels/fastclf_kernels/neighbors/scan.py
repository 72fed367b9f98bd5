"""The routes with no screen: every pair is measured. Best for small jobs, and a few queries."""

from fastclf_kernels.neighbors.collectors import Collector
from fastclf_kernels.neighbors.pairs import Pairs
from fastclf_kernels.runtime import kernel
from fastclf_kernels.runtime.arrays import Csr

_ROWS_IN_CACHE = 64


@kernel
def scan(pairs: Pairs, n_rows: int, found: Collector, start: int, stop: int) -> None:
    """Offer every row to each query from `start` to `stop`."""
    for first in range(0, n_rows, _ROWS_IN_CACHE):
        for q in range(start, stop):
            for i in range(first, min(first + _ROWS_IN_CACHE, n_rows)):
                found.offer(q, i, pairs.measure(q, i))


@kernel
def scan_graph(graph: Csr, found: Collector, start: int, stop: int) -> None:
    """Offer each query the distances that its row of a sparse graph stores."""
    for q in range(start, stop):
        for at in range(graph.indptr[q], graph.indptr[q + 1]):
            found.offer(q, graph.indices[at], graph.data[at])
