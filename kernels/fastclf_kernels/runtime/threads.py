"""One small pool of threads, in which the caller works too.

Work is cut into spans from its size alone, and results come back in order, so an answer has the
same bits on any number of threads. The pool survives forks, nesting, concurrent callers and Ctrl-C,
which Numba's own threading layers do not.
"""

import functools
import operator
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextvars import ContextVar, copy_context
from typing import Any

import joblib

from fastclf_kernels.runtime.arrays import Array, round_up
from fastclf_kernels.runtime.native import native_pools, set_limits

# Waking a worker takes about 50 µs, so a shorter span is not worth handing over.
_SHORTEST_SPAN_NS = 150_000
# Ctrl-C is noticed between spans.
_LONGEST_SPAN_NS = 100_000_000

_n_jobs: ContextVar[int | None] = ContextVar("n_jobs", default=None)
_errors: ContextVar[Sequence[BaseException]] = ContextVar("errors", default=())


class thread_limit:
    """Use `n_jobs` threads in a `with` block: -1 is every granted core, and -2 all but one.

    None keeps the limit that is in force. This is a class because a generator costs 2 µs a call.
    """

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs

    def __enter__(self) -> None:
        self._token = None if self._n_jobs is None else _n_jobs.set(self._n_jobs)

    def __exit__(self, *_: object) -> None:
        if self._token is not None:
            _n_jobs.reset(self._token)


def thread_count() -> int:
    """How many threads a job that starts here may use."""
    n_jobs = _n_jobs.get() or -1
    return n_jobs if n_jobs > 0 else max(1, _granted_cores() + 1 + n_jobs)


def spans(n_items: int, item_ns: float, multiple: int = 1, most: int = 32) -> list[tuple[int, int]]:
    """Cut `range(n_items)` into (start, stop) pairs, given a rough cost per item in nanoseconds.

    Each start is a multiple of `multiple`. There are at most `most` spans, unless one would
    then run for too long to interrupt.
    """
    total_ns = n_items * item_ns
    if total_ns < 2 * _SHORTEST_SPAN_NS:
        return [(0, n_items)]
    count = int(max(min(total_ns / _SHORTEST_SPAN_NS, most), total_ns / _LONGEST_SPAN_NS, 1))
    count = 1 << (count.bit_length() - 1)  # a power of two shares out evenly on most machines
    length = round_up(-(-n_items // count), multiple)
    return [(start, min(start + length, n_items)) for start in range(0, n_items, length)]


def map_spans[Result](
    task: Callable[[int, int], Result],
    n_items: int,
    item_ns: float,
    multiple: int = 1,
    most: int = 32,
) -> list[Result]:
    """The results of `task(start, stop)` for each of the `spans`, in order."""
    if n_items * item_ns < 2 * _SHORTEST_SPAN_NS:
        return [task(0, n_items)]
    return map_tasks(lambda span: task(*span), spans(n_items, item_ns, multiple, most))


def map_items[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], item_ns: float
) -> list[Result]:
    """The results of `task(item)`, in order. Cheap items are handed over several at a time."""
    found = map_spans(
        lambda a, b: [task(item) for item in items[a:b]], len(items), item_ns, most=256
    )
    return [result for span in found for result in span]


def sum_spans(
    task: Callable[[int, int], Array],
    n_items: int,
    item_ns: float,
    multiple: int = 1,
    most: int = 32,
) -> Array:
    """The sum of the new arrays that `task` returns for the `spans`. At most `most` are held."""
    pairs = spans(n_items, item_ns, multiple, most)
    if len(pairs) == 1:
        return task(0, n_items)
    waves = (pairs[at : at + most] for at in range(0, len(pairs), most))
    parts = (part for wave in waves for part in map_tasks(lambda span: task(*span), wave))
    return functools.reduce(operator.iadd, parts)


def map_tasks[Item, Result](task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results of `task(item)` for each item, in order. Nested calls run inline."""
    if len(items) == 1:
        return [task(items[0])]
    n_helpers = min(len(items), thread_count()) - 1
    if n_helpers <= 0:
        return [task(item) for item in items if checkpoint()]

    results: list[Any] = [None] * len(items)
    todo = iter(range(len(items)))  # taking from it is atomic
    started: list[threading.Lock] = []
    errors: list[BaseException] = []
    context = copy_context()  # so tasks see the caller's `np.errstate`, and cannot change its limit

    def work() -> None:
        _n_jobs.set(1)
        _errors.set(errors)
        for i in todo:
            results[i] = task(items[i])

    def cancel() -> None:
        deque(todo, maxlen=0)

    def assist() -> None:
        with (running := threading.Lock()):
            started.append(running)
            try:
                context.copy().run(work)
            except BaseException as error:
                errors.append(error)
                cancel()

    try:
        _pool.submit(assist, n_helpers)
        context.copy().run(work)
    except BaseException as error:
        errors.append(error)
    finally:
        cancel()
        for running in started:  # a helper that starts later finds nothing to do
            with running:
                pass
    if errors:
        raise next((error for error in errors if not isinstance(error, Exception)), errors[0])
    return results


def checkpoint() -> bool:
    """Long tasks call this often. It raises if their job has failed, or has been interrupted."""
    if _errors.get():
        raise CancelledError
    return True


def _granted_cores() -> int:
    """What affinity, cgroups, OMP_NUM_THREADS, threadpoolctl and joblib leave to this thread."""
    in_thread = threading.current_thread() is not threading.main_thread()
    if in_thread and joblib.parallel.get_active_backend()[0].nesting_level:
        return 1
    return int(min([_pool.count_cores(), *(pool.num_threads for pool in native_pools().openmp)]))


class _Pool:
    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._n_workers = 0
        self.count_cores = functools.cache(joblib.cpu_count)

    def submit(self, job: Callable[[], None], copies: int) -> None:
        while self._n_workers < copies:
            self._n_workers += 1  # first, as other callers run while a thread starts
            threading.Thread(target=self._serve, name="fastclf-worker", daemon=True).start()
        for _ in range(copies):
            self._jobs.put(job)

    def _serve(self) -> None:
        set_limits(native_pools().own_blas)
        while True:
            self._jobs.get()()


def _replace_pool() -> None:
    global _pool
    _pool = _Pool()


_pool = _Pool()

if hasattr(os, "register_at_fork"):  # a child inherits none of the workers
    os.register_at_fork(after_in_child=_replace_pool)
