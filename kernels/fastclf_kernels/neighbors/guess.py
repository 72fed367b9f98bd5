"""A head start for a search for many neighbours.

From nothing, a search measures about k (1 + ln(n / k)) ever nearer rows. A sample of the rows gives
each query a radius that very likely holds its k nearest, and the search starts from that. The few
queries whose radius proves too small are searched again without one.
"""

import math
from collections.abc import Callable

import numpy as np

from fastclf_kernels.neighbors.collectors import NO_ROW, Collector, Nearest, empty_nearest
from fastclf_kernels.neighbors.pairs import DensePairs

_STRIDE = 16
_FEWEST_NEIGHBORS, _FEWEST_QUERIES = 12, 200
_SAFETY = 2.5  # standard deviations, of how many of the k nearest the sample holds


def search(
    pairs: DensePairs, found: Collector, route: Callable[[DensePairs, Collector], None]
) -> None:
    """Fill `found` as `route(pairs, found)` would."""
    n_queries, n_rows = len(pairs.queries), len(pairs.rows)
    k = found.k if isinstance(found, Nearest) else 0
    if k < _FEWEST_NEIGHBORS or n_queries < _FEWEST_QUERIES or n_rows < 4 * _STRIDE * k:
        route(pairs, found)
        return

    pilot = empty_nearest(n_queries, math.ceil(k / _STRIDE + _SAFETY * math.sqrt(k / _STRIDE)))
    sample = np.arange(0, n_rows - _STRIDE, _STRIDE)
    sample += np.random.default_rng(0).integers(_STRIDE, size=len(sample))
    route(pairs._replace(rows=pairs.rows[sample]), pilot)

    distances, indices = (
        slots[: n_queries * k].reshape(-1, k) for slots in (found.distances, found.indices)
    )
    distances[:] = pilot.distances[:: pilot.k, None]
    route(pairs, found)
    if len(short := np.flatnonzero(indices[:, 0] == NO_ROW)):
        again = empty_nearest(len(short), k)
        route(pairs._replace(queries=pairs.queries[short]), again)
        distances[short], indices[short] = (slots.reshape(-1, k) for slots in again[1:])
