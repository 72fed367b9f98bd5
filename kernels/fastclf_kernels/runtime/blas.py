"""Holding BLAS to one thread, so that ours can call it on fixed chunks.

BLAS's own threads change the last bits of a result, and spin for 0.1 s after each call, which
halves the speed of ours.
"""

import contextlib
import os
import threading
from collections.abc import Iterator
from weakref import WeakSet

from fastclf_kernels.runtime.native import limits, native_pools, set_limits
from fastclf_kernels.runtime.threads import thread_count, thread_limit


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """Uses may nest, and may overlap between threads."""
    own, holder = native_pools().own_blas, _Holder()
    # Count threads first: a BLAS that is built on OpenMP is limited through OpenMP's own setting.
    with thread_limit(thread_count() if own else None):
        before = limits(own)
        try:
            set_limits(own)
            _shared_limit.hold(holder)
            yield
        finally:
            _shared_limit.release(holder)
            set_limits(own, before)


class _Holder:
    """One use. It is known only weakly, so if Ctrl-C cuts it short, a later one tidies up."""


class _SharedLimit:
    """Lifted by the last to leave. If each restored what it found, it could stay for good."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: WeakSet[_Holder] = WeakSet()
        self._before: list[int] = []

    def hold(self, holder: _Holder) -> None:
        with self._lock:
            self._holders.add(holder)
            self._before = self._before or limits(native_pools().shared_blas)
            set_limits(native_pools().shared_blas)

    def release(self, holder: _Holder) -> None:
        with self._lock:
            self._holders.discard(holder)
            if self._before and not self._holders:
                set_limits(native_pools().shared_blas, self._before)
                self._before = []

    def start_afresh(self) -> None:
        self._lock, self._holders = threading.Lock(), WeakSet()
        self.release(_Holder())


_shared_limit = _SharedLimit()

if hasattr(os, "register_at_fork"):  # a child inherits none of the holders
    os.register_at_fork(after_in_child=_shared_limit.start_afresh)
