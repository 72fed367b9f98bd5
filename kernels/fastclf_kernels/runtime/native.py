"""The thread pools of native libraries. This is the one module that uses threadpoolctl."""

import functools
from typing import Any, NamedTuple

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController


class NativePools(NamedTuple):
    openmp: list[Any]
    shared_blas: list[Any]  # one limit holds for the whole process
    own_blas: list[Any]  # each thread has a limit of its own


@functools.cache
def native_pools() -> NativePools:
    found = NativePools([], [], [])
    for pool in ThreadpoolController().lib_controllers:
        if pool.user_api == "openmp":
            found.openmp.append(pool)
        elif pool.internal_api == "mkl" or getattr(pool, "threading_layer", "") == "openmp":
            found.own_blas.append(pool)
        else:
            found.shared_blas.append(pool)
    return found


def limits(pools: list[Any]) -> list[int]:
    return [pool.num_threads for pool in pools]


def set_limits(pools: list[Any], counts: list[int] | None = None) -> None:
    """Limit each pool, by default to one thread."""
    for pool, count in zip(pools, counts or [1] * len(pools), strict=True):
        # OpenBLAS's public setter serves only the first thread that calls it, from then on. That
        # would stop another from lifting our limit, and from setting limits of its own.
        getattr(pool, "_real_set_num_threads", pool.set_num_threads)(count)
