"""Threads that stay in one kernel through many short stages, too short to wake a worker for.

Whoever finishes a stage plans the next. So one thread can do the whole job, and others may join at
any time. Each starts from its own end of the tasks, where its cache is warm from the last stage.
"""

from typing import Protocol

import numpy as np

from fastclf_kernels.runtime import atomics
from fastclf_kernels.runtime.arrays import CACHE_LINE, Array, aligned_zeros
from fastclf_kernels.runtime.compiler import inline, kernel
from fastclf_kernels.runtime.threads import map_tasks, thread_count

# The board has a cache line for each of these, and then for the last stage to claim each task.
_LINE = CACHE_LINE // 8
_ARRIVALS, _ORDER, _UNFINISHED, _CLAIMS = (line * _LINE for line in range(4))
_COUNT_BITS = 24  # an order is a stage's number, and then its count of tasks
_DISMISSAL = 1 << 62
_SHORTEST_SHARE_NS, _PATIENCE = 3000, 4000


class Job(Protocol):
    def plan_stage(self) -> int:
        """Runs alone. Returns the number of tasks in the next stage, or 0 to return to Python."""

    def perform(self, task: int, worker: int) -> None:
        """`worker` is for picking scratch space. No result may depend on it."""


def crew_size(stage_ns: float) -> int:
    return max(1, min(thread_count(), int(stage_ns / _SHORTEST_SHARE_NS)))


def run_job(job: Job, most_tasks: int, n_workers: int) -> None:
    board = aligned_zeros((_CLAIMS + most_tasks * _LINE,), np.int64)

    def attend(worker: int) -> None:
        try:
            _work(job, board, worker, n_workers)
        except Exception:  # an index was out of bounds, and that task will never end
            board[_ORDER] = _DISMISSAL
            raise

    map_tasks(attend, range(n_workers))


@kernel
def _work(job: Job, board: Array, worker: int, n_workers: int) -> None:
    stage, is_planner = 0, atomics.add(board, _ARRIVALS, 1) == 0
    while True:
        if is_planner:
            board[_UNFINISHED] = count = job.plan_stage()
            atomics.raise_to(board, _ORDER, (stage + 1 << _COUNT_BITS) + count)
        stage, count = _next_order(board, stage)
        if count == 0:
            return
        goes_down, n_done = worker & 1, 0
        task = (count * (worker + goes_down) // n_workers - goes_down) % count
        for _ in range(count):
            claim = _CLAIMS + task * _LINE
            if atomics.read(board, claim) < stage and atomics.raise_to(board, claim, stage) < stage:
                job.perform(task, worker)
                n_done += 1
            task = (task + 1 - 2 * goes_down) % count
        is_planner = n_done > 0 and atomics.add(board, _UNFINISHED, -n_done) == n_done


@inline
def _next_order(board: Array, stage: int) -> tuple[int, int]:
    order, n_looks = atomics.read(board, _ORDER), 0
    while order >> _COUNT_BITS <= stage:
        if n_looks > _PATIENCE:  # the thread that we wait for may need this core
            atomics.give_way()
        order, n_looks = atomics.read(board, _ORDER), n_looks + 1
    return order >> _COUNT_BITS, order & (1 << _COUNT_BITS) - 1
