"""Holding BLAS to one thread, so that ours can call it on fixed chunks.

BLAS's own threads change the last bits of a result, and spin for 0.1 s after each call, which
halves the speed of ours.
"""

import contextlib
import os
import threading
from collections.abc import Iterator

from fastclf_kernels.runtime.native import limits, native_pools, set_limits
from fastclf_kernels.runtime.threads import thread_count, thread_limit


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """One thread's uses do not nest. So if Ctrl-C cuts one short, its next one tidies up."""
    own = native_pools().own_blas
    # Count threads first: a BLAS that is built on OpenMP is limited through OpenMP's own setting.
    with thread_limit(thread_count() if own else None):
        before = limits(own)
        try:
            set_limits(own)
            _shared_limit.hold()
            yield
        finally:
            _shared_limit.release()
            set_limits(own, before)


class _SharedLimit:
    """Lifted by the last to leave. If each restored what it found, it could stay for good."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: set[int] = set()
        self._before: list[int] = []

    def hold(self) -> None:
        with self._lock:
            self._holders.add(threading.get_ident())
            self._before = self._before or limits(native_pools().shared_blas)
            set_limits(native_pools().shared_blas)

    def release(self) -> None:
        with self._lock:
            self._holders.discard(threading.get_ident())
            if self._before and not self._holders:
                set_limits(native_pools().shared_blas, self._before)
                self._before = []

    def start_afresh(self) -> None:
        self._lock, self._holders = threading.Lock(), set()
        self.release()


_shared_limit = _SharedLimit()

if hasattr(os, "register_at_fork"):  # a child inherits none of the holders
    os.register_at_fork(after_in_child=_shared_limit.start_afresh)
