"""Control of the native libraries' own threads."""

import functools
import os
import threading
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController


@functools.cache
def native_pools(api: str) -> list[Any]:
    """Controllers of the loaded "blas" or "openmp" libraries."""
    return [pool for pool in _controller().lib_controllers if pool.user_api == api]


_controller = functools.cache(ThreadpoolController)


class _SerialBlas:
    """Holds BLAS to one thread while any caller is inside.

    BLAS's threads change the last bits of a result, and spin for 0.1 s after each call, which
    halves the speed of our own. The limit is counted, because overlapping limits that each restore
    what they found would leave it in place for good.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: list[int] = []
        self._found: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._found:
                self._found = [(pool, pool.num_threads) for pool in native_pools("blas")]
                for pool, _ in self._found:
                    pool.set_num_threads(1)
            self._holders.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders.remove(threading.get_ident())
            self._restore_if_free()

    def _restore_if_free(self) -> None:
        if not self._holders:
            for pool, count in self._found:
                pool.set_num_threads(count)
            self._found = []

    def forget_other_threads(self) -> None:
        self._lock = threading.Lock()
        self._holders = [holder for holder in self._holders if holder == threading.get_ident()]
        self._restore_if_free()


serial_blas = _SerialBlas()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.forget_other_threads)
