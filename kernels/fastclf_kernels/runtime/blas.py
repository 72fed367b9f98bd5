"""Holding BLAS to one thread, so that ours can call it on fixed chunks.

BLAS's own threads change the last bits of a result, and spin for 0.1 s after each call, which
halves the speed of ours.
"""

import contextlib
import os
import threading
from collections.abc import Iterator

from fastclf_kernels.runtime.native import native_pools, set_limits
from fastclf_kernels.runtime.threads import thread_count, thread_limit


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    # Count threads first: a BLAS that is built on OpenMP is limited through OpenMP's own setting.
    with thread_limit(thread_count()), _shared_limit:
        before = set_limits(native_pools().own_blas)
        try:
            yield
        finally:
            set_limits(native_pools().own_blas, before)


class _SharedLimit:
    """Lifted by the last to leave. If each restored what it found, it could stay for good."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: list[int] = []
        self._before: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            self._before = self._before or set_limits(native_pools().shared_blas)
            self._holders.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders.remove(threading.get_ident())
            self._lift_if_free()

    def _lift_if_free(self) -> None:
        if self._before and not self._holders:
            set_limits(native_pools().shared_blas, self._before)
            self._before = []

    def forget_other_threads(self) -> None:
        self._lock = threading.Lock()
        self._holders = [holder for holder in self._holders if holder == threading.get_ident()]
        self._lift_if_free()


_shared_limit = _SharedLimit()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared_limit.forget_other_threads)
